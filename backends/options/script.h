/* Turns a file as a user saved it into a script that runs. */
#pragma once

#include "backends/protocol/error.h"

#define MAX_SCRIPT_BYTES ((size_t)4 << 20)

/* The script without a byte-order mark or CRLF line ends, and with `#!/bin/sh` in front if it has no `#!`.
 * Fails with EINVAL if it is blank or has a NUL byte, and EFBIG if it is too long. The caller frees it. */
GBytes *script_clean(GBytes *written, GError **error);

/* The text without a byte-order mark and with plain line ends, line for line. The caller frees it. */
GString *script_text(GBytes *written);
