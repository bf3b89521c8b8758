/* Works out a run's processes, files, environment and limits. */
#include "backends/runner/plan.h"

#include <string.h>

#include "backends/options/pattern.h"
#include "backends/options/spec.h"
#include "backends/runner/machine.h"
#include "backends/runner/terms.h"

/* The unit of the job that it is, or is a step of. */
static const Unit *owner_of(const Unit *unit)
{
    return unit_find(unit->job->parent) ?: unit;
}

static const char *step_of(const Unit *unit)
{
    return unit->job->parent ? strchr(unit->job->id, '.') + 1 : unit->job->launch ? "0" : NULL;
}

/* A task has no number of its own, so %j is its whole ID, which keeps the files of an array apart. */
static char *expand(const Unit *unit, const char *pattern, const char *node, gint64 node_index, gint64 rank)
{
    const Unit *owner = owner_of(unit);
    PatternValues values = {
        .job = owner->record->id,
        .array = owner->job->id,
        .task = owner->job->array ? owner->index : -1,
        .step = step_of(unit),
        .name = unit->job->name,
        .user = unit->record->user,
        .node = node,
        .node_index = node_index,
        .rank = rank,
    };
    if (!pattern)
        return NULL;
    return g_ascii_strcasecmp(pattern, "none") == 0 ? g_strdup("/dev/null")
                                                    : pattern_expand(pattern, unit->record->workdir, &values);
}

/* Of Host: those that the unit has slots on. */
static GPtrArray *hosts_of(const Unit *unit)
{
    GPtrArray *hosts = g_ptr_array_new();
    const Host *host = NULL;
    for (int slot = unit->slots ? hwloc_bitmap_first(unit->slots) : -1;
         slot >= 0 && (host = machine_host_of(slot));
         slot = hwloc_bitmap_next(unit->slots, host->first + (int)host->node->cpus - 1))
        g_ptr_array_add(hosts, (void *)host);
    return hosts;
}

void plan_locate(Unit *unit)
{
    Record *record = unit->record;
    g_autoptr(GPtrArray) hosts = hosts_of(unit);
    GString *names = g_string_new(NULL);
    EACH(const Host, host, hosts)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", host->node->name);
    g_free(record->nodes);
    record->nodes = g_string_free(names, !hosts->len);
    record->node_count = hosts->len ?: unit->least_nodes;

    const char *first = hosts->len ? ((const Host *)hosts->pdata[0])->node->name : NULL;
    g_free(record->stdout_path);
    g_free(record->stderr_path);
    record->stdout_path = unit->bundle ? NULL : expand(unit, unit->job->output, first, 0, 0);
    record->stderr_path =
        unit->bundle ? NULL : expand(unit, unit->job->error ?: unit->job->output, first, 0, 0);
}

/* Up to `count` of the slots that lie on the host, past the first `skip`, by the host's own numbers. */
static char *slots_on(const Host *host, const Indices *slots, gint64 skip, gint64 count)
{
    g_autoptr(Indices) own = hwloc_bitmap_alloc();
    for (int slot = hwloc_bitmap_next(slots, host->first - 1);
         slot >= 0 && slot < host->first + host->node->cpus && count > 0;
         slot = hwloc_bitmap_next(slots, slot))
        if (skip-- <= 0 && count--)
            hwloc_bitmap_set(own, slot - host->first);
    return hwloc_bitmap_iszero(own) ? NULL : indices_format(own);
}

/* Adds the host's task with this number, if it has so many. */
static bool add_process(Launch *launch, const Unit *unit, const Host *host, gint64 task)
{
    gint64 width = launch->ranked ? unit->cpus_per_task : G_MAXINT;
    char *slots = slots_on(host, unit->slots, task * width, width);
    if (!slots)
        return false;
    Process *process = process_new();
    process->node = g_strdup(host->node->name);
    process->slots = slots;
    process->job_slots = slots_on(host, owner_of(unit)->slots, 0, G_MAXINT);
    g_ptr_array_add(launch->processes, process);
    return true;
}

static void add_processes(Launch *launch, const Unit *unit, const GPtrArray *hosts)
{
    launch->processes = shape_list();
    if (!launch->ranked) {
        add_process(launch, unit, hosts->pdata[0], 0);
    } else if (unit->by_node) {
        for (gint64 task = 0; task < unit->record->task_count; task++)
            EACH(const Host, host, hosts)
                add_process(launch, unit, host, task);
    } else {
        EACH(const Host, host, hosts)
            for (gint64 task = 0; add_process(launch, unit, host, task);)
                task++;
    }
}

/* Of the ranks that share a file, only the first truncates it. */
static void add_files(Launch *launch, const Unit *unit, const GPtrArray *hosts, const GPtrArray *options)
{
    bool truncate = g_ascii_tolower(*(options_value(options, "open-mode") ?: "t")) != 'a';
    g_autoptr(GHashTable) opened = g_hash_table_new(g_str_hash, g_str_equal);
    gint64 rank = 0;
    EACH(Process, process, launch->processes) {
        guint node = 0;
        while (!g_str_equal(((const Host *)hosts->pdata[node])->node->name, process->node))
            node++;
        process->input = expand(unit, options_value(options, "input"), process->node, node, rank);
        process->output = expand(unit, unit->job->output, process->node, node, rank);
        process->error =
            expand(unit, unit->job->error, process->node, node, rank++) ?: g_strdup(process->output);
        process->truncate_output = truncate && process->output && g_hash_table_add(opened, process->output);
        process->truncate_error = truncate && process->error && g_hash_table_add(opened, process->error);
    }
}

