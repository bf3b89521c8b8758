/* Makes the report on a run from the words of its ranks. */
#pragma once

#include "backends/prrte/mailbox.h"
#include "backends/prrte/notice.h"

/* `words` has an item for each process of the launch, which is NULL if that rank has said nothing. The caller
 * frees the report. */
Record *summary_live(const Launch *launch, const GPtrArray *words);

/* The same once nothing more will be heard. `end` is what the runtime said, or NULL. */
Record *summary_final(const Launch *launch, const GPtrArray *words, const Notice *end);

/* Whether the rank is known to have failed by itself, or to be lost. */
bool summary_has_failed(const Word *word);
