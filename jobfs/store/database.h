/* Rows in and out of SQLite. These calls block, and one thread at a time may make them. */
#pragma once

#include "backends/protocol/error.h"
#include "jobfs/store/rows.h"

bool database_open(const char *path, GError **error);
void database_close(void);

bool database_begin(GError **error);
/* Commits if `good`, and otherwise rolls back. Returns whether it committed. */
bool database_end(bool good, GError **error);

bool database_put(TableId table, const void *row, GError **error);
/* Needs only the row's key. */
bool database_delete(TableId table, const void *row, GError **error);
/* Calls `each` for all rows in the order of their keys, or for the one with this key if it is not 0. */
bool database_read(TableId table, gint64 key, void (*each)(void *row, void *data), void *data,
                   GError **error);

/* Drops scripts and environments that no job has any more. */
void database_sweep(void);
/* Brings what has been committed safely to the disk. */
void database_sync(void);
