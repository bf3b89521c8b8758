/* Chooses the jobs that a command fits, and acts on them. */
#include "jobfs/model/control.h"

#include <string.h>

#include "backends/options/options.h"
#include "backends/options/values.h"
#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/block.h"
#include "jobfs/model/change.h"
#include "jobfs/model/expiry.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/group.h"
#include "jobfs/model/node.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/retry.h"
#include "jobfs/model/submit.h"
#include "jobfs/model/verb.h"
#include "jobfs/store/store.h"

typedef struct {
    Subject *subject;
    const Command *command;
    const Identity *identity;
    User *caller;
    bool noted; /* it is among its job's events */
    GError *error;
    Done done;
    void *data;
} Run;

Target control_target(const Subject *subject)
{
    const Job *job = as_job(subject);
    if (subject->kind == KIND_BLOCK || subject->kind == KIND_NODE)
        return subject->kind == KIND_BLOCK ? FOR_BLOCK : FOR_NODE;
    return members_of(subject) ? FOR_SET : job_is_step(job) ? FOR_STEP : FOR_JOB;
}

bool control_is_supported(const CommandRow *row)
{
    return row->verb == VERB_COUNT || (link_welcome()->verbs & BIT(row->verb));
}

static void on_shown(void *data, const GError *trouble G_GNUC_UNUSED)
{
    g_autofree Run *run = data;
    run->done(run->data, run->error);
    g_clear_error(&run->error);
    shape_unref(run->identity);
    subject_unref(run->subject);
}

static void finish(void *data, const GError *error)
{
    Run *run = data;
    if (error && run->noted && !run->subject->gone)
        job_note(as_job(run->subject), "refused", error->message);
    run->error = error ? g_error_copy(error) : NULL;
    store_flush(on_shown, run);
}

static bool fits(const Command *command, const Job *job)
{
    unsigned states = command->row->fits;
    /* `retry state=done` asks for just what a bare `retry` leaves alone. */
    if (command->row->action == ACTION_RETRY && command->states)
        states |= BIT(STATE_DONE);
    return states & (command->states ? command->states : ~0U) & BIT(job->latest->state);
}

/* A verb goes to the parts of a whole; `retry` and `forget` take it as one. */
static void choose(const Run *run, const Set *set, GPtrArray *chosen)
{
    const Command *command = run->command;
    EACH_MEMBER(job, set) {
        if (job_is_whole(job) && command->row->action == ACTION_VERB)
            choose(run, job->subject.set, chosen);
        else if (fits(command, job) && !(command->row->action == ACTION_RETRY && (job->marks & MARK_RETRIED)))
            g_ptr_array_add(chosen, subject_ref(job));
    }
}

static int by_age(const void *a, const void *b)
{
    gint64 left = (*(Job *const *)a)->subject.key, right = (*(Job *const *)b)->subject.key;
    return (left > right) - (left < right);
}

static bool check_one(const Run *run, const Job *job, GError **error)
{
    const CommandRow *row = run->command->row;
    g_autofree char *label = job_label(job);
    State state = job->latest->state;
    if (row->action == ACTION_FORGET && job->kind == JOB_PART)
        return fail(error, EBUSY, "%s is part of job %s, which is forgotten as a whole", label,
                    job->parent->latest->id);
    if (row->action == ACTION_FORGET && !state_is_final(state))
        return fail(error, EBUSY, "job %s is %s, and only one that has ended can be forgotten", label,
                    state_names[state]);
    bool known = record_has_real_id(job->latest) && !strchr(label, '~');
    if (row->action == ACTION_VERB && state_is_final(state) && row->verb != VERB_CANCEL &&
        (row->verb != VERB_REQUEUE || !known))
        return fail(error, ESRCH, "job %s has ended: it is %s", label, state_names[state]);
    return true;
}

/* The jobs to act on, oldest first so that a retried job comes before those that wait for it. */
static GPtrArray *choose_all(const Run *run, GError **error)
{
    const Command *command = run->command;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func(subject_unref);
    Job *job = as_job(run->subject);
    bool cancel = command->row->verb == VERB_CANCEL;
    if (job && !(job_is_whole(job) && command->row->action == ACTION_VERB)) {
        if (!check_one(run, job, error))
            return NULL;
        if (!cancel || !state_is_final(job->latest->state))
            g_ptr_array_add(chosen, subject_ref(job));
        return g_steal_pointer(&chosen);
    }
    choose(run, run->subject->set, chosen);
    g_ptr_array_sort(chosen, by_age);
    if (chosen->len || (cancel && !command->states))
        return g_steal_pointer(&chosen);
    fail(error, job && state_is_final(job->latest->state) ? ESRCH : EBUSY,
         "no member is in a state that %s fits", command->line);
    return NULL;
}

