/* Finds the runtime that a mount is for. */
#pragma once

#include "backends/protocol/error.h"

/* The URI file that `setting` names or, if that is NULL, that of this user's only runtime on this host. The
 * caller frees it. */
char *find_uri_file(const char *setting, GError **error);
