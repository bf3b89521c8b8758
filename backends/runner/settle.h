/* Passes on what has changed, in the one order that is safe: to the journal, then to the launcher, then to
 * the daemon, and last the answers. It runs when the main loop has nothing else to do, so changes go in
 * batches. */
#pragma once

#include "backends/common/serve.h"
#include "backends/runner/unit.h"

/* The answer to a request. It is sent when its last reference has gone and the changes are passed on. */
typedef struct {
    Ticket ticket;
    Result *result;
} Reply;

Reply *reply_new(Ticket ticket);
Reply *reply_ref(Reply *reply);
void reply_unref(void *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reply, reply_unref)
/* Makes it a refusal, unless `error` is NULL or it is one already. */
void reply_refuse(Reply *reply, const GError *error);

void settle_soon(void);
/* Starts nothing for a moment, after a start that failed. */
void settle_pause(void);
/* Takes over a run's key, and releases it once its end is stored. */
void settle_release(char *key);
/* A line for the unit's events, sent once the daemon knows the unit. */
void settle_note(const Unit *unit, const char *event, const char *detail);
/* Sends MACHINE with the next changes, even if it is as it was. */
void settle_tell_machine(void);

/* Adds the unit's record to a shape_list(), and that of step 0 for one with --launch. */
void settle_describe(Unit *unit, GPtrArray *records);
/* Sends just the latter, now. */
void settle_tell_launched_step(Unit *unit);

/* `idle` is called whenever all is passed on. */
void settle_begin(void (*idle)(void));
