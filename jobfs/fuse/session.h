/* The mount itself. */
#pragma once

#include "backends/protocol/error.h"

/* Checks that the mount point is a directory, and resolves its path. */
bool session_check_mountpoint(GError **error);
/* Mounts, having cleared what a daemon that crashed left there. Nothing is answered yet. */
bool session_mount(GError **error);
/* Answers requests from now on. `ready` runs when the kernel has said hello, and `ended` when it has gone. */
void session_serve(void (*ready)(void), void (*ended)(void));
/* Fails all calls that wait, closes all files and unmounts. Does nothing if it is not mounted. */
void session_end(void);
