/* Submits a job in one call to the API where that gives the same job as sbatch, and otherwise by sbatch. */
#include "backends/slurm/submit.h"

#include <string.h>

#include "backends/options/spec.h"
#include "backends/slurm/describe.h"
#include "backends/slurm/hooks.h"
#include "backends/slurm/launch.h"
#include "backends/slurm/push.h"
#include "backends/slurm/record.h"
#include "backends/slurm/sbatch.h"
#include "backends/slurm/site.h"
#include "backends/slurm/tags.h"

/* What is known of a job without asking for it. */
static Record *first_record(const Spec *spec, const job_desc_msg_t *job, uint32_t number)
{
    gint64 limit = 0;
    g_autoptr(Indices) tasks = job->array_inx ? indices_parse(job->array_inx, &limit, NULL) : NULL;
    Numbers numbers = {.job = number, .array = tasks ? number : 0, .task = NO_VAL};
    Record *record = record_new();
    record->id = numbers_id(numbers, tasks);
    record->tag = g_strdup(spec->tag);
    record->tag_stays = true;
    record->submitted = time(NULL);
    record->state = job->priority == 0 ? STATE_HELD : STATE_PENDING;
    record->native_state = g_strdup("PENDING");
    record->held_by = job->priority == 0 ? g_strdup("user") : NULL;
    record->name = g_strdup(job->name);
    record->user = g_strdup(site.user);
    record->uid = job->user_id;
    record->partition = g_strdup(job->partition);
    record->account = g_strdup(job->account);
    record->block = g_strdup(job->reservation);
    record->workdir = g_strdup(job->work_dir);
    record->dependency = g_strdup(job->dependency);
    record->time_limit = job->time_limit >= NO_VAL ? -1 : (gint64)job->time_limit * 60;
    record->cpus = job->min_cpus;
    record->task_count = known_count(job->num_tasks);
    record->node_count = known_count(job->min_nodes);
    record->restarts = 0;
    record_set_output(record, numbers, job->std_out, job->std_err, NULL);
    return record;
}

/* Returns the job's number, or 0. */
static uint32_t submit_by_api(const Spec *spec, job_desc_msg_t *job, GError **error)
{
    bool pushed = spec->may_push && push_request(job);
    gint64 asked = g_get_monotonic_time();
    submit_response_msg_t *response = NULL;
    int code = release_error(slurm_submit_batch_job(job, &response));
    if (!request_check(code || response ? code : SLURM_UNEXPECTED_MSG_ERROR, error) || !response)
        return 0;
    uint32_t number = release_submitted_id(response);
    if (pushed)
        push_expect(number);
    g_autoptr(Record) record = first_record(spec, job, number);
    record->pushed = pushed;
    record_send(record, asked);
    record_note(number, response->job_submit_user_msg);
    slurm_free_submit_response_response_msg(response);
    return number;
}

static uint32_t submit_job(const Spec *spec, GError **error)
{
    if (site.submit == SUBMIT_SBATCH || (site.submit == SUBMIT_AUTO && hooks_present(spec->environment)))
        return sbatch_submit(spec, error);

    g_autoptr(GError) failure = NULL;
    g_auto(Description) description;
    description_init(&description);
    uint32_t number = describe_submission(&description, spec, &failure)
                          ? submit_by_api(spec, &description.job, &failure)
                          : 0;
    int code = error_number(failure);
    if (number)
        return number;
    /* The API gives a refusal as a bare number. sbatch gives the site's own words, or waits for room. */
    g_autofree char *sbatch = site_program("sbatch", spec->environment, NULL);
    if (site.submit == SUBMIT_AUTO && sbatch && code != ANSWER_LOST && code != EHOSTDOWN)
        return sbatch_submit(spec, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return 0;
}

void submit_run(Request *request, const void *body)
{
    g_autoptr(Spec) spec = shape_copy(body);
    if (spec->parent) {
        launch_submit(request, spec);
        return;
    }
    /* Otherwise the job waits for ever once what it depends on has failed. */
    if (options_value(spec->options, "dependency") && !options_find(spec->options, "kill-on-invalid-dep"))
        options_set(spec->options, "kill-on-invalid-dep", "yes");
    if (!request_commit(request))
        return;

    g_autoptr(GError) error = NULL;
    uint32_t number = submit_job(spec, &error);
    g_autofree char *id = number ? g_strdup_printf("%u", number) : NULL;
    if (error_number(error) == ANSWER_LOST)
        tags_lose(spec->tag);
    request_answer(request, id, error);
}
