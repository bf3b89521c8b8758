/* --dependency as a condition for `bsub -w`. */
#pragma once

#include "backends/lsf/load.h"

/* Asks LSF about the jobs where the wording depends on them. Fails as those in values.h do. The caller frees
 * the result. */
char *depend_translate(const char *text, GError **error);

/* Whether the jobs in the load show that such a condition holds. */
bool depend_is_met(const char *condition, const Load *load);
