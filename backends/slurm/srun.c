/* libslurm cannot launch a step, so srun does. The nodes may share no directory with this host, so the
 * script reaches each rank on standard input. Only `srun --verbose` tells each rank's status. */
#include "backends/slurm/srun.h"

#include <string.h>
#include <sys/wait.h>

#include "backends/options/spec.h"
#include "backends/options/table.h"
#include "backends/protocol/jobid.h"
#include "backends/slurm/site.h"
#include "backends/slurm/tags.h"

#define MOST_RANKS 1000000

/* Takes the input file, then the interpreter, `/dev/fd/9` and the script's arguments. The file is removed
 * before the script starts, so that nothing is left behind however it ends. */
static const char rank_script[] =
    "f=${TMPDIR:-/tmp}/jobfs.$SLURM_JOB_ID.$SLURM_STEP_ID.$SLURM_PROCID.$$; set -C; "
    "(umask 077; LC_ALL=C exec cat >\"$f\") && exec 9<\"$f\" && LC_ALL=C rm \"$f\" || exit 125; "
    "export JOBFS_RANK=$SLURM_PROCID JOBFS_SIZE=$SLURM_STEP_NUM_TASKS; exec <\"$1\"; shift; exec \"$@\"";

static void add(GPtrArray *words, const char *word)
{
    g_ptr_array_add(words, g_strdup(word));
}

/* Adds what makes each rank run the script, but for the script's arguments. */
static void add_rank_command(GPtrArray *words, const Spec *spec, const char *name)
{
    const Option *kill = options_find(spec->options, "kill-on-bad-exit");
    const char *binding = options_value(spec->options, "cpu-bind");
    g_ptr_array_add(words, g_strconcat("--kill-on-bad-exit=", kill && kill->value ? kill->value : "1", NULL));
    g_ptr_array_add(words, g_strconcat("--job-name=", spec_job_name(spec), NULL));
    if (binding)
        g_ptr_array_add(words, g_strconcat("--cpu-bind=", binding, NULL));
    add(words, "/bin/sh");
    add(words, "-c");
    add(words, rank_script);
    add(words, name);
    add(words, options_value(spec->options, "input") ?: "/dev/null");

    /* As in the kernel, all that follows the interpreter is one argument. */
    gsize size = 0;
    const char *script = g_bytes_get_data(spec->script, &size);
    const char *end = memchr(script, '\n', size) ?: script + size;
    g_autofree char *line = g_strstrip(g_strndup(script + strlen("#!"), end - script - strlen("#!")));
    g_auto(GStrv) interpreter = g_strsplit_set(*line ? line : "/bin/sh", " \t", 2);
    for (char **word = interpreter; *word; word++)
        add(words, g_strchug(*word));
    add(words, "/dev/fd/9");
}

char *srun_batch_script(const Spec *spec)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *srun = site_program("srun", spec->environment, NULL);
    const char *cpus = options_value(spec->options, "cpus-per-task");
    add(words, srun ?: "srun");
    add(words, "--quiet");
    add(words, "--export=ALL");
    if (cpus)
        g_ptr_array_add(words, g_strconcat("--cpus-per-task=", cpus, NULL));
    add_rank_command(words, spec, "jobfs");

    GString *text = g_string_new("#!/bin/sh\nexec");
    EACH(char, word, words) {
        g_autofree char *quoted = g_shell_quote(word);
        g_string_append_printf(text, " %s", quoted);
    }
    gsize size = 0;
    const char *script = g_bytes_get_data(spec->script, &size);
    g_autofree char *end = g_uuid_string_random();
    g_string_append_printf(text, " \"$@\" <<'%s'\n%.*s%s%s\n", end, (int)size, script,
                           script[size - 1] == '\n' ? "" : "\n", end);
    return g_string_free(text, false);
}

static bool add_step_options(GPtrArray *words, const Spec *spec, GError **error)
{
    static const char *const passed[] = {"cpus-per-task",   "distribution", "gpus",  "gpus-per-node",
                                         "gpus-per-task",   "gres",         "hint",  "mem",
                                         "mem-per-cpu",     "nodelist",     "nodes", "ntasks",
                                         "ntasks-per-node", "open-mode",    NULL};
    static const char *const handled[] = {"chdir",  "cpu-bind", "env",      "error",
                                          "export", "input",    "job-name", "kill-on-bad-exit",
                                          "launch", "output",   "time",     NULL};
    EACH(const Option, option, spec->options) {
        const OptionRow *row = option_row(option->name);
        if (g_strv_contains(passed, option->name)) {
            g_ptr_array_add(words, option_word(option));
        } else if (row && row->class == OPTION_ADVISORY) {
            g_autofree char *word = option_word(option);
            serve_note(NULL, spec->tag, "skipped", word);
        } else if (!g_strv_contains(handled, option->name)) {
            fail(error, ENOTSUP, "does not apply to a step");
            return option_blame(option, error);
        }
    }
    if (!options_find(spec->options, "ntasks") && !options_find(spec->options, "nodes"))
        add(words, "--ntasks=1");
    /* Otherwise the first step takes all of the job's memory, and the next waits for it. */
    if (!options_find(spec->options, "mem") && !options_find(spec->options, "mem-per-cpu"))
        add(words, "--mem=0");
    return true;
}

