/* Sets of array indices, from IDs. */
#include "backends/common/tasks.h"

bool tasks_are_named(const JobId *id)
{
    return !id->step && (id->part == PART_TASK || id->part == PART_BUNDLE);
}

void tasks_add(Indices *tasks, const JobId *id)
{
    if (tasks_are_named(id) && id->part == PART_TASK)
        hwloc_bitmap_set(tasks, id->index);
    else if (tasks_are_named(id))
        hwloc_bitmap_or(tasks, tasks, id->indices);
}

GHashTable *tasks_by_array(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hwloc_bitmap_free);
}

bool tasks_file(GHashTable *arrays, const JobId *id)
{
    if (!tasks_are_named(id))
        return false;
    Indices *tasks = g_hash_table_lookup(arrays, id->base);
    if (!tasks)
        g_hash_table_insert(arrays, g_strdup(id->base), tasks = hwloc_bitmap_alloc());
    tasks_add(tasks, id);
    return true;
}
