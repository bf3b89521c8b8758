/* The runner's start and end, and its answers to HELLO, QUERY and ACK. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "backends/common/census.h"
#include "backends/runner/detach.h"
#include "backends/runner/gate.h"
#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/life.h"
#include "backends/runner/machine.h"
#include "backends/runner/queue.h"
#include "backends/runner/requests.h"

#define ADOPTION_MS 1000
#define STRANDED_SECONDS 5

static const char *const features[] = {
    "arrays",  "dependencies",       "steps", "launch", "nodes", "rank-signals", "stop-on-exec",
    "binding", "requeue-needs-spec", NULL};

const Launcher *launcher;

static struct {
    GMainLoop *loop;
    GError *broken; /* why it could not start */
    bool serving;   /* the daemon's HELLO was good */
    bool starting;
    bool configured; /* for the HELLO that comes next */
    guint stranded_timer;
} runner;

static bool check_settings(const Hello *hello, GError **error)
{
    if (hello->role != ROLE_ALL)
        return fail(error, ENOTSUP, "the %s backend runs one user's jobs; mount it without allow_other",
                    launcher->name);
    for (char **setting = hello->settings; *setting; setting++) {
        g_autofree char *key = g_strndup(*setting, strcspn(*setting, "="));
        if (!g_strv_contains(launcher->settings, key))
            return fail(error, EINVAL, "%s= is not an option of the %s backend", key, launcher->name);
    }
    return true;
}

static void take_hosts(void)
{
    machine_set_hosts(launcher->hosts());
    queue_review_all();
    settle_tell_machine();
}

static bool has_jobs(void)
{
    EACH_LINK(Job, job, jobs_all()->head)
        if (job->units.length)
            return true;
    return false;
}

static bool configure(const Hello *hello, GError **error)
{
    if (!check_settings(hello, error) || !launcher->configure(hello, error))
        return false;
    take_hosts();
    return true;
}

static GStrv list_features(void)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *const *word = features; *word; word++)
        g_strv_builder_add(words, *word);
    if (launcher->find_cpus)
        g_strv_builder_add(words, "blocks");
    return g_strv_builder_end(words);
}

static void welcome(const GError *error)
{
    g_autoptr(Welcome) welcome = welcome_new();
    g_autoptr(GStrvBuilder) facts = g_strv_builder_new();
    g_autofree char *pid = g_strdup_printf("backend_pid %d", getpid());
    g_strv_builder_add(facts, pid);
    welcome->error = error ? g_strdup(error->message) : NULL;
    welcome->version = launcher->describe(facts);
    welcome->facts = g_strv_builder_end(facts);
    welcome->features = list_features();
    welcome->verbs = ((1 << VERB_BLOCK_CHECK) - 1) | 1 << VERB_NODE_DRAIN | 1 << VERB_NODE_RESUME;
    if (launcher->find_cpus)
        welcome->verbs |= 1 << VERB_BLOCK_CHECK | 1 << VERB_BLOCK_RESERVE | 1 << VERB_BLOCK_UNRESERVE;
    serve_send(MESSAGE_WELCOME, welcome);
}

/* The daemon answers a new WELCOME with a query, from which it learns whether the launcher is reachable. */
void runner_reconsider(void)
{
    take_hosts();
    if (runner.serving)
        welcome(NULL);
}

/* Jobs that are in the queue must be shown and cancelled even while nothing can be launched. */
static void on_hello(const Hello *hello)
{
    g_autoptr(GError) error = runner.broken ? g_error_copy(runner.broken) : NULL;
    runner.serving = !error && (runner.configured || configure(hello, &error)) &&
                     (!launcher->reachable || has_jobs() || launcher->reachable(&error));
    runner.configured = false;
    journal_last_id = MAX(journal_last_id, hello->last_id);
    welcome(error);
}

static bool refuses(Ticket ticket)
{
    g_autoptr(GError) error = NULL;
    if (!runner.serving && !fail(&error, EHOSTDOWN, "the %s backend has not started", launcher->name))
        serve_answer(ticket, NULL, error);
    return error != NULL;
}

static void on_submit(Ticket ticket, const Spec *spec)
{
    if (!refuses(ticket))
        requests_submit(ticket, spec);
}

static void on_control(Ticket ticket, const Control *control)
{
    if (!refuses(ticket))
        requests_control(ticket, control);
}

static void describe_job(const Job *job, GPtrArray *records)
{
    EACH_LINK(Unit, unit, job->units.head)
        settle_describe(unit, records);
}

