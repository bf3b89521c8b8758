/* A task that is cancelled while it waits leaves no trace, in the controller or in accounting. */
#pragma once

#include "backends/slurm/load.h"

/* Adds a cancelled record for the tasks that are missing from the load's arrays and cannot have run, since
 * the controller would not have purged them yet. It knows of the tasks in `ids`, which may be NULL, and of
 * those that earlier loads showed waiting. Also marks the records of older arrays as partial. */
void arrays_complete(Load *load, char *const *ids);
