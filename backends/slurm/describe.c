/* The options that jobfs knows well enough to pass to the API itself, and what sbatch adds to a job. */
#include "backends/slurm/describe.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backends/options/spec.h"
#include "backends/options/table.h"
#include "backends/options/values.h"
#include "backends/slurm/site.h"
#include "backends/slurm/tags.h"

typedef enum { ON_SUBMIT = 1, ON_SET = 2, ALWAYS = 3 } Use;

/* A row either names a text in the description, or has a function that returns false for a value that it
 * does not know. */
typedef struct {
    const char *name;
    Use use;
    bool (*apply)(Description *description, const char *value);
    size_t text;
} Row;

#define TEXT(member) .text = offsetof(job_desc_msg_t, member)

static char *keep(Description *description, char *text)
{
    g_autofree char *owned = text;
    return g_string_chunk_insert(description->texts, owned);
}

static bool plain_number(const char *value, guint64 most, uint32_t *number)
{
    guint64 read = 0;
    bool good = g_ascii_string_to_unsigned(value, 10, 1, most, &read, NULL);
    *number = read;
    return good;
}

uint32_t describe_minutes(const char *value)
{
    gint64 seconds = 0;
    value_duration(value, &seconds, NULL);
    return seconds > 0 ? MIN((seconds + 59) / 60, NO_VAL - 1) : INFINITE;
}

static bool apply_time(Description *description, const char *value)
{
    description->job.time_limit = describe_minutes(value);
    return true;
}

static bool apply_begin(Description *description, const char *value)
{
    gint64 when = 0;
    bool good = value_begin(value, description->zone, time(NULL), &when, NULL);
    description->job.begin_time = when;
    return good;
}

static bool apply_nodes(Description *description, const char *value)
{
    g_auto(GStrv) range = g_strsplit(value, "-", 2);
    return range[0] && plain_number(range[0], G_MAXINT32, &description->job.min_nodes) &&
           plain_number(range[1] ?: range[0], G_MAXINT32, &description->job.max_nodes);
}

static bool apply_ntasks(Description *description, const char *value)
{
    description->job.bitflags |= JOB_NTASKS_SET;
    return plain_number(value, G_MAXINT32, &description->job.num_tasks);
}

static bool apply_cpus(Description *description, const char *value)
{
    uint32_t cpus = 0;
    bool good = plain_number(value, G_MAXINT16, &cpus);
    description->job.bitflags |= JOB_CPUS_SET;
    description->job.cpus_per_task = description->job.pn_min_cpus = cpus;
    return good;
}

static bool apply_mem(Description *description, const char *value)
{
    gint64 bytes = 0;
    bool good = value_memory(value, &bytes, NULL);
    description->job.pn_min_memory = (bytes + (1 << 20) - 1) >> 20;
    return good;
}

static bool apply_mem_per_cpu(Description *description, const char *value)
{
    bool good = apply_mem(description, value);
    description->job.pn_min_memory |= MEM_PER_CPU;
    return good;
}

static bool apply_nice(Description *description, const char *value)
{
    gint64 nice = 0;
    bool good = g_ascii_string_to_signed(value, 10, -G_MAXINT32 + 3, G_MAXINT32 - 3, &nice, NULL);
    description->job.nice = NICE_OFFSET + nice;
    return good;
}

static bool apply_signal(Description *description, const char *value)
{
    Warning warning = {0};
    bool good = value_warning(value, &warning, NULL) && !warning.reservation;
    description->job.warn_signal = warning.signal;
    description->job.warn_time = warning.seconds;
    description->job.warn_flags = warning.batch ? KILL_JOB_BATCH : 0;
    return good;
}

static bool apply_hold(Description *description, const char *value G_GNUC_UNUSED)
{
    description->job.priority = 0;
    return true;
}

static bool apply_requeue(Description *description, const char *value)
{
    description->job.requeue = 1;
    return !*value;
}

static bool apply_no_requeue(Description *description, const char *value G_GNUC_UNUSED)
{
    description->job.requeue = 0;
    return true;
}

static bool apply_open_mode(Description *description, const char *value)
{
    description->job.open_mode = g_ascii_tolower(*value) == 'a' ? OPEN_MODE_APPEND : OPEN_MODE_TRUNCATE;
    return *value && strchr("aAtT", *value);
}

