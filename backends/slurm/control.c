/* Carries out a command: it loads the jobs, acts on those that it fits, and loads them again.
 *
 * Loading first means that a frozen controller is never left holding a command that was reported as failed.
 */
#include "backends/slurm/control.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backends/common/census.h"
#include "backends/common/tasks.h"
#include "backends/slurm/arrays.h"
#include "backends/slurm/describe.h"
#include "backends/slurm/launch.h"
#include "backends/slurm/match.h"
#include "backends/slurm/push.h"
#include "backends/slurm/site.h"
#include "backends/slurm/steps.h"

#define PARALLEL_CALLS 8
#define MOST_FOLLOWED 32

#define IN(state) (1U << STATE_##state)
#define WAITING (IN(PENDING) | IN(HELD))
#define ENDED (~0U << STATE_DONE)

/* One call to the controller. */
typedef struct {
    char *name; /* as Slurm reads it, such as `7_1-9` */
    bool mine;
    bool beside_waiting; /* it is a task of an array whose bundle still waits */
    uint16_t flags;
    slurm_step_id_t step; /* if its job_id is not 0 */
} Target;

typedef struct {
    const Control *control;
    job_desc_msg_t changes;
    GPtrArray *targets;
    GMutex lock;
    GError *error; /* the first refusal */
    bool lost;
} Action;

typedef struct {
    const char *word;
    unsigned fits, in_transit, needless; /* sets of states */
    int (*call)(const Action *action, const Target *target);
} VerbRow;

/* The first refusal in an answer about an array's tasks. Frees the answer. */
static int array_error(int returned, job_array_resp_msg_t *answer)
{
    int code = release_error(returned);
    for (uint32_t i = 0; answer && !code && i < answer->job_array_count; i++)
        code = (int)answer->error_code[i];
    slurm_free_job_array_resp(answer);
    return code;
}

static int call_kill(const Action *action, const Target *target)
{
    bool cancel = action->control->verb == VERB_CANCEL;
    int signal = cancel ? SIGKILL : (int)action->control->signal;
    int code = target->step.job_id
                   ? release_signal_step(target->step, signal)
                   : release_error(slurm_kill_job2(target->name, signal, target->flags, NULL));
    /* Older controllers signal such a task, and then say that they could not. */
    if (!cancel && !target->step.job_id && target->beside_waiting &&
        code == ESLURM_TRANSITION_STATE_NO_UPDATE)
        return 0;
    if (cancel && code == 0 && target->step.job_id && !launch_cancelled(target->name))
        steps_report_cancelled(target->name);
    return cancel && (code == ESLURM_ALREADY_DONE || code == ESLURM_INVALID_JOB_ID) ? 0 : code;
}

static int call_update(const Action *action, const Target *target)
{
    job_array_resp_msg_t *answer = NULL;
    job_desc_msg_t changes = action->changes;
    changes.job_id_str = target->name;
    if (action->control->verb != VERB_SET)
        changes.priority = action->control->verb == VERB_HOLD ? 0 : INFINITE;
    /* An operator's hold counts as the system's, unless it is marked. */
    if (action->control->verb == VERB_HOLD)
        changes.alloc_sid = target->mine ? ALLOC_SID_USER_HOLD : 0;
    int returned = slurm_update_job2(&changes, &answer);
    return array_error(returned, answer);
}

static int call_suspend(const Action *action, const Target *target)
{
    job_array_resp_msg_t *answer = NULL;
    int returned =
        (action->control->verb == VERB_SUSPEND ? slurm_suspend2 : slurm_resume2)(target->name, &answer);
    return array_error(returned, answer);
}

static int call_requeue(const Action *action G_GNUC_UNUSED, const Target *target)
{
    job_array_resp_msg_t *answer = NULL;
    int returned = slurm_requeue2(target->name, 0, &answer);
    return array_error(returned, answer);
}

static const VerbRow verbs[] = {
    [VERB_CANCEL] = {"cancel", ~ENDED, 0, ENDED, call_kill},
    [VERB_SIGNAL] = {"signal", IN(RUNNING), IN(STARTING), 0, call_kill},
    [VERB_HOLD] = {"hold", IN(PENDING), 0, IN(HELD), call_update},
    [VERB_RELEASE] = {"release", IN(HELD), 0, IN(PENDING), call_update},
    [VERB_SUSPEND] = {"suspend", IN(RUNNING), IN(STARTING), IN(SUSPENDED), call_suspend},
    [VERB_RESUME] = {"resume", IN(SUSPENDED), 0, IN(RUNNING), call_suspend},
    [VERB_REQUEUE] = {"requeue", ~WAITING & ~IN(ENDING), IN(ENDING), 0, call_requeue},
    [VERB_SET] = {"change", ~ENDED & ~IN(ENDING), 0, 0, call_update},
};

