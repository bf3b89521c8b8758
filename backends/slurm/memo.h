/* A table of what is worth remembering about jobs for a while. Callers do the locking. */
#pragma once

#include <glib.h>

/* Set the first two, and leave the rest zero. */
typedef struct {
    gint64 keep; /* microseconds for which an entry stays, at least, after its last use */
    GDestroyNotify free_value;
    GHashTable *young, *old;
    gint64 turned;
} Memo;

/* The value, which stays the table's, or NULL. It is valid until the next memo_put(). */
void *memo_get(Memo *memo, const char *key);
/* Takes over `value`, and returns it. */
void *memo_put(Memo *memo, const char *key, void *value);

/* A key for one of Slurm's numbers, valid to the end of the block. */
#define MEMO_KEY(number) memo_format((char[16]){0}, number)
const char *memo_format(char *room, guint32 number);
