/* Holds, moves and releases jobs on the daemon's own account. */
#include "jobfs/model/gate.h"

#include <string.h>

#include "backends/options/options.h"
#include "jobfs/base/alarm.h"
#include "jobfs/model/change.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/verb.h"
#include "jobfs/store/store.h"

#define GATES (MARK_GROUP_GATE | MARK_BLOCK_GATE | MARK_ENTERING)
#define ALL_MARKS (GATES | MARK_HELD_BACK | MARK_USER_HOLD)

typedef struct {
    Job *job;
    Verb verb;
} Step;

static void try_again(void);

static GPtrArray *stalled; /* jobs for which the scheduler could not be reached */
static Alarm again = {try_again};

void gate_interpret(const Job *job, Record *record)
{
    unsigned marks = job_whole(job)->marks;
    if ((marks & MARK_BOOT_FAILED) && record->state == STATE_CANCELLED && !record_has_started(record)) {
        record->state = STATE_FAILED;
        record->status = -1;
        shape_set_text(&record->reason, "boot-failed");
    }
    if (!(marks & MARK_HELD_BACK) || !state_is_waiting(record->state) || !record_has_real_id(record) ||
        (record->held_by && strstr(record->held_by, "system")))
        return;
    bool held = marks & MARK_USER_HOLD;
    record->state = held ? STATE_HELD : STATE_PENDING;
    shape_set_text(&record->held_by, held ? "user" : NULL);
    if (held || (marks & GATES))
        shape_set_text(&record->reason, held                      ? "held"
                                        : marks & MARK_GROUP_GATE ? "max-running"
                                                                  : "block-not-ready");
}

static void reinterpret(Job *job)
{
    g_autoptr(GPtrArray) parts = job_is_whole(job) ? parts_all(job) : NULL;
    EACH(Job, part, parts)
        job_update(part, shape_copy(part->latest));
    job_update(job, shape_copy(job->latest));
}

static void try_again(void)
{
    g_autoptr(GPtrArray) due = g_steal_pointer(&stalled);
    EACH(Job, job, due) {
        job->busy = false;
        gate_notice(job);
    }
}

static void on_sent(void *data, const GError *error)
{
    g_autofree Step *step = data;
    Job *job = step->job;
    if (error && (error->code == EHOSTDOWN || step->verb == VERB_CANCEL)) {
        stalled = stalled ? stalled : g_ptr_array_new_with_free_func(subject_unref);
        g_ptr_array_add(stalled, job);
        alarm_set(&again, 1 * SECONDS);
        return;
    }
    job->busy = false;
    if (error && !job->subject.gone)
        job_note(job, "refused", error->message);
    if (step->verb == VERB_SET)
        gate_open(job, MARK_ENTERING, error ? MARK_BOOT_FAILED : 0);
    else if (step->verb == VERB_RELEASE && (job->marks & (GATES | MARK_USER_HOLD)))
        gate_close(job, 0); /* it was held back again meanwhile */
    else if (step->verb == VERB_RELEASE || (step->verb == VERB_HOLD && error))
        job_mark(job, 0, ALL_MARKS);
    if (step->verb == VERB_HOLD || (job->marks & MARK_BOOT_FAILED))
        gate_notice(job);
    subject_unref(job);
}

/* The marks are stored first, so that a crash cannot leave a job held that nobody will release. */
static void on_marked(void *data, const GError *error G_GNUC_UNUSED)
{
    Step *step = data;
    /* Its block may have failed, or its gate closed, while they were being stored. */
    if (step->verb == VERB_RELEASE && (step->job->marks & (GATES | MARK_USER_HOLD | MARK_BOOT_FAILED))) {
        step->job->busy = false;
        gate_notice(step->job);
        subject_unref(step->job);
        g_free(step);
        return;
    }
    g_autoptr(Control) control = control_new();
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    control->verb = step->verb;
    if (step->verb == VERB_SET)
        options_set(control->options = shape_list(), "block", step->job->latest->block);
    if (!state_is_final(step->job->latest->state))
        g_ptr_array_add(jobs, step->job);
    verb_send(control, jobs, step->job->subject.owner->identity, on_sent, step);
}

static void send_verb(Job *job, Verb verb)
{
    job->busy = true;
    store_when_durable(on_marked, g_memdup2(&(Step){subject_ref(job), verb}, sizeof(Step)));
}

void gate_notice(Job *job)
{
    const Record *record = job->latest;
    if (job->subject.gone || job->busy)
        return;
    if (!(job->marks & (ALL_MARKS | MARK_BOOT_FAILED)) || !record_has_real_id(record))
        return;
    /* It has ended, or someone has released it by other means, or only its user's hold is left. */
    if (!state_is_waiting(record->state) ||
        (job->marks & (GATES | MARK_BOOT_FAILED | MARK_USER_HOLD)) == MARK_USER_HOLD)
        job_mark(job, 0, ALL_MARKS);
    else if (job->marks & MARK_BOOT_FAILED)
        send_verb(job, VERB_CANCEL);
    else if (job->marks & MARK_ENTERING)
        send_verb(job, VERB_SET);
    else if (!(job->marks & GATES))
        send_verb(job, VERB_RELEASE);
}

void gate_close(Job *job, Mark gate)
{
    job_mark(job, gate | MARK_HELD_BACK, 0);
    if (!job->busy)
        send_verb(job, VERB_HOLD);
}

void gate_open(Job *job, unsigned gates, unsigned then)
{
    job_mark(job, then, gates);
    gate_notice(job);
}

void gate_fail(Job *job)
{
    gate_open(job, MARK_BLOCK_GATE | MARK_ENTERING, MARK_BOOT_FAILED);
}

bool gate_takes(Job *job, Verb verb)
{
    Job *whole = job_whole(job);
    if ((verb != VERB_HOLD && verb != VERB_RELEASE) || !(whole->marks & (GATES | MARK_BOOT_FAILED)))
        return false;
    unsigned before = whole->marks;
    job_mark(whole, verb == VERB_HOLD ? MARK_USER_HOLD : 0, verb == VERB_HOLD ? 0 : MARK_USER_HOLD);
    if (whole->marks != before)
        reinterpret(whole);
    return true;
}
