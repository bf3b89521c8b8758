/* Compares the IDs that were asked about with the records that came back. */
#include "backends/common/census.h"

#include <string.h>

#include "backends/common/tasks.h"

GStrv census_missing(char *const *ids, const GPtrArray *records)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) seen_tasks = tasks_by_array();
    EACH(Record, record, records) {
        g_auto(JobId) id = {0};
        if (!job_id_parse(record->id, &id))
            continue;
        if (!tasks_file(seen_tasks, &id))
            g_hash_table_add(seen, g_strdup(record->id));
        if (!id.step)
            g_hash_table_add(seen, g_steal_pointer(&id.base));
    }

    g_autoptr(GHashTable) asked_tasks = tasks_by_array();
    GPtrArray *missing = g_ptr_array_new();
    for (; ids && *ids; ids++) {
        g_auto(JobId) id = {0};
        if (g_hash_table_contains(seen, *ids) || !job_id_parse(*ids, &id))
            continue;
        if (!tasks_file(asked_tasks, &id))
            g_ptr_array_add(missing, g_strdup(*ids));
    }

    GHashTableIter arrays;
    g_hash_table_iter_init(&arrays, asked_tasks);
    for (void *base, *asked; g_hash_table_iter_next(&arrays, &base, &asked);) {
        const Indices *found = g_hash_table_lookup(seen_tasks, base);
        if (found)
            hwloc_bitmap_andnot(asked, asked, found);
        if (!hwloc_bitmap_iszero(asked))
            g_ptr_array_add(missing, job_id_of_tasks(base, asked));
    }
    g_ptr_array_add(missing, NULL);
    return (GStrv)g_ptr_array_free(missing, false);
}

void census_add_lost(char *const *ids, GPtrArray *records, const char *reason)
{
    g_auto(GStrv) missing = census_missing(ids, records);
    for (char **id = missing; *id; id++) {
        Record *record = record_new();
        record->id = g_strdup(*id);
        record->state = STATE_LOST;
        record->reason = g_strdup(reason);
        g_ptr_array_add(records, record);
    }
}