static bool apply_kill_on_invalid(Description *description, const char *value)
{
    bool yes = g_ascii_strcasecmp(value, "yes") == 0;
    description->job.bitflags |= yes ? KILL_INV_DEP : NO_KILL_INV_DEP;
    return yes || g_ascii_strcasecmp(value, "no") == 0;
}

static bool apply_export(Description *description G_GNUC_UNUSED, const char *value)
{
    return g_ascii_strcasecmp(value, "ALL") == 0;
}

static bool apply_later(Description *description G_GNUC_UNUSED, const char *value G_GNUC_UNUSED)
{
    return true;
}

static bool apply_mail_type(Description *description, const char *value)
{
    static const struct {
        const char *word;
        uint16_t bits;
    } types[] = {
        {"BEGIN", MAIL_JOB_BEGIN},
        {"END", MAIL_JOB_END},
        {"FAIL", MAIL_JOB_FAIL},
        {"REQUEUE", MAIL_JOB_REQUEUE},
        {"TIME_LIMIT", MAIL_JOB_TIME100},
        {"ALL", MAIL_INVALID_DEPEND | MAIL_JOB_BEGIN | MAIL_JOB_END | MAIL_JOB_FAIL | MAIL_JOB_REQUEUE |
                    MAIL_JOB_STAGE_OUT},
    };
    g_auto(GStrv) words = g_strsplit(value, ",", -1);
    guint known = 0;
    /* Whether a second one adds to the first depends on the release. */
    if (description->job.mail_type != NO_VAL16 && description->job.mail_type != 0)
        return false;
    description->job.mail_type = 0;
    for (char **word = words; *word; word++)
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
            if (g_ascii_strcasecmp(*word, types[i].word) == 0) {
                description->job.mail_type |= types[i].bits;
                known++;
            }
    return known > 0 && known == g_strv_length(words);
}

static const Row rows[] = {
    {"account", ALWAYS, TEXT(account)},
    {"array", ON_SUBMIT, TEXT(array_inx)},
    {"begin", ALWAYS, .apply = apply_begin},
    {"block", ON_SET, TEXT(reservation)},
    {"chdir", ON_SUBMIT, .apply = apply_later},
    {"comment", ALWAYS, TEXT(comment)},
    {"constraint", ALWAYS, TEXT(features)},
    {"cpus-per-task", ALWAYS, .apply = apply_cpus},
    {"dependency", ALWAYS, TEXT(dependency)},
    {"env", ON_SUBMIT, .apply = apply_later},
    {"error", ON_SUBMIT, TEXT(std_err)},
    {"exclude", ON_SET, TEXT(exc_nodes)},
    {"export", ON_SUBMIT, .apply = apply_export},
    {"hold", ON_SUBMIT, .apply = apply_hold},
    {"input", ON_SUBMIT, TEXT(std_in)},
    {"job-name", ALWAYS, TEXT(name)},
    {"kill-on-invalid-dep", ON_SUBMIT, .apply = apply_kill_on_invalid},
    {"licenses", ALWAYS, TEXT(licenses)},
    {"mail-type", ALWAYS, .apply = apply_mail_type},
    {"mail-user", ALWAYS, TEXT(mail_user)},
    {"mem", ALWAYS, .apply = apply_mem},
    {"mem-per-cpu", ALWAYS, .apply = apply_mem_per_cpu},
    {"nice", ALWAYS, .apply = apply_nice},
    {"no-requeue", ALWAYS, .apply = apply_no_requeue},
    {"nodelist", ON_SET, TEXT(req_nodes)},
    {"nodes", ALWAYS, .apply = apply_nodes},
    {"ntasks", ALWAYS, .apply = apply_ntasks},
    {"open-mode", ON_SUBMIT, .apply = apply_open_mode},
    {"output", ON_SUBMIT, TEXT(std_out)},
    {"parsable", ON_SUBMIT, .apply = apply_later},
    {"partition", ALWAYS, TEXT(partition)},
    {"qos", ALWAYS, TEXT(qos)},
    {"requeue", ALWAYS, .apply = apply_requeue},
    {"reservation", ALWAYS, TEXT(reservation)},
    {"signal", ON_SUBMIT, .apply = apply_signal},
    {"time", ALWAYS, .apply = apply_time},
    {"wckey", ALWAYS, TEXT(wckey)},
};

