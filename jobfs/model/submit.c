/* Takes a submission from its closed file to the backend's answer. */
#include "jobfs/model/submit.h"

#include <string.h>

#include "backends/options/script.h"
#include "backends/options/spec.h"
#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/after.h"
#include "jobfs/model/block.h"
#include "jobfs/model/change.h"
#include "jobfs/model/group.h"
#include "jobfs/model/history.h"
#include "jobfs/model/poll.h"
#include "jobfs/store/store.h"

#define BURST 2          /* more unanswered submissions than this have a writer that waits for none */
#define MAX_JOBS 1000000 /* for each user, as are the next two */
#define MAX_UNANSWERED 1000
#define MAX_UNANSWERED_BYTES (64 << 20)
/* Pushes that go astray tie up the controller's threads, so a mount asks for only so many at a time. */
#define MAX_PUSHES 128

typedef struct Submission {
    Job *job;
    GList link; /* in its user's `unanswered` */
    char *name;
    const Identity *identity;
    Spec *spec;
    After *after;
    bool stored;
    size_t size;
    GError *error;
    GSList *listeners, *eager;
} Submission;

typedef struct {
    gint64 key; /* of the last submission that it waits for */
    Done done;
    void *data;
} Barrier;

bool submit_check_quota(const User *user, GError **error)
{
    if (user->subject.set->live.length + user->subject.set->ended.length >= MAX_JOBS)
        return fail(error, EDQUOT, "a user may keep %d jobs; make room with: echo forget >me/ctl", MAX_JOBS);
    return !config.quota || user->stored_bytes < config.quota ||
           fail(error, EDQUOT,
                "your jobs' scripts and environments fill the mount's quota=; make room with: echo forget "
                ">me/ctl");
}

bool submit_has_room(const User *user)
{
    return user->unanswered.length < MAX_UNANSWERED && user->unanswered_bytes < MAX_UNANSWERED_BYTES;
}

void submit_when_room(User *user, Done done, void *data)
{
    if (submit_has_room(user))
        done(data, NULL);
    else
        listeners_add(&user->crowded_out, done, data);
}

static void release_barriers(User *user)
{
    const Submission *oldest = g_queue_peek_head(&user->unanswered);
    gint64 open_from = oldest ? oldest->job->subject.key : G_MAXINT64;
    for (Barrier *first; (first = g_queue_peek_head(&user->barriers)) && first->key < open_from;) {
        g_autofree Barrier *barrier = g_queue_pop_head(&user->barriers);
        barrier->done(barrier->data, NULL);
    }
}

static void on_shown(void *data, const GError *trouble)
{
    g_autofree Submission *submission = data;
    Job *job = submission->job;
    User *user = job->subject.owner;
    /* A rejection must be seen even when it cannot be stored, and an ID must not. */
    if (trouble && submission->error && !job->subject.gone)
        job_show_now(job);
    job->submission = NULL;
    g_queue_unlink(&user->unanswered, &submission->link);
    if (user->unanswered.length > 8 * BURST)
        store_expect_more();
    listeners_fire(&submission->eager, submission->error);
    listeners_fire(&submission->listeners, submission->error);
    release_barriers(user);
    user->unanswered_bytes -= (gint64)submission->size;
    if (submit_has_room(user))
        listeners_fire(&user->crowded_out, NULL);
    submit_advance(user);
    poll_review();

    g_free(submission->name);
    shape_unref(submission->identity);
    g_clear_error(&submission->error);
    subject_unref(job);
}

static void conclude(Submission *submission)
{
    g_clear_pointer(&submission->after, after_free);
    shape_unref(g_steal_pointer(&submission->spec));
    if (!submission->error)
        listeners_fire(&submission->eager, NULL);
    (submission->error ? store_flush : store_when_durable)(on_shown, submission);
}

static void reject(Submission *submission, const GError *error)
{
    g_autofree char *what = g_strconcat("submit/", submission->name, NULL);
    user_complain(submission->job->subject.owner, what, error->message);
    submission->error = g_error_copy(error);
    job_end_unsubmitted(submission->job, STATE_REJECTED, error->message);
    conclude(submission);
}

