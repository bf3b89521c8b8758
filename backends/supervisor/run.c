/* Follows a run from its start until its last descendant is gone, and decides its result. */
#include "backends/supervisor/run.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/supervisor/spawn.h"
#include "backends/supervisor/tree.h"

#define NEVER G_MAXINT64
/* In milliseconds, as are all times here. */
#define LINGER 200 /* for what a script leaves behind, such as a `tee`, to finish by itself */
#define GRACE 5000 /* from SIGTERM to SIGKILL */
#define KILL_AGAIN 250
#define FIRST_SAMPLE 100
#define SLOWEST_SAMPLE 1000            /* with a memory limit */
#define SLOWEST_UNLIMITED_SAMPLE 30000 /* without one, it only serves the usage figures */

static int signals;
static bool terminated, news;

static struct Run {
    Launch *launch;
    Record *record;
    GPtrArray *ranks;    /* of Rank: those that this process started */
    GHashTable *running; /* pid -> Rank */
    guint untrapped;     /* of them, those that have yet to stop on exec */
    bool live;
    State outcome; /* STATE_DONE until something goes wrong */
    bool stopping; /* the ranks that end from now on were made to */
    gint64 began, suspended_at, suspended_for;
    gint64 time_limit, warning_signal;
    bool warned;
    gint64 terminate_at, kill_at, sample_at;
    gint64 cpu_us;
} run;

static gint64 now(void)
{
    return g_get_monotonic_time() / 1000;
}

static gint64 active_time(void)
{
    return (run.suspended_at ? run.suspended_at : now()) - run.began - run.suspended_for;
}

void run_prepare(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* A signal that is ignored here would be ignored in every job. */
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    run.record = record_new();
}

static void set_state(State state)
{
    if (run.suspended_at)
        run.suspended_for += now() - run.suspended_at;
    run.suspended_at = state == STATE_SUSPENDED ? now() : 0;
    run.record->state = state;
    EACH(Rank, rank, run.ranks)
        if (!state_is_final(rank->state))
            rank->state = state;
    news = true;
}

/* The first cause stands. Takes over `reason`. */
static void decide(State outcome, char *reason)
{
    if (run.outcome == STATE_DONE) {
        run.outcome = outcome;
        run.record->reason = g_steal_pointer(&reason);
    }
    g_free(reason);
}

static void terminate(void)
{
    run.terminate_at = NEVER;
    if (run.stopping)
        return;
    run.stopping = true;
    run.kill_at = now() + GRACE;
    tree_end(SIGTERM);
    set_state(STATE_ENDING);
}

static void end_as(State outcome, const char *reason)
{
    if (g_hash_table_size(run.running))
        decide(outcome, g_strdup(reason));
    terminate();
}

static void rank_ended(Rank *rank, int status)
{
    char *failure = spawn_failure(run.launch, rank->rank, (pid_t)rank->pid);
    bool unstarted = failure != NULL;
    rank->status = unstarted ? -1 : status;
    rank->state = run.stopping ? STATE_CANCELLED : rank->status ? STATE_FAILED : STATE_DONE;
    if (run.record->status == 0)
        run.record->status = rank->status;
    if (rank->status != 0)
        decide(STATE_FAILED, unstarted || !run.launch->ranked ? failure : rank_describe_end(rank));
    news |= run.launch->ranked;
    if (!g_hash_table_size(run.running))
        run.terminate_at = now() + LINGER;
    else if (rank->status != 0 && (run.launch->kill_on_bad_exit || unstarted))
        terminate();
}

static void finish(void)
{
    run.record->wall_ms = now() - run.began;
    run.record->cpu_ms = run.cpu_us / 1000;
    run.record->ended = g_get_real_time() / G_USEC_PER_SEC;
    set_state(run.outcome);
    run.live = false;
}

static gint64 microseconds(struct timeval time)
{
    return (gint64)time.tv_sec * G_USEC_PER_SEC + time.tv_usec;
}

static void reap(void)
{
    int status;
    struct rusage usage;
    pid_t pid;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        Rank *rank = g_hash_table_lookup(run.running, GINT_TO_POINTER(pid));
        if (WIFSTOPPED(status)) {
            ptrace(PTRACE_DETACH, pid, NULL, (long)(run.stopping ? SIGKILL : SIGSTOP));
        } else {
            run.cpu_us += microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
            run.record->max_rss_bytes = MAX(run.record->max_rss_bytes, usage.ru_maxrss * 1024);
            if (g_hash_table_remove(run.running, GINT_TO_POINTER(pid)))
                rank_ended(rank, status);
        }
        if (rank && run.untrapped && !--run.untrapped && !run.stopping)
            set_state(STATE_SUSPENDED);
    }
    if (pid < 0)
        finish();
}

static void start_rank(guint number, const char *script_path)
{
    const Process *process = run.launch->processes->pdata[number];
    Rank *rank = rank_new();
    g_ptr_array_add(run.ranks, rank);
    rank->rank = number;
    rank->node = g_strdup(process->node);
    rank->cpus = g_strdup(process->cpus);
    rank->pid = spawn_process(run.launch, number, script_path);
    if (rank->pid > 0)
        g_hash_table_insert(run.running, GINT_TO_POINTER(rank->pid), rank);
}

