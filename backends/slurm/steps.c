/* Lists running steps and where their ranks are. */
#include "backends/slurm/steps.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backends/slurm/launch.h"
#include "backends/slurm/memo.h"
#include "backends/slurm/request.h"
#include "backends/slurm/site.h"
#include "backends/slurm/tags.h"

/* Ranks cost a call for each step, so a burst of steps gets them over several loads. */
#define LAYOUTS_PER_LOAD 4

static GMutex lock;
/* Lists of Rank, by the step's ID and start time. */
static Memo layouts = {.keep = 10 * G_TIME_SPAN_MINUTE, .free_value = (GDestroyNotify)g_ptr_array_unref};

char *steps_id(const char *job, uint32_t step)
{
    return step <= SLURM_MAX_NORMAL_STEP_ID ? g_strdup_printf("%s.%u", job, step) : NULL;
}

static int by_rank(const void *a, const void *b)
{
    return (int)((*(Rank *const *)a)->rank - (*(Rank *const *)b)->rank);
}

/* The list is empty if the step has just ended, or is another user's. */
static GPtrArray *ask_ranks(slurm_step_id_t step)
{
    GPtrArray *ranks = shape_list();
    slurm_step_layout_t *layout = slurm_job_step_layout_get(&step);
    if (!layout)
        return ranks;
    g_auto(GStrv) nodes = hosts_expand(layout->node_list);
    for (uint32_t node = 0; node < layout->node_cnt && nodes[node]; node++)
        for (uint16_t task = 0; task < layout->tasks[node]; task++) {
            Rank *rank = rank_new();
            rank->rank = layout->tids[node][task];
            rank->node = g_strdup(nodes[node]);
            rank->state = STATE_RUNNING;
            g_ptr_array_add(ranks, rank);
        }
    slurm_job_step_layout_free(layout);
    g_ptr_array_sort(ranks, by_rank);
    return ranks;
}

/* Looks up a step's ranks, having stored `fresh`, which it takes over, unless that is NULL. */
static GPtrArray *known_ranks(const Record *record, GPtrArray *fresh)
{
    g_autofree char *key = g_strdup_printf("%s %" G_GINT64_FORMAT, record->id, record->started);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GPtrArray *ranks = fresh ? memo_put(&layouts, key, fresh) : memo_get(&layouts, key);
    return ranks ? g_ptr_array_ref(ranks) : NULL;
}

static Record *step_of(const Record *job, char *id)
{
    Record *record = record_new();
    record->id = id;
    record->user = g_strdup(job->user);
    record->uid = job->uid;
    record->partition = g_strdup(job->partition);
    record->workdir = g_strdup(job->workdir);
    return record;
}

static Record *record_from_step(const job_step_info_t *step, const Record *job)
{
    Record *record = step_of(job, steps_id(job->id, step->step_id.step_id));
    record->name = g_strdup(step->name);
    record->state = job->state == STATE_RUNNING || job->state == STATE_SUSPENDED ? job->state : STATE_ENDING;
    record->native_state = g_strdup(slurm_job_state_string(step->state));
    record->nodes = hosts_spell_out(step->nodes);
    record->started = step->start_time;
    record->cpus = known_count(step->num_cpus);
    record->task_count = known_count(step->num_tasks);
    record->time_limit = step->time_limit >= NO_VAL ? -1 : (gint64)step->time_limit * 60;
    return record;
}

/* Leaves *answer NULL if no job of the load can have a step. */
static bool ask_steps(const Load *load, job_step_info_response_msg_t **answer, GError **error)
{
    uint32_t job = 0;
    EACH_VALUE(Record, record, load->jobs)
        if (record->started && !state_is_final(record->state)) {
            bool is_component = record->id[strspn(record->id, G_CSET_DIGITS)] == '+';
            job = is_component || (job && job != id_base(record->id)) ? NO_VAL : id_base(record->id);
        }
    int code = job ? release_load_steps(job, answer) : ESLURM_INVALID_JOB_ID;
    return code == ESLURM_INVALID_JOB_ID || request_check(code, error);
}

/* The record of the job that a step runs in, if the load has it and the step is one of the user's own. */
static const Record *owner(const Load *load, const job_step_info_t *step)
{
    const Record *job = g_hash_table_lookup(load->jobs, GUINT_TO_POINTER(step->step_id.job_id));
    return job && job->started && step->step_id.step_id <= SLURM_MAX_NORMAL_STEP_ID ? job : NULL;
}

/* The process that launched a step knows more of it than the controller does. */
static bool is_reported_by_launcher(const job_step_info_t *step)
{
    g_autofree char *tag = tag_in(step->submit_line);
    return tag && (site.hello->role == ROLE_POLLER || launch_owns(tag));
}

bool steps_load(Load *load, GError **error)
{
    g_autoptr(job_step_info_response_msg_t) answer = NULL;
    if (!ask_steps(load, &answer, error))
        return false;
    int calls = 0;
    for (uint32_t i = 0; answer && i < answer->job_step_count; i++) {
        const job_step_info_t *step = &answer->job_steps[i];
        const Record *job = owner(load, step);
        if (!job || state_is_final(job->state) || is_reported_by_launcher(step))
            continue;
        Record *record = record_from_step(step, job);
        record->ranks = known_ranks(record, NULL);
        if (!record->ranks && (job->tag || job->uid == getuid()) && calls++ < LAYOUTS_PER_LOAD)
            record->ranks = known_ranks(record, ask_ranks(step->step_id));
        g_ptr_array_add(load->records, record);
    }
    return true;
}

GHashTable *steps_owners(const Load *load, GError **error)
{
    g_autoptr(job_step_info_response_msg_t) answer = NULL;
    if (!ask_steps(load, &answer, error))
        return NULL;
    GHashTable *owners = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; answer && i < answer->job_step_count; i++)
        if (owner(load, &answer->job_steps[i]))
            g_hash_table_add(owners, GUINT_TO_POINTER(answer->job_steps[i].step_id.job_id));
    return owners;
}

void steps_add_launched_scripts(Load *load)
{
    if (g_hash_table_size(load->launched) == 0)
        return;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Record, record, load->records)
        g_hash_table_add(listed, record->id);
    EACH_VALUE(void, number, load->launched) {
        const Record *job = g_hash_table_lookup(load->jobs, number);
        g_autofree char *id = steps_id(job->id, 0);
        if (!job->started || !state_is_final(job->state) || g_hash_table_contains(listed, id))
            continue;
        Record *step = shape_copy(job);
        shape_set_text(&step->id, id);
        g_clear_pointer(&step->tag, g_free);
        g_ptr_array_add(load->records, step);
    }
}

void steps_report_cancelled(const char *id)
{
    g_autoptr(Record) record = record_new();
    record->id = g_strdup(id);
    record->uid = getuid();
    record_set_state(record, JOB_CANCELLED, SIGKILL);
    record_send(record, g_get_monotonic_time());
}
