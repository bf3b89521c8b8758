/* What is known of a step that jobfs has launched. */
#pragma once

#include "backends/slurm/srun.h"

typedef struct {
    Record *plan;   /* as stored: `id` is the job's, `pid` is Slurm's number for it, the paths are patterns */
    Record *report; /* the supervisor's latest, or NULL */
    SrunLog log;
    gint64 started;
    bool cancelled;
} Progress;

/* The step's record, once the log has its number and a rank. The caller frees it. */
Record *progress_record(const Progress *step);
