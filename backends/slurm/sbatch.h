/* Submits through the sbatch that the writer would have run. */
#pragma once

#include <stdint.h>

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

/* Returns the job's number, having sent a record with its tag. Otherwise it returns 0 and fails with
 * sbatch's words, as ANSWER_LOST if there may be a job all the same. */
uint32_t sbatch_submit(const Spec *spec, GError **error);
