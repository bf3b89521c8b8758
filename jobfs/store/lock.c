/* A lock file that names its holder: the host, the pid and the mount point, one a line. */
#include "jobfs/store/lock.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"

#define LEAVING_TIME (20 * SECONDS)

static bool is_mounted(const char *path)
{
    struct statfs facts;
    return statfs(path, &facts) == 0 && facts.f_type == FUSE_SUPER_MAGIC;
}

static bool wait_for_lock(int fd, const char *path, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + LEAVING_TIME;
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(error, "%s cannot be locked", path);
        g_autofree char *text = NULL;
        g_auto(GStrv) holder = g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 4);
        bool named = g_strv_length(holder) == 4, late = g_get_monotonic_time() > deadline;
        if (named && (!g_str_equal(holder[0], g_get_host_name()) || is_mounted(holder[2])))
            return fail(error, EBUSY,
                        "%s is in use by the jobfs at %s (pid %s on %s); use that mount, or give this "
                        "one its own state=",
                        config.state, holder[2], holder[1], holder[0]);
        if (late)
            return fail(error, EBUSY,
                        "%s is in use by a jobfs that has been unmounted, and is still handing its "
                        "submissions to the scheduler; try again shortly",
                        config.state);
        g_usleep(5 * MILLISECONDS);
    }
    return true;
}

bool lock_directory(const char *directory, GError **error)
{
    /* On a shared mount, workers pass through it to their own directories. */
    int mode = config.shared ? 0711 : 0700;
    g_autofree char *parent = g_path_get_dirname(directory),
                    *path = g_build_filename(directory, "lock", NULL);
    struct stat facts;
    if (g_mkdir_with_parents(parent, geteuid() ? 0700 : 0755) != 0 ||
        g_mkdir_with_parents(directory, mode) != 0 || stat(directory, &facts) != 0)
        return fail_errno(error, "state=%s", directory);
    if (facts.st_uid != geteuid() || (facts.st_mode & S_ISVTX))
        return fail(error, EPERM,
                    "state=%s is not a directory of your own; records are private to their owner", directory);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return fail_errno(error, "%s", path);
    if (!wait_for_lock(fd, path, error))
        return false;
    if (chmod(directory, mode) != 0 || ftruncate(fd, 0) != 0 ||
        dprintf(fd, "%s\n%d\n%s\n", g_get_host_name(), getpid(), config.mountpoint) < 0)
        return fail_errno(error, "%s", path);
    return true;
}
