/* volclava takes a new job to be ready until it first looks at the job's dependency, so it may start it too
 * soon. Such a job therefore gets a start time a little ahead, which is brought forward as soon as that is
 * safe. If this process dies first, the job merely waits for that time. */
#pragma once

#include <glib.h>

/* Twice the interval at which it looks by default. */
#define DELAY_SECONDS 120

/* Watches the job in the background. `condition` is what `bsub -w` was given. */
void delay_lift_soon(const char *id, const char *condition);
/* Waits until no job is watched any more. */
void delay_finish(void);
