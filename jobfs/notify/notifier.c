/* jobfs-notifier: replays changes through the mount. See notifier.h. It is a process of its own, without the
 * FUSE device, because a daemon that waits on its own mount cannot be killed. */
#include "jobfs/notify/notifier.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A replay that fails had nothing left to tell of. */
static void replay(int top, ReplayKind kind, const char *path)
{
    int fd;
    switch (kind) {
    case REPLAY_MODIFY:
        if ((fd = openat(top, path, O_WRONLY | O_NOFOLLOW)) < 0)
            break;
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}});
        close(fd);
        break;
    case REPLAY_MAKE_FILE:
        mknodat(top, path, S_IFREG, 0);
        break;
    case REPLAY_MAKE_LINK:
        (void)!symlinkat(".", top, path);
        break;
    case REPLAY_MAKE_DIRECTORY:
        mkdirat(top, path, 0);
        break;
    default:
        unlinkat(top, path, kind == REPLAY_REMOVE_DIRECTORY ? AT_REMOVEDIR : 0);
    }
}

/* After an unmount the path leads to a real directory, which must be left alone. */
static bool is_the_mount(int top, dev_t device)
{
    struct statx status;
    return statx(top, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
           makedev(status.stx_dev_major, status.stx_dev_minor) == device;
}

int main(int count, char **arguments)
{
    static char batch[NOTIFIER_BATCH_BYTES + 1];
    atomic_uint *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, NOTIFIER_MEMORY, 0);
    if (count != 3 || progress == MAP_FAILED)
        return EXIT_FAILURE;
    for (ssize_t size; (size = read(NOTIFIER_SOCKET, batch, NOTIFIER_BATCH_BYTES)) > 0;) {
        /* Between batches it holds nothing open, or unmounting would fail. */
        int top = open(arguments[1], O_PATH | O_DIRECTORY);
        bool mounted = is_the_mount(top, strtoull(arguments[2], NULL, 10));
        unsigned index = 0;
        for (const char *at = batch; mounted && at < batch + size; at += strlen(at) + 1) {
            *progress = index++;
            replay(top, *at, at + 1);
        }
        close(top);
        if (write(NOTIFIER_SOCKET, "", 1) != 1)
            break;
    }
    return EXIT_SUCCESS;
}
