/* Turns accounting's rows into records. */
#include "backends/slurm/history.h"

#include <string.h>
#include <unistd.h>

#include "backends/slurm/record.h"
#include "backends/slurm/site.h"
#include "backends/slurm/steps.h"
#include "backends/slurm/tags.h"

#define TAG_SEARCH_SECONDS ((time_t)24 * 60 * 60)

/* Positions in Slurm's lists of trackable resources, which are the same at every site. */
enum { RESOURCE_CPUS = 1, RESOURCE_MEMORY = 2, RESOURCE_VIRTUAL_MEMORY = 7 };

/* An entry of a list such as `1=4,2=1024`, or -1. */
static gint64 resource(const char *list, int position)
{
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char *end = NULL;
        if (g_ascii_strtoll(at, &end, 10) == position && *end == '=')
            return g_ascii_strtoll(end + 1, NULL, 10);
    }
    return -1;
}

static void set_times(Record *record, const char *nodes, time_t start, time_t end, uint32_t elapsed)
{
    if (g_strcmp0(nodes, "None assigned") != 0)
        record->nodes = hosts_spell_out(nodes);
    record->started = record->nodes ? start : 0;
    record->ended = end;
    record->wall_ms = record->started && end ? (gint64)elapsed * 1000 : -1;
}

static void add_step(GPtrArray *records, Record *job, const slurmdb_step_rec_t *step)
{
    g_autoptr(Record) record = record_new();
    record->id = steps_id(job->id, step->step_id.step_id);
    record->tag = tag_in(step->submit_line);
    record->name = g_strdup(step->stepname);
    record->user = g_strdup(job->user);
    record->uid = job->uid;
    record->task_count = known_count(step->ntasks);
    record->node_count = known_count(step->nnodes);
    record->cpus = resource(step->tres_alloc_str, RESOURCE_CPUS);
    record_set_state(record, step->state, step->exitcode);
    set_times(record, step->nodes, step->start, step->end, step->elapsed);
    record->max_rss_bytes = resource(step->stats.tres_usage_in_max, RESOURCE_MEMORY);
    record->max_vm_bytes = resource(step->stats.tres_usage_in_max, RESOURCE_VIRTUAL_MEMORY);
    /* Where nothing gathers usage, the CPU time is recorded as 0. */
    if (record->max_rss_bytes >= 0) {
        record->cpu_ms = (gint64)((step->user_cpu_sec + step->sys_cpu_sec) * 1000 +
                                  (step->user_cpu_usec + step->sys_cpu_usec) / 1000);
        job->cpu_ms = MAX(job->cpu_ms, 0) + record->cpu_ms;
    }
    job->max_rss_bytes = MAX(job->max_rss_bytes, record->max_rss_bytes);
    job->max_vm_bytes = MAX(job->max_vm_bytes, record->max_vm_bytes);
    /* A step with a tag was launched by jobfs, which saw more of it. */
    if (record->id && !record->tag)
        g_ptr_array_add(records, g_steal_pointer(&record));
}

static Numbers row_numbers(const slurmdb_job_rec_t *row)
{
    return (Numbers){row->jobid, row->array_job_id, row->array_task_id, row->het_job_id, row->het_job_offset};
}

static void add_job(GPtrArray *records, const slurmdb_job_rec_t *row, char *id, gint64 restarts)
{
    Record *record = record_new();
    g_ptr_array_add(records, record);
    record->id = id;
    record->tag = tag_in(row->submit_line);
    record->name = g_strdup(row->jobname);
    record->uid = row->uid;
    record->user = g_strdup(user_name(row->uid));
    record->partition = g_strdup(row->partition);
    record->account = g_strdup(row->account);
    record->block = g_strdup(row->resv_name);
    record->workdir = g_strdup(row->work_dir);
    record->submitted = restarts ? 0 : row->submit;
    record->restarts = restarts;
    record->time_limit = row->timelimit >= NO_VAL ? -1 : (gint64)row->timelimit * 60;
    record->cpus = resource(row->tres_alloc_str, RESOURCE_CPUS);
    record->node_count = known_count(row->alloc_nodes) ?: -1;
    record->priority = known_count(row->priority);
    record_set_state(record, row->state, row->exitcode);
    set_times(record, row->nodes, row->start, row->end, row->elapsed);
    void *steps = row->steps ? slurm_list_iterator_create(row->steps) : NULL;
    for (const slurmdb_step_rec_t *step; steps && (step = slurm_list_next(steps));)
        add_step(records, record, step);
    if (steps)
        slurm_list_iterator_destroy(steps);
}

