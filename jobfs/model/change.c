/* Stores each change of a job, then shows it. */
#include "jobfs/model/change.h"

#include "jobfs/base/alarm.h"
#include "jobfs/model/block.h"
#include "jobfs/model/gate.h"
#include "jobfs/model/history.h"
#include "jobfs/model/node.h"
#include "jobfs/model/set.h"
#include "jobfs/model/steps.h"
#include "jobfs/model/submit.h"
#include "jobfs/model/wait.h"
#include "jobfs/store/store.h"

typedef struct {
    Job *job;
    const Record *record;
    size_t history;
    guint64 number;
} Change;

static guint64 last_change;

static bool usage_differs(const Record *a, const Record *b)
{
    return a->wall_ms != b->wall_ms || a->cpu_ms != b->cpu_ms || a->max_rss_bytes != b->max_rss_bytes ||
           a->max_vm_bytes != b->max_vm_bytes;
}

static unsigned aspects_between(const Record *a, const Record *b)
{
    if (!a || a == b)
        return 0;
    const bool differs[ASPECT_COUNT] = {
        [ASPECT_STATE] = a->state != b->state,
        [ASPECT_REASON] = g_strcmp0(a->reason, b->reason),
        [ASPECT_NATIVE_STATE] = g_strcmp0(a->native_state, b->native_state),
        [ASPECT_EXIT] = record_exit(a) != record_exit(b),
        [ASPECT_NAME] = g_strcmp0(a->name, b->name),
        [ASPECT_PARTITION] = g_strcmp0(a->partition, b->partition),
        [ASPECT_NODES] = g_strcmp0(a->nodes, b->nodes),
        [ASPECT_SUBMITTED] = a->submitted != b->submitted,
        [ASPECT_STARTED] = a->started != b->started,
        [ASPECT_ENDED] = a->ended != b->ended,
        [ASPECT_INFO] = true,
        [ASPECT_USAGE] = usage_differs(a, b) || a->ended != b->ended,
        [ASPECT_RANKS] = a->ranks || b->ranks,
    };
    unsigned aspects = 0;
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        aspects |= differs[aspect] ? BIT(aspect) : 0;
    return aspects;
}

static void show(Job *job, const Record *record, size_t history)
{
    Subject *subject = &job->subject;
    size_t history_before = subject->history_shown;
    g_autoptr(Record) before = (Record *)set_swap_record(job, record);
    if (!before && job->parent) {
        set_join(job->parent->subject.set, job);
    } else if (!before) {
        set_join(top->set, job);
        set_join(subject->owner->subject.set, job);
    }
    subject->history_shown = history;
    subject_announce(subject,
                     aspects_between(before, record) | (history > history_before ? BIT(ASPECT_EVENTS) : 0));
    if (record != before) {
        steps_notice(job);
        block_notice(job, before);
        nodes_notice(job, before);
        gate_notice(job);
    }
    wait_notice(job, before, history_before);
    if (before && !record_has_real_id(before) && !job->submission)
        submit_advance(subject->owner);
}

static void on_durable(void *data, const GError *error G_GNUC_UNUSED)
{
    g_autofree Change *change = data;
    Job *job = change->job;
    /* A part that was not shown yet is not among those that went with its job. */
    if (!job->subject.gone && job->parent && job->parent->subject.gone)
        job_forget(job);
    if (!job->subject.gone && change->number > job->shown_change)
        show(job, change->record, change->history);
    shape_unref(change->record);
    subject_unref(job);
}

static size_t history_length(const Job *job)
{
    return job->subject.history ? job->subject.history->len : 0;
}

static void stage(Job *job)
{
    job_save(job);
    Change change = {subject_ref(job), shape_ref(job->latest), history_length(job), ++last_change};
    store_when_durable(on_durable, g_memdup2(&change, sizeof change));
}

void job_show_now(Job *job)
{
    job->shown_change = last_change;
    show(job, job->latest, history_length(job));
}

static void add_event(Job *job, const char *event, const char *detail)
{
    history_add(&job->subject, event, detail);
    subject_stamp(&job->subject, BIT(ASPECT_EVENTS));
}

static void add_events(Job *job, const Record *before, const Record *after)
{
    if (before && after->restarts > before->restarts && !job_is_whole(job))
        add_event(job, "requeued", NULL);
    /* A submission is only pending once the scheduler has it. */
    bool accepted = before && !before->id && record_has_real_id(after);
    if (!after->id || (before && before->state == after->state && !accepted))
        return;
    /* A short run may be over before it is first reported. */
    if (before && before->started <= 0 && before->state < STATE_RUNNING && after->started > 0 &&
        state_is_final(after->state))
        add_event(job, state_names[STATE_RUNNING], after->nodes);
    g_autofree char *failure = NULL;
    if (state_is_final(after->state) && after->state != STATE_DONE)
        failure = g_strdup_printf("exit %d%s%s", record_exit(after), after->reason ? " " : "",
                                  after->reason ? after->reason : "");
    add_event(job, state_names[after->state],
              failure                         ? failure
              : after->state == STATE_RUNNING ? after->nodes
                                              : after->reason);
}

void job_update(Job *job, Record *record)
{
    gate_interpret(job, record);
    if (job->latest && shape_equal(job->latest, record)) {
        shape_unref(record);
        return;
    }
    if (job->kind != JOB_BATCH)
        add_events(job, job->latest, record);
    subject_stamp(&job->subject, aspects_between(job->latest, record));
    job_set_latest(job, record);
    if (job->kind == JOB_BATCH)
        job_show_now(job);
    else
        stage(job);
}

void job_note(Job *job, const char *event, const char *detail)
{
    if (job->kind == JOB_BATCH)
        job = job->parent;
    add_event(job, event, detail);
    stage(job);
}

void job_mark(Job *job, unsigned set, unsigned clear)
{
    unsigned marks = (job->marks | set) & ~clear;
    if (marks == job->marks)
        return;
    set_swap_marks(job, marks);
    job_save(job);
}

void job_end_unsubmitted(Job *job, State state, const char *reason)
{
    Record *record = shape_copy(job->latest);
    g_free(record->id);
    record->id = g_strdup_printf("r%" G_GINT64_FORMAT, ledger->last_own_id + 1);
    record->state = state;
    record->ended = unix_now();
    shape_set_text(&record->reason, reason);
    job_update(job, record);
}