static void refuse(Action *action, GError *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&action->lock);
    bool lost = error_number(error) == ANSWER_LOST || error_number(error) == EHOSTDOWN;
    if (!action->error || (lost && !action->lost)) {
        g_clear_error(&action->error);
        action->error = g_steal_pointer(&error);
    }
    action->lost |= lost;
    g_clear_error(&error);
}

static void target_free(void *target)
{
    g_free(((Target *)target)->name);
    g_free(target);
}

static Target *add_target(Action *action, const char *id, const Record *record)
{
    Target *target = g_new0(Target, 1);
    g_auto(GStrv) pieces = g_strsplit_set(id, "[]", -1);
    target->name = g_strjoinv("", pieces);
    target->mine = record->uid == getuid();
    g_ptr_array_add(action->targets, target);
    return target;
}

static bool is_in_transit(Verb verb, const Record *record)
{
    /* Once the last run of a requeued job has completed, the controller sets its start time anew. */
    bool requeueing = state_is_waiting(record->state) && g_str_equal(record->native_state, "COMPLETING");
    return verbs[verb].in_transit >> record->state & 1 || (verb == VERB_SET && requeueing);
}

/* Loads the jobs until none is in transit, or the time for that is up. */
static GPtrArray *settle(const Control *control, Load **load, GError **error)
{
    Patience patience = {0};
    while ((*load = load_of(control->ids, error))) {
        g_autoptr(GPtrArray) matches = match_jobs(*load, control->ids);
        bool in_transit = false;
        EACH(Match, match, matches)
            in_transit |= is_in_transit(control->verb, match->record);
        if (!in_transit || !patience_pause(&patience))
            return g_steal_pointer(&matches);
        load_free(*load);
    }
    return NULL;
}

static bool fits(Action *action, const char *id, State state)
{
    const VerbRow *verb = &verbs[action->control->verb];
    if (!((verb->fits | verb->needless) >> state & 1))
        refuse(action,
               g_error_new(JOBFS_ERROR, state_is_final(state) || state == STATE_ENDING ? ESRCH : EBUSY,
                           "cannot %s job %s: it is %s", verb->word, id, state_names[state]));
    return verb->fits >> state & 1;
}

/* --full signals the script's process group. srun is in it and passes signals on, though not for ranks that
 * were launched from elsewhere, so a job with steps is signalled in two calls. */
static void aim_signal(Action *action, const char *id, const Record *record, bool has_steps)
{
    Reach reach = action->control->reach;
    if (has_steps && reach != REACH_BATCH)
        add_target(action, id, record)->flags = KILL_STEPS_ONLY;
    if (reach == REACH_ALL && !has_steps)
        add_target(action, id, record)->flags = KILL_FULL_JOB;
    else if (reach == REACH_ALL || reach == REACH_BATCH || (reach == REACH_DEFAULT && !has_steps))
        add_target(action, id, record)->flags = KILL_JOB_BATCH;
}

static void aim_at_jobs(Action *action, const GPtrArray *matches, GHashTable *with_steps)
{
    Verb verb = action->control->verb;
    g_autoptr(GHashTable) arrays = tasks_by_array();
    g_autoptr(GHashTable) samples = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Match, match, matches) {
        const char *id = match->record->id;
        if (!fits(action, id, match->record->state))
            continue;
        bool is_first = g_hash_table_insert(samples, match->id.base, (void *)match->record);
        /* Slurm takes a heterogeneous job as a whole. */
        if (match->id.part == PART_COMPONENT && verb != VERB_SET) {
            if (!is_first)
                continue;
            id = match->id.index > 0 && verb <= VERB_SIGNAL ? id : match->id.base;
        }
        /* A call for many tasks cannot be repeated for some of them, so signals go one by one. */
        if (verb == VERB_SIGNAL)
            aim_signal(action, id, match->record,
                       g_hash_table_contains(with_steps, GUINT_TO_POINTER(match->number)));
        else if (!tasks_file(arrays, &match->id))
            add_target(action, id, match->record);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, arrays);
    for (void *base, *tasks; g_hash_table_iter_next(&each, &base, &tasks);) {
        g_autofree char *id = job_id_of_tasks(base, tasks);
        add_target(action, id, g_hash_table_lookup(samples, base));
    }
}

static void aim_at_step(Action *action, Load *load, const char *id)
{
    const char *dot = strchr(id, '.');
    g_autofree char *job = g_strndup(id, dot - id);
    uint32_t number = load_number(load, job);
    const Record *record = g_hash_table_lookup(load->jobs, GUINT_TO_POINTER(number));
    if (action->control->verb > VERB_SIGNAL)
        refuse(action, g_error_new(JOBFS_ERROR, ENOTSUP, "Slurm cannot %s a step",
                                   verbs[action->control->verb].word));
    else if (!fits(action, job, record ? record->state : STATE_LOST) || !record)
        return;
    else if (!g_str_equal(dot, ".batch"))
        add_target(action, id, record)->step = release_step_id(number, g_ascii_strtoull(dot + 1, NULL, 10));
    else
        add_target(action, job, record)->flags = action->control->verb == VERB_SIGNAL ? KILL_JOB_BATCH : 0;
}

