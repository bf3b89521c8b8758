/* What a submission waits for: --after, --after-any and --dependency. Parents that have ended are judged
 * here, from the records, since a scheduler forgets them; only live ones are passed on. */
#pragma once

#include "jobfs/model/set.h"

typedef struct After After;

/* Looks the names up in `set`, and takes --after and --after-any out of `options`. */
After *after_new(const Set *set, GPtrArray *options, GError **error);
void after_free(After *after);

/* Whether enough is known of each parent. If not, `again` runs when it is worth asking again; or, for a
 * parent that has no ID yet, submit_advance() does. */
bool after_is_ready(After *after, Done again, void *data);

/* Writes --dependency for the parents that are live. Returns false if the job can never run, with an error
 * if that is because it is to be rejected. */
bool after_apply(After *after, GPtrArray *options, GError **error);
