/* jobfs-follow: copies a job's output as it grows, until the job has ended. See follow.h. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "jobfs/follow/follow.h"

#define LATENESS 30 /* seconds after the end in which a network filesystem may still bring output */
#define QUIET 2     /* seconds without growth after which it is taken to have brought all */
#define CLOCK_SLACK 2
#define LONGEST_PAUSE_MS 250
#define MARK_BYTES 256

static struct {
    char path[PATH_MAX + 1];
    time_t started, ended, grown;
    long long created;
    int fd, changes;
    off_t offset;
    char mark[MARK_BYTES]; /* the last bytes that were given */
    size_t mark_size;
} output = {.fd = -1};

/* Whether other hosts write to the filesystem, so that what it shows may lag. */
static bool is_remote(int fd)
{
    /* NFS, Lustre, GPFS, Ceph, BeeGFS, PanFS, CIFS, SMB2 and FUSE. */
    static const unsigned types[] = {0x6969,     0x0bd00bd0, 0x47504653, 0x00c36400, 0x19830326,
                                     0xaad7aaea, 0xff534d42, 0xfe534d42, 0x65735546};
    struct statfs filesystem;
    for (size_t i = 0; i < sizeof types / sizeof *types && fstatfs(fd, &filesystem) == 0; i++)
        if ((unsigned)filesystem.f_type == types[i])
            return true;
    return false;
}

static void write_all(const char *bytes, size_t size)
{
    for (ssize_t put; size; bytes += put, size -= put)
        if ((put = write(STDOUT_FILENO, bytes, size)) < 0)
            exit(EPIPE);
}

/* Gives all that is new, and returns whether there was any. Each read starts with the last bytes that were
 * given: if those have changed, a new run has written the file over. */
static bool copy(void)
{
    static char buffer[MARK_BYTES + (256 << 10)];
    bool grown = false;
    while (output.fd >= 0) {
        ssize_t got = pread(output.fd, buffer, sizeof buffer - MARK_BYTES + output.mark_size,
                            output.offset - (off_t)output.mark_size);
        if (got < 0 && errno != ESTALE)
            exit(errno);
        if (got < 0 || (got == (ssize_t)output.mark_size && memcmp(buffer, output.mark, got) == 0))
            break;
        if (got < (ssize_t)output.mark_size || memcmp(buffer, output.mark, output.mark_size) != 0) {
            output.offset = 0;
            output.mark_size = 0;
            continue;
        }
        write_all(buffer + output.mark_size, got - output.mark_size);
        output.offset += got - (off_t)output.mark_size;
        output.mark_size = MIN(got, MARK_BYTES);
        memcpy(output.mark, buffer + got - output.mark_size, output.mark_size);
        output.grown = time(NULL);
        grown = true;
    }
    return grown;
}

static bool is_late(void)
{
    return output.ended && time(NULL) > output.ended + LATENESS;
}

/* Opens the path anew, which is what makes NFS ask its server. */
static void reopen(void)
{
    struct stat status;
    int fd = open(output.path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && output.fd < 0 && (errno != ENOENT || is_late()))
        exit(errno);
    if (fd < 0)
        return;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        exit(S_ISCHR(status.st_mode) ? 0 : EINVAL); /* /dev/null has nothing to give */
    /* A job counts as running a little before it has emptied what an earlier one left there. */
    bool older = status.st_mtim.tv_sec * 1000000LL + status.st_mtim.tv_nsec / 1000 < output.created &&
                 !output.ended && time(NULL) <= output.started + CLOCK_SLACK;
    if (output.fd < 0 && (older || status.st_mtime < output.started - (output.ended ? CLOCK_SLACK : 0))) {
        if (output.ended && !is_remote(fd))
            exit(0);
        if (!is_late()) {
            close(fd);
            return;
        }
    }
    if (output.fd >= 0)
        close(output.fd);
    output.fd = fd;
    /* Without a watch, as on a network filesystem, looking again after a pause finds the news. */
    inotify_add_watch(output.changes, output.path, IN_MODIFY);
}

static void take_orders(void)
{
    char message[PATH_MAX + 2];
    ssize_t got;
    while ((got = read(STDIN_FILENO, message, sizeof message - 1)) > 0) {
        message[got] = '\0';
        if (*message == FOLLOW_END) {
            output.ended = strtoll(message + 1, NULL, 10);
            continue;
        }
        copy();
        memcpy(output.path, message + 1, got);
    }
    if (got == 0)
        exit(0);
}

static bool is_complete(void)
{
    return output.ended && output.fd >= 0 &&
           (!is_remote(output.fd) || is_late() || time(NULL) > MAX(output.grown, output.ended) + QUIET);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return EINVAL;
    output.started = strtoll(arguments[1], NULL, 10);
    output.created = strtoll(arguments[2], NULL, 10);
    output.changes = inotify_init1(IN_NONBLOCK);
    for (int pause = 1;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
        char events[4096];
        while (read(output.changes, events, sizeof events) > 0)
            continue;
        take_orders();
        bool grown = copy();
        if (*output.path)
            reopen();
        pause = copy() || grown ? 5 : pause;
        if (is_complete())
            break;
        poll((struct pollfd[]){{.fd = STDIN_FILENO, .events = POLLIN},
                               {.fd = output.changes, .events = POLLIN}},
             2, pause);
    }
    return 0;
}
