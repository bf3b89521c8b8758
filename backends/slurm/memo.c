/* Keeps two generations of entries. Use moves an entry to the young one, and the old one is dropped whole. */
#include "backends/slurm/memo.h"

void *memo_get(Memo *memo, const char *key)
{
    void *stored = NULL, *value = NULL;
    if (memo->old && g_hash_table_steal_extended(memo->old, key, &stored, &value))
        g_hash_table_insert(memo->young, stored, value);
    return memo->young ? g_hash_table_lookup(memo->young, key) : NULL;
}

void *memo_put(Memo *memo, const char *key, void *value)
{
    gint64 now = g_get_monotonic_time();
    if (!memo->young || now - memo->turned > memo->keep) {
        g_clear_pointer(&memo->old, g_hash_table_unref);
        memo->old = memo->young;
        memo->young = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, memo->free_value);
        memo->turned = now;
    }
    if (memo->old)
        g_hash_table_remove(memo->old, key);
    g_hash_table_insert(memo->young, g_strdup(key), value);
    return value;
}

const char *memo_format(char *room, guint32 number)
{
    g_snprintf(room, 16, "%u", number);
    return room;
}
