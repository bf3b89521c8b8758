/* The indexes of jobs, and their rows in the store. */
#include "jobfs/model/job.h"

#include <string.h>
#include <sys/wait.h>

#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/names.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/set.h"
#include "jobfs/store/store.h"

GHashTable *live_jobs;
static GHashTable *by_key, *by_id, *by_tag;

void jobs_init(void)
{
    live_jobs = g_hash_table_new(NULL, NULL);
    by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    by_id = g_hash_table_new(g_str_hash, g_str_equal);
    by_tag = g_hash_table_new(g_str_hash, g_str_equal);
}

bool record_has_started(const Record *record)
{
    return record->state == STATE_RUNNING || record->state == STATE_SUSPENDED ||
           record->state == STATE_DONE || (record->started > 0 && record->state > STATE_STARTING);
}

int record_exit(const Record *record)
{
    int status = (int)record->status;
    if (!state_is_final(record->state))
        return -1;
    if (record->state == STATE_DONE)
        return 0;
    if (record->state == STATE_TIMEOUT)
        return 124;
    if (status > 0 && WIFSIGNALED(status) && WTERMSIG(status) <= SIGRTMAX)
        return 128 + WTERMSIG(status);
    return status > 0 && WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : 125;
}

static void clear(Subject *subject)
{
    Job *job = (Job *)subject;
    shape_unref(job->record);
    shape_unref(job->latest);
    hwloc_bitmap_free(job->indices);
    parts_free(job->parts);
    g_free(job->image);
    subject_unref(job->parent);
}

Job *job_new(gint64 key, JobKind kind, User *owner, Job *parent)
{
    Job *job = subject_new(sizeof(Job), KIND_JOB, key, owner, clear);
    job->kind = kind;
    job->weight = 1;
    job->parent = parent ? subject_ref(parent) : NULL;
    if (parent && !parent->subject.set)
        parent->subject.set = set_new(&parent->subject);
    g_hash_table_insert(by_key, &job->subject.key, job);
    return job;
}

static void unindex(Job *job)
{
    const Record *record = job->latest;
    if (record && record->id && job_find(record->id) == job)
        g_hash_table_remove(by_id, record->id);
    if (record && record->tag && job_find_by_tag(record->tag) == job)
        g_hash_table_remove(by_tag, record->tag);
}

void job_set_latest(Job *job, const Record *record)
{
    unindex(job);
    if (job->kind == JOB_PART)
        parts_count(job, record);
    shape_unref(job->latest);
    job->latest = record;

    bool final = state_is_final(record->state);
    if (record->id && !job->indices)
        g_hash_table_replace(by_id, record->id, job);
    if (record->tag && job->kind != JOB_BATCH && !record_has_real_id(record) &&
        (!final || record->state == STATE_LOST))
        g_hash_table_replace(by_tag, record->tag, job);
    if (final || job_is_whole(job) || job->kind == JOB_BATCH)
        g_hash_table_remove(live_jobs, job);
    else
        g_hash_table_add(live_jobs, job);

    if (record_has_real_id(record))
        ledger->last_id = MAX(ledger->last_id, g_ascii_strtoll(record->id, NULL, 10));
    else if (record->id && *record->id == 'r')
        ledger->last_own_id = MAX(ledger->last_own_id, g_ascii_strtoll(record->id + 1, NULL, 10));
}

void job_charge(Job *job, size_t bytes)
{
    job->subject.owner->stored_bytes += (gint64)bytes - job->stored_bytes;
    job->stored_bytes = bytes;
}

void job_save(const Job *job)
{
    if (job->kind == JOB_BATCH || job->subject.gone)
        return;
    g_autoptr(Record) record = job->indices ? shape_copy(job->latest) : shape_ref(job->latest);
    if (job->indices) {
        g_free(record->id);
        record->id = job_latest_id(job);
    }
    g_autoptr(JobRow) row = job_row_new();
    *row = (JobRow){
        .key = job->subject.key,
        .parent = job->parent ? job->parent->subject.key : 0,
        .kind = job->kind,
        .marks = job->marks,
        .image = g_strdup(job->image),
        .changed = g_bytes_new(job->subject.changed, sizeof job->subject.changed),
        .events = job->subject.history ? g_strdup(job->subject.history->str) : NULL,
        .record = shape_pack(record),
        .stored_bytes = job->stored_bytes,
    };
    store_put(TABLE_JOBS, row);
}

void job_forget(Job *job)
{
    job_charge(job, 0);
    names_move_all(job, NULL);
    set_leave_all(job);
    if (job->subject.set) {
        g_autoptr(GPtrArray) children = set_members(job->subject.set);
        EACH(Job, child, children)
            job_forget(child);
    }
    unindex(job);
    g_hash_table_remove(live_jobs, job);
    g_hash_table_remove(by_key, &job->subject.key);
    g_autoptr(JobRow) row = job_row_new();
    row->key = job->subject.key;
    store_delete(TABLE_JOBS, row);
    subject_remove(&job->subject);
}

Job *job_find(const char *id)
{
    return g_hash_table_lookup(by_id, id);
}

Job *job_resolve(const char *id)
{
    Job *job = job_find(id);
    const char *mark = strchr(id, '_');
    guint64 number;
    if (!job && *id == 's' && g_ascii_string_to_unsigned(id + 1, 10, 1, G_MAXINT64, &number, NULL)) {
        job = job_find_by_key((gint64)number);
        return job && job->record && job->latest->tag && job->kind != JOB_PART ? job : NULL;
    }
    if (!job && mark && (mark[1] != '0' || !mark[2]) &&
        g_ascii_string_to_unsigned(mark + 1, 10, 0, MAX_ARRAY_INDEX, &number, NULL)) {
        g_autofree char *base = g_strndup(id, mark - id);
        Job *whole = job_find(base);
        job = whole && whole->kind == JOB_ARRAY ? parts_find(whole, (int)number) : NULL;
    }
    return job && job->record && g_strcmp0(job->record->id, id) == 0 ? job : NULL;
}

Job *job_find_by_key(gint64 key)
{
    return g_hash_table_lookup(by_key, &key);
}

Job *job_find_by_tag(const char *tag)
{
    return tag ? g_hash_table_lookup(by_tag, tag) : NULL;
}

/* A bundle loses tasks too often for its records to spell them out. */
static char *id_in(const Job *job, const Record *record)
{
    if (!record->id)
        return g_strdup_printf("s%" G_GINT64_FORMAT, job->subject.key);
    if (!job->indices)
        return g_strdup(record->id);
    g_autofree char *base = g_strndup(record->id, strcspn(record->id, "_"));
    return job_id_of_tasks(base, job->indices);
}

char *job_label(const Job *job)
{
    return id_in(job, job->record);
}

char *job_latest_id(const Job *job)
{
    return id_in(job, job->latest);
}

bool job_is_public(const Job *job)
{
    return !config.shared ||
           (link_welcome() && !link_welcome()->private_jobs && record_has_real_id(job->latest));
}

bool job_is_visible(const Job *job, const User *viewer)
{
    return user_may_act_for(viewer, job->subject.owner) || job_is_public(job);
}
