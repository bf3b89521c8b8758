/* Asks slurmdbd about jobs that the controller has purged, and about what jobs used.
 *
 * libslurm waits many minutes for a silent slurmdbd, so these calls give up after a short while. A late
 * answer is kept for the next call. */
#pragma once

#include "backends/protocol/messages.h"

/* Adds to `records` what accounting has on the jobs and steps in `ids`, ended or not. Returns false if it
 * gave no answer. */
bool accounting_find(char *const *ids, GPtrArray *records);
/* The same for the recent jobs that carry the tag of a Record in `wanted`. */
bool accounting_find_tags(const GPtrArray *wanted, GPtrArray *records);

/* Fills in the usage of the ended jobs in `records` as far as it is known, and adds their ended steps. With
 * `ask`, it first asks about those whose usage is still open. */
void accounting_add_usage(GPtrArray *records, bool ask);
