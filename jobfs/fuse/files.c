/* The operations on open files and directories. */
#include <poll.h>
#include <string.h>

#include "jobfs/fuse/operations.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"
#include "jobfs/tree/walk.h"

static struct fuse_file_info describe(const Handle *handle, bool directory)
{
    struct fuse_file_info file = {.fh = GPOINTER_TO_SIZE(handle), .direct_io = !directory, .keep_cache = 1};
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
    file.noflush = !handle || !handle->type->flush || !handle_writes(handle);
#endif
    return file;
}

static void reply_open(Call *call, int error)
{
    struct fuse_file_info file = describe(call->handle, call->place->entry->directory && !call->found);
    if (error) {
        fuse_reply_err(call->request, error);
    } else if (call->found) {
        struct fuse_entry_param entry = entry_of(call->found);
        if ((error = fuse_reply_create(call->request, &entry, &file)) == 0)
            node_remember(call->found);
    } else {
        error = fuse_reply_open(call->request, &file);
    }
    if (!error && call->handle->snapshot)
        call->handle->place->size = g_bytes_get_size(call->handle->snapshot);
    if (error && call->handle)
        handle_close(call->handle, true);
}

void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    if (replay_for(request)) {
        *file = describe(NULL, false);
        fuse_reply_open(request, file);
        return;
    }
    Call *call = call_for(request, node, NULL, file, reply_open);
    walk_open(call);
    call_leave(call);
}

void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode G_GNUC_UNUSED,
               struct fuse_file_info *file)
{
    Call *call = call_for(request, parent, name, file, reply_open);
    walk_create(call);
    call_leave(call);
}

static void reply_bytes(Call *call, int error)
{
    if (error)
        fuse_reply_err(call->request, error);
    else
        fuse_reply_buf(call->request, call->bytes, call->size);
}

void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset, struct fuse_file_info *file)
{
    /* sendfile and splice go through the page cache, where values would tear and no read could wait. They
     * are known by having no lock owner, and programs fall back on read when they get this error. */
    if (!file->lock_owner || !handle_of(file)) {
        fuse_reply_err(request, EINVAL);
        return;
    }
    Call *call = call_for(request, node, NULL, file, reply_bytes);
    call->size = size;
    call->offset = offset;
    (call->handle->type->read ? call->handle->type->read : handle_read_snapshot)(call);
    call_leave(call);
}

static void reply_written(Call *call, int error)
{
    if (error)
        fuse_reply_err(call->request, error);
    else
        fuse_reply_write(call->request, call->size);
}

void on_write(fuse_req_t request, fuse_ino_t node, const char *bytes, size_t size, off_t offset,
              struct fuse_file_info *file)
{
    if (!handle_of(file)) {
        fuse_reply_err(request, EBADF);
        return;
    }
    Call *call = call_for(request, node, NULL, file, reply_written);
    call->bytes = bytes;
    call->size = size;
    call->offset = offset;
    call->handle->type->write(call);
    call_leave(call);
}

void on_flush(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *file)
{
    const Handle *handle = handle_of(file);
    if (!handle || !handle->type->flush || !handle_writes(handle)) {
        fuse_reply_err(request, 0);
        return;
    }
    Call *call = call_for(request, node, NULL, file, reply_status);
    handle->type->flush(call);
    call_leave(call);
}

void on_release(fuse_req_t request, fuse_ino_t node G_GNUC_UNUSED, struct fuse_file_info *file)
{
    if (handle_of(file))
        handle_close(handle_of(file), false);
    fuse_reply_err(request, 0);
}

static void wake(void *watcher)
{
    fuse_lowlevel_notify_poll(watcher);
    fuse_pollhandle_destroy(watcher);
}

void on_poll(fuse_req_t request, fuse_ino_t node G_GNUC_UNUSED, struct fuse_file_info *file,
             struct fuse_pollhandle *watcher)
{
    Handle *handle = handle_of(file);
    bool ready = !handle || !handle->type->is_ready || handle->type->is_ready(handle);
    /* All of a file's watchers are woken together, so one token for them is enough. */
    if (watcher && handle && handle->type->is_ready && !handle->watcher) {
        handle->watcher = g_steal_pointer(&watcher);
        handle->wake = wake;
    }
    g_clear_pointer(&watcher, fuse_pollhandle_destroy);
    fuse_reply_poll(request, ready ? POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM : 0);
}

/* Adds one name, and returns the room that it needs. With `plus`, that counts as a lookup if it fits. */
static size_t add_name(fuse_req_t request, const Handle *handle, char *buffer, size_t room, const char *name,
                       off_t next, bool plus)
{
    bool dots = g_str_equal(name, ".") || g_str_equal(name, "..");
    const Entry *row = dots ? handle->place->entry : place_entry(handle->place, name);
    struct fuse_entry_param entry = {
        .attr = {.st_ino = dots ? handle->place->serial : place_serial(handle->place, name),
                 .st_mode = entry_type(row)}};
    if (!plus)
        return fuse_add_direntry(request, buffer, room, name, &entry.attr, next);
    size_t size = fuse_add_direntry_plus(request, NULL, 0, name, &entry, next);
    /* A walk through all jobs would otherwise make an inode for each file of each. */
    bool worthwhile = row == handle->place->entry->directory->member && !(row->file && row->file->fleeting);
    Place *place = size <= room && worthwhile && !dots && place_is_current(handle->place)
                       ? place_find(handle->place, name, handle->user)
                       : NULL;
    if (place) {
        entry = entry_of(place);
        node_remember(place);
        place_unref(place);
    }
    return fuse_add_direntry_plus(request, buffer, room, name, &entry, next);
}

/* An offset is a place in the list of names, which is made when the reader starts from the top. */
static void list(fuse_req_t request, Handle *handle, size_t size, off_t offset, bool plus)
{
    if (!offset || !handle->snapshot) {
        g_clear_pointer(&handle->snapshot, g_bytes_unref);
        handle->snapshot = walk_list(handle->place, handle->user);
    }
    size_t length, used = 0;
    const char *names = g_bytes_get_data(handle->snapshot, &length);
    g_autofree char *buffer = g_malloc(size);
    /* One that a program has made up may point into the middle of a name. */
    bool valid = offset == 0 || ((size_t)offset < length && !names[offset - 1]);
    for (size_t at = offset, next; valid && at < length; at = next) {
        next = at + strlen(names + at) + 1;
        size_t needed = add_name(request, handle, buffer + used, size - used, names + at, (off_t)next, plus);
        if (needed > size - used)
            break;
        used += needed;
    }
    fuse_reply_buf(request, buffer, used);
}

void on_readdir(fuse_req_t request, fuse_ino_t node G_GNUC_UNUSED, size_t size, off_t offset,
                struct fuse_file_info *file)
{
    list(request, handle_of(file), size, offset, false);
}

void on_readdirplus(fuse_req_t request, fuse_ino_t node G_GNUC_UNUSED, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    list(request, handle_of(file), size, offset, true);
}