static void send_verb(Run *run, GPtrArray *chosen, Join *join)
{
    const Command *command = run->command;
    g_autoptr(Control) control = control_new();
    control->verb = command->row->verb;
    control->signal = command->signal;
    control->reach = command->reach;
    control->rank = command->rank;
    control->options = command->options ? g_ptr_array_ref(command->options) : NULL;
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    EACH(Job, job, chosen) {
        bool own = user_may_act_for(run->caller, job->subject.owner);
        if (!own && (job_whole(job)->marks & MARK_HELD_BACK) && control->verb == VERB_RELEASE)
            done_fail(join_done, join_add(join), EPERM,
                      "the job is held back for another user's group or block");
        else if (!own || !gate_takes(job, control->verb))
            g_ptr_array_add(sent, job);
    }
    verb_send(control, sent, run->identity, join_done, join_add(join));
}

/* Takes the options that are not the scheduler's. Returns whether any are left for it. */
static bool set_own_options(Run *run, GError **error)
{
    GPtrArray *options = run->command->options;
    static const char *const fixed[] = {"block", "image", "after", "after-any", "idle", NULL};
    EACH(Option, option, options)
        if (g_strv_contains(fixed, option->name))
            return fail(error, EINVAL, "--%s cannot be set on a job that has been submitted", option->name);
    const Option *limit = options_find(options, "max-running");
    gint64 count;
    if (!limit)
        return true;
    if (run->subject->kind != KIND_GROUP)
        return fail(error, EINVAL, "--max-running is for a group");
    if (!user_may_act_for(run->caller, run->subject->owner))
        return fail(error, EPERM, "the group is another user's");
    if (!value_count(limit->value, 0, &count, error))
        return option_blame(limit, error);
    group_set_limit((Group *)run->subject, count);
    options_remove(options, "max-running");
    return options->len > 0;
}

static void act(void *data, const GError *stale)
{
    Run *run = data;
    const CommandRow *row = run->command->row;
    g_autoptr(GError) error = stale ? g_error_copy(stale) : NULL;
    if (!error && run->subject->gone)
        fail(&error, ENOENT, "it has been removed");
    if (error || row->action == ACTION_REFRESH || (row->verb == VERB_SET && !set_own_options(run, &error))) {
        finish(run, error);
        return;
    }
    g_autoptr(GPtrArray) chosen = choose_all(run, &error);
    Join *join = join_new(finish, run);
    run->noted =
        chosen && chosen->len && as_job(run->subject) && user_may_act_for(run->caller, run->subject->owner);
    if (run->noted)
        job_note(as_job(run->subject), "command", run->command->line);
    if (chosen && row->action == ACTION_VERB) {
        send_verb(run, chosen, join);
    } else if (chosen && !user_may_act_for(run->caller, run->subject->owner)) {
        fail(&error, EPERM, "only its owner may %s it", row->word);
    } else if (chosen && row->action == ACTION_RETRY) {
        EACH(Job, job, chosen)
            retry(job, run->command->text, run->identity, join_done, join_add(join));
    } else {
        EACH(Job, job, chosen) {
            /* A job that was only linked into a group is its owner's to forget. */
            if (user_may_act_for(run->caller, job->subject.owner))
                expiry_forget(job);
            else
                group_drop((Group *)run->subject, job);
        }
    }
    join_done(join, error);
}

static void on_flushed(void *run, const GError *trouble G_GNUC_UNUSED)
{
    act(run, NULL);
}

/* Which members a verb fits depends on their states now, so a set asks first. */
static void on_answered(void *data, const GError *error G_GNUC_UNUSED)
{
    Run *run = data;
    const Command *command = run->command;
    Job *job = as_job(run->subject);
    bool choosy = command->row->action == ACTION_VERB && members_of(run->subject) && link_welcome()->polled;
    if (command->row->action != ACTION_REFRESH && !choosy) {
        store_flush(on_flushed, run);
    } else if (job) {
        poll_refresh(job, act, run);
    } else {
        poll_now(act, run);
    }
}

void control_run(Subject *subject, const Command *command, const Identity *identity, Done done, void *data)
{
    if (!control_is_supported(command->row)) {
        done_fail(done, data, ENOTSUP, "the %s backend cannot %s", config.backend, command->row->word);
        return;
    }
    Run *run = g_new(Run, 1);
    *run = (Run){subject_ref(subject),          command,      shape_ref(identity),
                 user_get(identity->uid, NULL), .done = done, .data = data};
    user_remember(run->caller, identity);
    if (subject->kind == KIND_BLOCK)
        block_command(as_block(subject), command, identity, finish, run);
    else if (subject->kind == KIND_NODE)
        node_command((Host *)subject, command, identity, finish, run);
    else if (subject->kind == KIND_JOB)
        submit_when_answered(as_job(subject), on_answered, run);
    else
        submit_when_all_answered(subject->owner, on_answered, run);
}
