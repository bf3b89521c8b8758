/* jobfs-notifier: replays changes through the mount. See notifier.h. It is a process of its own, without the
 * FUSE device, because a daemon that waits on its own mount cannot be killed. */
#include "jobfs/notify/notifier.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jobfs/notify/mount.h"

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

static void replay_all(int top, const char *batch, ssize_t size, atomic_uint *progress)
{
    unsigned index = 0;
    for (const char *at = batch; top >= 0 && at < batch + size; at += strlen(at) + 1) {
        *progress = index++;
        replay(top, *at, at + 1);
    }
}

int main(int count, char **arguments)
{
    static char batch[NOTIFIER_BATCH_BYTES + 1];
    atomic_uint *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, NOTIFIER_MEMORY, 0);
    if (count != 3 || progress == MAP_FAILED)
        return EXIT_FAILURE;
    const Mount mount = {arguments[1], strtoull(arguments[2], NULL, 10)};
    struct pollfd news[] = {{NOTIFIER_SOCKET, POLLIN}, {open("/proc/self/mounts", O_RDONLY), POLLPRI}};
    int twin = mount_open_twin(&mount);
    while (poll(news, twin >= 0 ? 2 : 1, -1) >= 0 || errno == EINTR) {
        if (twin >= 0 && news[1].revents && !mount_is_there(&mount)) {
            close(twin);
            twin = -1;
        }
        if (!news[0].revents)
            continue;
        ssize_t size = read(NOTIFIER_SOCKET, batch, NOTIFIER_BATCH_BYTES);
        /* Without a twin it holds the mount only during a batch, since no unmount succeeds meanwhile. */
        int top = twin >= 0 ? twin : mount_open(&mount);
        replay_all(top, batch, size, progress);
        if (top != twin)
            close(top);
        if (size <= 0 || write(NOTIFIER_SOCKET, "", 1) != 1)
            break;
    }
    return EXIT_SUCCESS;
}