/* The job is listed under an ID of jobfs's own until a record with its tag turns up. */
static void leave_in_doubt(Job *job, State state, const char *reason)
{
    Record *record = shape_copy(job->latest);
    record->id = job_latest_id(job);
    record->state = state;
    shape_set_text(&record->reason, reason);
    job_update(job, record);
}

static void on_answer(void *data, const Result *result, const GError *error)
{
    Submission *submission = data;
    Job *job = submission->job;
    if (job->latest->id || job->subject.gone) {
        conclude(submission);
    } else if (result->outcome == OUTCOME_REFUSED) {
        reject(submission, error);
    } else {
        bool queued = result->outcome == OUTCOME_QUEUED;
        leave_in_doubt(job, queued ? STATE_PENDING : STATE_UNKNOWN, queued ? "resources" : "answer-lost");
        if (!queued)
            poll_next(NULL, NULL);
        conclude(submission);
    }
}

static bool may_push(Job *job)
{
    static GPtrArray *pushed; /* jobs that were allowed one, and perhaps still have it */
    pushed = pushed ? pushed : g_ptr_array_new_with_free_func(subject_unref);
    for (guint i = pushed->len; i-- > 0;) {
        const Job *other = pushed->pdata[i];
        if (state_is_final(other->latest->state) || (other->latest->id && !other->latest->pushed))
            g_ptr_array_remove_index_fast(pushed, i);
    }
    if (pushed->len < MAX_PUSHES)
        g_ptr_array_add(pushed, subject_ref(job));
    return pushed->pdata[pushed->len - 1] == job;
}

static void dispatch(Submission *submission)
{
    g_autoptr(GError) error = NULL;
    Job *job = submission->job;
    if (job->latest->id || job->subject.gone) { /* its block failed, or its job was forgotten, meanwhile */
        conclude(submission);
    } else if (after_apply(submission->after, submission->spec->options, &error)) {
        submission->spec->may_push = link_supports("push") && may_push(job);
        link_request(submission->identity, MESSAGE_SUBMIT, submission->spec, on_answer, submission);
    } else if (error) {
        reject(submission, error);
    } else {
        job_end_unsubmitted(job, STATE_CANCELLED, "dependency");
        conclude(submission);
    }
}

static void on_parents_known(void *user, const GError *error G_GNUC_UNUSED)
{
    submit_advance(user);
}

void submit_advance(User *user)
{
    for (Submission *first; (first = g_queue_peek_head(&user->unsent));) {
        if (!first->stored || !after_is_ready(first->after, on_parents_known, user))
            return;
        dispatch(g_queue_pop_head(&user->unsent));
    }
}

static void on_stored(void *data, const GError *error)
{
    Submission *submission = data;
    User *user = submission->job->subject.owner;
    submission->stored = true;
    if (error) {
        g_queue_remove(&user->unsent, submission);
        reject(submission, error);
    }
    submit_advance(user);
}

static void store(Submission *submission, const Order *order, Done done, void *data)
{
    g_autoptr(Spec) rest = shape_copy(submission->spec);
    g_clear_pointer(&rest->environment, g_strfreev);
    g_clear_pointer(&rest->script, g_bytes_unref);
    g_autoptr(SubmissionRow) row = submission_row_new();
    *row = (SubmissionRow){submission->job->subject.key, g_bytes_ref(order->written),
                           texts_join(submission->spec->environment), shape_pack(rest),
                           g_strdup(order->command)};
    submission->size = g_bytes_get_size(row->script) + g_bytes_get_size(row->environment);
    submission->job->subject.owner->unanswered_bytes += (gint64)submission->size;
    job_charge(submission->job, submission->size);
    store_submission(row, done, data);
}

