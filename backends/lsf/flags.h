/* Options as the flags of bsub and bmod. */
#pragma once

#include "backends/lsf/directives.h"
#include "backends/protocol/messages.h"

/* Adds the flags for a job's options, but for its name, array and files, which need more than a flag. Fails
 * by name for one that LSF cannot honour. `words` must free with g_free, and so must `skipped`, which is as
 * for options_judge(). */
bool flags_for_bsub(const Spec *spec, const Directives *directives, GPtrArray *words, GPtrArray *skipped,
                    GError **error);
/* The same for the options of `set`. For both, `words` holds just the name of the command. */
bool flags_for_bmod(const GPtrArray *options, GPtrArray *words, GError **error);

/* Adds a flag, and its value unless `format` is NULL. */
void flags_add(GPtrArray *words, const char *flag, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Fails if LSF is not to be given this text, and then names it as `what`. */
bool flags_check_text(const char *what, const char *text, GError **error);
/* --time in whole minutes, or 0 for no limit. */
gint64 flags_minutes(const GPtrArray *options);
