/* Mirrors a job in its step `batch`. */
#include "jobfs/model/steps.h"

#include <string.h>

#include "jobfs/model/change.h"

static Rank *script_rank(const Record *record)
{
    Rank *rank = rank_new();
    rank->node = record->nodes ? g_strndup(record->nodes, strcspn(record->nodes, ",")) : NULL;
    rank->pid = record->pid;
    rank->state = record->state;
    rank->status = record->status;
    return rank;
}

void steps_notice(Job *job)
{
    const Record *record = job->record;
    if (!job->subject.set || job_is_whole(job) || !record_has_real_id(record))
        return;
    Job *batch = NULL;
    EACH_MEMBER(step, job->subject.set)
        if (step->kind == JOB_BATCH) {
            batch = step;
            break;
        }
    if (!batch && !record_has_started(record))
        return;
    Record *mirror = shape_copy(record);
    g_free(mirror->id);
    mirror->id = g_strconcat(record->id, ".batch", NULL);
    shape_set_text(&mirror->name, "batch");
    g_clear_pointer(&mirror->ranks, g_ptr_array_unref);
    mirror->ranks = shape_list();
    g_ptr_array_add(mirror->ranks, script_rank(record));
    job_update(batch ? batch : job_new(0, JOB_BATCH, job->subject.owner, job), mirror);
}

Set *steps_of(Job *job)
{
    if (!job->subject.set)
        job->subject.set = set_new(&job->subject);
    g_autofree char *id = g_strconcat(job->record->id, ".batch", NULL);
    if (id && !job_find(id))
        steps_notice(job);
    return job->subject.set;
}
