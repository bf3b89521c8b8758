/* Turns options into a job description for Slurm's API, as sbatch would. */
#pragma once

#include "backends/protocol/messages.h"
#include "backends/slurm/release.h"

typedef struct {
    job_desc_msg_t job; /* borrows from the options, and from the next three */
    GStringChunk *texts;
    GStrv environment;
    GPtrArray *arguments;
    const char *zone; /* for --begin, or NULL for the local one */
} Description;

void description_init(Description *description);
void description_clear(Description *description);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Description, description_clear)

/* Describes a whole submission. Fails with ENOTSUP, naming the cause, if only sbatch is sure to read it
 * rightly. */
bool describe_submission(Description *description, const Spec *spec, GError **error);
/* Describes the changes that `set` asks for. */
bool describe_changes(Description *description, const GPtrArray *options, GError **error);

/* Slurm's minutes for a value of --time. */
uint32_t describe_minutes(const char *value);
