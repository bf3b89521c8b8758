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

/* Checks the options against the long names in `supported`, a NULL-terminated list. One that is not there
 * fails with ENOTSUP and its place, such as `line 3: the local backend cannot honour --gres=gpu`, unless it
 * only places or bills a job: for each of those a sentence is added to `skipped`, which must free with
 * g_free. If `skipped` is NULL they fail too, as suits `set`. A heterogeneous job always fails. */
bool options_judge(const GPtrArray *options, const char *backend, const char *const *supported,
                   GPtrArray *skipped, GError **error);

/* `--name=value`, or `--name` for a flag: one word for sbatch, srun or a message. The caller frees it. */
char *option_word(const Option *option);

/* Puts the option's place and word in front of a message from values.h, and returns false. */
bool option_blame(const Option *option, GError **error);
