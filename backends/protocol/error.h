/* Failures: a GError whose code is the errno that a user's call gets, and whose message is a sentence. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define JOBFS_ERROR g_quark_from_static_string("jobfs")

/* Sets *error, if asked for, and returns false. */
bool fail(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a failed system call: takes errno as the code and adds its text to the message. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The errno for any error: 0 for NULL, EIO for those of other libraries. */
int error_number(const GError *error);
