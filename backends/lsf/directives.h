/* A script's #BSUB lines. bsub acts on them itself; jobfs reads them to stay out of their way. */
#pragma once

#include "backends/protocol/error.h"

typedef struct {
    GString *lines;   /* as they were written */
    GPtrArray *words; /* of char *: their flags and values */
} Directives;

/* Fails with ENOTSUP and the line for a flag that this edition would misread, or that would keep bsub from
 * returning. Clear the result either way. */
bool directives_read_bsub(Directives *directives, GBytes *script, bool ibm, GError **error);
void directives_clear(Directives *directives);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Directives, directives_clear)

/* What follows the first such flag, which is "" for one without a value, or NULL if it is not there. */
const char *directives_find(const Directives *directives, const char *flag);
/* The same for the next one from *position on, which starts at 0. */
const char *directives_next(const Directives *directives, const char *flag, guint *position);
