/* How srun is told to run a script as a step, and how it tells what became of the ranks. */
#pragma once

#include <stdint.h>

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

/* The batch script for a job with --launch. The caller frees it. */
char *srun_batch_script(const Spec *spec);

/* The command that launches a script in the job with this number. It reads the script from standard input
 * and writes its log to standard error. Fails for an option that means nothing to a step. Sets the paths in
 * `step` to patterns. The caller frees it. */
GStrv srun_command(const Spec *spec, uint32_t job, Record *step, GError **error);
/* The environment for that command. The caller frees it. */
GStrv srun_environment(const Spec *spec);

/* What a log has told so far. */
typedef struct {
    gint64 step;      /* its number, or -1 */
    GPtrArray *ranks; /* of Rank, by rank */
    gint64 failed;    /* the first rank that did, or -1 */
    gint64 status;    /* of the latest ranks to end */
    bool aborted;     /* Slurm ended the step before any rank failed */
    bool in_options, out_of_memory;
    bool stopping; /* srun is ending the other ranks after a failure */
    char *words;   /* srun's first complaint, or NULL */
} SrunLog;

void srun_log_init(SrunLog *log);
void srun_log_clear(SrunLog *log);
void srun_log_read(SrunLog *log, const char *line);
