/* Finds and signals the processes of a run, through /proc. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Signals each descendant of this process once; or, if `leader` is not 0, that process's session and the
 * descendants of those. SIGSTOP also reaches processes that are forked meanwhile. */
void tree_signal(pid_t leader, int signal);
/* Sends SIGTERM or SIGKILL to every descendant, even to those that are stopped or are being forked. */
void tree_end(int signal);

/* Whether the process has begun to exit, or has done so and is not reaped yet. */
bool tree_is_exiting(pid_t pid);

typedef struct {
    gint64 resident_bytes, virtual_bytes;
} TreeMemory;

/* The sums over this process's descendants. Above `exact_above`, a page that they share counts once. */
TreeMemory tree_memory(gint64 exact_above);

/* Kills what a dead supervisor left: the processes that have `key` as their mark, the sessions of `leaders`
 * (of pid_t; may be NULL), and all their descendants. */
void tree_kill_orphans(const char *key, const GArray *leaders);
