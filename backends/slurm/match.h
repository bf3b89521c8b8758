/* Finds, in a load, the jobs that a command names. */
#pragma once

#include "backends/slurm/load.h"

typedef struct {
    const Record *record; /* the load's */
    uint32_t number;      /* Slurm's own */
    JobId id;             /* of a bundle, only the tasks that were named */
} Match;

/* A list of Match, in the order of their numbers. The caller frees it. */
GPtrArray *match_jobs(const Load *load, char *const *ids);
