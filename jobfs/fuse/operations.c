/* The table of operations, and those on names and attributes. */
#include "jobfs/fuse/operations.h"

#include <limits.h>
#include <unistd.h>

#include "jobfs/notify/replay.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"
#include "jobfs/tree/walk.h"

static void on_init(void *ready, struct fuse_conn_info *connection)
{
    connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO);
    /* A release waits behind this limit, and a reader must not overtake it and see a name's earlier job. */
    connection->max_background = connection->congestion_threshold = USHRT_MAX;
    (*(void (**)(void))ready)();
}

/* Takes over the reference to the place, which may be NULL. */
static void give_entry(fuse_req_t request, Place *place, int error)
{
    if (error || !place) {
        fuse_reply_err(request, error ? error : ENOENT);
    } else {
        struct fuse_entry_param entry = entry_of(place);
        if (fuse_reply_entry(request, &entry) == 0)
            node_remember(place);
    }
    place_unref(place);
}

static void reply_entry(Call *call, int error)
{
    give_entry(call->request, g_steal_pointer(&call->found), error);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    const Replay *replay = replay_for(request);
    if (replay) {
        give_entry(request, replay_look_up(replay, place_of(parent), name), 0);
        return;
    }
    Call *call = call_for(request, parent, name, NULL, reply_entry);
    walk_look_up(call);
    call_leave(call);
}

static void on_forget(fuse_req_t request, fuse_ino_t node, uint64_t lookups)
{
    node_forget(place_of(node), lookups);
    fuse_reply_none(request);
}

static void give_attributes(fuse_req_t request, const Place *place, const Handle *handle)
{
    struct stat status;
    place_stat(place, &status);
    /* `tail` and `tar` ask for the size of the open file, and read no further. Only a seek says which handle
     * it is asking about. */
    size_t size = handle && handle->snapshot ? g_bytes_get_size(handle->snapshot) : place->size;
    if (place->handles && place->entry->lengthy && size > NOMINAL_SIZE) {
        status.st_size = (off_t)size;
        status.st_blocks = status.st_size / 512 + 1;
    }
    fuse_reply_attr(request, &status, place_stat_lifetime(place));
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    const Place *place = place_of(node);
    const Handle *handle = handle_of(file);
    if (handle && handle->type->is_ready)
        fuse_reply_err(request, ESPIPE);
    else if (handle || place->handles || replay_for(request) || place_is_current(place))
        give_attributes(request, place, handle);
    else
        fuse_reply_err(request, ESTALE);
}

/* Programs that copy a file set its mode and times. Where writing is allowed, so is that, to no effect. */
static void on_setattr(fuse_req_t request, fuse_ino_t node, struct stat *wanted, int which,
                       struct fuse_file_info *file)
{
    const Place *place = place_of(node);
    Handle *handle = handle_of(file);
    if (!replay_for(request) && !(place->entry->file && place->entry->file->write)) {
        fuse_reply_err(request, EPERM);
        return;
    }
    if ((which & FUSE_SET_ATTR_SIZE) && handle && handle->type->truncate)
        handle->type->truncate(handle, wanted->st_size);
    give_attributes(request, place, NULL);
}

/* Only a private mount asks, so the caller owns everything. */
static void on_access(fuse_req_t request, fuse_ino_t node, int mask)
{
    struct stat status;
    place_stat(place_of(node), &status);
    fuse_reply_err(request, !place_is_current(place_of(node)) ? ESTALE
                            : mask & ~(status.st_mode >> 6)   ? EACCES
                                                              : 0);
}

static void reply_link(Call *call, int error)
{
    if (error)
        fuse_reply_err(call->request, error);
    else
        fuse_reply_readlink(call->request, call->text);
}

static void on_readlink(fuse_req_t request, fuse_ino_t node)
{
    Call *call = call_for(request, node, NULL, NULL, reply_link);
    walk_read_link(call);
    call_leave(call);
}

static void make(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t type, const char *target)
{
    const Replay *replay = replay_for(request);
    if (replay) {
        give_entry(request, replay_make(replay), 0);
        return;
    }
    Call *call = call_for(request, parent, name, NULL, reply_entry);
    call->text = g_strdup(target);
    walk_make(call, type);
    call_leave(call);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                     dev_t device G_GNUC_UNUSED)
{
    make(request, parent, name, mode & S_IFMT, NULL);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode G_GNUC_UNUSED)
{
    make(request, parent, name, S_IFDIR, NULL);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t parent, const char *name)
{
    make(request, parent, name, S_IFLNK, target);
}

static void reply_removal(Call *call, int error)
{
    if (!error)
        place_detach(call->found);
    reply_status(call, error);
}

static void remove_entry(fuse_req_t request, fuse_ino_t parent, const char *name, bool directory)
{
    const Replay *replay = replay_for(request);
    if (replay) {
        fuse_reply_err(request, replay_remove(replay));
        return;
    }
    Call *call = call_for(request, parent, name, NULL, reply_removal);
    walk_remove(call, directory);
    call_leave(call);
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    remove_entry(request, parent, name, false);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name)
{
    remove_entry(request, parent, name, true);
}

static void on_rename(fuse_req_t request, fuse_ino_t parent G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                      fuse_ino_t new_parent G_GNUC_UNUSED, const char *new_name G_GNUC_UNUSED,
                      unsigned flags G_GNUC_UNUSED)
{
    fuse_reply_err(request, EPERM);
}

const struct fuse_lowlevel_ops operations = {
    .init = on_init,
    .lookup = on_lookup,
    .forget = on_forget,
    .getattr = on_getattr,
    .setattr = on_setattr,
    .access = on_access,
    .readlink = on_readlink,
    .mknod = on_mknod,
    .mkdir = on_mkdir,
    .symlink = on_symlink,
    .unlink = on_unlink,
    .rmdir = on_rmdir,
    .rename = on_rename,
    .create = on_create,
    .open = on_open,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .release = on_release,
    .poll = on_poll,
    .opendir = on_open,
    .readdir = on_readdir,
    .readdirplus = on_readdirplus,
    .releasedir = on_release,
};
