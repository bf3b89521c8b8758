/* A submission's tag travels in the path of its script, which Slurm shows as the job's command and keeps in
 * accounting. That leaves --comment to the user. */
#pragma once

#include "backends/common/tag.h"
#include "backends/protocol/messages.h"

/* A word or a directory name that carries the tag, and says whether the job runs its script as step 0.
 * The caller frees it. */
char *tag_mark(const char *tag, bool launch);
bool tag_says_launch(const char *command);

/* Notes that the answer to this submission has just been lost. */
void tags_lose(const char *tag);
/* Notes that a query failed, so that the controller may again hold submissions that it has not acted on. */
void tags_interrupt(void);
/* Looks for `tags` in `records`, which hold all jobs in scope as of `asked`. For each that has been missing
 * for long enough, it adds the job from accounting or else a record without an ID. */
void tags_settle(char *const *tags, GPtrArray *records, gint64 asked);
