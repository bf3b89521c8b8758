/* wait/stdout and wait/stderr. The daemon opens no user's file: a follower does, with the reader's rights,
 * and its pipe holds it back to the reader's pace. */
#include <gio/gunixinputstream.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

#include "backends/protocol/program.h"
#include "jobfs/follow/follow.h"
#include "jobfs/tree/files.h"
#include "jobfs/tree/stream.h"
#include "jobfs/tree/walk.h"

#define MAX_FOLLOWERS 1024 /* for each user */
#define CHUNK (256 << 10)

typedef struct {
    Stream stream;
    const Identity *identity;
    GSubprocess *follower;
    int orders, pipe;
    guint watch;
    char *path; /* as the follower was last told */
    bool counted, told_of_end, drained;
} Output;

static void on_exit_known(GObject *follower, GAsyncResult *result G_GNUC_UNUSED, void *data)
{
    Output *output = data;
    GSubprocess *process = G_SUBPROCESS(follower);
    if (output->stream.waiter)
        waiter_finish(output->stream.waiter,
                      g_subprocess_get_if_exited(process) ? g_subprocess_get_exit_status(process) : EIO);
    handle_unref(output);
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *output)
{
    ((Output *)output)->watch = 0;
    stream_serve(output);
    return G_SOURCE_REMOVE;
}

static void refill(Stream *stream)
{
    Output *output = (Output *)stream;
    GString *out = stream->waiter->out;
    if (!output->follower || output->drained)
        return;
    size_t start = out->len;
    ssize_t got = read(output->pipe, g_string_set_size(out, start + CHUNK)->str + start, CHUNK);
    g_string_truncate(out, start + MAX(got, 0));
    if (got < 0 && !output->watch)
        output->watch = g_unix_fd_add(output->pipe, G_IO_IN, on_readable, output);
    if (got == 0) {
        output->drained = true;
        g_subprocess_wait_async(output->follower, NULL, on_exit_known, handle_ref(output));
    }
}

static bool start_follower(Output *output, const Job *job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return false;
    bool appends = (job_whole(job->kind == JOB_BATCH ? job->parent : job)->marks & MARK_APPENDS) != 0;
    g_autofree char *program = program_path("follow");
    g_autofree char *started = g_strdup_printf("%" G_GINT64_FORMAT, appends ? 0 : job->record->started);
    g_autofree char *created =
        g_strdup_printf("%" G_GINT64_FORMAT, job_whole(job)->subject.changed[ASPECT_CREATED]);
    g_autoptr(GSubprocessLauncher) launcher =
        identity_launcher(output->identity, G_SUBPROCESS_FLAGS_STDOUT_PIPE, true);
    g_subprocess_launcher_take_stdin_fd(launcher, ends[1]);
    output->orders = ends[0];
    output->follower = g_subprocess_launcher_spawn(launcher, NULL, program, started, created, NULL);
    if (!output->follower)
        return close(ends[0]), false;
    output->pipe =
        g_unix_input_stream_get_fd(G_UNIX_INPUT_STREAM(g_subprocess_get_stdout_pipe(output->follower)));
    fcntl(output->pipe, F_SETPIPE_SZ, CHUNK);
    return g_unix_set_fd_nonblocking(output->pipe, true, NULL);
}

static void tell(const Output *output, char order, const char *text)
{
    g_autofree char *message = g_strdup_printf("%c%s", order, text);
    send(output->orders, message, strlen(message), MSG_NOSIGNAL);
}

/* Keeps the follower abreast of the job. Returns the errno or 0 to end with if there is nothing to follow,
 * and otherwise -1. */
static int direct(Output *output)
{
    const Place *place = output->stream.handle.place;
    const Job *job = as_job(place->subject);
    const Record *record = job->record;
    const char *path = place->entry->detail ? record->stderr_path : record->stdout_path;
    bool ended = state_is_final(record->state), started = record_has_started(record);
    if (place->entry->detail && g_strcmp0(path, record->stdout_path) == 0)
        path = NULL;
    if (started && path && g_strcmp0(path, output->path) != 0) {
        if (!output->follower && !start_follower(output, job))
            return EAGAIN;
        shape_set_text(&output->path, path);
        tell(output, FOLLOW_FILE, path);
    }
    if (ended && !output->follower)
        return started && !place->entry->detail ? ENODATA : 0;
    if (ended && !output->told_of_end) {
        g_autofree char *when = g_strdup_printf("%" G_GINT64_FORMAT, record->ended);
        tell(output, FOLLOW_END, when);
        output->told_of_end = true;
    }
    return -1;
}

static void on_change(void *data)
{
    Output *output = data;
    int verdict = output->stream.waiter->finished ? -1 : direct(output);
    if (verdict >= 0)
        waiter_finish(output->stream.waiter, verdict);
    stream_serve(output);
}

static void begin_following(Call *call)
{
    Output *output = (Output *)call->handle;
    if (call->user->followers >= MAX_FOLLOWERS) {
        call_refuse(call, EMFILE, "a user may follow " G_STRINGIFY(MAX_FOLLOWERS) " outputs at a time");
        return;
    }
    call->user->followers++;
    output->counted = true;
    output->identity = call_identity(call);
    output->stream.refill = refill;
    if (stream_begin(call, WAIT_CHANGE, on_change))
        on_change(output);
}

static void open_output(Call *call)
{
    walk_prepare(call, begin_following);
}

static void close_output(Handle *handle, bool abandoned)
{
    Output *output = (Output *)handle;
    handle->user->followers -= output->counted;
    g_clear_handle_id(&output->watch, g_source_remove);
    if (output->follower) {
        close(output->orders);
        g_subprocess_force_exit(output->follower);
        g_clear_object(&output->follower);
    }
    shape_unref(output->identity);
    g_free(output->path);
    stream_close(handle, abandoned);
}

const FileType output_file = {
    .size = sizeof(Output),
    .open = open_output,
    .read = stream_read,
    .is_ready = stream_is_ready,
    .close = close_output,
};
