/* What every request needs: its place, its call, and a way to be interrupted. */
#include "jobfs/fuse/operations.h"
#include "jobfs/notify/feed.h"
#include "jobfs/tree/handle.h"
#include "jobfs/tree/place.h"

Place *place_of(fuse_ino_t node)
{
    return node == FUSE_ROOT_ID ? place_root() : GSIZE_TO_POINTER(node);
}

fuse_ino_t node_of(const Place *place)
{
    return place->parent ? GPOINTER_TO_SIZE(place) : FUSE_ROOT_ID;
}

struct fuse_entry_param entry_of(const Place *place)
{
    struct fuse_entry_param entry = {.ino = node_of(place),
                                     .attr_timeout = place_stat_lifetime(place),
                                     .entry_timeout = place_name_lifetime(place)};
    place_stat(place, &entry.attr);
    return entry;
}

void node_remember(Place *place)
{
    if (place->lookups++ == 0)
        place_ref(place);
}

void node_forget(Place *place, guint64 lookups)
{
    if (place->parent && (place->lookups -= lookups) == 0)
        place_unref(place);
}

Call *call_for(fuse_req_t request, fuse_ino_t node, const char *name, const struct fuse_file_info *file,
               void (*reply)(Call *call, int error))
{
    const struct fuse_ctx *caller = fuse_req_ctx(request);
    Handle *handle = handle_of(file);
    return call_new(&(Call){
        .user = handle ? handle->user : user_get(caller->uid, NULL),
        .gid = caller->gid,
        .pid = caller->pid,
        .place = place_of(node),
        .name = g_strdup(name),
        .handle = handle ? handle_ref(handle) : NULL,
        .flags = file ? file->flags : 0,
        .reply = reply,
        .request = request,
    });
}

static void on_interrupt(fuse_req_t request G_GNUC_UNUSED, void *call)
{
    call_interrupt(call);
}

void call_leave(Call *call)
{
    if (call->reply)
        fuse_req_interrupt_func(call->request, on_interrupt, call);
    call_unref(call);
}

void reply_status(Call *call, int error)
{
    fuse_reply_err(call->request, error);
}

const Replay *replay_for(fuse_req_t request)
{
    return feed_current(fuse_req_ctx(request)->pid, fuse_req_ctx(request)->uid);
}
