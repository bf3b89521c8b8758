/* Watches a descriptor that is often readable. */
#pragma once

#include <glib-unix.h>

/* As g_unix_fd_add() for G_IO_IN. GLib guards a source against nested loops by taking it out of the poll
 * around each call, which costs three system calls and a turn of the loop. jobfs nests no loops. */
static inline guint watch_input(int fd, GUnixFDSourceFunc readable, void *data)
{
    guint id = g_unix_fd_add(fd, G_IO_IN, readable, data);
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, id), TRUE);
    return id;
}
