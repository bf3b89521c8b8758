/* Does around the user's script what LSF has no flag for, or does in another way than the options promise. */
#include "backends/lsf/wrapper.h"

#include <string.h>
#include <sys/resource.h>

#include "backends/lsf/flags.h"
#include "backends/lsf/path.h"
#include "backends/lsf/site.h"
#include "backends/options/spec.h"
#include "backends/options/values.h"

#define LINE_BYTES 57

/* The script is unpacked beside LSF's own, and unlinked at once so that no kill leaves it behind. */
static const char unpack[] = "jobfs_file=${LSB_JOBFILENAME:?}.jobfs\n"
                             "(umask 077 && command -p base64 -d >\"$jobfs_file\") <<'.' || exit\n";
static const char open_script[] = "command -p chmod 700 \"$jobfs_file\" && exec 9<\"$jobfs_file\" || exit\n"
                                  "command -p rm -f \"$jobfs_file\"\n";

/* LSF ends a job with INT, or with USR2 at its time limit, and takes an exit with 0 for success even then. */
static const char watch[] =
    "jobfs_status=0 jobfs_began=$(command -p date +%%s)\n"
    "trap : HUP TERM USR1\n"
    "trap 'jobfs_status=130' INT\n"
    "trap '[ %d = 0 ] || [ $(($(command -p date +%%s) - jobfs_began)) -lt %d ] || jobfs_status=140' USR2\n";

static const char warn[] =
    "( (trap '' HUP INT USR1 USR2; while [ $(($(command -p date +%%s) - jobfs_began)) -lt %d ]; do\n"
    "kill -0 $$ || exit; command -p sleep 1; done; kill -%d 0) & ) </dev/null >/dev/null 2>&1\n";

static void append_encoded(GString *text, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += LINE_BYTES) {
        g_autofree char *line = g_base64_encode((const guchar *)data + at, MIN(LINE_BYTES, size - at));
        g_string_append_printf(text, "%s\n", line);
    }
    g_string_append(text, ".\n");
}

static void append_quoted(GString *text, const char *before, const char *word, const char *after)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(text, "%s%s%s", before, quoted, after);
}

static void add_limits(GString *text, const Spec *spec, const Directives *directives)
{
    static const struct {
        int resource;
        char letter;
        int unit;
        const char *flag; /* bsub's for the same limit */
    } kinds[] = {{RLIMIT_NOFILE, 'n', 1, NULL},  {RLIMIT_STACK, 's', 1024, "-S"},
                 {RLIMIT_CORE, 'c', 512, "-C"},  {RLIMIT_FSIZE, 'f', 512, "-F"},
                 {RLIMIT_DATA, 'd', 1024, "-D"}, {RLIMIT_AS, 'v', 1024, "-v"}};
    EACH(Limit, limit, spec->limits)
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
            if (kinds[i].resource == limit->resource && limit->soft >= 0 &&
                !(kinds[i].flag && directives_find(directives, kinds[i].flag)))
                g_string_append_printf(text, "ulimit -S -%c %" G_GINT64_FORMAT " 2>/dev/null\n",
                                       kinds[i].letter, limit->soft / kinds[i].unit);
}

static void add_variables(GString *text, const Spec *spec, const Mark *mark, const Indices *tasks)
{
    g_auto(GStrv) environment = spec_environment(spec);
    const char *tries = g_environ_getenv(environment, "LSB_NTRIES");
    append_quoted(text, "export LSB_NTRIES=", tries ?: "", tries ? "\n" : "; unset LSB_NTRIES\n");
    g_string_append_printf(text,
                           "PATH=${PATH%%" SPARE_PATH "}\n"
                           "jobfs_job=$LSB_JOBID jobfs_task=\n"
                           "unset SLURM_ARRAY_JOB_ID SLURM_ARRAY_TASK_ID\n"
                           "[ \"${LSB_JOBINDEX:-0}\" = 0 ] || { jobfs_task=$((LSB_JOBINDEX - %d))\n"
                           "export SLURM_ARRAY_JOB_ID=\"$jobfs_job\" SLURM_ARRAY_TASK_ID=\"$jobfs_task\"; }\n"
                           "export JOBFS_JOB_ID=\"$jobfs_job${jobfs_task:+_$jobfs_task}\"\n",
                           mark->shifted);
    if (tasks)
        g_string_append_printf(
            text, "export SLURM_ARRAY_TASK_COUNT=%d SLURM_ARRAY_TASK_MIN=%d SLURM_ARRAY_TASK_MAX=%d\n",
            hwloc_bitmap_weight(tasks), hwloc_bitmap_first(tasks), hwloc_bitmap_last(tasks));
}

static void add_output(GString *text, const Spec *spec, int fd, const char *template)
{
    g_autofree char *word = path_word(template);
    if (g_ascii_tolower(*(options_value(spec->options, "open-mode") ?: "")) != 'a')
        g_string_append_printf(text, ": >%s\n", word);
    g_string_append_printf(text, "exec %d>>%s\n", fd, word);
}

/* LSF's own -o would append, add a report, and at many sites write only when the job has ended. */
static void add_files(GString *text, const Spec *spec, const Directives *directives, const Mark *mark)
{
    const char *input = options_value(spec->options, "input");
    if (mark->output)
        add_output(text, spec, 1, mark->output);
    if (mark->error)
        add_output(text, spec, 2, mark->error);
    else if (mark->output && !directives_find(directives, "-e") && !directives_find(directives, "-eo"))
        g_string_append(text, "exec 2>&1\n");
    if (!input)
        return;
    g_autofree char *template = path_template(input, spec_job_name(spec), site.user);
    g_autofree char *word = path_word(template);
    g_string_append_printf(text, "exec <%s\n", word);
}

static GString *make_body(const Spec *spec, const Directives *directives, const Mark *mark,
                          const Indices *tasks)
{
    GString *text = g_string_new(NULL);
    int limit = (int)MIN(flags_minutes(spec->options) * 60, G_MAXINT32);
    Warning warning;
    g_string_append_printf(text, watch, limit, limit - 2);
    if (!site.ibm && limit && value_warning(options_value(spec->options, "signal") ?: "", &warning, NULL))
        g_string_append_printf(text, warn, limit - (int)warning.seconds, (int)warning.signal);
    g_string_append(text, "(\n");
    g_autofree char *workdir = spec_workdir(spec);
    /* LSF starts a job elsewhere if its directory is missing. */
    if (!directives_find(directives, "-cwd") || options_find(spec->options, "chdir"))
        append_quoted(text, "cd ", workdir, " || exit\n");
    add_variables(text, spec, mark, tasks);
    add_files(text, spec, directives, mark);
    add_limits(text, spec, directives);
    g_string_append(text, "exec /dev/fd/9");
    for (char **argument = spec->arguments; argument && *argument; argument++)
        append_quoted(text, " ", *argument, "");
    return g_string_append(text, "\n) || exit\nexit $jobfs_status\n");
}

GBytes *wrapper_make(const Spec *spec, const Directives *directives, const Mark *mark, const Indices *tasks)
{
    g_autofree char *line = mark_format(mark);
    g_autoptr(GString) body = make_body(spec, directives, mark, tasks);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "#!/bin/sh\n%s\n%s%s", line, directives->lines->str, unpack);
    append_encoded(text, g_bytes_get_data(spec->script, NULL), g_bytes_get_size(spec->script));
    g_string_append_printf(text, "%sjobfs_body=$(command -p base64 -d <<'.'\n", open_script);
    append_encoded(text, body->str, body->len);
    return g_string_free_to_bytes(g_string_append(text, ") || exit\neval \"$jobfs_body\"\n"));
}
