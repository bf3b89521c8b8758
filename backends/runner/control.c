/* Carries out commands on jobs, tasks and steps. */
#include <string.h>

#include "backends/options/options.h"
#include "backends/runner/gate.h"
#include "backends/runner/journal.h"
#include "backends/runner/launcher.h"
#include "backends/runner/life.h"
#include "backends/runner/machine.h"
#include "backends/runner/queue.h"
#include "backends/runner/requests.h"
#include "backends/runner/terms.h"

typedef struct {
    const Control *control;
    Reply *reply;
    bool script; /* the ID named the step that is the job's own run */
} Command;

static bool wrong_state(Unit *unit, GError **error)
{
    State state = unit->record->state;
    return fail(error, state_is_final(state) ? ESRCH : EBUSY, "%s %s is %s",
                unit->job->parent ? "step" : "job", unit_name(unit), state_names[state]);
}

static GList *steps_of(const Unit *unit)
{
    return unit->steps ? unit->steps->members.head : NULL;
}

static bool do_cancel(Unit *unit, const Command *command, GError **error G_GNUC_UNUSED)
{
    life_stop(unit, STOP_CANCEL, command->reply);
    return true;
}

static bool do_requeue(Unit *unit, const Command *command, GError **error)
{
    if (unit->job->parent)
        return fail(error, ENOTSUP, "a step cannot be requeued");
    if (unit->job->requeue == REQUEUE_NEVER)
        return fail(error, EPERM, "job %s has --no-requeue", unit_name(unit));
    if (unit->stop == STOP_CANCEL)
        return wrong_state(unit, error);
    life_stop(unit, STOP_REQUEUE, command->reply);
    return true;
}

static bool check_rank(const Unit *unit, gint64 number, GError **error)
{
    bool ranked = unit->job->parent || unit->job->launch;
    if (number >= (ranked ? unit->record->task_count : 1))
        return fail(error, EINVAL, "%s has no rank %d", unit->record->id, (int)number);
    const GPtrArray *ranks = unit->record->ranks;
    return number < 0 || !ranks || number >= ranks->len ||
           !state_is_final(((const Rank *)ranks->pdata[number])->state) ||
           fail(error, ESRCH, "rank %d of %s has ended", (int)number, unit->record->id);
}

static bool do_signal(Unit *unit, const Command *command, GError **error)
{
    const Control *control = command->control;
    if (!unit->key)
        return wrong_state(unit, error);
    if (!check_rank(unit, control->rank, error))
        return false;
    bool ranked = unit->job->parent || unit->job->launch;
    Reach reach = command->script && control->reach != REACH_ALL ? REACH_BATCH : control->reach;
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_SIGNAL;
    order->signal = control->signal;
    bool reached = false;
    if (reach != REACH_BATCH && !command->script && control->rank < 0)
        EACH_LINK(Unit, step, steps_of(unit)) {
            life_order(step, order, command->reply);
            reached |= step->key != NULL;
        }
    if (reach == REACH_STEPS && !ranked)
        return reached || fail(error, EBUSY, "job %s has no running step", unit->record->id);
    order->rank = control->rank;
    order->script_only = reach == REACH_BATCH && !ranked;
    if (!reached || reach == REACH_ALL)
        life_order(unit, order, command->reply);
    return true;
}

static bool do_hold_or_release(Unit *unit, const Command *command, GError **error)
{
    if (!state_is_waiting(unit->record->state))
        return wrong_state(unit, error);
    unit->record->state = command->control->verb == VERB_HOLD ? STATE_HELD : STATE_PENDING;
    unit_changed(unit, true);
    queue_review(unit);
    queue_unthrottle(unit->job);
    return true;
}

static bool do_suspend_or_resume(Unit *unit, const Command *command, GError **error)
{
    if (!unit->key || unit->record->state == STATE_ENDING)
        return wrong_state(unit, error);
    g_autoptr(Order) order = order_new();
    order->kind = command->control->verb == VERB_SUSPEND ? ORDER_SUSPEND : ORDER_RESUME;
    life_order(unit, order, command->reply);
    EACH_LINK(Unit, step, steps_of(unit))
        life_order(step, order, command->reply);
    return true;
}