/* A job that submits another must not pass on these, which describe itself. */
static bool describes_a_job(const char *entry)
{
    static const char *const starts[] = {
        "SLURM_ARRAY_", "JOBFS_JOB_", "JOBFS_STEP_ID=", "JOBFS_CPUS=", "JOBFS_RANK=", "JOBFS_SIZE=", "PWD="};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (*entry == *starts[i] && g_str_has_prefix(entry, starts[i]))
            return true;
    return false;
}

static void add_array_variables(GPtrArray *entries, const Unit *task)
{
    const Indices *all = task->job->tasks[TASKS_ALL];
    int first = hwloc_bitmap_first(all), second = hwloc_bitmap_next(all, first);
    g_ptr_array_add(entries, g_strconcat("SLURM_ARRAY_JOB_ID=", task->job->id, NULL));
    g_ptr_array_add(entries, g_strdup_printf("SLURM_ARRAY_TASK_ID=%d", task->index));
    g_ptr_array_add(entries, g_strdup_printf("SLURM_ARRAY_TASK_COUNT=%d", hwloc_bitmap_weight(all)));
    g_ptr_array_add(entries, g_strdup_printf("SLURM_ARRAY_TASK_MIN=%d", first));
    g_ptr_array_add(entries, g_strdup_printf("SLURM_ARRAY_TASK_MAX=%d", hwloc_bitmap_last(all)));
    g_ptr_array_add(entries, g_strdup_printf("SLURM_ARRAY_TASK_STEP=%d", MAX(second - first, 1)));
}

static GStrv environment_of(const Unit *unit, const Spec *spec)
{
    const Unit *owner = owner_of(unit);
    g_autofree char **inherited = spec_environment(spec);
    GPtrArray *entries = g_ptr_array_new();
    for (char **entry = inherited; *entry; entry++)
        if (describes_a_job(*entry))
            g_free(*entry);
        else
            g_ptr_array_add(entries, *entry);
    g_ptr_array_add(entries, g_strconcat("PWD=", unit->record->workdir, NULL));
    g_ptr_array_add(entries, g_strconcat("JOBFS_JOB_ID=", owner->record->id, NULL));
    g_ptr_array_add(entries, g_strconcat("JOBFS_JOB_NAME=", owner->record->name, NULL));
    g_ptr_array_add(entries, g_strdup_printf("JOBFS_CPUS=%d", (int)(step_of(unit) ? unit->cpus_per_task
                                                                                  : unit->record->cpus)));
    if (step_of(unit))
        g_ptr_array_add(entries, g_strconcat("JOBFS_STEP_ID=", step_of(unit), NULL));
    if (owner->job->array)
        add_array_variables(entries, owner);
    g_ptr_array_add(entries, NULL);
    return (GStrv)g_ptr_array_free(entries, false);
}

static gint64 active_ms(const Unit *unit)
{
    bool counting = unit->heard_ms && unit->record->state != STATE_SUSPENDED;
    return unit->active_ms + (counting ? g_get_monotonic_time() / 1000 - unit->heard_ms : 0);
}

/* Whose --signal the unit's supervisor sends. A job's goes to its steps while it has any, unless with `B:`.
 */
static const Job *warner_of(const Unit *unit)
{
    const Job *owner = owner_of(unit)->job;
    return unit->job->warning_signal || owner->warn_script_only ? unit->job : owner;
}

Order *plan_limit(const Unit *unit)
{
    const Unit *owner = owner_of(unit);
    const Job *warner = warner_of(unit);
    Order *order = order_new();
    order->kind = ORDER_LIMIT;
    order->seconds = unit->record->time_limit;
    bool to_steps = unit->steps && !hwloc_bitmap_iszero(unit->steps->busy) && !warner->warn_script_only;
    order->signal = to_steps ? 0 : warner->warning_signal;
    if (owner != unit && owner->record->time_limit >= 0) {
        gint64 left = owner->record->time_limit * 1000 - active_ms(owner);
        gint64 inherited = (active_ms(unit) + MAX(left, 0) + 999) / 1000;
        if (order->seconds < 0 || inherited < order->seconds)
            order->seconds = inherited;
        else if (warner != unit->job)
            order->signal = 0;
    } else if (warner != unit->job) {
        order->signal = 0;
    }
    return order;
}

Launch *plan_launch(const Unit *unit, const Spec *spec)
{
    g_autoptr(Order) limit = plan_limit(unit);
    g_autoptr(GPtrArray) hosts = hosts_of(unit);
    Launch *launch = launch_new();
    launch->key = g_strdup(unit->key);
    launch->script = g_bytes_ref(spec->script);
    launch->arguments = g_strdupv(spec->arguments);
    launch->environment = environment_of(unit, spec);
    launch->workdir = g_strdup(unit->record->workdir);
    launch->umask = spec->umask;
    launch->nice = spec->nice;
    launch->limits = spec->limits ? g_ptr_array_ref(spec->limits) : NULL;
    launch->ranked = step_of(unit) != NULL;
    launch->kill_on_bad_exit = g_strcmp0(options_value(spec->options, "kill-on-bad-exit"), "0") != 0;
    launch->stop_on_exec = options_find(spec->options, "stop-on-exec");
    launch->binding = terms_binding(spec->options);
    launch->memory_bytes =
        unit->record->memory_bytes > 0 ? unit->record->memory_bytes : owner_of(unit)->record->memory_bytes;
    launch->time_limit = limit->seconds;
    launch->warning_signal = limit->signal;
    launch->warning_seconds = warner_of(unit)->warning_seconds;
    launch->warn_script_only = warner_of(unit)->warn_script_only;
    add_processes(launch, unit, hosts);
    add_files(launch, unit, hosts, spec->options);
    return launch;
}
