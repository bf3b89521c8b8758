/* Loops over GLib's containers. Each declares its variable; `break` and `continue` work as usual. */
#pragma once

#include <glib.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a name

/* Each element of a GPtrArray, which may be NULL and may grow meanwhile. */
#define EACH(Type, item, array)                                                                      \
    for (Type * item, *item##_at = NULL; (array) && GPOINTER_TO_SIZE(item##_at) < (array)->len &&    \
                                         (item = (array)->pdata[GPOINTER_TO_SIZE(item##_at)], TRUE); \
         item##_at = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(item##_at) + 1))

/* The data of each link of a GList, from `first` on. The body may remove the current link. */
#define EACH_LINK(Type, item, first)                  \
    for (Type * item, *item##_next = (void *)(first); \
         item##_next &&                               \
         (item = ((GList *)item##_next)->data, item##_next = (void *)((GList *)item##_next)->next, TRUE);)

/* Each value of a GHashTable, which must not change meanwhile. */
#define EACH_VALUE(Type, item, table)                                                \
    for (GHashTableIter item##_iter,                                                 \
         *item##_once = (g_hash_table_iter_init(&item##_iter, table), &item##_iter); \
         item##_once; item##_once = NULL)                                            \
        for (Type * item; g_hash_table_iter_next(&item##_iter, NULL, (void **)&item);)

// NOLINTEND(bugprone-macro-parentheses)
