/* jobfs-slurm: the backend for Slurm. It hands each of the daemon's requests to the file for its kind. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/slurm/control.h"
#include "backends/slurm/launch.h"
#include "backends/slurm/machine.h"
#include "backends/slurm/query.h"
#include "backends/slurm/site.h"
#include "backends/slurm/submit.h"
#include "backends/supervisor/supervisor.h"

static GMainLoop *loop;
static bool ready;

static void on_hello(const Hello *hello)
{
    ready = site_open(hello);
    if (ready && hello->role != ROLE_POLLER)
        launch_open();
}

static void dispatch(Lane lane, Ticket ticket, Work work, const void *body)
{
    g_autoptr(GError) error = NULL;
    if (ready || fail(&error, EHOSTDOWN, "this host is not configured for Slurm"))
        request_start(lane, ticket, work, body);
    else
        serve_answer(ticket, NULL, error);
}

static void on_submit(Ticket ticket, const Spec *spec)
{
    dispatch(LANE_SUBMIT, ticket, submit_run, spec);
}

static void on_control(Ticket ticket, const Control *control)
{
    if (control->verb >= VERB_BLOCK_CHECK)
        dispatch(LANE_CONTROL, ticket, machine_control, control);
    else if (!launch_control(ticket, control))
        dispatch(LANE_CONTROL, ticket, control_run, control);
}

static void on_query(Ticket ticket, const Query *query)
{
    dispatch(query->listing ? LANE_LISTING : LANE_LOOKUP, ticket, query_run, query);
}

static void on_detached(void)
{
    g_main_loop_quit(loop);
}

static int probe(void)
{
    g_autoptr(GError) error = NULL;
    if (!site_configure(&error)) {
        g_printerr("%s\n", error->message);
        return EXIT_FAILURE;
    }
    puts(slurm_conf.cluster_name);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const Handlers handlers = {on_hello, on_submit, on_control, on_query, launch_ack, on_detached};
    if (argc == 2 && g_str_equal(argv[1], "--probe"))
        return probe();
    (void)signal(SIGPIPE, SIG_IGN);
    loop = g_main_loop_new(NULL, FALSE);
    serve_attach(BACKEND_SOCKET, &handlers);
    g_main_loop_run(loop);
    if (ready && site.hello->role != ROLE_POLLER)
        supervisor_close();
    return EXIT_SUCCESS;
}