static bool apply_option(Description *description, const Option *option, Use use)
{
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (!(row->use & use) || g_strcmp0(row->name, option->name) != 0 || option->component != 0)
            continue;
        if (row->apply)
            return row->apply(description, option->value ?: "");
        /* In a change, an empty text clears the value. */
        G_STRUCT_MEMBER(const char *, &description->job, row->text) = option->value
                                                                          ?: use == ON_SET ? ""
                                                                                           : NULL;
        return use == ON_SET || option->value || g_str_equal(row->name, "dependency");
    }
    return false;
}

static bool apply_options(Description *description, const GPtrArray *options, Use use, GError **error)
{
    EACH(const Option, option, options) {
        if (apply_option(description, option, use))
            continue;
        g_autofree char *word = option_word(option);
        return fail(error, ENOTSUP, use == ON_SET ? "`set` cannot apply %s on Slurm" : "%s needs sbatch",
                    word);
    }
    return true;
}

void description_init(Description *description)
{
    *description = (Description){.texts = g_string_chunk_new(256), .arguments = g_ptr_array_new()};
    slurm_init_job_desc_msg(&description->job);
}

void description_clear(Description *description)
{
    g_string_chunk_free(description->texts);
    g_strfreev(description->environment);
    g_ptr_array_unref(description->arguments);
}

bool describe_changes(Description *description, const GPtrArray *options, GError **error)
{
    bool known = apply_options(description, options, ON_SET, error);
    description->job.bitflags = 0;
    return known;
}

/* sbatch reads these too, though they give none of the options that jobfs knows. */
static bool is_for_sbatch(const char *entry)
{
    if (g_str_has_prefix(entry, "SLURM_HOSTFILE=") || g_str_has_prefix(entry, "_SLURM_SPANK"))
        return true;
    if (!g_str_has_prefix(entry, "SBATCH_"))
        return false;
    g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
    for (const OptionRow *row = option_table; row->name; row++)
        if (g_strcmp0(row->variable, name) == 0)
            return false;
    return true;
}

static bool check_sources(const Spec *spec, GError **error)
{
    gsize size = 0;
    const char *script = g_bytes_get_data(spec->script, &size);
    if (memmem(script, size, "\n#PBS", strlen("\n#PBS")) ||
        memmem(script, size, "\n#BSUB", strlen("\n#BSUB")))
        return fail(error, ENOTSUP, "#PBS and #BSUB lines need sbatch");
    for (char **entry = spec->environment; *entry; entry++)
        if (is_for_sbatch(*entry))
            return fail(error, ENOTSUP, "%s needs sbatch", *entry);
    return true;
}

G_GNUC_PRINTF(3, 4) static void export(Description *description, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    description->environment = g_environ_setenv(description->environment, name, value, TRUE);
}

/* Whether a list in slurm.conf, such as `CORE,NOFILE`, covers a limit. */
static bool names_limit(const char *list, const char *name)
{
    g_auto(GStrv) words = g_strsplit_set(list, ", \t", -1);
    for (char **word = words; *word; word++)
        if (g_str_equal(*word, "ALL") ||
            g_str_equal(*word + (g_str_has_prefix(*word, "RLIMIT_") ? 7 : 0), name))
            return true;
    return false;
}

static void export_limits(Description *description, const Spec *spec)
{
    static const char *const names[RLIMIT_NLIMITS] = {
        [RLIMIT_CPU] = "CPU",         [RLIMIT_FSIZE] = "FSIZE",   [RLIMIT_DATA] = "DATA",
        [RLIMIT_STACK] = "STACK",     [RLIMIT_CORE] = "CORE",     [RLIMIT_RSS] = "RSS",
        [RLIMIT_NPROC] = "NPROC",     [RLIMIT_NOFILE] = "NOFILE", [RLIMIT_AS] = "AS",
        [RLIMIT_MEMLOCK] = "MEMLOCK",
    };
    const char *except = slurm_conf.propagate_rlimits_except;
    EACH(Limit, limit, spec->limits) {
        const char *name =
            limit->resource >= 0 && limit->resource < RLIMIT_NLIMITS ? names[limit->resource] : NULL;
        if (!name ||
            (except ? names_limit(except, name) : !names_limit(slurm_conf.propagate_rlimits ?: "ALL", name)))
            continue;
        g_autofree char *variable = g_strconcat("SLURM_RLIMIT_", name, NULL);
        export(description, variable, "%" G_GUINT64_FORMAT, (guint64)limit->soft);
    }
}

