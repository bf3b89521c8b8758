/* Mounts, and reads the kernel's requests on the loop. */
#include "jobfs/fuse/session.h"

#include <gio/gunixmounts.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "backends/protocol/watch.h"
#include "jobfs/base/config.h"
#include "jobfs/fuse/operations.h"
#include "jobfs/notify/replay.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"

/* Requests that are read in one turn of the loop, before the backend and the store get theirs. */
#define BURST 32

static struct {
    struct fuse_session *session;
    struct fuse_buf buffer;
    dev_t device;
    guint watch;
    void (*ready)(void), (*ended)(void);
} mount;

bool session_check_mountpoint(GError **error)
{
    struct stat status;
    char *real = realpath(config.mountpoint, NULL);
    if (real) {
        g_free(config.mountpoint);
        config.mountpoint = real;
    }
    if (stat(config.mountpoint, &status) != 0)
        return errno == ENOTCONN || errno == ECONNABORTED || fail_errno(error, "%s", config.mountpoint);
    if (!S_ISDIR(status.st_mode))
        return fail(error, ENOTDIR, "%s is not a directory", config.mountpoint);
    return !config_is_in_mount(config.state) ||
           fail(error, EINVAL, "the mount would hide its own records in %s; use -o state=DIR", config.state);
}

static bool clear_mountpoint(GError **error)
{
    g_autoptr(GUnixMountEntry) earlier = g_unix_mount_at(config.mountpoint, NULL);
    struct statfs status;
    if (!earlier || !g_str_equal(g_unix_mount_get_fs_type(earlier), "fuse.jobfs"))
        return true;
    if (statfs(config.mountpoint, &status) == 0)
        return fail(error, EBUSY, "jobfs is already mounted on %s", config.mountpoint);
    int result;
    return g_spawn_sync(NULL, (char *[]){"fusermount3", "-uz", "--", config.mountpoint, NULL}, NULL,
                        G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &result, error) &&
           (result == 0 || fail(error, EBUSY, "the stale mount on %s cannot be removed", config.mountpoint));
}

bool session_mount(GError **error)
{
    if (!clear_mountpoint(error))
        return false;
    /* Without default_permissions, a user could watch a directory that they cannot list. */
    g_autofree char *options =
        g_strconcat("-ofsname=jobfs,subtype=jobfs", config.shared ? ",allow_other,default_permissions" : "",
                    config.kernel->str, NULL);
    struct fuse_args arguments = FUSE_ARGS_INIT(2, ((char *[]){"jobfs", options, NULL}));
    struct fuse_session *session = fuse_session_new(&arguments, &operations, sizeof operations, &mount.ready);
    fuse_opt_free_args(&arguments);
    if (!session || fuse_session_mount(session, config.mountpoint) != 0) {
        g_clear_pointer(&session, fuse_session_destroy);
        return fail(error, EIO, "%s cannot be mounted", config.mountpoint);
    }
    mount.session = session;
    struct statx status;
    if (statx(AT_FDCWD, config.mountpoint, AT_STATX_DONT_SYNC, 0, &status) != 0)
        return fail_errno(error, "%s", config.mountpoint);
    mount.device = makedev(status.stx_dev_major, status.stx_dev_minor);
    return g_unix_set_fd_nonblocking(fuse_session_fd(session), true, error);
}

/* Returns false when there are no more for now. */
static bool take_request(void)
{
    if (fuse_session_receive_buf(mount.session, &mount.buffer) <= 0)
        return false;
    fuse_session_process_buf(mount.session, &mount.buffer);
    return true;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            void *data G_GNUC_UNUSED)
{
    for (int count = 0; count < BURST && take_request(); count++)
        continue;
    if (fuse_session_exited(mount.session))
        mount.ended();
    return G_SOURCE_CONTINUE;
}

static void outdate(const Place *place)
{
    /* Attributes only. Dropping a name from here would wait for lookups that wait for us. */
    if (mount.session && (place->lookups || !place->parent) && place_stat_lifetime(place) > 0)
        fuse_lowlevel_notify_inval_inode(mount.session, node_of(place), -1, 0);
}

void session_serve(void (*ready)(void), void (*ended)(void))
{
    if (!mount.session) /* a signal came first */
        return;
    mount.ready = ready;
    mount.ended = ended;
    mount.watch = watch_input(fuse_session_fd(mount.session), on_readable, NULL);
    replay_changes(outdate);
    if (config.notify)
        feed_start(mount.device);
}

void session_end(void)
{
    if (!mount.session)
        return;
    /* Files that have been closed count as submitted, though their release may not have been read yet. */
    for (int count = 0; mount.watch && count < 100 * BURST && take_request(); count++)
        continue;
    g_clear_handle_id(&mount.watch, g_source_remove);
    fuse_session_exit(mount.session);
    feed_stop();
    calls_answer_all(ESHUTDOWN);
    handles_abandon_all();
    fuse_session_unmount(mount.session);
    g_clear_pointer(&mount.session, fuse_session_destroy);
}
