/* The steps that jobs start themselves. Those that jobfs launches are in launch.h. */
#pragma once

#include "backends/slurm/load.h"

/* Adds the running steps of the load's jobs, in one call, and one more for the ranks of each new step. */
bool steps_load(Load *load, GError **error);
/* The set of Slurm's numbers of the load's jobs that have a running step, or NULL. The caller frees it. */
GHashTable *steps_owners(const Load *load, GError **error);

/* Adds step 0 of each job with --launch that has ended: it has the job's result. */
void steps_add_launched_scripts(Load *load);

/* Reports a step that Slurm has just killed on request, since it may keep no result for it. */
void steps_report_cancelled(const char *id);

/* The ID of a step of the job with this ID, or NULL for the script and Slurm's other special steps. The
 * caller frees it. */
char *steps_id(const char *job, uint32_t step);
