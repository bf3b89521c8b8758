/* Matches records with jobs, by tag, by ID, and by telling a reused ID from the first. */
#include "jobfs/model/intake.h"

#include <string.h>
#include <unistd.h>

#include "jobfs/link/link.h"
#include "jobfs/model/change.h"
#include "jobfs/model/merge.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/set.h"
#include "jobfs/store/store.h"

typedef struct {
    gint64 asked;
    const Identity *worker;
    GHashTable *welcome; /* the bases of unknown jobs that are to be taken in */
    GHashTable *wholes;  /* Job -> a part's record, for each whole that has to be settled */
} Batch;

static void apply(Batch *batch, Job *job, const Record *record)
{
    const Record *known = job->latest;
    /* A result is never out of date. Anything else may have been overtaken by an answer that was asked later.
     */
    bool result = state_is_final(record->state) && record->state != STATE_LOST;
    if (known && batch->asked < job->asked && !(result && record->restarts >= known->restarts)) {
        if (record->state != known->state && !state_is_final(known->state) && link_welcome()->polled)
            poll_refresh(job, NULL, NULL);
        return;
    }
    job->asked = MAX(job->asked, batch->asked);
    Record *merged = merge_records(known, known || !job->parent ? NULL : job->parent->latest, record);
    if (!merged)
        return;
    if (job->kind == JOB_PART) {
        /* Whatever the record spelled, this part may be only some of it. */
        g_autofree char *base = g_strndup(record->id, strcspn(record->id, "_+"));
        g_free(merged->id);
        merged->id = job->indices ? g_strconcat(base, "_[]", NULL)
                                  : g_strdup_printf("%s%c%d", base, record->id[strlen(base)], job->index);
    }
    job_update(job, merged);
    if (job->kind == JOB_PART)
        g_hash_table_insert(batch->wholes, job->parent, shape_ref(job->latest));
}

/* Gives a job and all below it another base ID. Whatever was live is lost, since its ID is another's now. */
static void rename_tree(Job *job, size_t base_length, const char *base)
{
    Record *record =
        state_is_final(job->latest->state) ? shape_copy(job->latest) : merge_lost(job->latest, "id-reused");
    if (record_has_real_id(record)) {
        g_free(record->id);
        record->id = g_strconcat(base, job->latest->id + base_length, NULL);
    }
    g_autoptr(GPtrArray) children = job_is_whole(job) ? parts_all(job) : set_members(job->subject.set);
    EACH(Job, child, children)
        if (child->kind != JOB_BATCH)
            rename_tree(child, base_length, base);
    job_update(job, record);
}

static void retire(Job *job)
{
    g_autofree char *base = NULL;
    for (int count = 1; !base || job_find(base); count++) {
        g_free(base);
        base = g_strdup_printf("%s~%d", job->latest->id, count);
    }
    rename_tree(job, strlen(job->latest->id), base);
}

static bool is_trusted(const Identity *worker, const Job *job)
{
    return !worker || worker->uid == job->subject.owner->uid;
}

static Job *submission_of(const Batch *batch, const Record *record, bool step)
{
    Job *job = job_find_by_tag(record->tag);
    return job && job_is_step(job) == step && is_trusted(batch->worker, job) ? job : NULL;
}

static void take_step(Batch *batch, const Record *record)
{
    g_autofree char *parent_id = g_strndup(record->id, strcspn(record->id, "."));
    Job *parent = job_find(parent_id), *step = job_find(record->id),
        *submitted = submission_of(batch, record, true);
    if (!parent || job_is_whole(parent) || !is_trusted(batch->worker, parent) ||
        g_str_has_suffix(record->id, ".batch") || (!step && !submitted && record->state == STATE_LOST))
        return;
    if (submitted && step) /* a listing saw it first, without its tag */
        job_forget(g_steal_pointer(&step));
    step = submitted ? submitted : step ? step : job_new(0, JOB_STEP, parent->subject.owner, parent);
    if (record->tag && batch->worker)
        set_swap_marks(step, step->marks | MARK_LAUNCHED);
    if (batch->worker || !(step->marks & MARK_LAUNCHED))
        apply(batch, step, record);
}

