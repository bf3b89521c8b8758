/* Starts an image, keeps the end of what it says, and ends it on time. */
#include "jobfs/model/image.h"

#include <signal.h>
#include <string.h>

#include "jobfs/base/config.h"

#define KEPT_BYTES 400

typedef struct ImageRun {
    Block *block;
    const char *verb;
    Done done;
    GSubprocess *process;
    pid_t group;
    guint timer;
    int ended_by; /* ETIMEDOUT or ECANCELED */
    GString *said;
    GSource *output;
} ImageRun;

static void end_group(ImageRun *run, int why)
{
    run->ended_by = why;
    if (run->group > 0)
        kill(-run->group, SIGKILL);
}

static gboolean on_timeout(void *data)
{
    ImageRun *run = data;
    run->timer = 0;
    end_group(run, ETIMEDOUT);
    return G_SOURCE_REMOVE;
}

void image_cancel(Block *block)
{
    if (block->image)
        end_group(block->image, ECANCELED);
}

static void keep(ImageRun *run, const char *text, size_t size)
{
    g_string_append_len(run->said, text, (gssize)size);
    if (run->said->len > KEPT_BYTES)
        g_string_erase(run->said, 0, (gssize)(run->said->len - KEPT_BYTES));
}

/* Takes what is there now. The pipe may outlive the image, in something that it has left running. */
static gboolean on_output(GObject *stream, void *data)
{
    char text[65536];
    g_autoptr(GError) error = NULL;
    gssize got = g_pollable_input_stream_read_nonblocking(G_POLLABLE_INPUT_STREAM(stream), text, sizeof text,
                                                          NULL, &error);
    if (got > 0)
        keep(data, text, got);
    return got > 0 || g_error_matches(error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK);
}

static void on_exit_seen(GObject *process, GAsyncResult *result G_GNUC_UNUSED, void *data)
{
    g_autofree ImageRun *run = data;
    Block *block = run->block;
    on_output(G_OBJECT(g_subprocess_get_stdout_pipe(run->process)), run);
    g_source_destroy(run->output);
    g_source_unref(run->output);
    g_clear_handle_id(&run->timer, g_source_remove);
    g_autofree char *said = g_strstrip(g_string_free(run->said, false));
    g_autoptr(GError) error = NULL;
    if (run->ended_by || !g_subprocess_get_successful(G_SUBPROCESS(process)))
        fail(&error, run->ended_by ? run->ended_by : EIO, "image %s %s to %s%s%s", block->row->booted_image,
             run->ended_by == ETIMEDOUT ? "took too long" : "failed", run->verb, *said ? ": " : "", said);
    g_object_unref(run->process);
    block->image = NULL;
    run->done(block, error);
}

void image_run(Block *block, const char *verb, const Identity *as, Done done)
{
    const BlockRow *row = block->row;
    if (!row->booted_image) {
        done(block, NULL);
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(config.images, row->booted_image, NULL);
    g_autoptr(GSubprocessLauncher) launcher =
        identity_launcher(as, G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, true);
    GSubprocess *process =
        g_subprocess_launcher_spawn(launcher, &error, path, verb, row->name, row->nodes, NULL);
    if (!process) {
        done_fail(done, block, EIO, "%s", error->message);
        return;
    }
    ImageRun *run = block->image = g_new(ImageRun, 1);
    *run = (ImageRun){block, verb, done, process, .said = g_string_new(NULL)};
    run->group = (pid_t)g_ascii_strtoll(g_subprocess_get_identifier(process) ?: "0", NULL, 10);
    if (config.boot_timeout > 0)
        run->timer = g_timeout_add((guint)MIN(config.boot_timeout * 1000, G_MAXINT), on_timeout, run);
    run->output = g_pollable_input_stream_create_source(
        G_POLLABLE_INPUT_STREAM(g_subprocess_get_stdout_pipe(process)), NULL);
    g_source_set_callback(run->output, G_SOURCE_FUNC(on_output), run, NULL);
    g_source_attach(run->output, NULL);
    g_subprocess_wait_async(process, NULL, on_exit_seen, run);
}
