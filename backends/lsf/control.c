/* Loads the jobs, acts on those that the verb fits, and loads them again until that shows.
 *
 * Loading first matters: LSF has one command for hold and suspend, and one for release and resume. */
#include "backends/lsf/control.h"

#include <signal.h>
#include <string.h>

#include "backends/common/census.h"
#include "backends/lsf/flags.h"
#include "backends/lsf/load.h"
#include "backends/lsf/site.h"
#include "backends/protocol/jobid.h"

#define CHANGE_SECONDS 120
#define EFFECT_DEADLINE (8 * G_TIME_SPAN_SECOND)
#define FIRST_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

#define IN(state) (1U << STATE_##state)
#define WAITING (IN(PENDING) | IN(HELD))
#define ACTIVE (IN(RUNNING) | IN(SUSPENDED))
#define LIVE (IN(DONE) - 1)

static const struct {
    char *program;
    unsigned fits;    /* the states that it acts on, and then has to lead out of if `moves` */
    unsigned already; /* those in which there is nothing to do */
    bool moves;
} verbs[] = {
    [VERB_CANCEL] = {"bkill", LIVE, ~LIVE, true},
    [VERB_SIGNAL] = {"bkill", ACTIVE, 0, false},
    [VERB_HOLD] = {"bstop", IN(PENDING), IN(HELD), true},
    [VERB_RELEASE] = {"bresume", IN(HELD), IN(PENDING), true},
    [VERB_SUSPEND] = {"bstop", IN(RUNNING), IN(SUSPENDED), true},
    [VERB_RESUME] = {"bresume", IN(SUSPENDED), 0, true},
    [VERB_REQUEUE] = {"brequeue", ACTIVE | ~LIVE, WAITING, true},
    [VERB_SET] = {"bmod", LIVE, 0, false},
};

typedef struct {
    const Control *control;
    GHashTable *targets; /* from LSF's ID to the Record from before */
    GError *error;       /* the first refusal */
} Run;

static GError **first_error(Run *run)
{
    return run->error ? NULL : &run->error;
}

/* From each base ID to its chosen tasks, which are all of them for a plain job. */
static GHashTable *read_ids(char *const *ids)
{
    GHashTable *chosen =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)hwloc_bitmap_free);
    for (; *ids; ids++) {
        g_auto(JobId) id = {0};
        if (!job_id_parse(*ids, &id) || id.step)
            continue;
        Indices *tasks = g_hash_table_lookup(chosen, id.base);
        if (!tasks)
            g_hash_table_insert(chosen, g_strdup(id.base), tasks = hwloc_bitmap_alloc());
        if (id.indices)
            hwloc_bitmap_or(tasks, tasks, id.indices);
        else
            hwloc_bitmap_set_range(tasks, id.part == PART_TASK ? id.index : 0,
                                   id.part == PART_TASK ? id.index : -1);
    }
    return chosen;
}

static void choose(Run *run, const Load *load)
{
    Verb verb = run->control->verb;
    g_autoptr(GHashTable) chosen = read_ids(run->control->ids);
    for (guint i = 0; i < load->records->len; i++) {
        Record *record = load->records->pdata[i];
        g_auto(JobId) id = {0};
        const Indices *tasks = job_id_parse(record->id, &id) ? g_hash_table_lookup(chosen, id.base) : NULL;
        unsigned state = 1U << record->state;
        if (!tasks || !hwloc_bitmap_isset(tasks, id.part == PART_TASK ? id.index : 0) ||
            (state & verbs[verb].already))
            continue;
        if (state & verbs[verb].fits)
            g_hash_table_insert(run->targets, ((Report *)load->reports->pdata[i])->id, record);
        else
            fail(first_error(run), state & LIVE ? EBUSY : ESRCH, "job %s is %s", record->id,
                 state_names[record->state]);
    }
    g_auto(GStrv) missing = census_missing(run->control->ids, load->records);
    if (*missing && verb != VERB_CANCEL)
        fail(first_error(run), ESRCH, "LSF no longer has job %s", *missing);
}

/* A command has a line of complaint for each job that it could not act on. */
static bool take_complaints(const Command *command, void *data, GError **error G_GNUC_UNUSED)
{
    Run *run = data;
    g_auto(GStrv) lines = g_strsplit(command->succeeded ? "" : command->err->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autoptr(GError) refusal = NULL;
        if (**line && !site_fail(*line, &refusal) &&
            !(run->control->verb == VERB_CANCEL && refusal->code == ESRCH) && !run->error)
            run->error = g_steal_pointer(&refusal);
    }
    if (!command->succeeded && !*lines)
        site_fail_as(command, first_error(run));
    return true;
}

