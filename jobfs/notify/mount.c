/* Opens the mount, and makes sure that it is ours. */
#include "jobfs/notify/mount.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_ours(const Mount *mount, int directory, const char *path)
{
    struct statx status;
    return statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0 &&
           makedev(status.stx_dev_major, status.stx_dev_minor) == mount->device;
}

static int keep_if_ours(const Mount *mount, int top)
{
    if (top < 0 || is_ours(mount, top, ""))
        return top;
    close(top);
    return -1;
}

bool mount_is_there(const Mount *mount)
{
    return is_ours(mount, AT_FDCWD, mount->path);
}

int mount_open(const Mount *mount)
{
    return keep_if_ours(mount, open(mount->path, O_PATH | O_DIRECTORY));
}

static int clone_tree(const Mount *mount)
{
    return (int)syscall(SYS_open_tree, AT_FDCWD, mount->path, OPEN_TREE_CLONE);
}

int mount_open_twin(const Mount *mount)
{
    if (geteuid() == 0)
        return keep_if_ours(mount, clone_tree(mount));
    /* A user may do that in a namespace of their own. A child that shares our descriptors enters one, and
     * tells the descriptor by its exit status. */
    int status;
    pid_t child = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        int twin = clone_tree(mount);
        _exit(twin > 0 ? twin : 0);
    }
    bool made = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status);
    return made ? keep_if_ours(mount, WEXITSTATUS(status)) : -1;
}