GStrv srun_command(const Spec *spec, uint32_t job, Record *step, GError **error)
{
    g_autofree char *srun = site_program("srun", spec->environment, error);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    add(words, srun);
    if (!srun || !add_step_options(words, spec, error))
        return NULL;
    step->stdout_path = g_strdup(options_value(spec->options, "output") ?: "slurm-%J.out");
    step->stderr_path = g_strdup(options_value(spec->options, "error") ?: step->stdout_path);
    add(words, "--verbose");
    add(words, "--exact");
    g_ptr_array_add(words, g_strdup_printf("--jobid=%u", job));
    g_ptr_array_add(words, g_strconcat("--output=", step->stdout_path, NULL));
    g_ptr_array_add(words, g_strconcat("--error=", step->stderr_path, NULL));
    g_autofree char *mark = tag_mark(spec->tag, false);
    add_rank_command(words, spec, mark);
    for (char **argument = spec->arguments; *argument; argument++)
        add(words, *argument);
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_steal(words, NULL);
}

GStrv srun_environment(const Spec *spec)
{
    /* A writer inside a job has variables that srun would take for options. */
    GStrv environment = spec_environment(spec);
    char **kept = environment;
    for (char **entry = environment; *entry; entry++)
        if (g_str_has_prefix(*entry, "SLURM_") || g_str_has_prefix(*entry, "SRUN_"))
            g_free(*entry);
        else
            *kept++ = *entry;
    *kept = NULL;
    return site_direct(environment);
}

void srun_log_init(SrunLog *log)
{
    *log = (SrunLog){.step = -1, .ranks = shape_list(), .failed = -1, .status = -1};
}

void srun_log_clear(SrunLog *log)
{
    g_ptr_array_unref(log->ranks);
    g_free(log->words);
}

/* Replaces a rank by a copy that may be changed, since records that were sent share the old one. */
static Rank *edit_rank(SrunLog *log, guint index)
{
    while (log->ranks->len <= index) {
        Rank *rank = rank_new();
        rank->rank = log->ranks->len;
        g_ptr_array_add(log->ranks, rank);
    }
    g_autoptr(Rank) old = log->ranks->pdata[index];
    return log->ranks->pdata[index] = shape_copy(old);
}

static Indices *parse_ranks(const char *text)
{
    Indices *ranks = hwloc_bitmap_alloc();
    if (hwloc_bitmap_list_sscanf(ranks, text) != 0 || hwloc_bitmap_weight(ranks) < 0 ||
        hwloc_bitmap_last(ranks) > MOST_RANKS)
        hwloc_bitmap_zero(ranks);
    return ranks;
}

static void on_launching(SrunLog *log, char **fields)
{
    g_autoptr(Indices) ranks = parse_ranks(fields[3]);
    log->step = g_ascii_strtoll(fields[1], NULL, 10);
    EACH_INDEX(index, ranks) {
        Rank *rank = edit_rank(log, index);
        shape_set_text(&rank->node, fields[2]);
        rank->state = STATE_RUNNING;
    }
}

static void on_status(SrunLog *log, char **fields)
{
    log->status = g_ascii_strtoll(fields[1], NULL, 16);
}

static void on_ended(SrunLog *log, char **fields)
{
    g_autoptr(Indices) ranks = parse_ranks(fields[1]);
    bool out_of_memory = g_str_equal(fields[2], "Out Of Memory");
    EACH_INDEX(index, ranks) {
        Rank *rank = edit_rank(log, index);
        rank->status = out_of_memory ? -1 : log->status;
        rank->state = rank->status == 0               ? STATE_DONE
                      : log->aborted || log->stopping ? STATE_CANCELLED
                                                      : STATE_FAILED;
        if (rank->state == STATE_FAILED && log->failed < 0) {
            log->failed = index;
            log->out_of_memory = out_of_memory;
        }
    }
}

static void on_stopping(SrunLog *log, char **fields G_GNUC_UNUSED)
{
    log->stopping = true;
}

static void on_aborted(SrunLog *log, char **fields G_GNUC_UNUSED)
{
    log->aborted = log->failed < 0;
}

static void on_complaint(SrunLog *log, char **fields)
{
    if (!log->words)
        log->words = g_strdup(fields[1]);
}

void srun_log_read(SrunLog *log, const char *line)
{
    static struct {
        const char *pattern;
        void (*handle)(SrunLog *log, char **fields);
        GRegex *regex;
    } kinds[] = {
        {" launching .*StepId=\\d+\\.(\\d+) on host (\\S+), \\d+ tasks: \\[?([-,\\d]+)", on_launching, NULL},
        {" Received task exit notification .*\\(status=0x(\\w+)\\)", on_status, NULL},
        {"\\S: tasks? ([-,\\d]+): (.*)", on_ended, NULL},
        {": Terminating .*Step", on_stopping, NULL},
        {": (?:Job step aborted|Force Terminated|forcing job termination)", on_aborted, NULL},
        {"^srun: (?:error|fatal): (.*)", on_complaint, NULL},
    };
    /* The log opens with the options, which hold users' text. Some releases name a function in each line. */
    if (g_str_has_suffix(line, "defined options"))
        log->in_options = g_str_equal(line, "srun: defined options");
    for (size_t i = 0; !log->in_options && i < G_N_ELEMENTS(kinds); i++) {
        if (!kinds[i].regex)
            kinds[i].regex = g_regex_new(kinds[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(kinds[i].regex, line, 0, &match)) {
            g_auto(GStrv) fields = g_match_info_fetch_all(match);
            kinds[i].handle(log, fields);
            return;
        }
    }
}