static bool add_signal(const Control *control, GPtrArray *words, GError **error)
{
    static const int survivable[] = {SIGHUP,  SIGINT,  SIGUSR1, SIGUSR2,  SIGTERM, SIGKILL,
                                     SIGSTOP, SIGCONT, SIGURG,  SIGWINCH, SIGCHLD};
    const char *name = sigabbrev_np((int)control->signal);
    bool safe = site.ibm;
    for (size_t i = 0; i < G_N_ELEMENTS(survivable); i++)
        safe |= control->signal == survivable[i];
    if (control->reach == REACH_STEPS || control->rank >= 0)
        return fail(error, ENOTSUP, "LSF has no steps or ranks to signal");
    if (!safe || !name)
        return fail(error, ENOTSUP,
                    "signal %d would end LSF's own shell around the job, and its result would be wrong",
                    (int)control->signal);
    flags_add(words, "-s", "%s", name);
    return true;
}

/* bmod takes one ID, so an array whose live elements are all chosen goes by its own. */
static void modify(Run *run, const Load *load, GPtrArray *words)
{
    g_autoptr(GHashTable) split = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) sent = g_hash_table_new(g_int64_hash, g_int64_equal);
    EACH(Report, report, load->reports)
        if (!g_hash_table_contains(run->targets, report->id) || report->started)
            g_hash_table_add(split, &report->number);
    EACH(Report, report, load->reports) {
        bool whole = !g_hash_table_contains(split, &report->number);
        if (!g_hash_table_contains(run->targets, report->id) ||
            (whole && !g_hash_table_add(sent, &report->number)))
            continue;
        g_autofree char *id = g_strndup(report->id, strcspn(report->id, whole ? "[" : ""));
        site_run_for((char **)words->pdata, (char *[]){id, NULL}, CHANGE_SECONDS, take_complaints, run,
                     first_error(run));
    }
}

static void act(Run *run, const Load *load, GPtrArray *words)
{
    g_autoptr(GError) error = NULL;
    g_autofree char **ids = (char **)g_hash_table_get_keys_as_array(run->targets, NULL);
    if (run->control->verb == VERB_SET)
        modify(run, load, words);
    else if (!site_run_for((char **)words->pdata, ids, CHANGE_SECONDS, take_complaints, run, &error))
        fail(first_error(run), error->code, "%s", error->message);
    if (run->control->verb != VERB_CANCEL || run->error)
        return;
    EACH(Report, report, load->reports)
        if (g_hash_table_contains(run->targets, report->id))
            load_note_kill(report, NULL);
}

static bool shows_effect(const Run *run, const Load *load)
{
    Verb verb = run->control->verb;
    for (guint i = 0; verbs[verb].moves && i < load->records->len; i++) {
        const Record *now = load->records->pdata[i];
        const Record *before = g_hash_table_lookup(run->targets, ((Report *)load->reports->pdata[i])->id);
        bool stuck = verb == VERB_REQUEUE
                         ? before && now->restarts <= before->restarts
                         : before && now->state == before->state && now->state != STATE_ENDING;
        if (stuck)
            return false;
    }
    return true;
}

static void report_effect(const Run *run, char *const *bases)
{
    gint64 deadline = g_get_monotonic_time() + EFFECT_DEADLINE;
    for (gint64 pause = FIRST_PAUSE;; pause += pause / 2) {
        g_autoptr(Load) load = load_new();
        bool loaded = load_jobs(load, bases, run->control->verb == VERB_REQUEUE, NULL);
        serve_records(load->records, load->asked);
        if (!loaded || run->error || shows_effect(run, load) || g_get_monotonic_time() + pause > deadline)
            return;
        g_usleep(pause);
    }
}

static bool make_words(const Control *control, GPtrArray *words, GError **error)
{
    flags_add(words, verbs[control->verb].program, NULL);
    if (control->verb == VERB_REQUEUE)
        flags_add(words, "-a", NULL);
    bool good = (control->verb != VERB_SIGNAL || add_signal(control, words, error)) &&
                (control->verb != VERB_SET || flags_for_bmod(control->options, words, error));
    g_ptr_array_add(words, NULL);
    return good;
}

void control_run(Ticket ticket, const void *body)
{
    const Control *control = body;
    g_autoptr(GHashTable) targets = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) bases = load_bases(control->ids);
    g_autoptr(Load) load = load_new();
    Run run = {control, targets, NULL};
    if (make_words(control, words, &run.error) &&
        load_jobs(load, bases, control->verb == VERB_REQUEUE, &run.error)) {
        choose(&run, load);
        act(&run, load, words);
        if (g_hash_table_size(targets))
            report_effect(&run, bases);
        else
            serve_records(load->records, load->asked);
    }
    site_answer(ticket, NULL, NULL, run.error);
    g_clear_error(&run.error);
}
