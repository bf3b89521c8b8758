/* Decides what each kind of waiter gets, and when it is finished. */
#include "jobfs/model/wait.h"

#include <string.h>

#include "jobfs/base/text.h"
#include "jobfs/model/block.h"
#include "jobfs/model/history.h"

/* A reader that falls this far behind is told so, rather than kept up with for ever. */
#define MAX_UNREAD_BYTES ((size_t)256 << 20)

typedef struct Waiters {
    GQueue of_kind[WAIT_KINDS];
} Waiters;

static unsigned open_count, open_of_kind[WAIT_KINDS];

static GList *waiters_of(const Subject *subject, WaitKind kind)
{
    return subject->waiters ? subject->waiters->of_kind[kind].head : NULL;
}

void waiter_finish(Waiter *waiter, int error)
{
    if (waiter->finished)
        return;
    g_queue_unlink(&waiter->subject->waiters->of_kind[waiter->kind], &waiter->link);
    if (!error && waiter->kind != WAIT_END && waiter->kind != WAIT_EVENTS && waiter->kind != WAIT_CHANGE)
        g_string_append(waiter->out, "ok\n");
    waiter->finished = true;
    waiter->error = error;
    if (waiter->wake)
        waiter->wake(waiter->data);
}

void wait_finish(Subject *subject, WaitKind kind, int error)
{
    EACH_LINK(Waiter, waiter, waiters_of(subject, kind))
        waiter_finish(waiter, error);
}

void wait_fail_all(Subject *subject, int error)
{
    for (WaitKind kind = 0; kind < WAIT_KINDS; kind++)
        wait_finish(subject, kind, error);
}

static void wake_with_more(Waiter *waiter)
{
    if (waiter->out->len > MAX_UNREAD_BYTES)
        waiter_finish(waiter, ENOBUFS);
    else
        waiter->wake(waiter->data);
}

void wait_settle(Subject *subject)
{
    if (!subject->waiters)
        return;
    if (subject->kind == KIND_BLOCK) {
        block_settle_waiters(as_block(subject));
        return;
    }
    const Job *job = as_job(subject);
    const Set *set = members_of(subject);
    bool empty = set && !set->live.length && !set->ended.length && subject->kind == KIND_GROUP;
    if (set ? !set->unstarted && (!job || record_has_started(job->record)) : record_has_started(job->record))
        wait_finish(subject, WAIT_START, empty ? ENOENT : 0);
    if (job ? !state_is_final(job->record->state) : set->live.length > 0)
        return;
    bool ok = job ? job->record->state == STATE_DONE : !set->not_ok;
    wait_finish(subject, WAIT_OK, empty ? ENOENT : ok ? 0 : ECANCELED);
    wait_finish(subject, WAIT_START, ECANCELED);
    wait_finish(subject, WAIT_END, 0);
    if (job || subject->kind == KIND_GROUP)
        wait_finish(subject, WAIT_EVENTS, 0);
}

typedef struct {
    GString *out;
    const Record *record;
} Ending;

static void write_line(const char *id, void *data)
{
    const Ending *ending = data;
    GString *out = g_string_append_c(g_string_append(ending->out, id), '\t');
    text_number(g_string_append_c(g_string_append(out, state_names[ending->record->state]), '\t'),
                record_exit(ending->record));
    text_escaped(g_string_append_c(out, '\t'), ending->record->name);
    g_string_append_c(out, '\n');
}

static void give_line(Waiter *waiter, const Job *job)
{
    if (job_is_visible(job, waiter->viewer) &&
        !(waiter->given && g_hash_table_contains(waiter->given, GSIZE_TO_POINTER(job->subject.key))))
        set_each_name(top->set, job, job->record, LISTING_ENDED, write_line,
                      &(Ending){waiter->out, job->record});
}

static void gather_ended(GPtrArray *ended, const Subject *subject)
{
    const Set *members = members_of(subject);
    EACH_MEMBER(job, members)
        gather_ended(ended, &job->subject);
    if (!members && state_is_final(as_job(subject)->record->state))
        g_ptr_array_add(ended, as_job(subject));
}

static int by_end(const void *a, const void *b)
{
    const Job *left = *(Job *const *)a, *right = *(Job *const *)b;
    gint64 order = left->record->ended - right->record->ended;
    order = order ? order : left->subject.changed[ASPECT_STATE] - right->subject.changed[ASPECT_STATE];
    return (order > 0) - (order < 0);
}

/* The lines for all that has ended in or below `subject`. */
static void give_lines(Waiter *waiter, const Subject *subject)
{
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    gather_ended(ended, subject);
    g_ptr_array_sort(ended, by_end);
    EACH(Job, job, ended)
        give_line(waiter, job);
}

