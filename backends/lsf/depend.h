/* --dependency as a condition for `bsub -w`. */
#pragma once

#include "backends/protocol/error.h"

/* Asks LSF about the jobs where the wording depends on them. Fails as those in values.h do. The caller frees
 * the result. */
char *depend_translate(const char *text, GError **error);
