/* Runs programs under supervisors: detached processes that each look after one run at a time. A supervisor
 * reaps all descendants, enforces the limits, kills what is left at the end and records the result on disk,
 * whether or not its owner, the process that calls these functions, is still alive.
 *
 * The owner stores a run's key, starts it, stores the final report and then releases it. Call everything from
 * the default main context. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/supervisor/launch.h"

/* Tells of a change, always from the main loop. report->tag is the key, and report->state one of:
 *
 *   running, suspended, ending          with `started`, `pid` and `ranks`
 *   done, failed, timeout, cancelled    also with `status`, `reason`, `ended` and the usage
 *   lost                                there is no result, and its processes have been killed
 *   pending                             it certainly never started and never will; use a new key to try again
 *
 * After any but the first line, nothing more is reported. The report is borrowed. */
typedef void (*Reporter)(const Record *report);

/* Takes charge of `directory`, which it makes if need be, and which has one owner at a time. `keys` are the
 * runs that an earlier owner stored and has no result for, or NULL. Each of them will be reported. */
bool supervisor_open(const char *directory, char *const *keys, Reporter reporter, GError **error);

/* A program that cannot be started, say for a missing directory, is reported as failed with the reason. If
 * this call fails, nothing runs and nothing is reported. */
bool supervisor_start(const Launch *launch, GError **error);

/* Calls `done`, unless it is NULL, once the order's effect has been reported or the run has ended. That may
 * be before this returns. */
void supervisor_order(const char *key, const Order *order, GDestroyNotify done, void *data);

/* Drops the result of a run that has ended, and frees its supervisor for another. */
void supervisor_release(const char *key);

/* Dismisses idle supervisors, which otherwise stay for a few seconds. Runs go on. */
void supervisor_close(void);
