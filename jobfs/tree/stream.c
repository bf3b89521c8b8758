/* Parks reads until a waiter has something for them. */
#include "jobfs/tree/stream.h"

#include "jobfs/tree/files.h"
#include "jobfs/tree/walk.h"

bool stream_begin(Call *call, WaitKind kind, void (*wake)(void *stream))
{
    Stream *stream = (Stream *)call->handle;
    if (call->user->waiters >= MAX_WAITERS) {
        call_refuse(call, EMFILE, "a user may have " G_STRINGIFY(MAX_WAITERS) " wait files open");
        return false;
    }
    call->user->waiters++;
    stream->waiter = waiter_new(call->place->subject, kind, call->user, wake, stream);
    call_answer(call, 0);
    return !stream->handle.closed;
}

static gint64 end_of(const Stream *stream)
{
    return stream->base + (gint64)stream->waiter->out->len;
}

static void drop_before(Stream *stream, gint64 offset)
{
    GString *out = stream->waiter->out;
    gint64 spent = MIN(offset, end_of(stream)) - stream->base;
    /* Moving the rest down only when it is the lesser part keeps the cost in proportion. */
    if (spent >= NOMINAL_SIZE && spent >= (gint64)out->len / 2) {
        g_string_erase(out, 0, spent);
        stream->base += spent;
    }
}

static bool is_ready_at(Stream *stream, gint64 offset)
{
    if (offset >= end_of(stream) && stream->refill && !stream->waiter->finished)
        stream->refill(stream);
    return offset < end_of(stream) || stream->waiter->finished;
}

/* Returns false if the read has to wait. */
static bool try_read(Stream *stream, Call *call)
{
    if (!call->reply)
        return true;
    drop_before(stream, call->offset);
    if (call->offset < stream->base) {
        call_answer(call, ESPIPE);
    } else if (!is_ready_at(stream, call->offset)) {
        return false;
    } else if (call->offset < end_of(stream)) {
        stream->reached = MIN(call->offset + (gint64)call->size, end_of(stream));
        call_give(call, stream->waiter->out->str + (call->offset - stream->base),
                  end_of(stream) - call->offset);
    } else if (stream->waiter->error) {
        call_answer(call, stream->waiter->error);
    } else {
        call_give(call, "", 0);
    }
    return true;
}

void stream_serve(void *data)
{
    Stream *stream = data;
    while (stream->reads.head && try_read(stream, stream->reads.head->data))
        call_unref(g_queue_pop_head(&stream->reads));
    if (stream->handle.watcher && stream_is_ready(&stream->handle))
        handle_wake(&stream->handle);
}

void stream_read(Call *call)
{
    Stream *stream = (Stream *)call->handle;
    stream_serve(stream); /* drops reads that were interrupted */
    if (try_read(stream, call))
        return;
    if (call->flags & O_NONBLOCK)
        call_answer(call, EAGAIN);
    else
        g_queue_push_tail(&stream->reads, call_ref(call));
}

bool stream_is_ready(Handle *handle)
{
    Stream *stream = (Stream *)handle;
    return is_ready_at(stream, stream->reached);
}

void stream_close(Handle *handle, bool abandoned G_GNUC_UNUSED)
{
    Stream *stream = (Stream *)handle;
    g_queue_clear_full(&stream->reads, (GDestroyNotify)call_unref);
    if (stream->waiter)
        handle->user->waiters--;
    g_clear_pointer(&stream->waiter, waiter_free);
}

static void begin_waiting(Call *call)
{
    stream_begin(call, call->place->entry->detail, stream_serve);
}

static void open_wait(Call *call)
{
    walk_prepare(call, begin_waiting);
}

const FileType wait_file = {
    .size = sizeof(Stream),
    .open = open_wait,
    .read = stream_read,
    .is_ready = stream_is_ready,
    .close = stream_close,
};
