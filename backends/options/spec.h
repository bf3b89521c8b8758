/* What a submission's options mean, in the ways that all backends share. */
#pragma once

#include "backends/options/options.h"

/* --job-name, or else the name that the script was submitted under. */
const char *spec_job_name(const Spec *spec);

/* The absolute directory that the job starts in: --chdir, taken from the writer's. The caller frees it. */
char *spec_workdir(const Spec *spec);

/* The job's environment: the writer's as --export narrows and adds to it, then each --env. As with sbatch,
 * SLURM_* variables pass whatever --export says. The caller frees it. */
GStrv spec_environment(const Spec *spec);
