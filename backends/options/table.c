/* The table of options, and the checks of their values. Values that only Slurm can judge have no check. */
#include "backends/options/table.h"

#include <string.h>

#include "backends/options/dependency.h"
#include "backends/options/values.h"
#include "backends/protocol/jobid.h"

static bool check_duration(const char *value, GError **error)
{
    return value_duration(value, &(gint64){0}, error);
}

static bool check_begin(const char *value, GError **error)
{
    return value_begin(value, "UTC", g_get_real_time() / G_USEC_PER_SEC, &(gint64){0}, error);
}

static bool check_count(const char *value, GError **error)
{
    return value_count(value, 1, &(gint64){0}, error);
}

static bool check_count_or_zero(const char *value, GError **error)
{
    return value_count(value, 0, &(gint64){0}, error);
}

static bool check_memory(const char *value, GError **error)
{
    return value_memory(value, &(gint64){0}, error);
}

static bool check_warning(const char *value, GError **error)
{
    return value_warning(value, &(Warning){0}, error);
}

static bool check_array(const char *value, GError **error)
{
    g_autoptr(Indices) indices = indices_parse(value, &(gint64){0}, error);
    return indices != NULL;
}

static bool check_dependency(const char *value, GError **error)
{
    g_autoptr(Dependency) dependency = dependency_parse(value, error);
    return dependency != NULL;
}

/* Slurm also takes ranges, lists and thousands: `2-4`, `1-9:2,12`, `2k`. */
static bool check_nodes(const char *value, GError **error)
{
    return (strpbrk(value, "0123456789") && value[strspn(value, "0123456789+-,: kKmM")] == '\0') ||
           fail(error, EINVAL, "is not a number of nodes; use COUNT or LEAST-MOST");
}

static bool check_open_mode(const char *value, GError **error)
{
    return take_word(&value, "a") || take_word(&value, "t") ||
           fail(error, EINVAL, "is not a way to open a file; use append or truncate");
}

static bool check_given(const char *value, GError **error)
{
    return *value || fail(error, EINVAL, "needs a value");
}

static bool check_assignment(const char *value, GError **error)
{
    return (*value != '=' && strchr(value, '=')) || fail(error, EINVAL, "is not a variable; use KEY=VALUE");
}

static bool check_switch(const char *value, GError **error)
{
    return g_str_equal(value, "0") || g_str_equal(value, "1") || fail(error, EINVAL, "is not 0 or 1");
}

