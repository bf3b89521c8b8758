/* When the scheduler is asked. One poll serves all readers and waiters. Each callback here runs once the
 * answer is shown, and may be NULL where that says so. */
#pragma once

#include "jobfs/model/job.h"

/* The backend has come, or come back: match everything up with it. */
void poll_attached(void);
/* Something is live, or in doubt, that may not have been: polls at the right pace for that. */
void poll_review(void);

/* Whether what is known is no older than the poll interval, or as good as can be had. */
bool poll_is_fresh(void);
/* Notes that the mount is in use, and asks first if what is known is not fresh. */
void poll_when_fresh(Done done, void *data);
/* Waits for a listing that starts after now: one made for the purpose, or one within half an interval. */
void poll_now(Done done, void *data);
void poll_next(Done done, void *data);
/* The same as poll_when_fresh() and poll_now(), for nodes and reservations. */
void poll_machine(bool now, Done done, void *data);

/* Asks for one job with its parts and steps. `done` may be NULL. */
void poll_ask(const char *base, Done done, void *data);
/* The same for a job that is known. One that the scheduler has no ID for needs no asking. */
void poll_refresh(const Job *job, Done done, void *data);
/* The same for an ID that is not known, unless the scheduler has just said that there is no such job. */
void poll_look_for(const char *base, Done done, void *data);
/* The ID that the scheduler gave for `id` in such a search, or NULL. */
const char *poll_alias(const char *id);
bool poll_is_asking(const char *base);

/* Why the scheduler cannot be reached, or NULL. */
const char *poll_trouble(void);
/* For `status`: microseconds since the last good listing began, or -1; and the count of listings. */
gint64 poll_age(void);
gint64 poll_count(void);
