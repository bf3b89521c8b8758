/* Finds a sibling of the running program. */
#include "backends/protocol/program.h"

#include <glib.h>

char *program_path(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self ? self : "");
    return g_strconcat(directory, "/jobfs-", name, NULL);
}
