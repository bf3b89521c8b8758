/* jobfs-rank MAILBOX RUNNER_HOST: what the runtime starts for each rank. It supervises the rank's program,
 * and records its true result, which the runtime does not keep. Without arguments it does nothing.
 *
 * The runtime kills its children a moment after warning them, which would leave the program behind. So the
 * child only waits, and the supervisor is a process of its own that sees the end through. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "backends/prrte/mailbox.h"
#include "backends/prrte/relay.h"
#include "backends/runner/topology.h"
#include "backends/supervisor/host.h"
#include "backends/supervisor/run.h"
#include "backends/supervisor/tree.h"

#define LOOK_MS 250
#define KNOWN_MS 5000
#define EXIT_MICROSECONDS G_USEC_PER_SEC

static struct {
    const char *mailbox;
    guint number;
    bool near;
    Launch *launch;
    Word *word;
    off_t orders_read;
} rank;

static bool is_the_runtimes(const char *name)
{
    return (g_str_has_prefix(name, "PMIX_") || g_str_has_prefix(name, "PRTE_") ||
            g_str_has_prefix(name, "OMPI_"));
}

/* Of the runtime's environment a rank gets only what leads it back there. Settings are the writer's to make.
 */
static void join_runtime(Launch *launch)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (is_the_runtimes(*name))
            launch->environment =
                g_environ_setenv(launch->environment, *name, g_getenv(*name), !strstr(*name, "_MCA_"));
}

static bool spans_hosts(const Launch *launch, const Process *own)
{
    EACH(Process, process, launch->processes)
        if (g_strcmp0(process->node, own->node) != 0)
            return true;
    return false;
}

static void say(const Record *report)
{
    Word *word = rank.word;
    const Rank *row = report->ranks ? report->ranks->pdata[0] : NULL;
    if (!word->stopped_at && (report->state == STATE_ENDING || state_is_final(report->state) ||
                              (row && state_is_final(row->state))))
        word->stopped_at = g_get_real_time();
    g_ptr_array_set_size(word->reports, 0);
    g_ptr_array_add(word->reports, shape_ref(report));
    mailbox_say(rank.mailbox, rank.number, word);
    if (!rank.near)
        return;
    g_autofree char *path = g_strconcat(rank.mailbox, "/../" BELL_NAME, NULL);
    g_auto(Descriptor) bell = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    Ring ring = {.rank = rank.number};
    g_strlcpy(ring.key, rank.launch->key, sizeof ring.key);
    G_GNUC_UNUSED ssize_t done = write(bell, &ring, sizeof ring);
}

/* A rank's peers see it go before it can be reaped. It must not count as ended for their sake. */
static void obey(const Order *order)
{
    gint64 until = g_get_monotonic_time() + EXIT_MICROSECONDS;
    while (order->kind == ORDER_END && run_report()->state == STATE_RUNNING &&
           tree_is_exiting((pid_t)run_report()->pid) && g_get_monotonic_time() < until)
        run_wait(&(struct pollfd){0}, 1, LOOK_MS);
    run_obey(order);
}

static void end_as(State state, const char *reason)
{
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_END;
    order->state = state;
    order->reason = g_strdup(reason);
    obey(order);
}

/* Returns whether there were any. */
static bool obey_orders(void)
{
    g_autoptr(GPtrArray) orders = shape_list();
    if (!mailbox_collect(rank.mailbox, &rank.orders_read, orders))
        end_as(STATE_CANCELLED, NULL);
    EACH(Order, order, orders)
        obey(order);
    rank.word->obeyed += orders->len;
    return orders->len;
}

static void begin(void)
{
    Launch *launch = rank.launch;
    Process *process = launch->processes->pdata[rank.number];
    if (topology_load(false, NULL))
        topology_bind(process, launch->binding);
    if (launch->ranked)
        join_runtime(launch);
    if (spans_hosts(launch, process))
        relay_begin(launch, process);
    g_autofree char *script = mailbox_script(rank.mailbox);
    run_begin(launch, rank.number, 1, script);
}

/* The last word waits until all output is written. */
static void pass_on_news(bool even_if_none)
{
    if ((run_take_news() || even_if_none) && run_is_live())
        say(run_report());
}

/* The runtime holds the other end of standard error, and counts the rank as ended only when that is closed.
 */
static int supervise(pid_t parent)
{
    setsid();
    run_prepare();
    prctl(PR_SET_PDEATHSIG, WAKE_SIGNAL);
    rank.word->near_pid = rank.near ? getpid() : 0;
    begin();
    struct pollfd fds[2] = {[1] = {.fd = STDERR_FILENO}};
    while (run_is_live()) {
        /* The runner wakes only a rank that it has heard from, so the orders come after the word. */
        pass_on_news(false);
        pass_on_news(obey_orders());
        if (fds[1].revents) {
            fds[1].fd = -1;
            end_as(STATE_FAILED, REASON_RUNTIME_DIED);
        }
        if (getppid() != parent)
            end_as(STATE_FAILED, REASON_RUNTIME_ENDED);
        pass_on_news(false);
        if (run_is_live())
            run_wait(fds, G_N_ELEMENTS(fds), rank.near ? -1 : LOOK_MS);
    }
    relay_finish();
    say(run_report());
    /* For a rank that exits with 0, the runtime checks that it has finalized. */
    return run_report()->state == STATE_DONE ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int await(pid_t supervisor)
{
    int status = 0;
    if (supervisor > 0 && waitpid(supervisor, &status, 0) == supervisor && WIFEXITED(status))
        return WEXITSTATUS(status);
    tree_end(SIGKILL);
    g_autoptr(Record) loss = record_new();
    loss->state = STATE_LOST;
    loss->reason = g_strdup("supervisor-died");
    say(loss);
    return EXIT_FAILURE;
}

/* PRRTE loses a child for good if it exits before the thread that forked it has noted its pid. That thread
 * next closes its copy of the child's standard error. */
static void wait_to_be_known(void)
{
    g_auto(Descriptor) reader = open("/proc/self/fd/2", O_RDONLY | O_NONBLOCK);
    if (reader >= 0 && close(STDERR_FILENO) == 0)
        poll(&(struct pollfd){.fd = reader}, 1, KNOWN_MS);
}

static int run_rank(const char *mailbox, const char *runner_host, guint number)
{
    /* A signal that some tool sends to its own job reaches every rank of the runtime. */
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGTERM);
    sigprocmask(SIG_SETMASK, &others, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    rank.mailbox = mailbox;
    rank.number = number;
    rank.near = g_str_equal(runner_host, g_get_host_name());
    rank.launch = mailbox_begin(rank.mailbox);
    if (!rank.launch || !rank.launch->processes || number >= rank.launch->processes->len)
        return EXIT_FAILURE;
    rank.word = word_new();
    rank.word->reports = shape_list();
    rank.word->job = g_strdup(g_getenv("PMIX_NAMESPACE"));
    pid_t self = getpid(), supervisor = fork();
    if (supervisor == 0)
        exit(supervise(self));
    return await(supervisor);
}

int main(int argc, char **argv)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(g_getenv("PMIX_RANK") ?: "", 10, 0, G_MAXINT, &number, NULL)) {
        g_printerr("jobfs-rank is started by PRRTE, not by hand\n");
        return EXIT_FAILURE;
    }
    int status = argc == 3 ? run_rank(argv[1], argv[2], number) : EXIT_SUCCESS;
    wait_to_be_known();
    return status;
}
