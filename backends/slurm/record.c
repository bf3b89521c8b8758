/* Slurm's states, reasons and numbers in jobfs's words. */
#include "backends/slurm/record.h"

#include <pwd.h>
#include <string.h>

#include "backends/common/serve.h"
#include "backends/options/pattern.h"
#include "backends/slurm/tags.h"

static const struct {
    State state;
    const char *reason;
} states[JOB_END] = {
    [JOB_PENDING] = {STATE_PENDING, NULL},         [JOB_RUNNING] = {STATE_RUNNING, NULL},
    [JOB_SUSPENDED] = {STATE_SUSPENDED, NULL},     [JOB_COMPLETE] = {STATE_DONE, NULL},
    [JOB_CANCELLED] = {STATE_CANCELLED, NULL},     [JOB_FAILED] = {STATE_FAILED, NULL},
    [JOB_TIMEOUT] = {STATE_TIMEOUT, "time-limit"}, [JOB_NODE_FAIL] = {STATE_FAILED, "node-failure"},
    [JOB_PREEMPTED] = {STATE_FAILED, "preempted"}, [JOB_BOOT_FAIL] = {STATE_FAILED, "boot-failed"},
    [JOB_DEADLINE] = {STATE_TIMEOUT, "deadline"},  [JOB_OOM] = {STATE_FAILED, "out-of-memory"},
};

uint32_t numbers_base(Numbers numbers)
{
    return numbers.array ?: numbers.leader ?: numbers.job;
}

char *numbers_id(Numbers numbers, const Indices *bundle)
{
    g_autofree char *base = g_strdup_printf("%u", numbers_base(numbers));
    if (numbers.array && numbers.task == NO_VAL)
        return bundle && !hwloc_bitmap_iszero(bundle) ? job_id_of_tasks(base, bundle) : NULL;
    if (numbers.array)
        return g_strdup_printf("%s_%u", base, numbers.task);
    return numbers.leader ? g_strdup_printf("%s+%u", base, numbers.component) : g_steal_pointer(&base);
}

uint32_t id_base(const char *id)
{
    guint64 number = id ? g_ascii_strtoull(id, NULL, 10) : 0;
    return number < NO_VAL ? number : 0;
}

Numbers job_numbers(const slurm_job_info_t *job)
{
    return (Numbers){release_job_id(job), job->array_job_id, job->array_task_id, job->het_job_id,
                     job->het_job_offset};
}

GStrv hosts_expand(const char *list)
{
    GPtrArray *names = g_ptr_array_new();
    void *hosts = list ? slurm_hostlist_create(list) : NULL;
    for (char *name; hosts && (name = slurm_hostlist_shift(hosts));)
        g_ptr_array_add(names, name);
    if (hosts)
        slurm_hostlist_destroy(hosts);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, false);
}

char *hosts_spell_out(const char *list)
{
    if (!list || !strchr(list, '['))
        return list && *list ? g_strdup(list) : NULL;
    g_auto(GStrv) names = hosts_expand(list);
    return g_strjoinv(",", names);
}

