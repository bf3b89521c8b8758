/* The records on disk. Writes are queued, and a thread commits those of each turn of the loop together and
 * in order. If the disk fails them they stay queued and are tried again. */
#pragma once

#include "jobfs/base/done.h"
#include "jobfs/store/rows.h"

/* Locks the directory, opens the store and calls `load` for each row of each table but the submissions, in
 * the order of TableId. It blocks, so it comes before the mount. */
bool store_open(const char *directory, void (*load)(void *row, void *table), GError **error);
/* Commits what is queued, if the disk allows. Callbacks no longer run. */
void store_close(void);

/* These take a reference to the row. */
void store_put(TableId table, const void *row);
void store_delete(TableId table, const void *row);

/* Calls `done` when all that was queued before is committed, however long that takes. */
void store_when_durable(Done done, void *data);
/* The same, but with an error as soon as the disk fails. */
void store_flush(Done done, void *data);
/* Stores a submission, or fails and drops it. */
void store_submission(const SubmissionRow *row, Done done, void *data);
/* Reads one back: `row` is borrowed, or NULL with an error. */
typedef void (*Fetched)(void *data, const SubmissionRow *row, const GError *error);
void store_fetch(gint64 key, Fetched fetched, void *data);

/* Says that writes are coming in a burst. For a moment they are then gathered longer, and commits are fewer.
 */
void store_expect_more(void);

/* Why writes are failing, or NULL. */
const GError *store_trouble(void);
