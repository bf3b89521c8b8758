/* The lifetime of open files. */
#include "jobfs/tree/handle.h"

#include "jobfs/tree/place.h"

static GQueue open_handles;

Handle *handle_new(const Call *call, Place *place, const FileType *type)
{
    Handle *handle = g_rc_box_alloc0(MAX(type->size, sizeof(Handle)));
    *handle = (Handle){.place = place_ref(place), .user = call->user, .type = type, .flags = call->flags};
    place->handles++;
    handle->link.data = handle;
    g_queue_push_tail_link(&open_handles, &handle->link);
    return handle;
}

void *handle_ref(void *handle)
{
    return g_rc_box_acquire(handle);
}

static void clear(void *data)
{
    Handle *handle = data;
    if (handle->type->clear)
        handle->type->clear(handle);
    g_clear_pointer(&handle->snapshot, g_bytes_unref);
    place_unref(handle->place);
}

void handle_unref(void *handle)
{
    if (handle)
        g_rc_box_release_full(handle, clear);
}

void handle_close(Handle *handle, bool abandoned)
{
    g_queue_unlink(&open_handles, &handle->link);
    handle->closed = true;
    handle->place->handles--;
    handle_wake(handle);
    if (handle->type->close)
        handle->type->close(handle, abandoned);
    handle_unref(handle);
}

void handles_abandon_all(void)
{
    while (open_handles.head)
        handle_close(open_handles.head->data, true);
}

void handle_read_snapshot(Call *call)
{
    size_t size = 0;
    const char *bytes = call->handle->snapshot ? g_bytes_get_data(call->handle->snapshot, &size) : NULL;
    if (call->offset < (gint64)size)
        call_give(call, bytes + call->offset, size - call->offset);
    else
        call_give(call, "", 0);
}

void handle_wake(Handle *handle)
{
    if (handle->watcher)
        handle->wake(g_steal_pointer(&handle->watcher));
}
