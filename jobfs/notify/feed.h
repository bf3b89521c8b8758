/* Feeds the notifier, and restarts it. A replay is sent until it has been made, so none is dropped. */
#pragma once

#include "jobfs/notify/notifier.h"
#include "jobfs/tree/entry.h"

typedef struct Replay {
    Place *directory;
    const Entry *entry;
    ReplayKind kind;
    const char *name;
} Replay;

/* Until this, replays are dropped. `device` is the mount's. */
void feed_start(dev_t device);
void feed_stop(void);
/* The notifier's process ID, or 0. */
pid_t feed_pid(void);
/* How many replays are yet to be made. */
unsigned feed_backlog(void);

/* Changes to one file merge until they are sent. Those that are `leisurely` are sent at most 50 times a
 * second, for files that change with every job. */
void feed_add(const Replay *model, bool leisurely);

/* The replay that a call belongs to, if this is the notifier; otherwise NULL. */
const Replay *feed_current(pid_t pid, uid_t uid);