static bool fits_kind(const Job *job, const JobId *id)
{
    return job->kind == (id->part == PART_NONE        ? JOB_PLAIN
                         : id->part == PART_COMPONENT ? JOB_HETEROGENEOUS
                                                      : JOB_ARRAY);
}

static Job *adopt(const Batch *batch, const Record *record, const JobId *id)
{
    if (record->state == STATE_LOST || !g_hash_table_contains(batch->welcome, id->base))
        return NULL;
    gint64 uid = batch->worker ? batch->worker->uid : record->uid >= 0 ? record->uid : geteuid();
    User *owner = user_get(uid, batch->worker || record->uid < 0 ? NULL : record->user);
    Job *job = job_new(0, JOB_PLAIN, owner, NULL);
    /* Tasks may have been purged, or forgotten here. Only asking for the array by name can tell. */
    if (id->part != PART_NONE && (record->partial || record->submitted <= ledger->horizon)) {
        job->marks = MARK_PARTIAL;
        poll_ask(id->base, NULL, NULL);
    }
    return job;
}

/* The job or whole that the record is about, or NULL if it is to be ignored. */
static Job *identify(Batch *batch, const Record *record, const JobId *id)
{
    Job *job = job_find(id->base), *submitted = submission_of(batch, record, false);
    if (job && !submitted) {
        if (!is_trusted(batch->worker, job))
            return NULL;
        Job *same = job_find(record->id);
        if (record->state == STATE_LOST)
            return fits_kind(job, id) ? job : NULL;
        Kinship kinship = merge_kinship(same ? same : job, record, !same);
        if (kinship == KIN_SAME &&
            (fits_kind(job, id) || (job->kind == JOB_PLAIN && !job->latest->submitted)))
            return job;
        if (kinship == KIN_OLDER && same && !job_is_whole(same)) { /* all that accounting has of this ID */
            g_autoptr(Record) lost = merge_lost(same->latest, "id-reused");
            apply(batch, same, lost);
        }
        if (kinship != KIN_NEWER || batch->worker)
            return NULL;
        g_hash_table_add(batch->welcome, g_strdup(id->base));
    }
    if (job && submitted && !is_trusted(batch->worker, job) && !state_is_final(job->latest->state)) {
        /* A worker's word cannot displace another user's live job. The poller's will, if it is so. */
        poll_ask(id->base, NULL, NULL);
        return NULL;
    }
    if (job)
        g_hash_table_remove(batch->wholes, job);
    if (job && submitted && !job->latest->tag && job->subject.key > submitted->subject.key)
        job_forget(job); /* a listing saw this very job first, without its tag */
    else if (job)
        retire(job);
    return submitted ? submitted : adopt(batch, record, id);
}

static void take_part(Batch *batch, Job *whole, const Record *record, const JobId *id)
{
    bool first = !job_is_whole(whole);
    if (first) {
        parts_begin(whole, id->part == PART_COMPONENT ? JOB_HETEROGENEOUS : JOB_ARRAY);
        /* It needs its ID at once, for the next record to find it by. The state is settled after the last. */
        Record *opening = merge_records(whole->latest, NULL, record);
        opening->id[strlen(id->base)] = '\0';
        opening->state = state_is_waiting(record->state) ? record->state : STATE_PENDING;
        opening->started = opening->ended = 0;
        job_update(whole, opening);
    }
    if (!record->partial && !first && poll_is_asking(id->base) && (whole->marks & MARK_PARTIAL)) {
        job_mark(whole, 0, MARK_PARTIAL);
        g_hash_table_insert(batch->wholes, whole, shape_ref(record));
    }
    Job *single = id->part == PART_BUNDLE ? NULL : parts_find(whole, id->index);
    if (single) {
        apply(batch, single, record);
        return;
    }
    g_autoptr(Indices) indices = id->indices ? hwloc_bitmap_dup(id->indices) : hwloc_bitmap_alloc();
    if (!id->indices)
        hwloc_bitmap_set(indices, id->index);
    g_autoptr(GPtrArray) cover = parts_cover(whole, indices, record->state);
    EACH(Job, part, cover)
        apply(batch, part, record);
}

