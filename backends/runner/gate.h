/* Dependencies. A job's gate counts its conditions down, so an end costs only as much as waits for it. */
#pragma once

#include "backends/runner/unit.h"

typedef enum { VERDICT_WAIT, VERDICT_GO, VERDICT_NEVER } Verdict;

/* Fails with the cause unless the runner can follow this value of --dependency. `job` may be NULL. */
bool gate_check(const char *text, const Job *job, GError **error);
/* Starts to follow job->dependency, in place of any earlier one. Call it for each job that is live. */
void gate_set_up(Job *job);

/* Tells the gates that wait for it of a unit that has started, ended or been requeued. */
void gate_notice(const Unit *unit);
/* A job whose gate has moved since, or NULL. The caller unpins it. */
Job *gate_take_stirred(void);

/* The verdict on the whole job. */
Verdict gate_verdict(const Job *job);
/* If its tasks follow those of other arrays, returns true and fills in those that may go and those that
 * never will. */
bool gate_task_verdicts(const Job *job, Indices *go, Indices *never);

/* Whether any job that was set up has tasks that have not ended. */
bool gate_has_live_jobs(void);