void run_begin(const Launch *launch, guint first, guint count, const char *script_path)
{
    shape_unref(run.launch);
    shape_unref(run.record);
    g_clear_pointer(&run.ranks, g_ptr_array_unref);
    g_clear_pointer(&run.running, g_hash_table_unref);
    run = (struct Run){
        .launch = shape_ref(launch),
        .record = record_new(),
        .ranks = shape_list(),
        .running = g_hash_table_new(NULL, NULL),
        .untrapped = launch->stop_on_exec ? count : 0,
        .live = true,
        .outcome = STATE_DONE,
        .began = now(),
        .time_limit = launch->time_limit,
        .warning_signal = launch->warning_signal,
        .terminate_at = NEVER,
        .kill_at = NEVER,
        .sample_at = now() + FIRST_SAMPLE,
    };
    run.record->tag = g_strdup(launch->key);
    run.record->status = 0;
    run.record->started = g_get_real_time() / G_USEC_PER_SEC;
    run.record->ranks = launch->ranked ? g_ptr_array_ref(run.ranks) : NULL;
    for (guint number = first; number < first + count; number++)
        start_rank(number, script_path);
    run.record->pid = ((Rank *)run.ranks->pdata[0])->pid;
    set_state(run.untrapped ? STATE_STARTING : STATE_RUNNING);
    EACH(Rank, rank, run.ranks)
        if (rank->pid < 0)
            rank_ended(rank, 0);
    if (!g_hash_table_size(run.running))
        reap();
}

static void deliver(int signal, gint64 only_rank, bool script_only)
{
    if (only_rank < 0 && !script_only) {
        tree_signal(0, signal);
        return;
    }
    EACH(Rank, rank, run.ranks) {
        if (state_is_final(rank->state) || (only_rank >= 0 && rank->rank != only_rank))
            continue;
        if (script_only)
            kill((pid_t)rank->pid, signal);
        else
            tree_signal((pid_t)rank->pid, signal);
    }
}

/* When the run will have `seconds` left. */
static gint64 time_with_left(gint64 seconds)
{
    if (run.time_limit < 0 || run.suspended_at || run.stopping)
        return NEVER;
    return run.began + run.suspended_for + (run.time_limit - seconds) * 1000;
}

static gint64 warn_at(void)
{
    return run.warning_signal && !run.warned ? time_with_left(run.launch->warning_seconds) : NEVER;
}

void run_obey(const Order *order)
{
    if (!run.live)
        return;
    if (order->kind == ORDER_END) {
        end_as(order->state, order->reason);
    } else if (order->kind == ORDER_SIGNAL) {
        deliver((int)order->signal, order->rank, order->script_only);
    } else if (order->kind == ORDER_LIMIT) {
        /* A warning whose time has passed has been given, here or to a step. */
        run.time_limit = order->seconds;
        run.warned = (run.warned || !run.warning_signal) &&
                     active_time() >= (run.time_limit - run.launch->warning_seconds) * 1000;
        run.warning_signal = order->signal;
    } else if (!run.stopping) {
        tree_signal(0, order->kind == ORDER_SUSPEND ? SIGSTOP : SIGCONT);
        set_state(order->kind == ORDER_SUSPEND ? STATE_SUSPENDED : STATE_RUNNING);
    }
}

static void sample_memory(void)
{
    gint64 limit = run.launch->memory_bytes > 0 ? run.launch->memory_bytes : G_MAXINT64;
    TreeMemory used = tree_memory(MIN(limit, MAX(run.record->max_rss_bytes, 0)));
    run.record->max_rss_bytes = MAX(run.record->max_rss_bytes, used.resident_bytes);
    run.record->max_vm_bytes = MAX(run.record->max_vm_bytes, used.virtual_bytes);
    gint64 slowest = limit < G_MAXINT64 ? SLOWEST_SAMPLE : SLOWEST_UNLIMITED_SAMPLE;
    run.sample_at = now() + MIN(now() - run.began, slowest);
    if (used.resident_bytes > limit) {
        if (g_hash_table_size(run.running))
            decide(STATE_FAILED, g_strdup("out-of-memory"));
        tree_end(SIGKILL);
        terminate();
    }
}

static void keep_time(void)
{
    gint64 time = now();
    if (time >= warn_at()) {
        run.warned = true;
        deliver((int)run.warning_signal, -1, run.launch->warn_script_only);
    }
    if (time >= time_with_left(0))
        end_as(STATE_TIMEOUT, "time-limit");
    if (time >= run.terminate_at)
        terminate();
    if (time >= run.kill_at) {
        tree_end(SIGKILL);
        run.kill_at = time + KILL_AGAIN;
    }
    if (time >= run.sample_at)
        sample_memory();
}

static int patience(int most_ms)
{
    if (!run.live)
        return most_ms;
    const gint64 times[] = {warn_at(), time_with_left(0), run.terminate_at, run.kill_at};
    gint64 next = run.sample_at;
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        next = MIN(next, times[i]);
    gint64 left = MAX(next - now(), 0);
    return (int)(most_ms < 0 ? left : MIN(left, most_ms));
}

bool run_wait(struct pollfd *fds, nfds_t count, int most_ms)
{
    fds[0] = (struct pollfd){.fd = signals, .events = POLLIN};
    poll(fds, count, patience(most_ms));
    struct signalfd_siginfo caught[8];
    ssize_t got = fds[0].revents ? read(signals, caught, sizeof caught) : 0;
    for (ssize_t i = 0; i < got / (ssize_t)sizeof *caught; i++)
        terminated |= caught[i].ssi_signo == SIGTERM;
    if (run.live && got > 0)
        reap();
    if (run.live && terminated)
        end_as(STATE_FAILED, "supervisor-terminated");
    if (run.live)
        keep_time();
    return !terminated;
}

bool run_is_live(void)
{
    return run.live;
}

const Record *run_report(void)
{
    if (run.live)
        run.record->wall_ms = active_time();
    return run.record;
}

bool run_take_news(void)
{
    bool had = news;
    news = false;
    return had;
}
