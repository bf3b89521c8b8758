/* jobfs: starts the model, mounts the tree, and runs the one loop until the mount has gone. */
#include <glib-unix.h>
#include <locale.h>
#include <stdlib.h>

#include "jobfs/base/config.h"
#include "jobfs/base/service.h"
#include "jobfs/fuse/session.h"
#include "jobfs/model/model.h"

/* After an unmount, submissions go on to the scheduler until it has answered none for this long. */
#define DRAIN_SECONDS 5

static GMainLoop *loop;
static GError *failure;

static void on_drained(void *data G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
    g_main_loop_quit(loop);
}

static gboolean on_overdue(void *data)
{
    static unsigned before;
    if (before == model_unanswered())
        on_drained(data, NULL);
    before = model_unanswered();
    return G_SOURCE_CONTINUE;
}

static void stop(void)
{
    static guint timer;
    session_end();
    timer = timer ? timer : g_timeout_add_seconds(DRAIN_SECONDS, on_overdue, NULL);
    model_drain(on_drained, NULL);
}

static gboolean on_signal(void *data G_GNUC_UNUSED)
{
    stop();
    return G_SOURCE_CONTINUE;
}

static void on_backend_ready(void *data G_GNUC_UNUSED, const GError *error)
{
    failure = error ? g_error_copy(error) : NULL;
    if (failure)
        g_main_loop_quit(loop);
    else
        session_serve(service_report_ready, stop);
}

static void run(void)
{
    loop = g_main_loop_new(NULL, false);
    g_unix_signal_add(SIGTERM, on_signal, NULL);
    g_unix_signal_add(SIGINT, on_signal, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as nohup leaves it */
        g_unix_signal_add(SIGHUP, on_signal, NULL);
    model_start(on_backend_ready, NULL);
    if (!failure)
        g_main_loop_run(loop);
}

int main(int count G_GNUC_UNUSED, char **arguments)
{
    (void)setlocale(LC_CTYPE, "");
    if (config_load(arguments, &failure) && session_check_mountpoint(&failure) && service_detach(&failure) &&
        model_open(&failure) && session_mount(&failure) && service_open_log(&failure))
        run();
    session_end();
    model_close();
    if (failure)
        service_report_failure(failure);
    return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}