static void describe_environment(Description *description, const Spec *spec)
{
    job_desc_msg_t *job = &description->job;
    description->environment = site_direct(spec_environment(spec));
    export_limits(description, spec);
    export(description, "SLURM_PRIO_PROCESS", "%d", (int)spec->nice);
    export(description, "SLURM_SUBMIT_DIR", "%s", spec->workdir ?: "/");
    export(description, "SLURM_SUBMIT_HOST", "%s", g_get_host_name());
    if (!g_environ_getenv(description->environment, "SLURM_UMASK"))
        export(description, "SLURM_UMASK", "0%03o", (unsigned)spec->umask & 0777);
    if (job->dependency)
        export(description, "SLURM_JOB_DEPENDENCY", "%s", job->dependency);
    if (job->bitflags & JOB_CPUS_SET)
        export(description, "SLURM_CPUS_PER_TASK", "%d", job->cpus_per_task);
    if (job->bitflags & JOB_NTASKS_SET) {
        export(description, "SLURM_NPROCS", "%u", job->num_tasks);
        export(description, "SLURM_NTASKS", "%u", job->num_tasks);
    }
    release_imitate_sbatch(job, &description->environment, options_find(spec->options, "export") != NULL,
                           description->texts);
    job->environment = description->environment;
    job->env_size = g_strv_length(job->environment);
}

static bool describe_size(job_desc_msg_t *job, GError **error)
{
    bool has_tasks = job->bitflags & JOB_NTASKS_SET, has_nodes = job->min_nodes != NO_VAL;
    if (has_nodes && (has_tasks ? job->num_tasks < job->max_nodes : job->min_nodes != job->max_nodes))
        return fail(error, ENOTSUP, "this number of nodes and tasks needs sbatch");
    uint32_t tasks = has_tasks ? job->num_tasks : has_nodes ? job->min_nodes : 1;
    job->min_cpus = tasks * (job->bitflags & JOB_CPUS_SET ? job->cpus_per_task : 1);
    return true;
}

static char *absolute(Description *description, char *path)
{
    if (path && g_ascii_strcasecmp(path, "none") == 0)
        return "/dev/null";
    if (!path || g_path_is_absolute(path))
        return path;
    return keep(description, g_strconcat(description->job.work_dir, "/", path, NULL));
}

static void describe_command(Description *description, const Spec *spec)
{
    job_desc_msg_t *job = &description->job;
    gsize size = 0;
    const char *script = g_bytes_get_data(spec->script, &size);
    g_autofree char *mark = tag_mark(spec->tag, false);
    g_ptr_array_add(description->arguments,
                    keep(description, g_build_filename(site.hello->directory, mark, spec->name, NULL)));
    for (char **argument = spec->arguments; *argument; argument++)
        g_ptr_array_add(description->arguments, *argument);
    job->argc = description->arguments->len;
    g_ptr_array_add(description->arguments, NULL);
    job->argv = (char **)description->arguments->pdata;
    job->submit_line = keep(description, g_strconcat("jobfs ", job->argv[0], NULL));
    job->script = g_string_chunk_insert_len(description->texts, script, (gssize)size);
}

bool describe_submission(Description *description, const Spec *spec, GError **error)
{
    job_desc_msg_t *job = &description->job;
    description->zone = g_environ_getenv(spec->environment, "TZ");
    job->contiguous = job->mail_type = 0;
    job->task_dist = SLURM_DIST_UNKNOWN;
    if (!check_sources(spec, error) || !apply_options(description, spec->options, ON_SUBMIT, error) ||
        !describe_size(job, error))
        return false;
    job->user_id = getuid();
    job->group_id = getgid();
    job->name = (char *)spec_job_name(spec);
    job->work_dir = keep(description, spec_workdir(spec));
    job->std_in = absolute(description, job->std_in ?: "/dev/null");
    job->std_out = absolute(description, job->std_out);
    job->std_err = absolute(description, job->std_err);
    describe_command(description, spec);
    describe_environment(description, spec);
    return true;
}
