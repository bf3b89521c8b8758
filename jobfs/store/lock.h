/* Keeps a state directory to one daemon. */
#pragma once

#include "backends/protocol/error.h"

/* Makes the directory if need be and holds it until the process ends. Fails with the name of the daemon that
 * has it, unless that one is unmounted and about to leave. */
bool lock_directory(const char *directory, GError **error);
