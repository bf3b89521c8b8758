/* A command may name a whole array, or tasks that the controller now bundles in another way. */
#include "backends/slurm/match.h"

#include "backends/common/tasks.h"

static void match_free(void *match)
{
    job_id_clear(&((Match *)match)->id);
    g_free(match);
}

static int by_number(const void *a, const void *b)
{
    uint32_t left = (*(Match *const *)a)->number, right = (*(Match *const *)b)->number;
    return (left > right) - (left < right);
}

/* Whether the ID has any of these tasks. It narrows a bundle to them. */
static bool narrow(JobId *id, const Indices *tasks)
{
    if (!tasks || id->part != PART_BUNDLE)
        return tasks && id->part == PART_TASK && hwloc_bitmap_isset(tasks, id->index);
    hwloc_bitmap_and(id->indices, id->indices, tasks);
    return !hwloc_bitmap_iszero(id->indices);
}

GPtrArray *match_jobs(const Load *load, char *const *ids)
{
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) arrays = tasks_by_array();
    for (; *ids; ids++) {
        g_auto(JobId) id = {0};
        if (job_id_parse(*ids, &id) && !tasks_file(arrays, &id))
            g_hash_table_add(named, *ids);
    }

    GPtrArray *matches = g_ptr_array_new_with_free_func(match_free);
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, load->jobs);
    for (void *number, *record; g_hash_table_iter_next(&jobs, &number, &record);) {
        Match *match = g_new(Match, 1);
        *match = (Match){.record = record, .number = GPOINTER_TO_UINT(number)};
        if (job_id_parse(match->record->id, &match->id) &&
            (g_hash_table_contains(named, match->record->id) ||
             g_hash_table_contains(named, match->id.base) ||
             narrow(&match->id, g_hash_table_lookup(arrays, match->id.base))))
            g_ptr_array_add(matches, match);
        else
            match_free(match);
    }
    g_ptr_array_sort(matches, by_number);
    return matches;
}