static void aim(Action *action, Load *load, const GPtrArray *matches, GHashTable *with_steps)
{
    aim_at_jobs(action, matches, with_steps);
    g_auto(GStrv) missing = census_missing(action->control->ids, load->records);
    for (char **id = missing; *id; id++)
        if (strchr(*id, '.'))
            aim_at_step(action, load, *id);
        else if (action->control->verb != VERB_CANCEL)
            refuse(action, g_error_new(JOBFS_ERROR, ESRCH, "Slurm no longer has job %s", *id));
    EACH(Target, target, action->targets) {
        const Record *last = g_hash_table_lookup(load->jobs, GUINT_TO_POINTER(id_base(target->name)));
        target->beside_waiting = last && state_is_waiting(last->state);
    }
}

static void call(void *data, void *context)
{
    const Target *target = data;
    Action *action = context;
    g_mutex_lock(&action->lock);
    bool lost = action->lost;
    g_mutex_unlock(&action->lock);
    if (lost)
        return;
    int code = 0;
    Patience patience = {0};
    do
        code = verbs[action->control->verb].call(action, target);
    while (code == ESLURM_TRANSITION_STATE_NO_UPDATE && patience_pause(&patience));
    GError *error = NULL;
    if (!request_check(code, &error)) {
        g_prefix_error(&error, "job %s: ", target->name);
        refuse(action, error);
    }
}

/* The bulk call reads ranges of tasks in another way in each release, and one array is one call anyway. */
static bool suits_bulk(const Target *target)
{
    return !target->step.job_id && !strpbrk(target->name, "_+");
}

static bool cancel_at_once(Action *action)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    EACH(Target, target, action->targets)
        if (suits_bulk(target))
            g_ptr_array_add(names, target->name);
    if (names->len < 2)
        return false;
    int code = release_cancel_all(names);
    GError *error = NULL;
    if (code != ENOTSUP && !request_check(code, &error))
        refuse(action, error);
    return code != ENOTSUP;
}

static void act(Action *action)
{
    bool in_bulk = action->control->verb == VERB_CANCEL && cancel_at_once(action);
    GThreadPool *pool = action->targets->len > 2 * PARALLEL_CALLS
                            ? g_thread_pool_new(call, action, PARALLEL_CALLS, FALSE, NULL)
                            : NULL;
    EACH(Target, target, action->targets)
        if (in_bulk && suits_bulk(target))
            continue;
        else if (pool)
            g_thread_pool_push(pool, target, NULL);
        else
            call(target, action);
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
}

static void report(const Control *control)
{
    g_autoptr(Load) load = load_of(control->ids, NULL);
    if (!load)
        return;
    load_report(load);
    int followed = 0;
    EACH(Record, record, load->records)
        if (record->state == STATE_ENDING && followed++ < MOST_FOLLOWED)
            push_follow(id_base(record->id));
}

static bool carry_out(Request *request, Action *action, GError **error)
{
    const Control *control = action->control;
    if (control->verb == VERB_SIGNAL && control->rank >= 0)
        return fail(error, ENOTSUP, "Slurm cannot signal one rank");
    g_autoptr(Load) load = NULL;
    g_autoptr(GPtrArray) matches = site_learn(error) ? settle(control, &load, error) : NULL;
    if (!matches)
        return false;
    g_autoptr(GHashTable) with_steps = NULL;
    if (control->verb == VERB_SIGNAL && !(with_steps = steps_owners(load, error)))
        return false;
    aim(action, load, matches, with_steps);
    if (action->targets->len == 0) {
        load_report(load);
        return true;
    }
    /* So that the waiting tasks are remembered, since cancelling makes them vanish. */
    arrays_complete(load, control->ids);
    if (request_commit(request))
        act(action);
    if (!action->lost)
        report(control);
    return true;
}

void control_run(Request *request, const void *body)
{
    const Control *control = body;
    g_autoptr(GError) error = NULL;
    g_auto(Description) description;
    description_init(&description);
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func(target_free);
    Action action = {.control = control, .targets = targets};
    if (describe_changes(&description, control->verb == VERB_SET ? control->options : NULL, &error)) {
        action.changes = description.job;
        carry_out(request, &action, &error);
    }
    request_answer(request, NULL, error ?: action.error);
    g_clear_error(&action.error);
    g_mutex_clear(&action.lock);
}
