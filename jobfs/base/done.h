/* Callbacks for work that finishes later. */
#pragma once

#include "backends/protocol/error.h"

/* Runs once, on the loop, perhaps before the call that took it returns. `error` is NULL or borrowed. */
typedef void (*Done)(void *data, const GError *error);

/* Calls `done` with a new error. */
void done_fail(Done done, void *data, int code, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Waits for several pieces of work. It starts with one piece, the caller's own: finish each with
 * join_done(). The last calls `done`, which may be NULL, with the first error. */
typedef struct Join Join;
Join *join_new(Done done, void *data);
Join *join_add(Join *join);
void join_done(void *data, const GError *error);

/* Callbacks that wait for the same thing. Those added while the list fires wait for the next time. */
void listeners_add(GSList **list, Done done, void *data);
void listeners_fire(GSList **list, const GError *error);
