/* Jobs that the daemon holds back, for a group's limit or for a block. The scheduler sees them as held and
 * users as pending. What is left to do for each is in its marks, so it goes on after a restart. */
#pragma once

#include "jobfs/model/job.h"

/* Rewrites a record as users are to see it, given the job's marks. */
void gate_interpret(const Job *job, Record *record);

/* Holds back a job that the scheduler already has as pending. */
void gate_close(Job *job, Mark gate);
/* Clears and sets marks, and releases the job if nothing keeps it back any more. */
void gate_open(Job *job, unsigned gates, unsigned then);
/* Ends a waiting job as `failed`, because its block cannot run it. */
void gate_fail(Job *job);

/* Whether the verb is dealt with here: a user's hold or release of a job that is held back anyway. */
bool gate_takes(Job *job, Verb verb);

/* Does what the job's marks call for. For after each change that is shown. */
void gate_notice(Job *job);
