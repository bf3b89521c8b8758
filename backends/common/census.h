/* Works out which of the jobs that a query asked about are missing from a scheduler's answer. */
#pragma once

#include "backends/protocol/messages.h"

/* Those of `ids` that no Record in `records` accounts for, with the missing tasks of each array as one ID.
 * A base ID is accounted for by any of its tasks or components. The caller frees the result. */
GStrv census_missing(char *const *ids, const GPtrArray *records);

/* Adds a `lost` record with this reason for each of census_missing(). */
void census_add_lost(char *const *ids, GPtrArray *records, const char *reason);