/* Tries the options on a copy, so that a refusal changes nothing. */
static bool check_set(const Unit *unit, const GPtrArray *options, GError **error)
{
    g_autoptr(Unit) trial = unit_clone(unit);
    if (!terms_check_change(options, unit, error) || !terms_apply(options, NULL, trial, error))
        return false;
    if (unit->key || unit->job->parent)
        return true;
    const char *block = trial->record->block, *why = NULL;
    const Pool *pool = block ? machine_pool(block, &why) : NULL;
    if (block && !pool && options_find(options, "block") && g_str_equal(why, "block"))
        return fail(error, EINVAL, "block %s is not booted", block);
    g_autofree char *where = pool ? g_strconcat("block ", block, NULL) : NULL;
    return machine_check_fit(trial, pool, where ?: "this mount", error);
}

static bool do_set(Unit *unit, const Command *command, GError **error)
{
    const GPtrArray *options = command->control->options;
    Job *job = unit->job;
    if (state_is_final(unit->record->state))
        return wrong_state(unit, error);
    if (!check_set(unit, options, error))
        return false;
    terms_apply(options, NULL, unit, NULL);
    unit_changed(unit, true);
    g_autofree char *dependency = g_strdup(job->dependency);
    RequeuePolicy requeue = job->requeue;
    terms_apply_to_job(options, job);
    bool regated = g_strcmp0(dependency, job->dependency) != 0;
    if (regated || requeue != job->requeue)
        journal_add_job(job);
    if (regated) {
        gate_set_up(job);
        queue_review_job(job);
    }
    queue_review(unit);
    queue_unthrottle(job);
    life_update_limits(unit, command->reply);
    return true;
}

static bool (*const verbs[])(Unit *unit, const Command *command, GError **error) = {
    [VERB_CANCEL] = do_cancel,
    [VERB_SIGNAL] = do_signal,
    [VERB_HOLD] = do_hold_or_release,
    [VERB_RELEASE] = do_hold_or_release,
    [VERB_SUSPEND] = do_suspend_or_resume,
    [VERB_RESUME] = do_suspend_or_resume,
    [VERB_REQUEUE] = do_requeue,
    [VERB_SET] = do_set,
};

static void carry_out(Unit *unit, const Command *command)
{
    g_autoptr(GError) error = NULL;
    verbs[command->control->verb](unit, command, &error);
    reply_refuse(command->reply, error);
    /* It may have been split off a bundle for nothing. */
    if (!unit->place)
        queue_review(unit);
}

/* The job whose own run this step is, or NULL. */
static Unit *find_by_own_step(const char *id)
{
    const char *step = strchr(id, '.');
    if (!step)
        return NULL;
    g_autofree char *name = g_strndup(id, step - id);
    Unit *unit = unit_find(name);
    return unit && (g_str_equal(step, ".batch") || (unit->job->launch && g_str_equal(step, ".0"))) ? unit
                                                                                                   : NULL;
}

static void control_units(const Control *control, Reply *reply, GError **error)
{
    if (control->verb == VERB_REQUEUE && !requests_revive(control, error))
        reply_refuse(reply, *error);
    g_autoptr(GPtrArray) units = units_select(control->ids, true);
    bool found = units->len > 0;
    EACH(Unit, unit, units)
        carry_out(unit, &(Command){control, reply, false});
    for (char **id = control->ids; *id; id++) {
        Unit *unit = find_by_own_step(*id);
        if (unit)
            carry_out(unit, &(Command){control, reply, true});
        found |= unit != NULL;
    }
    if (!found && !*error && control->ids[0] && control->verb != VERB_CANCEL)
        fail(error, ESRCH, "job %s has ended", control->ids[0]);
}

static void control_machine(const Control *control, Reply *reply, GError **error)
{
    if (!machine_control(control, &reply->result->words, error) || control->verb == VERB_BLOCK_CHECK)
        return;
    journal_add_machine();
    queue_review_all();
    settle_tell_machine();
}

void requests_control(Ticket ticket, const Control *control)
{
    g_autoptr(Reply) reply = reply_new(ticket);
    g_autoptr(GError) error = NULL;
    /* A full disk must not keep anyone from stopping the job that fills it. */
    bool urgent =
        control->verb == VERB_CANCEL || control->verb == VERB_SIGNAL || control->verb == VERB_SUSPEND;
    if (urgent || journal_flush(&error))
        (control->verb < G_N_ELEMENTS(verbs) ? control_units : control_machine)(control, reply, &error);
    reply_refuse(reply, error);
    settle_soon();
}
