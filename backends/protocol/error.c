/* Builds errors and maps them to errno. */
#include "backends/protocol/error.h"

bool fail(GError **error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(JOBFS_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
    int code = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *subject = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, code, "%s: %s", subject, g_strerror(code));
}

int error_number(const GError *error)
{
    if (!error)
        return 0;
    return error->domain == JOBFS_ERROR && error->code > 0 ? error->code : EIO;
}
