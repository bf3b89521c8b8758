/* What the daemon tells `jobfs-notifier MOUNTPOINT DEVICE`.
 *
 * The kernel raises no inotify event for a change that a FUSE daemon makes by itself, but does for calls that
 * are made through the mount. So the notifier replays each change as such a call, and the daemon plays along.
 *
 * It gets batches on a socket that keeps messages apart, and answers each with one byte. A batch holds
 * replays, each a letter, a path from the top and a NUL. Before each one it writes that one's index to the
 * shared memory, so the daemon knows what a lookup is for. */
#pragma once

#define NOTIFIER_SOCKET 3
#define NOTIFIER_MEMORY 4 /* holds an atomic unsigned */
#define NOTIFIER_BATCH_BYTES (64 << 10)

typedef enum {
    REPLAY_MODIFY = 'w',
    REPLAY_MAKE_FILE = 'f',
    REPLAY_MAKE_LINK = 'l',
    REPLAY_MAKE_DIRECTORY = 'd',
    REPLAY_REMOVE = 'u',
    REPLAY_REMOVE_DIRECTORY = 'r',
} ReplayKind;