const OptionRow option_table[] = {
    {"account", 'A', ARGUMENT_REQUIRED, "SBATCH_ACCOUNT", .class = OPTION_ADVISORY},
    {"acctg-freq", 0, ARGUMENT_REQUIRED, "SBATCH_ACCTG_FREQ", .class = OPTION_SLURM},
    {"array", 'a', ARGUMENT_REQUIRED, "SBATCH_ARRAY_INX", .class = OPTION_PORTABLE, .check = check_array},
    {"autocomplete", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"batch", 0, ARGUMENT_REQUIRED, "SBATCH_BATCH", .class = OPTION_SLURM},
    {"bb", 0, ARGUMENT_REQUIRED, "SBATCH_BURST_BUFFER", .class = OPTION_SLURM},
    {"bbf", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"begin", 'b', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE, .check = check_begin},
    {"chdir", 'D', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE},
    {"cluster", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM, .replaces = "clusters"},
    {"cluster-constraint", 0, ARGUMENT_REQUIRED, "SBATCH_CLUSTER_CONSTRAINT", .class = OPTION_SLURM},
    {"clusters", 'M', ARGUMENT_REQUIRED, "SBATCH_CLUSTERS", .class = OPTION_SLURM, .replaces = "cluster"},
    {"comment", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_ADVISORY},
    {"consolidate-segments", 0, ARGUMENT_NONE, "SBATCH_CONSOLIDATE_SEGMENTS", .class = OPTION_SLURM},
    {"constraint", 'C', ARGUMENT_REQUIRED, "SBATCH_CONSTRAINT", .class = OPTION_SLURM},
    {"container", 0, ARGUMENT_REQUIRED, "SBATCH_CONTAINER", .class = OPTION_SLURM},
    {"container-id", 0, ARGUMENT_REQUIRED, "SBATCH_CONTAINER_ID", .class = OPTION_SLURM},
    {"container-type", 0, ARGUMENT_REQUIRED, "SBATCH_CONTAINER_TYPE", .class = OPTION_SLURM},
    {"context", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"contiguous", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"core-spec", 'S', ARGUMENT_REQUIRED, "SBATCH_CORE_SPEC", .class = OPTION_SLURM},
    {"cores-per-socket", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"cpu-freq", 0, ARGUMENT_REQUIRED, "SBATCH_CPU_FREQ_REQ", .class = OPTION_SLURM},
    {"cpus-per-gpu", 0, ARGUMENT_REQUIRED, "SBATCH_CPUS_PER_GPU", .class = OPTION_SLURM},
    {"cpus-per-task", 'c', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE, .check = check_count},
    {"deadline", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"delay-boot", 0, ARGUMENT_REQUIRED, "SBATCH_DELAY_BOOT", .class = OPTION_SLURM},
    {"dependency", 'd', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE, .check = check_dependency},
    {"distribution", 'm', ARGUMENT_REQUIRED, "SBATCH_DISTRIBUTION", .class = OPTION_SLURM},
    {"error", 'e', ARGUMENT_REQUIRED, "SBATCH_ERROR", .class = OPTION_PORTABLE},
    {"exclude", 'x', ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"exclusive", 0, ARGUMENT_OPTIONAL, "SBATCH_EXCLUSIVE", .class = OPTION_SLURM},
    {"export", 0, ARGUMENT_REQUIRED, "SBATCH_EXPORT", .class = OPTION_PORTABLE},
    {"export-file", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"external", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"extra", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"extra-node-info", 'B', ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"get-user-env", 0, ARGUMENT_OPTIONAL, "SBATCH_GET_USER_ENV", .class = OPTION_SLURM},
    {"gid", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"gpu-bind", 0, ARGUMENT_REQUIRED, "SBATCH_GPU_BIND", .class = OPTION_SLURM},
    {"gpu-freq", 0, ARGUMENT_REQUIRED, "SBATCH_GPU_FREQ", .class = OPTION_SLURM},
    {"gpus", 'G', ARGUMENT_REQUIRED, "SBATCH_GPUS", .class = OPTION_SLURM},
    {"gpus-per-node", 0, ARGUMENT_REQUIRED, "SBATCH_GPUS_PER_NODE", .class = OPTION_SLURM},
    {"gpus-per-socket", 0, ARGUMENT_REQUIRED, "SBATCH_GPUS_PER_SOCKET", .class = OPTION_SLURM},
    {"gpus-per-task", 0, ARGUMENT_REQUIRED, "SBATCH_GPUS_PER_TASK", .class = OPTION_SLURM},
    {"gres", 0, ARGUMENT_REQUIRED, "SBATCH_GRES", .class = OPTION_SLURM},
    {"gres-flags", 0, ARGUMENT_REQUIRED, "SBATCH_GRES_FLAGS", .class = OPTION_SLURM},
    {"help", 'h', ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"hint", 0, ARGUMENT_REQUIRED, "SBATCH_HINT", .class = OPTION_SLURM},
    {"hold", 'H', ARGUMENT_NONE, NULL, .class = OPTION_PORTABLE},
    {"ignore-pbs", 0, ARGUMENT_NONE, "SBATCH_IGNORE_PBS", .class = OPTION_ADVISORY},
    {"input", 'i', ARGUMENT_REQUIRED, "SBATCH_INPUT", .class = OPTION_PORTABLE},
    {"job-name", 'J', ARGUMENT_REQUIRED, "SBATCH_JOB_NAME", .class = OPTION_PORTABLE},
    {"kill-on-invalid-dep", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"licenses", 'L', ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"mail-type", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_ADVISORY, .adds_up = true},
    {"mail-user", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_ADVISORY},
    {"mcs-label", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"mem", 0, ARGUMENT_REQUIRED, "SBATCH_MEM_PER_NODE", .class = OPTION_PORTABLE, .check = check_memory,
     .replaces = "mem-per-cpu mem-per-gpu"},
    {"mem-bind", 0, ARGUMENT_REQUIRED, "SBATCH_MEM_BIND", .class = OPTION_SLURM},
    {"mem-per-cpu", 0, ARGUMENT_REQUIRED, "SBATCH_MEM_PER_CPU", .class = OPTION_SLURM, .check = check_memory,
     .replaces = "mem mem-per-gpu"},
    {"mem-per-gpu", 0, ARGUMENT_REQUIRED, "SBATCH_MEM_PER_GPU", .class = OPTION_SLURM, .check = check_memory,
     .replaces = "mem mem-per-cpu"},
    {"mem-update", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"mincpus", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"network", 0, ARGUMENT_REQUIRED, "SBATCH_NETWORK", .class = OPTION_SLURM},
    {"nice", 0, ARGUMENT_OPTIONAL, NULL, .class = OPTION_SLURM},
    {"no-kill", 'k', ARGUMENT_OPTIONAL, "SBATCH_NO_KILL", .class = OPTION_SLURM},
    {"no-requeue", 0, ARGUMENT_NONE, "SBATCH_NO_REQUEUE", .class = OPTION_PORTABLE, .replaces = "requeue"},
    {"nodefile", 'F', ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"nodelist", 'w', ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"nodes", 'N', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE, .check = check_nodes},
    {"ntasks", 'n', ARGUMENT_REQUIRED, NULL, .class = OPTION_PORTABLE, .check = check_count},
    {"ntasks-per-core", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"ntasks-per-gpu", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"ntasks-per-node", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM, .replaces = "tasks-per-node"},
    {"ntasks-per-socket", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"ntasks-per-tres", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"oom-kill-step", 0, ARGUMENT_OPTIONAL, NULL, .class = OPTION_SLURM},
    {"open-mode", 0, ARGUMENT_REQUIRED, "SBATCH_OPEN_MODE", .class = OPTION_PORTABLE,
     .check = check_open_mode},
    {"output", 'o', ARGUMENT_REQUIRED, "SBATCH_OUTPUT", .class = OPTION_PORTABLE},
    {"overcommit", 'O', ARGUMENT_NONE, "SBATCH_OVERCOMMIT", .class = OPTION_SLURM},
    {"oversubscribe", 's', ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"parsable", 0, ARGUMENT_NONE, NULL, .class = OPTION_ADVISORY},
    {"partition", 'p', ARGUMENT_REQUIRED, "SBATCH_PARTITION", .class = OPTION_ADVISORY},
    {"power", 0, ARGUMENT_REQUIRED, "SBATCH_POWER", .class = OPTION_SLURM},
    {"prefer", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"priority", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"profile", 0, ARGUMENT_REQUIRED, "SBATCH_PROFILE", .class = OPTION_SLURM},
    {"propagate", 0, ARGUMENT_OPTIONAL, NULL, .class = OPTION_SLURM},
    {"qos", 'q', ARGUMENT_REQUIRED, "SBATCH_QOS", .class = OPTION_ADVISORY},
    {"quiet", 'Q', ARGUMENT_NONE, NULL, .class = OPTION_ADVISORY},
    {"reboot", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"requeue", 0, ARGUMENT_OPTIONAL, "SBATCH_REQUEUE", .class = OPTION_PORTABLE, .replaces = "no-requeue"},
    {"reservation", 0, ARGUMENT_REQUIRED, "SBATCH_RESERVATION", .class = OPTION_SLURM},
    {"resources", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"resv-ports", 0, ARGUMENT_OPTIONAL, NULL, .class = OPTION_SLURM},
    {"segment", 0, ARGUMENT_REQUIRED, "SBATCH_SEGMENT_SIZE", .class = OPTION_SLURM},
    {"signal", 0, ARGUMENT_REQUIRED, "SBATCH_SIGNAL", .class = OPTION_PORTABLE, .check = check_warning},
    {"sockets-per-node", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"spread-job", 0, ARGUMENT_NONE, "SBATCH_SPREAD_JOB", .class = OPTION_SLURM},
    {"spread-segments", 0, ARGUMENT_NONE, "SBATCH_SPREAD_SEGMENTS", .class = OPTION_SLURM},
    {"stepmgr", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"switches", 0, ARGUMENT_REQUIRED, "SBATCH_REQ_SWITCH", .class = OPTION_SLURM},
    {"tasks-per-node", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM, .replaces = "ntasks-per-node"},
    {"test-only", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"thread-spec", 0, ARGUMENT_REQUIRED, "SBATCH_THREAD_SPEC", .class = OPTION_SLURM},
    {"threads-per-core", 0, ARGUMENT_REQUIRED, "SBATCH_THREADS_PER_CORE", .class = OPTION_SLURM},
    {"time", 't', ARGUMENT_REQUIRED, "SBATCH_TIMELIMIT", .class = OPTION_PORTABLE, .check = check_duration},
    {"time-min", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM, .check = check_duration},
    {"tmp", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"tres-bind", 0, ARGUMENT_REQUIRED, "SBATCH_TRES_BIND", .class = OPTION_SLURM},
    {"tres-per-task", 0, ARGUMENT_REQUIRED, "SBATCH_TRES_PER_TASK", .class = OPTION_SLURM},
    {"uid", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},
    {"usage", 0, ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"use-min-nodes", 0, ARGUMENT_NONE, "SBATCH_USE_MIN_NODES", .class = OPTION_SLURM},
    {"verbose", 'v', ARGUMENT_NONE, "SBATCH_DEBUG", .class = OPTION_ADVISORY},
    {"version", 'V', ARGUMENT_NONE, NULL, .class = OPTION_SLURM},
    {"wait", 'W', ARGUMENT_NONE, "SBATCH_WAIT", .class = OPTION_SLURM},
    {"wait-all-nodes", 0, ARGUMENT_REQUIRED, "SBATCH_WAIT_ALL_NODES", .class = OPTION_SLURM},
    {"wckey", 0, ARGUMENT_REQUIRED, "SBATCH_WCKEY", .class = OPTION_ADVISORY},
    {"wrap", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_SLURM},

    {"after", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_given},
    {"after-any", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_given},
    {"block", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_given},
    {"cpu-bind", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_given},
    {"env", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_assignment, .adds_up = true},
    {"idle", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_duration},
    {"image", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS},
    {"kill-on-bad-exit", 0, ARGUMENT_OPTIONAL, NULL, .class = OPTION_JOBFS, .check = check_switch},
    {"launch", 0, ARGUMENT_NONE, NULL, .class = OPTION_JOBFS},
    {"map-by", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_given},
    {"max-running", 0, ARGUMENT_REQUIRED, NULL, .class = OPTION_JOBFS, .check = check_count_or_zero},
    {"stop-on-exec", 0, ARGUMENT_NONE, NULL, .class = OPTION_JOBFS},
    {0},
};

const OptionRow *option_row(const char *name)
{
    for (const OptionRow *row = option_table; row->name; row++)
        if (*row->name == *name && g_str_equal(row->name, name))
            return row;
    return NULL;
}
