/* Submits a job again from its stored script and environment. */
#include "jobfs/model/retry.h"

#include <string.h>

#include "backends/options/options.h"
#include "backends/options/script.h"
#include "jobfs/model/change.h"
#include "jobfs/model/names.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/submit.h"
#include "jobfs/store/store.h"

typedef struct {
    Recalled recalled;
    void *data;
} Recall;

static void on_fetched(void *data, const SubmissionRow *row, const GError *error)
{
    g_autofree Recall *recall = data;
    g_autoptr(Spec) spec = row ? shape_unpack(&spec_shape, row->spec) : NULL;
    if (spec) {
        size_t size;
        const char *environment = g_bytes_get_data(row->environment, &size);
        g_strfreev(spec->environment);
        spec->environment = texts_split(environment, size);
        g_bytes_unref(spec->script);
        spec->script = script_clean(row->script, NULL);
    }
    recall->recalled(recall->data, spec, row, error);
}

void retry_recall(const Job *job, Recalled recalled, void *data)
{
    store_fetch(job_whole(job)->subject.key, on_fetched,
                g_memdup2(&(Recall){recalled, data}, sizeof(Recall)));
}

typedef struct {
    Job *job;
    char *options;
    const Identity *identity;
    Done done;
    void *data;
} Attempt;

/* Appends the options of a command to `options`. Its arguments, if it has any, replace `arguments`. */
static void fold_command(const char *command, GString *options, GString *arguments)
{
    g_auto(GStrv) words = NULL;
    GString *into = options;
    if (!command || !g_shell_parse_argv(command, NULL, &words, NULL))
        return;
    for (char **word = words; *word; word++) {
        if (into == options && g_str_equal(*word, "--"))
            into = g_string_truncate(arguments, 0);
        g_autofree char *quoted = g_shell_quote(*word);
        g_string_append_printf(into, " %s", quoted);
    }
}

/* The --array that takes just this task, or an array's tasks that are not done; or NULL. */
static char *narrow_array(const Job *job, const Spec *spec)
{
    g_autoptr(Indices) indices = hwloc_bitmap_alloc();
    g_autoptr(GPtrArray) parts = job->kind == JOB_ARRAY ? parts_all(job) : NULL;
    EACH(Job, part, parts)
        if (part->latest->state != STATE_DONE)
            parts_add_indices(part, indices);
    if (job->kind == JOB_PART && job->parent->kind == JOB_ARRAY)
        parts_add_indices(job, indices);
    if (hwloc_bitmap_iszero(indices))
        return NULL;
    g_autofree char *range = indices_format(indices);
    return g_strconcat("--array=", range, strchr(options_value(spec->options, "array") ?: "", '%'), NULL);
}

static void resubmit(const Attempt *attempt, const Spec *spec, const SubmissionRow *row)
{
    Job *job = attempt->job;
    g_autoptr(GString) command = g_string_new(NULL), arguments = g_string_new(NULL);
    g_autofree char *array = narrow_array(job, spec), *label = job_label(job);
    fold_command(row->command, command, arguments);
    fold_command(array, command, arguments);
    fold_command(attempt->options, command, arguments);
    g_string_append(command, arguments->str);

    const Name *first = job_whole(job)->names ? job_whole(job)->names->data : NULL;
    Set *home = job_is_step(job) ? job->parent->subject.set : job->subject.owner->subject.set;
    g_autofree char *origin = g_strconcat("retry of ", label, NULL);
    Job *fresh =
        submit(&(Order){first ? first->set : home, spec->name ? spec->name : label, attempt->identity,
                        row->script, spec, command->len ? command->str : NULL, origin, NULL});
    names_move_all(job, fresh);
    job_mark(job, MARK_RETRIED, 0);
    submit_when_answered(fresh, attempt->done, attempt->data);
}

static void on_recalled(void *data, const Spec *spec, const SubmissionRow *row, const GError *error)
{
    g_autofree Attempt *attempt = data;
    attempt->job->busy = false;
    if (error)
        attempt->done(attempt->data, error);
    else if (attempt->job->subject.gone)
        done_fail(attempt->done, attempt->data, ESRCH, "the job has been forgotten");
    else
        resubmit(attempt, spec, row);
    subject_unref(attempt->job);
    shape_unref(attempt->identity);
    g_free(attempt->options);
}

void retry(Job *job, const char *options, const Identity *identity, Done done, void *data)
{
    g_autofree char *label = job_label(job);
    g_autoptr(GError) error = NULL;
    if (!submit_check_quota(job->subject.owner, &error)) {
        done(data, error);
    } else if (identity->uid != job->subject.owner->uid) {
        done_fail(done, data, EPERM, "job %s is another user's", label);
    } else if (!state_is_final(job->latest->state) || job->busy) {
        done_fail(done, data, EBUSY, "job %s %s", label,
                  job->busy ? "is being retried already" : "has not ended");
    } else if (!(job_whole(job)->marks & MARK_OURS) || job->kind == JOB_BATCH) {
        done_fail(done, data, ENOTSUP, "jobfs has no script for job %s; write it to submit/ again", label);
    } else {
        job->busy = true;
        Attempt attempt = {subject_ref(job), g_strdup(options), shape_ref(identity), done, data};
        retry_recall(job, on_recalled, g_memdup2(&attempt, sizeof attempt));
    }
}
