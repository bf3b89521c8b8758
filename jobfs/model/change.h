/* The one way in which a job changes. A change is stored first, and shown when the store has committed it,
 * all in the order they were made. Showing it is what moves sets, wakes waiters and raises events. */
#pragma once

#include "jobfs/model/job.h"

/* Makes `record` the job's latest, taking it over. Adds the event for a new state. */
void job_update(Job *job, Record *record);
/* Adds an event of another kind. */
void job_note(Job *job, const char *event, const char *detail);
/* Sets and clears marks, durably. */
void job_mark(Job *job, unsigned set, unsigned clear);
/* Ends a job that has no ID from the scheduler, under one of jobfs's own. */
void job_end_unsubmitted(Job *job, State state, const char *reason);

/* Shows the latest record at once, for what need not or cannot be stored first. */
void job_show_now(Job *job);
