/* Sends one verb for many jobs to the backend. */
#pragma once

#include "jobfs/model/job.h"

/* Fills in `control` for the jobs, naming an array's tasks together and a whole by its live parts, and sends
 * it with the rights of `as`. Succeeds at once if there is nothing to send. */
void verb_send(Control *control, const GPtrArray *jobs, const Identity *as, Done done, void *data);