static int newest_first(const void *a, const void *b)
{
    const slurmdb_job_rec_t *left = *(slurmdb_job_rec_t *const *)a, *right = *(slurmdb_job_rec_t *const *)b;
    if (left->jobid != right->jobid)
        return left->jobid < right->jobid ? 1 : -1;
    return (left->submit < right->submit) - (left->submit > right->submit);
}

/* Each run of a job has a row, and so has each earlier job that had its number. */
static bool is_earlier_run(const slurmdb_job_rec_t *row, const slurmdb_job_rec_t *latest)
{
    return row->jobid == latest->jobid && row->uid == latest->uid && !(row->state & JOB_RESIZING) &&
           g_strcmp0(row->submit_line, latest->submit_line) == 0;
}

/* A bundle's row is not kept up to date as tasks leave it. */
static Indices *bundle_of(const slurmdb_job_rec_t *bundle, const GPtrArray *rows)
{
    if (!bundle->array_task_str || !g_str_has_prefix(bundle->array_task_str, "0x"))
        return NULL;
    Indices *tasks = hwloc_bitmap_alloc();
    hwloc_bitmap_taskset_sscanf(tasks, bundle->array_task_str);
    EACH(slurmdb_job_rec_t, row, rows)
        if (row->array_job_id == bundle->array_job_id && row->array_task_id != NO_VAL)
            hwloc_bitmap_clr(tasks, row->array_task_id);
    return tasks;
}

static void add_rows(GHashTable *found, GPtrArray *rows, bool recent)
{
    g_ptr_array_sort(rows, newest_first);
    for (guint i = 0, next = 0; i < rows->len; i = next) {
        const slurmdb_job_rec_t *row = rows->pdata[i];
        gint64 restarts = 0;
        for (next = i + 1; next < rows->len && ((slurmdb_job_rec_t *)rows->pdata[next])->jobid == row->jobid;
             next++)
            restarts += is_earlier_run(rows->pdata[next], row);
        Numbers numbers = row_numbers(row);
        GPtrArray *records = g_hash_table_lookup(found, GUINT_TO_POINTER(recent ? 0 : numbers_base(numbers)))
                                 ?: g_hash_table_lookup(found, GUINT_TO_POINTER(numbers.job));
        g_autoptr(Indices) bundle = bundle_of(row, rows);
        char *id = records ? numbers_id(numbers, bundle) : NULL;
        if (records && !id && !recent && (row->state & JOB_STATE_BASE) == JOB_CANCELLED)
            id = g_strdup_printf("%u" EMPTIED_BUNDLE, numbers.array);
        if (id)
            add_job(records, row, id, restarts);
    }
}

static void *list_of(const void *item)
{
    void *list = slurm_list_create(NULL);
    if (item)
        slurm_list_append(list, (void *)item);
    return list;
}

bool history_ask(void *connection, void **numbers, guint count, GHashTable *found)
{
    bool recent = !numbers[0];
    g_autofree char *uid = g_strdup_printf("%u", getuid());
    g_autofree slurm_selected_step_t *selected = g_new0(slurm_selected_step_t, count);
    slurmdb_job_cond_t condition = {
        .cluster_list = list_of(slurm_conf.cluster_name),
        .step_list = list_of(NULL),
        .userid_list = list_of(recent && site.hello->role != ROLE_POLLER ? uid : NULL),
        .db_flags = SLURMDB_JOB_FLAG_NOTSET,
        .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_TRUNC | (recent ? JOBCOND_FLAG_NO_STEP : 0),
        .usage_start = recent ? time(NULL) - TAG_SEARCH_SECONDS : 0,
    };
    for (guint i = 0; !recent && i < count; i++) {
        selected[i].array_task_id = selected[i].het_job_offset = NO_VAL;
        selected[i].step_id = release_step_id(GPOINTER_TO_UINT(numbers[i]), NO_VAL);
        slurm_list_append(condition.step_list, &selected[i]);
    }
    void *list = slurmdb_jobs_get(connection, &condition);
    slurm_list_destroy(condition.cluster_list);
    slurm_list_destroy(condition.step_list);
    slurm_list_destroy(condition.userid_list);
    if (!list)
        return false;

    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(slurmdb_destroy_job_rec);
    for (void *row; (row = slurm_list_pop(list));)
        g_ptr_array_add(rows, row);
    slurm_list_destroy(list);
    add_rows(found, rows, recent);
    return true;
}