const char *user_name(uid_t uid)
{
    static GMutex lock;
    static GHashTable *names;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
    if (!name) {
        char buffer[16384];
        struct passwd entry, *found = NULL;
        getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
        name = found ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

/* `QOSMaxJobsPerUserLimit` becomes `qos-max-jobs-per-user-limit`. A sentence stays as it is. */
static char *hyphenate(const char *text)
{
    if (strchr(text, ' '))
        return g_strdup(text);
    GString *words = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (at > text && g_ascii_isupper(*at) && (g_ascii_islower(at[-1]) || g_ascii_islower(at[1])))
            g_string_append_c(words, '-');
        g_string_append_c(words, g_ascii_tolower(*at));
    }
    return g_string_free(words, false);
}

static void set_result(Record *record, uint32_t base, uint32_t exit_code)
{
    /* A script that could not be started has one of Slurm's error numbers in place of a status. */
    bool is_status = exit_code <= 0xff || (exit_code <= 0xff00 && (exit_code & 0xff) == 0);
    /* For the ends that it brings about, the controller makes up a 1, which would pass for SIGHUP. */
    bool is_made_up = base == JOB_OOM || base == JOB_NODE_FAIL || (base != JOB_FAILED && exit_code == 1);
    record->reason = g_strdup(states[base].reason);
    if (base == JOB_COMPLETE)
        record->status = 0;
    else if (is_status && exit_code != 0 && !is_made_up)
        record->status = exit_code;
    else if (base == JOB_FAILED && exit_code < NO_VAL16 && exit_code != 0)
        record->reason = g_strdup(slurm_strerror((int)exit_code));
}

void record_set_state(Record *record, uint32_t state, uint32_t exit_code)
{
    uint32_t base = state & JOB_STATE_BASE;
    record->native_state = g_strdup(slurm_job_state_string(state));
    /* A revoked job runs on another cluster of the federation. */
    record->state = base >= JOB_END || state & JOB_REVOKED ? STATE_UNKNOWN : states[base].state;
    if (record->state == STATE_RUNNING && state & JOB_CONFIGURING)
        record->state = STATE_STARTING;
    /* Until the epilog has run, the exit code may change and the job may be requeued. */
    else if (state_is_final(record->state) && state & (JOB_COMPLETING | JOB_STAGE_OUT | JOB_REQUEUE))
        record->state = STATE_ENDING;
    else if (state_is_final(record->state))
        set_result(record, base, exit_code);
}

void record_set_output(Record *record, Numbers numbers, const char *output, const char *error,
                       const char *host)
{
    if (!record->workdir || (numbers.array && numbers.task == NO_VAL))
        return;
    g_autofree char *job = g_strdup_printf("%u", numbers.job);
    g_autofree char *array = g_strdup_printf("%u", numbers.array ?: numbers.job);
    PatternValues values = {.job = job,
                            .array = array,
                            .task = numbers.array ? (gint64)numbers.task : -1,
                            .name = record->name,
                            .user = record->user,
                            .node = host};
    if (!output || !*output)
        output = numbers.array ? "slurm-%A_%a.out" : "slurm-%j.out";
    record->stdout_path = pattern_expand(output, record->workdir, &values);
    record->stderr_path =
        error && *error ? pattern_expand(error, record->workdir, &values) : g_strdup(record->stdout_path);
}

static void set_waiting(Record *record, const slurm_job_info_t *job)
{
    if (job->state_desc && *job->state_desc)
        record->reason = hyphenate(job->state_desc);
    else if (job->state_reason != WAIT_NO_REASON)
        record->reason = hyphenate(release_reason(job->state_reason));
    if (job->priority == 0) {
        record->state = STATE_HELD;
        record->held_by = g_strdup(job->state_reason == WAIT_HELD_USER ? "user" : "system");
    } else if (!(job->job_state & JOB_COMPLETING)) {
        record->expected_start = job->start_time;
    }
}

static void set_run(Record *record, const slurm_job_info_t *job)
{
    bool completing = job->job_state & JOB_COMPLETING;
    record->nodes = hosts_spell_out(job->nodes);
    /* A job that is cancelled while it waits is given a start time too. */
    record->started = (record->nodes || completing) && record->state != STATE_STARTING ? job->start_time : 0;
    if (record->state == STATE_SUSPENDED)
        record->held_by = g_strdup("system");
    if (!state_is_final(record->state))
        return;
    record->ended = job->end_time;
    if (record->started)
        record->wall_ms =
            1000 * MAX(0, job->pre_sus_time + job->end_time - (job->suspend_time ?: job->start_time));
    if (!record->reason && !record->started &&
        (job->state_reason == WAIT_DEP_INVALID || (job->dependency && strstr(job->dependency, "(failed)"))))
        record->reason = g_strdup("dependency");
}

static gint64 memory_bytes(const slurm_job_info_t *job)
{
    uint64_t megabytes = job->pn_min_memory & ~MEM_PER_CPU;
    if (job->pn_min_memory >= NO_VAL64 || megabytes == 0)
        return -1;
    return (gint64)(megabytes << 20) *
           (job->pn_min_memory & MEM_PER_CPU ? job->num_cpus : MAX(job->num_nodes, 1));
}

Record *record_from_job(const slurm_job_info_t *job)
{
    gint64 limit = 0;
    Numbers numbers = job_numbers(job);
    g_autoptr(Indices) bundle = job->array_task_str ? indices_parse(job->array_task_str, &limit, NULL) : NULL;
    char *id = numbers_id(numbers, bundle);
    if (!id)
        return NULL;

    Record *record = record_new();
    record->id = id;
    record->tag = tag_in(job->command);
    record->name = g_strdup(job->name);
    record->uid = job->user_id;
    record->user = g_strdup(user_name(job->user_id));
    record->partition = g_strdup(job->partition);
    record->account = g_strdup(job->account);
    record->block = g_strdup(job->resv_name);
    record->workdir = g_strdup(job->work_dir);
    record->dependency = g_strdup(job->dependency);
    /* A requeue moves the time of submission, which must not pass for a reused ID. */
    record->submitted = job->restart_cnt ? 0 : job->submit_time;
    record->restarts = job->restart_cnt;
    record->time_limit = job->time_limit >= NO_VAL ? -1 : (gint64)job->time_limit * 60;
    record->cpus = known_count(job->num_cpus);
    record->node_count = known_count(job->num_nodes);
    record->task_count = known_count(job->num_tasks) ?: -1;
    record->memory_bytes = memory_bytes(job);
    record->priority = known_count(job->priority);
    record_set_state(record, job->job_state, job->exit_code);
    if (record->state == STATE_PENDING)
        set_waiting(record, job);
    else
        set_run(record, job);
    if (job->batch_flag)
        record_set_output(record, numbers, job->std_out, job->std_err,
                          record->started ? job->batch_host : NULL);
    return record;
}

void record_send(const Record *record, gint64 asked)
{
    g_autoptr(GPtrArray) records = shape_list();
    g_ptr_array_add(records, shape_ref(record));
    serve_records(records, asked);
}

void record_note(uint32_t job, const char *words)
{
    g_autofree char *id = g_strdup_printf("%u", job);
    if (words)
        serve_note(id, NULL, "message", words);
}
