/* The rights that work is done with, and programs that are started with them. */
#pragma once

#include <gio/gio.h>

#include "backends/protocol/shape.h"

typedef struct {
    gint64 uid, gid;
    char *groups; /* numbers, with spaces between; only known on a shared mount */
} Identity;
DECLARE_SHAPE(Identity, identity)

/* A launcher for a program in a session of its own. On a shared mount, and if `as` is not NULL, the program
 * has exactly those rights and only the variables that it needs to find the scheduler. If `mortal`, it is
 * killed when the daemon dies. The caller frees the launcher. */
GSubprocessLauncher *identity_launcher(const Identity *as, GSubprocessFlags flags, bool mortal);
