/* The script that bsub is given. It holds the user's #BSUB lines as they are, and all else of the user's in
 * base64, so that neither bsub nor a shell can take any of it for syntax. */
#pragma once

#include "backends/lsf/directives.h"
#include "backends/lsf/mark.h"
#include "backends/protocol/jobid.h"
#include "backends/protocol/messages.h"

/* LSF's own script around a job needs cat and expr, and on volclava it succeeds without them. So bsub gets
 * this at the end of its PATH, and the wrapper takes it off again. */
#define SPARE_PATH ":/usr/bin:/bin"

/* `tasks` is --array, or NULL. The caller frees the result. */
GBytes *wrapper_make(const Spec *spec, const Directives *directives, const Mark *mark, const Indices *tasks);
