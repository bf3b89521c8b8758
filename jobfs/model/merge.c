/* Merges records. */
#include "jobfs/model/merge.h"

#include "jobfs/base/alarm.h"

/* How far the scheduler's clock may be from ours. MUNGE allows no more. */
#define CLOCK_SKEW 300

#define KEEP_TEXT(field) (record->field = record->field ? record->field : g_strdup(known->field))
#define KEEP_TIME(field) (record->field = record->field ? record->field : known->field)
#define KEEP_NUMBER(field) (record->field = record->field >= 0 ? record->field : known->field)

static void keep_owner(Record *record, const Record *known)
{
    KEEP_TEXT(name);
    KEEP_TEXT(user);
    KEEP_NUMBER(uid);
    KEEP_TEXT(partition);
    KEEP_TEXT(account);
    KEEP_TEXT(workdir);
}

static void keep_description(Record *record, const Record *known)
{
    keep_owner(record, known);
    KEEP_TEXT(tag);
    KEEP_TEXT(block);
    KEEP_TEXT(stdout_path);
    KEEP_TEXT(stderr_path);
    KEEP_TIME(submitted);
    record->restarts = MAX(record->restarts, known->restarts);
    record->pushed |= known->pushed;
}

static void keep_usage(Record *record, const Record *known)
{
    KEEP_NUMBER(wall_ms);
    KEEP_NUMBER(cpu_ms);
    KEEP_NUMBER(max_rss_bytes);
    KEEP_NUMBER(max_vm_bytes);
}

static void keep_run(Record *record, const Record *known)
{
    keep_usage(record, known);
    KEEP_TEXT(nodes);
    KEEP_TIME(started);
    KEEP_NUMBER(time_limit);
    KEEP_NUMBER(cpus);
    KEEP_NUMBER(node_count);
    KEEP_NUMBER(task_count);
    KEEP_NUMBER(memory_bytes);
    KEEP_NUMBER(pid);
    if (record->ranks || !known->ranks)
        return;
    record->ranks = shape_list();
    EACH(Rank, rank, known->ranks) {
        Rank *copy = shape_copy(rank);
        copy->state = state_is_final(rank->state)   ? rank->state
                      : record->state == STATE_DONE ? STATE_DONE
                                                    : STATE_LOST;
        g_ptr_array_add(record->ranks, copy);
    }
}

Record *merge_records(const Record *known, const Record *kin, const Record *report)
{
    bool requeued = known && report->restarts > known->restarts;
    if (known && state_is_final(known->state) && !requeued &&
        (known->state != STATE_LOST || report->state == STATE_LOST)) {
        if (report->state != known->state)
            return NULL;
        Record *record = shape_copy(known); /* accounting may know more by now */
        keep_description(record, report);
        keep_usage(record, report);
        return record;
    }
    Record *record = shape_copy(report);
    if (kin)
        keep_owner(record, kin);
    if (known)
        keep_description(record, known);
    if (known && state_is_final(record->state) && !requeued)
        keep_run(record, known);
    if (state_is_final(record->state) && !record->ended)
        record->ended = unix_now();
    return record;
}

Record *merge_lost(const Record *known, const char *reason)
{
    Record *record = shape_copy(known);
    record->state = STATE_LOST;
    record->ended = unix_now();
    shape_set_text(&record->reason, reason);
    return record;
}

Kinship merge_kinship(const Job *job, const Record *report, bool sibling)
{
    const Record *known = job->latest;
    gint64 submitted = known->submitted ? known->submitted : job->subject.changed[ASPECT_CREATED] / SECONDS;
    gint64 slack = known->submitted && !known->tag_stays ? 1 : CLOCK_SKEW;
    Kinship other =
        state_is_final(report->state) && report->submitted && report->submitted < submitted - slack
            ? KIN_OLDER
            : KIN_NEWER;
    if (report->tag && known->tag)
        return g_str_equal(report->tag, known->tag) ? KIN_SAME : other;
    if (report->uid >= 0 && report->uid != job->subject.owner->uid)
        return other;
    if (known->tag_stays && report->submitted)
        return other;
    /* A requeue gives a job a new time of submission. */
    if (!report->submitted || (other == KIN_NEWER && report->restarts > (sibling ? 0 : known->restarts)))
        return KIN_SAME;
    if (known->tag && !known->submitted && !sibling && g_strcmp0(report->name, known->name) != 0)
        return other;
    return ABS(report->submitted - submitted) <= slack ? KIN_SAME : other;
}