/* The backend has looked for a submission whose answer was lost, and found no job. */
static void take_absence(const Batch *batch, const Record *record)
{
    Job *job = job_find_by_tag(record->tag);
    if (job && !job->submission && is_trusted(batch->worker, job) && !state_is_final(job->latest->state) &&
        state_is_final(record->state) && record->state != STATE_DONE)
        job_end_unsubmitted(job, record->state, record->reason);
}

static void take(Batch *batch, const Record *record)
{
    g_auto(JobId) id = {0};
    if (!record->id) {
        take_absence(batch, record);
        return;
    }
    if (!job_id_parse(record->id, &id) ||
        (batch->worker && record->uid >= 0 && record->uid != batch->worker->uid))
        return;
    if (id.step) {
        take_step(batch, record);
        return;
    }
    Job *job = identify(batch, record, &id);
    if (job && id.part == PART_NONE)
        apply(batch, job, record);
    else if (job)
        take_part(batch, job, record, &id);
}

/* Jobs before their steps, and ends in the order they happened. */
static int in_order(const void *a, const void *b)
{
    const Record *left = *(Record *const *)a, *right = *(Record *const *)b;
    int steps = (left->id && strchr(left->id, '.')) - (right->id && strchr(right->id, '.'));
    bool same = g_strcmp0(left->id, right->id) == 0;
    return steps || same ? steps : (left->ended > right->ended) - (left->ended < right->ended);
}

typedef struct {
    const Records *records;
    const Identity *worker;
} Receipt;

static void acknowledge(void *data, const GError *error G_GNUC_UNUSED)
{
    g_autofree Receipt *receipt = data;
    EACH(Record, record, receipt->records->records)
        if (record->id && state_is_final(record->state))
            link_acknowledge(receipt->worker, record->id);
    shape_unref(receipt->records);
}

void intake_records(const Records *records, const Identity *worker)
{
    if (!records->records)
        return;
    g_autoptr(GHashTable) welcome = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) wholes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)shape_unref);
    Batch batch = {MIN(records->asked, g_get_monotonic_time()), worker, welcome, wholes};
    g_ptr_array_sort(records->records, in_order);
    /* The scheduler goes on listing a job that was forgotten here. It comes back only if it is asked for. */
    EACH(Record, record, records->records) {
        g_autofree char *base = record->id ? g_strndup(record->id, strcspn(record->id, "_+.")) : NULL;
        if (base && !job_find(base) &&
            (!state_is_final(record->state) || record->ended > ledger->horizon || poll_is_asking(base)))
            g_hash_table_add(welcome, g_steal_pointer(&base));
    }
    EACH(Record, record, records->records)
        take(&batch, record);

    GHashTableIter unsettled;
    g_hash_table_iter_init(&unsettled, wholes);
    for (void *whole, *sample; g_hash_table_iter_next(&unsettled, &whole, &sample);)
        parts_settle(whole, sample);
    store_when_durable(acknowledge, g_memdup2(&(Receipt){shape_ref(records), worker}, sizeof(Receipt)));
    poll_review();
}

void intake_note(const Note *note, const Identity *worker)
{
    Job *job = note->id ? job_find(note->id) : NULL;
    job = job ? job : job_find_by_tag(note->tag);
    if (job && note->event && is_trusted(worker, job) && state_from_name(note->event) == STATE_COUNT)
        job_note(job, note->event, note->detail);
}
