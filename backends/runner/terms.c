/* Reads options into a job and its units. */
#include "backends/runner/terms.h"

#include "backends/options/spec.h"
#include "backends/options/values.h"
#include "backends/runner/gate.h"
#include "backends/runner/launcher.h"

#define RUNNING_OPTIONS "time", "job-name"
#define SIZE_OPTIONS "nodes", "ntasks", "cpus-per-task", "mem", "mem-per-cpu", "map-by"
#define QUEUE_OPTIONS "begin", "dependency", "requeue", "no-requeue"
#define RUN_OPTIONS                                                                                    \
    "output", "error", "input", "open-mode", "chdir", "export", "env", "signal", "launch", "cpu-bind", \
        "kill-on-bad-exit", "stop-on-exec"

static const char *const job_options[] = {RUNNING_OPTIONS, SIZE_OPTIONS, QUEUE_OPTIONS, RUN_OPTIONS,
                                          "hold",          "array",      NULL};
static const char *const step_options[] = {RUNNING_OPTIONS, SIZE_OPTIONS, RUN_OPTIONS, NULL};
static const char *const waiting_options[] = {RUNNING_OPTIONS, SIZE_OPTIONS, QUEUE_OPTIONS, "block", NULL};
static const char *const running_options[] = {RUNNING_OPTIONS, NULL};

typedef struct {
    Unit *unit;
    const char *tz;
} Target;

static bool set_time(const char *value, Target to, GError **error)
{
    gint64 seconds;
    if (!value_duration(value, &seconds, error))
        return false;
    to.unit->record->time_limit = seconds ?: -1;
    return true;
}

static bool set_name(const char *value, Target to, GError **error G_GNUC_UNUSED)
{
    shape_set_text(&to.unit->record->name, value);
    return true;
}

static bool set_block(const char *value, Target to, GError **error G_GNUC_UNUSED)
{
    shape_set_text(&to.unit->record->block, *value ? value : NULL);
    return true;
}

static bool set_begin(const char *value, Target to, GError **error)
{
    return value_begin(value, to.tz, g_get_real_time() / G_USEC_PER_SEC, &to.unit->begin, error);
}

static bool set_nodes(const char *value, Target to, GError **error)
{
    Unit *unit = to.unit;
    g_auto(GStrv) range = g_strsplit(value, "-", 2);
    if (!range[0] || !value_count(range[0], 1, &unit->least_nodes, NULL) ||
        !value_count(range[1] ?: range[0], unit->least_nodes, &unit->most_nodes, NULL))
        return fail(error, EINVAL, "is not a number of nodes; use COUNT or LEAST-MOST");
    unit->record->node_count = unit->least_nodes;
    unit->record->task_count = MAX(unit->record->task_count, unit->least_nodes);
    return true;
}

static bool set_tasks(const char *value, Target to, GError **error)
{
    return value_count(value, to.unit->least_nodes, &to.unit->record->task_count, error);
}

static bool set_cpus(const char *value, Target to, GError **error)
{
    return value_count(value, 1, &to.unit->cpus_per_task, error);
}

static bool set_memory(const char *value, Target to, GError **error)
{
    gint64 bytes;
    if (!value_memory(value, &bytes, error))
        return false;
    to.unit->record->memory_bytes = bytes ?: -1;
    return true;
}

static bool set_memory_per_cpu(const char *value, Target to, GError **error)
{
    Record *record = to.unit->record;
    gint64 tasks = (record->task_count + to.unit->least_nodes - 1) / to.unit->least_nodes;
    return set_memory(value, to, error) &&
           (record->memory_bytes < 0 ||
            !__builtin_mul_overflow(record->memory_bytes, tasks * to.unit->cpus_per_task,
                                    &record->memory_bytes) ||
            fail(error, EINVAL, "is more memory than there is"));
}

static bool set_mapping(const char *value, Target to, GError **error)
{
    to.unit->by_node = g_ascii_strcasecmp(value, "node") == 0;
    return to.unit->by_node || g_ascii_strcasecmp(value, "slot") == 0 ||
           g_ascii_strcasecmp(value, "core") == 0 ||
           fail(error, EINVAL, "is not a mapping; use slot or node");
}

/* In the order in which they build on each other. */
static const struct {
    const char *name;
    bool (*set)(const char *value, Target to, GError **error);
} setters[] = {
    {"time", set_time},          {"job-name", set_name}, {"block", set_block},
    {"begin", set_begin},        {"nodes", set_nodes},   {"ntasks", set_tasks},
    {"cpus-per-task", set_cpus}, {"mem", set_memory},    {"mem-per-cpu", set_memory_per_cpu},
    {"map-by", set_mapping},
};

