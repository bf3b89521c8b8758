/* Decides what a reader waits for. */
#include "jobfs/tree/fresh.h"

#include "jobfs/model/poll.h"
#include "jobfs/model/submit.h"
#include "jobfs/tree/call.h"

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