/* Reads the options and acts on those that are the daemon's. */
static bool prepare(Submission *submission, const Order *order, Record *record, GError **error)
{
    Job *job = submission->job;
    Spec *spec = submission->spec;
    Subject *holder = order->set->holder;
    if (order->flaw) {
        *error = g_error_copy(order->flaw);
        return false;
    }
    g_clear_pointer(&spec->script, g_bytes_unref);
    if (!(spec->script = script_clean(order->written, error)) ||
        !options_gather(spec, order->written, order->command, error))
        return false;
    spec->options = spec->options ? spec->options : shape_list();
    shape_set_text(&record->name, spec_job_name(spec));
    if (!(submission->after = after_new(order->set, spec->options, error)))
        return false;
    job->marks |= MARK_OURS;
    if (g_ascii_tolower(*(options_value(spec->options, "open-mode") ?: "")) == 'a')
        job->marks |= MARK_APPENDS;
    if (job->parent) {
        spec->parent = job_latest_id(job->parent);
        job->marks |= config.shared ? MARK_LAUNCHED : 0;
        /* A script may launch a step before word of its start has come. A runner knows, and judges. */
        State state = job->parent->latest->state;
        return state == STATE_RUNNING ||
               (!link_welcome()->polled && (state == STATE_PENDING || state == STATE_STARTING)) ||
               fail(error, EBUSY, "job %s is %s, and only a running job can launch a step", spec->parent,
                    state_names[state]);
    }
    if (!block_admit(job, spec->options, record, error))
        return false;
    bool held = options_find(spec->options, "hold");
    if (holder->kind == KIND_GROUP && group_holds_back((Group *)holder, held))
        job->marks |= MARK_GROUP_GATE;
    if (job->marks & (MARK_GROUP_GATE | MARK_BLOCK_GATE)) {
        job->marks |= MARK_HELD_BACK | (held ? MARK_USER_HOLD : 0);
        options_set(spec->options, "hold", NULL);
    }
    return true;
}

static char *new_tag(gint64 key)
{
    return g_strdup_printf("jobfs%08x%08x%" G_GINT64_MODIFIER "x", g_random_int(), g_random_int(), key);
}

Job *submit(const Order *order)
{
    User *user = user_get(order->identity->uid, NULL);
    Job *parent = as_job(order->set->holder);
    Job *job = job_new(0, parent ? JOB_STEP : JOB_PLAIN, user, parent);
    user_remember(user, order->identity);

    Submission *submission = job->submission = g_new0(Submission, 1);
    submission->link.data = submission;
    submission->job = subject_ref(job);
    submission->name = g_strdup(order->name);
    submission->identity = shape_ref(order->identity);
    submission->spec = shape_copy(order->context);
    g_free(submission->spec->tag);
    submission->spec->tag = new_tag(job->subject.key);
    shape_set_text(&submission->spec->name, order->name);
    g_queue_push_tail_link(&user->unanswered, &submission->link);
    if (user->unanswered.length > BURST)
        store_expect_more();

    Record *record = record_new();
    record->tag = g_strdup(submission->spec->tag);
    record->name = g_strdup(order->name);
    record->user = g_strdup(user->name);
    record->uid = user->uid;
    record->workdir = g_strdup(order->context->workdir);
    g_autoptr(GError) error = NULL;
    bool good = prepare(submission, order, record, &error);
    /* Its first event is seen with the next change, once it is stored and has an ID to be listed under. */
    job_set_latest(job, record);
    job_show_now(job);
    history_add(&job->subject, "submitted", order->origin);
    if (!good) {
        /* A whole script is kept, to be read or retried. One that may be cut short must never run. */
        set_swap_marks(job, order->flaw ? 0 : MARK_OURS);
        if (!order->flaw)
            store(submission, order, join_done, join_new(NULL, NULL));
        reject(submission, error);
        return job;
    }
    g_queue_push_tail(&user->unsent, submission);
    store(submission, order, on_stored, submission);
    job_save(job);
    return job;
}

void submit_when_answered(Job *job, Done done, void *data)
{
    if (job->submission)
        listeners_add(&job->submission->listeners, done, data);
    else if (job->record->state == STATE_REJECTED)
        done_fail(done, data, EINVAL, "%s", job->record->reason ? job->record->reason : "it was rejected");
    else
        done(data, NULL);
}

void submit_when_judged(Job *job, Done done, void *data)
{
    listeners_add(&job->submission->eager, done, data);
}

void submit_when_all_answered(User *user, Done done, void *data)
{
    const Submission *last = g_queue_peek_tail(&user->unanswered);
    if (last)
        g_queue_push_tail(&user->barriers,
                          g_memdup2(&(Barrier){last->job->subject.key, done, data}, sizeof(Barrier)));
    else
        done(data, NULL);
}

void submit_resume(Job *job)
{
    leave_in_doubt(job, STATE_UNKNOWN, "answer-lost");
}