bool terms_apply(const GPtrArray *options, const char *tz, Unit *unit, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(setters); i++) {
        const Option *option = options_find(options, setters[i].name);
        if (option && !setters[i].set(option->value ?: "", (Target){unit, tz}, error))
            return option_blame(option, error);
    }
    unit->record->cpus = unit->record->task_count * unit->cpus_per_task;
    return true;
}

void terms_apply_to_job(const GPtrArray *options, Job *job)
{
    if (options_find(options, "dependency"))
        shape_set_text(&job->dependency, options_value(options, "dependency"));
    if (options_find(options, "requeue"))
        job->requeue = REQUEUE_IF_REBOOTED;
    if (options_find(options, "no-requeue"))
        job->requeue = REQUEUE_NEVER;
}

static bool check_dependency(const GPtrArray *options, const Job *job, GError **error)
{
    const Option *option = options_find(options, "dependency");
    return !option || gate_check(option->value, job, error) || option_blame(option, error);
}

bool terms_check_change(const GPtrArray *options, const Unit *unit, GError **error)
{
    if (!options_judge(options, launcher->name, waiting_options, NULL, error))
        return false;
    if (state_is_waiting(unit->record->state) && !unit->job->parent)
        return check_dependency(options, unit->job, error);
    EACH(Option, option, options)
        if (!g_strv_contains(running_options, option->name))
            return fail(error, EBUSY, "--%s can be changed only while a job waits", option->name);
    return true;
}

Binding terms_binding(const GPtrArray *options)
{
    static const char *const words[BIND_COUNT] = {NULL, "none", "threads", "cores", "sockets"};
    const char *value = options_value(options, "cpu-bind");
    if (!value)
        return BIND_DEFAULT;
    Binding binding = BIND_NONE;
    while (binding < BIND_COUNT && g_ascii_strcasecmp(value, words[binding]) != 0)
        binding++;
    return binding;
}

static bool read_warning(const GPtrArray *options, Job *job, GError **error)
{
    const Option *option = options_find(options, "signal");
    Warning warning = {0};
    if (option && !value_warning(option->value ?: "", &warning, error))
        return option_blame(option, error);
    job->warning_signal = warning.signal;
    job->warning_seconds = warning.seconds;
    job->warn_script_only = warning.batch;
    return true;
}

static bool read_tasks(const GPtrArray *options, Job *job, GError **error)
{
    const Option *option = options_find(options, "array");
    Indices *all = indices_parse(option ? option->value : "0", &job->limit, error);
    if (!all)
        return option_blame(option, error);
    job->array = option != NULL;
    job->tasks[TASKS_ALL] = all;
    job->tasks[TASKS_UNSTARTED] = hwloc_bitmap_dup(all);
    job->tasks[TASKS_UNENDED] = hwloc_bitmap_dup(all);
    job->tasks[TASKS_FAILED] = hwloc_bitmap_alloc();
    return true;
}

static void read_record(const Spec *spec, Record *record)
{
    record->tag = g_strdup(spec->tag);
    record->name = g_strdup(spec_job_name(spec));
    record->user = g_strdup(g_get_user_name());
    record->uid = getuid();
    record->workdir = spec_workdir(spec);
    record->submitted = g_get_real_time() / G_USEC_PER_SEC;
    record->state = options_find(spec->options, "hold") ? STATE_HELD : STATE_PENDING;
    record->task_count = record->node_count = 1;
}

bool terms_read(const Spec *spec, Job *job, Unit *unit, GPtrArray *skipped, GError **error)
{
    const GPtrArray *options = spec->options;
    if (!options_judge(options, launcher->name, spec->parent ? step_options : job_options, skipped, error))
        return false;
    if (terms_binding(options) == BIND_COUNT) {
        fail(error, EINVAL, "is not a binding; use cores, sockets, threads or none");
        return option_blame(options_find(options, "cpu-bind"), error);
    }
    read_record(spec, unit->record);
    if (!terms_apply(options, g_environ_getenv(spec->environment, "TZ"), unit, error) ||
        !read_warning(options, job, error) || !check_dependency(options, NULL, error) ||
        !read_tasks(options, job, error))
        return false;
    terms_apply_to_job(options, job);
    job->tag = g_strdup(spec->tag);
    job->name = g_strdup(unit->record->name);
    job->parent = g_strdup(spec->parent);
    job->launch = !spec->parent && options_find(options, "launch");
    const char *usual = spec->parent ? "slurm-%J.out" : job->array ? "slurm-%A_%a.out" : "slurm-%j.out";
    job->output = g_strdup(options_value(options, "output") ?: usual);
    job->error = g_strdup(options_value(options, "error"));
    return true;
}
