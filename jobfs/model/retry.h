/* Brings back what was submitted: to read, to submit again, or for a backend that has dropped it. */
#pragma once

#include "jobfs/model/job.h"

/* `spec` is borrowed and complete, or NULL with an error. `row` has the script as it was written. */
typedef void (*Recalled)(void *data, const Spec *spec, const SubmissionRow *row, const GError *error);
void retry_recall(const Job *job, Recalled recalled, void *data);

/* Submits an ended job, or task, again with further options, and moves a job's names to the new one. Of an
 * array it takes the tasks that are not done, if there are any. */
void retry(Job *job, const char *options, const Identity *identity, Done done, void *data);