static void describe_ids(const Query *query, GPtrArray *records)
{
    /* Step 0 of a job with --launch comes with the job. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **id = query->ids; *id; id++) {
        g_autofree char *owner = g_strndup(*id, strcspn(*id, "."));
        g_strv_builder_add(builder, unit_find(*id) ? *id : owner);
    }
    g_auto(GStrv) ids = g_strv_builder_end(builder);
    g_autoptr(GPtrArray) units = units_select(ids, false);
    EACH(Unit, unit, units) {
        settle_describe(unit, records);
        EACH_LINK(Unit, step, query->steps && unit->steps ? unit->steps->members.head : NULL)
            settle_describe(step, records);
    }
}

static void describe_tag(const char *tag, bool listed, GPtrArray *records)
{
    const Job *job = job_find_tag(tag);
    if (job && job->units.length) {
        if (!listed)
            describe_job(job, records);
        return;
    }
    bool doubtful = job || journal_crossed_boot();
    Record *record = record_new();
    record->tag = g_strdup(tag);
    record->state = doubtful ? STATE_LOST : STATE_REJECTED;
    record->reason =
        g_strdup(doubtful ? "the queue no longer has it" : "it never reached the queue; submit it again");
    g_ptr_array_add(records, record);
}

static void on_query(Ticket ticket, const Query *query)
{
    if (refuses(ticket))
        return;
    g_autoptr(Reply) reply = reply_new(ticket);
    g_autoptr(GPtrArray) records = shape_list();
    if (query->listing)
        EACH_LINK(Job, job, jobs_all()->head)
            describe_job(job, records);
    else
        describe_ids(query, records);
    for (char **tag = query->tags; *tag; tag++)
        describe_tag(*tag, query->listing, records);
    census_add_lost(query->ids, records, "not-in-queue");
    serve_records(records, g_get_monotonic_time());
    if (query->machine)
        settle_tell_machine();
    g_autoptr(GError) error = NULL;
    if (launcher->reachable && !launcher->reachable(&error))
        reply_refuse(reply, error);
}

static void on_ack(const Ack *ack)
{
    if (!runner.serving)
        return;
    g_autoptr(GPtrArray) units = units_select(ack->ids, true);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    EACH(Unit, unit, units) {
        /* One that has changed since may have been requeued and ended again. */
        if (state_is_final(unit->record->state) && !unit->untold) {
            g_strv_builder_add(builder, unit_name(unit));
            unit_forget(unit);
        } else if (!unit->place) {
            queue_review(unit);
        }
    }
    g_auto(GStrv) ids = g_strv_builder_end(builder);
    journal_add_forgotten(ids);
    settle_soon();
}

static void leave_if_unneeded(void)
{
    if (!serve_is_attached() && !runner.starting &&
        (runner.broken || !gate_has_live_jobs() || detach_is_stranded()))
        g_main_loop_quit(runner.loop);
}

static gboolean on_stranded_timer(void *data G_GNUC_UNUSED)
{
    leave_if_unneeded();
    return G_SOURCE_CONTINUE;
}

static void on_detached(void)
{
    runner.serving = false;
    if (runner.broken)
        leave_if_unneeded();
    settle_soon();
    if (!runner.stranded_timer)
        runner.stranded_timer = g_timeout_add_seconds(STRANDED_SECONDS, on_stranded_timer, NULL);
}

static void attach(int daemon)
{
    static const Handlers handlers = {on_hello, on_submit, on_control, on_query, on_ack, on_detached};
    g_clear_handle_id(&runner.stranded_timer, g_source_remove);
    runner.serving = runner.configured = false;
    serve_attach(daemon, &handlers);
}

static gboolean set_flag(void *flag)
{
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

/* Hears from the runs that went on meanwhile, so that the daemon's first answer is true. */
static bool start(const Hello *hello, GError **error)
{
    if (!configure(hello, error) || !journal_open(hello->directory, error) ||
        !life_restore(hello->directory, error))
        return false;
    settle_begin(leave_if_unneeded);
    bool late = false;
    guint timer = g_timeout_add(ADOPTION_MS, set_flag, &late);
    while (life_unheard() && !late)
        g_main_context_iteration(NULL, true);
    g_source_remove(timer);
    return true;
}

static void prepare_process(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    umask(077);
}

int runner_main(int argc, char **argv, const Launcher *chosen)
{
    launcher = chosen;
    if (argc == 2 && g_str_equal(argv[1], "--probe")) {
        g_print("%s\n", launcher->name);
        return EXIT_SUCCESS;
    }
    g_autoptr(Hello) hello = argc == 1 ? detach_peek_hello(BACKEND_SOCKET) : NULL;
    if (!hello || !hello->directory) {
        g_printerr("jobfs-%s is started by jobfs, not by hand\n", launcher->name);
        return EXIT_FAILURE;
    }
    prepare_process();
    runner.loop = g_main_loop_new(NULL, false);
    runner.starting = true;
    if (detach_or_hand_over(BACKEND_SOCKET, hello->directory, attach, &runner.broken))
        start(hello, &runner.broken);
    runner.starting = false;
    /* A later daemon may have come meanwhile, and then the first is gone. */
    if (serve_is_attached()) {
        close(BACKEND_SOCKET);
    } else {
        attach(BACKEND_SOCKET);
        runner.configured = true;
    }
    g_main_loop_run(runner.loop);
    if (!runner.broken) {
        journal_compact(true);
        launcher->close();
    }
    return EXIT_SUCCESS;
}
