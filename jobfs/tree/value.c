/* Files whose content is fixed at the open: values, and what the store keeps of a submission. */
#include "jobfs/base/text.h"
#include "jobfs/model/history.h"
#include "jobfs/model/retry.h"
#include "jobfs/tree/files.h"
#include "jobfs/tree/walk.h"

static void take_snapshot(Call *call)
{
    GString *text = g_string_new(NULL);
    call->place->entry->render(text, call->place, call->user);
    call->handle->snapshot = g_string_free_to_bytes(text);
    call_answer(call, 0);
}

void value_open(Call *call)
{
    walk_prepare(call, take_snapshot);
}

const FileType value_file = {.open = value_open};

void render_events(GString *out, const Place *place, const User *viewer)
{
    history_write_all(out, place->subject, viewer);
}

static void on_recalled(void *data, const Spec *spec, const SubmissionRow *row, const GError *error)
{
    g_autoptr(Call) call = data;
    if (spec && call->place->entry->detail) {
        GString *lines = g_string_new(NULL);
        for (char **variable = spec->environment; *variable; variable++) {
            text_escaped(lines, *variable);
            g_string_append_c(lines, '\n');
        }
        call->handle->snapshot = g_string_free_to_bytes(lines);
    } else if (spec) {
        call->handle->snapshot = g_bytes_ref(row->script);
    }
    call_answer(call, error_number(error));
}

static void open_stored(Call *call)
{
    const Job *job = as_job(call->place->subject);
    job = job->kind == JOB_BATCH ? job->parent : job;
    if (job_whole(job)->marks & MARK_OURS)
        retry_recall(job, on_recalled, call_ref(call));
    else
        call_answer(call, 0);
}

const FileType stored_file = {.open = open_stored};
