/* Decides what a reader waits for. */
#include "jobfs/tree/fresh.h"

#include "jobfs/link/link.h"
#include "jobfs/model/poll.h"
#include "jobfs/model/submit.h"
#include "jobfs/model/wait.h"
#include "jobfs/tree/call.h"

#define MAX_INQUIRIES 20

void fresh_subject(Call *call, Done done, void *data)
{
    Subject *subject = call->place->subject;
    Job *job = as_job(subject);
    Join *join = join_new(done, data);
    if (job && job->submission)
        submit_when_answered(job, join_done, join_add(join));
    else if (!job || call->place->entry->directory) /* steps/ */
        fresh_submissions(call, join_done, join_add(join));
    if (subject->kind == KIND_BLOCK || subject->kind == KIND_NODE)
        poll_machine(false, join_done, join_add(join));
    poll_when_fresh(join_done, join);
}

/* The count keeps the scheduler's load from growing with the readers of a value that never comes. */
static void ask_if(bool lacking, Call *call, Done done, void *data)
{
    Job *job = as_job(call->place->subject);
    if (lacking && !job->submission && job->inquiries < MAX_INQUIRIES && !poll_trouble()) {
        job->inquiries++;
        poll_refresh(job, done, data);
    } else {
        fresh_subject(call, done, data);
    }
}

void fresh_details(Call *call, Done done, void *data)
{
    const Record *record = as_job(call->place->subject)->record;
    ask_if(link_welcome()->polled && state_is_waiting(record->state) && !record->partition, call, done, data);
}

void fresh_usage(Call *call, Done done, void *data)
{
    const Record *record = as_job(call->place->subject)->record;
    ask_if(state_is_final(record->state) && record->started && record->max_rss_bytes < 0 &&
               link_supports("accounting"),
           call, done, data);
}

void fresh_for_waiting(Call *call, Done done, void *data)
{
    const Subject *subject = call->place->subject;
    const Job *job = as_job(subject);
    /* While something is live the answer is yet to come. Otherwise it is given at once, and had better be
     * current: a user may just have run sbatch. */
    if (subject->kind != KIND_BLOCK &&
        (job ? !state_is_final(job->record->state) : subject->set->live.length))
        done(data, NULL);
    else if (subject->kind == KIND_USER && link_welcome()->polled &&
             call->place->entry->detail != WAIT_EVENTS)
        poll_next(done, data);
    else
        fresh_subject(call, done, data);
}

void fresh_machine(Call *call G_GNUC_UNUSED, Done done, void *data)
{
    poll_machine(false, done, data);
}

void fresh_caller(Call *call, Done done, void *data)
{
    user_learn_name(call->user, done, data);
}

void fresh_submissions(Call *call, Done done, void *data)
{
    submit_when_all_answered(call->user, done, data);
}
