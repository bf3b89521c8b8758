/* jobfs-lsf: the backend for LSF. Its commands block, so each kind of request has threads of its own. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/lsf/control.h"
#include "backends/lsf/delay.h"
#include "backends/lsf/machine.h"
#include "backends/lsf/query.h"
#include "backends/lsf/site.h"
#include "backends/lsf/submit.h"

typedef enum { LANE_SUBMIT, LANE_CONTROL, LANE_LISTING, LANE_LOOKUP, LANE_COUNT } Lane;

typedef struct {
    void (*work)(Ticket ticket, const void *body);
    Ticket ticket;
    const void *body;
} Task;

static GThreadPool *lanes[LANE_COUNT];
static GMainLoop *loop;

static void run(void *data, void *unused G_GNUC_UNUSED)
{
    g_autofree Task *task = data;
    if (serve_is_attached())
        task->work(task->ticket, task->body);
    shape_unref(task->body);
}

static void on_hello(const Hello *hello)
{
    /* One thread keeps submissions in order. */
    static const int threads[LANE_COUNT] = {
        [LANE_SUBMIT] = 1, [LANE_CONTROL] = 4, [LANE_LISTING] = 1, [LANE_LOOKUP] = 2};
    if (site_open(hello))
        for (Lane lane = 0; lane < LANE_COUNT; lane++)
            lanes[lane] = g_thread_pool_new(run, NULL, threads[lane], false, NULL);
}

static void dispatch(Lane lane, Task task)
{
    g_autoptr(GError) error = NULL;
    if (lanes[lane] || fail(&error, EHOSTDOWN, "this host is not configured for LSF")) {
        shape_ref(task.body);
        g_thread_pool_push(lanes[lane], g_memdup2(&task, sizeof task), NULL);
    } else {
        serve_answer(task.ticket, NULL, error);
    }
}

static void on_submit(Ticket ticket, const Spec *spec)
{
    dispatch(LANE_SUBMIT, (Task){submit_run, ticket, spec});
}

static void on_control(Ticket ticket, const Control *control)
{
    dispatch(LANE_CONTROL,
             (Task){control->verb >= VERB_BLOCK_CHECK ? machine_control : control_run, ticket, control});
}

static void on_query(Ticket ticket, const Query *query)
{
    dispatch(query->listing ? LANE_LISTING : LANE_LOOKUP, (Task){query_run, ticket, query});
}

static void on_detached(void)
{
    g_main_loop_quit(loop);
}

static int probe(void)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *cluster = site_probe(&error);
    if (cluster)
        puts(cluster);
    else
        g_printerr("%s\n", error->message);
    return cluster ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const Handlers handlers = {on_hello, on_submit, on_control, on_query, NULL, on_detached};
    if (argc == 2 && g_str_equal(argv[1], "--probe"))
        return probe();
    (void)signal(SIGPIPE, SIG_IGN);
    loop = g_main_loop_new(NULL, FALSE);
    serve_attach(BACKEND_SOCKET, &handlers);
    g_main_loop_run(loop);
    /* A bsub that is under way may finish: the next mount finds its job by the tag. */
    if (lanes[LANE_SUBMIT])
        g_thread_pool_free(lanes[LANE_SUBMIT], false, true);
    delay_finish();
    return EXIT_SUCCESS;
}
