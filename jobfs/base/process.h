/* What /proc says of a process that is waiting for the daemon's answer, and whose ID is therefore its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The whole of /proc/PID/FILE with a NUL after it, or NULL. `size` may be NULL. The caller frees it. Only
 * `status` is always safe to read on the loop: the others can wait for a lock that the process holds. */
char *process_read(pid_t pid, const char *file, size_t *size);

/* Where the value of a line of `status` starts, or an empty text. */
const char *process_value(const char *status, const char *key);
/* The same up to the end of the line. The caller frees it. */
char *process_text(const char *status, const char *key);
/* A field of `stat`, numbered as in proc(5), from 4 on. */
gint64 process_field(const char *stat, int number);

/* Its supplementary groups, as in Identity. The caller frees them. */
char *process_groups(pid_t pid);
/* Whether a signal is pending of the kind that is sent to end a program or a wait. */
bool process_is_being_stopped(pid_t pid);