static bool never_started(const Subject *subject)
{
    const Job *job = as_job(subject);
    if (job && state_is_final(job->record->state) && !record_has_started(job->record))
        return true;
    const Set *members = members_of(subject);
    EACH_LINK(Job, member, members && members->not_ok ? members->ended.head : NULL)
        if (never_started(&member->subject))
            return true;
    return false;
}

Waiter *waiter_new(Subject *subject, WaitKind kind, const User *viewer, void (*wake)(void *data), void *data)
{
    Waiter *waiter = g_new(Waiter, 1);
    *waiter =
        (Waiter){.out = g_string_new(NULL), .subject = subject_ref(subject), .kind = kind, .viewer = viewer};
    waiter->link.data = waiter;
    subject->waiters = subject->waiters ? subject->waiters : g_new0(Waiters, 1);
    g_queue_push_tail_link(&subject->waiters->of_kind[kind], &waiter->link);
    open_count++;
    open_of_kind[kind]++;

    /* A user's waits are about what is live now or comes later. */
    bool looks_back = subject->kind != KIND_USER;
    if (kind == WAIT_END && looks_back)
        give_lines(waiter, subject);
    else if (kind == WAIT_EVENTS)
        history_write_all(waiter->out, subject, viewer);
    if (subject->gone)
        waiter_finish(waiter, ENOENT);
    else if (kind == WAIT_START && looks_back && never_started(subject))
        waiter_finish(waiter, ECANCELED);
    wait_settle(subject);
    waiter->wake = wake;
    waiter->data = data;
    return waiter;
}

void waiter_free(Waiter *waiter)
{
    if (!waiter->finished)
        g_queue_unlink(&waiter->subject->waiters->of_kind[waiter->kind], &waiter->link);
    g_clear_pointer(&waiter->given, g_hash_table_unref);
    g_string_free(waiter->out, true);
    subject_unref(waiter->subject);
    open_of_kind[waiter->kind]--;
    g_free(waiter);
    open_count--;
}

unsigned waiter_count(void)
{
    return open_count;
}

bool wait_follows_progress(void)
{
    return open_count > open_of_kind[WAIT_END] + open_of_kind[WAIT_OK];
}

static void give_events(const Subject *audience, const Subject *subject, size_t from)
{
    EACH_LINK(Waiter, waiter, waiters_of(audience, WAIT_EVENTS)) {
        history_write(waiter->out, subject, from, subject->history_shown, waiter->viewer);
        wake_with_more(waiter);
    }
}

void wait_notice_events(Subject *subject, size_t history_before)
{
    give_events(subject, subject, history_before);
}

/* Tells one subject that covers the job of its change. */
static void tell(Subject *audience, const Job *job, const Record *before, size_t history_before)
{
    if (job->subject.history_shown > history_before && audience->kind != KIND_BLOCK) {
        if (audience != &job->subject && (audience->owner || job_is_public(job)))
            subject_touch(audience, BIT(ASPECT_EVENTS));
        give_events(audience, &job->subject, history_before);
    }
    bool was_final = before && state_is_final(before->state), final = state_is_final(job->record->state);
    EACH_LINK(Waiter, waiter, before && final != was_final ? waiters_of(audience, WAIT_END) : NULL) {
        if (was_final) {
            waiter->given = waiter->given ? waiter->given : g_hash_table_new(NULL, NULL);
            g_hash_table_add(waiter->given, GSIZE_TO_POINTER(job->subject.key));
        } else if (!job_is_whole(job)) {
            give_line(waiter, job);
            wake_with_more(waiter);
        }
    }
    if (final && !was_final && !record_has_started(job->record) && (before || audience->kind != KIND_USER))
        wait_finish(audience, WAIT_START, ECANCELED);
    wait_settle(audience);
}

void wait_notice(Job *job, const Record *before, size_t history_before)
{
    EACH_LINK(Waiter, waiter, waiters_of(&job->subject, WAIT_CHANGE))
        waiter->wake(waiter->data);
    tell(&job->subject, job, before, history_before);
    if (job_is_step(job))
        return;
    for (const Job *level = job; level; level = level->parent)
        for (const Member *member = level->memberships; member; member = member->next)
            tell(member->set->holder, job, before, history_before);
}

static void welcome(Subject *audience, const Job *job)
{
    EACH_LINK(Waiter, waiter, waiters_of(audience, WAIT_END)) {
        give_lines(waiter, &job->subject);
        wake_with_more(waiter);
    }
}

void wait_notice_join(Set *set, Job *job)
{
    if (job_is_step(job) || (!job_is_whole(job) && !state_is_final(job->record->state)))
        return;
    welcome(set->holder, job);
    for (const Member *member = job->parent ? job->parent->memberships : NULL; member; member = member->next)
        if (set == job->parent->subject.set)
            welcome(member->set->holder, job);
}
