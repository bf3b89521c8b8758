/* sbatch gets the script as it is, and reads its #SBATCH lines and SBATCH_* variables itself. Only the
 * options from elsewhere go on its command line, unless the script has some that it must not see. */
#include "backends/slurm/sbatch.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "backends/common/command.h"
#include "backends/options/spec.h"
#include "backends/options/table.h"
#include "backends/slurm/describe.h"
#include "backends/slurm/load.h"
#include "backends/slurm/request.h"
#include "backends/slurm/site.h"
#include "backends/slurm/srun.h"
#include "backends/slurm/tags.h"

#define DIRECTIVE "^#(?:SBATCH|SLURM)"

static bool is_own(const Option *option)
{
    const OptionRow *row = option_row(option->name);
    return row && row->class == OPTION_JOBFS;
}

/* jobfs also reads times such as `30s` and `2h`. */
static bool has_unit(const Option *option)
{
    return g_str_equal(option->name, "time") && option->value &&
           g_regex_match_simple("[0-9] *[a-z]+ *$", option->value, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static char *value_for_sbatch(const Option *option)
{
    uint32_t minutes = has_unit(option) ? describe_minutes(option->value) : NO_VAL;
    return minutes == NO_VAL ? g_strdup(option->value)
                             : g_strdup_printf("%u", minutes == INFINITE ? 0 : minutes);
}

/* The length of the comments that open the script, where its directives are. */
static gsize header_length(const char *script)
{
    const char *line = script;
    while (*line && strchr("#\n", line[strspn(line, " \t\r\f\v")]))
        line = strchr(line, '\n') ? strchr(line, '\n') + 1 : strchr(line, '\0');
    return line - script;
}

static bool header_has(const char *header, const char *option)
{
    g_autofree char *pattern = g_strdup_printf(DIRECTIVE ".*--%s(?:[=\\s]|$)", option);
    return strstr(header, option) &&
           g_regex_match_simple(pattern, header, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool is_heterogeneous(const Spec *spec)
{
    EACH(const Option, option, spec->options)
        if (option->component > 0)
            return true;
    return false;
}

/* Whether the command line cannot make up for what sbatch would read in the script. */
static bool must_restate(const Spec *spec, const char *header)
{
    for (const OptionRow *row = option_table; row->name; row++)
        if (g_str_has_prefix(row->name, "mem") && !options_find(spec->options, row->name) &&
            header_has(header, row->name))
            return true;
    const Option *dependency = options_find(spec->options, "dependency");
    if (dependency && !dependency->value)
        return true;
    EACH(const Option, option, spec->options)
        if ((option->source == SOURCE_SBATCH_LINE && has_unit(option)) ||
            (option->source == SOURCE_JOBFS_LINE && is_heterogeneous(spec)))
            return true;
    return false;
}

static void hide_directives(char *script)
{
    const char *end = script + header_length(script);
    for (char *line = script; line && line < end; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL)
        if (g_str_has_prefix(line, "#SBATCH") || g_str_has_prefix(line, "#SLURM"))
            line[1] = 's';
}

/* A variable from --env must also pass an --export list. */
static char *widen_export(const Spec *spec, const char *list)
{
    GString *wider =
        g_string_new(g_ascii_strcasecmp(list, "NONE") && g_ascii_strcasecmp(list, "NIL") ? list : "");
    EACH(const Option, option, spec->options)
        if (g_str_equal(option->name, "env") && option->value)
            g_string_append_printf(wider, "%s%.*s", wider->len ? "," : "", (int)strcspn(option->value, "="),
                                   option->value);
    return g_string_free(wider, false);
}

static void add_option(GPtrArray *words, const Spec *spec, const Option *option, bool restate)
{
    const char *name = option->name;
    bool widens = g_str_equal(name, "export") && option->value && g_ascii_strcasecmp(option->value, "ALL") &&
                  options_find(spec->options, "env");
    bool is_read =
        option->source == SOURCE_SBATCH_VARIABLE || (option->source == SOURCE_SBATCH_LINE && !restate);
    if ((is_read && !widens) || is_own(option) || g_str_equal(name, "hetjob") ||
        (g_str_equal(name, "dependency") && !option->value) || g_str_equal(name, "quiet"))
        return;
    const OptionRow *row = option_row(name);
    g_autofree char *value = widens ? widen_export(spec, option->value) : value_for_sbatch(option);
    bool has_value = value || (row && row->argument == ARGUMENT_REQUIRED);
    g_ptr_array_add(words, g_strconcat("--", name, has_value ? "=" : NULL, value, NULL));
}

static GStrv command_line(const Spec *spec, const char *sbatch, const char *path, bool restate)
{
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_strdup(sbatch));
    gint64 last = 0;
    EACH(const Option, option, spec->options)
        last = MAX(last, restate ? option->component : 0);
    for (gint64 component = 0; component <= last; component++) {
        if (component > 0)
            g_ptr_array_add(words, g_strdup(":"));
        EACH(const Option, option, spec->options)
            if (option->component == component)
                add_option(words, spec, option, restate);
    }
    g_ptr_array_add(words, g_strdup(path));
    for (char **argument = spec->arguments; *argument; argument++)
        g_ptr_array_add(words, g_strdup(*argument));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

static GStrv environment_for(const Spec *spec)
{
    GStrv environment = g_strdupv(spec->environment);
    EACH(const Option, option, spec->options) {
        g_auto(GStrv) pair =
            g_str_equal(option->name, "env") ? g_strsplit(option->value ?: "", "=", 2) : NULL;
        if (pair && pair[0] && pair[1])
            environment = g_environ_setenv(environment, pair[0], pair[1], TRUE);
        g_autofree char *minutes = has_unit(option) ? value_for_sbatch(option) : NULL;
        if (minutes && option->source == SOURCE_SBATCH_VARIABLE)
            environment = g_environ_setenv(environment, "SBATCH_TIMELIMIT", minutes, TRUE);
    }
    return site_direct(environment);
}

static bool check_options(const Spec *spec, GError **error)
{
    static const char *const understood[] = {"env", "launch", "cpu-bind", "kill-on-bad-exit", NULL};
    EACH(const Option, option, spec->options) {
        bool elsewhere = (g_str_equal(option->name, "clusters") || g_str_equal(option->name, "cluster")) &&
                         g_strcmp0(option->value, slurm_conf.cluster_name) != 0;
        if (!elsewhere && (!is_own(option) || g_strv_contains(understood, option->name)))
            continue;
        fail(error, ENOTSUP,
             elsewhere ? "names a cluster other than %s, which this mount follows"
                       : "cannot be honoured on the Slurm cluster %s",
             slurm_conf.cluster_name);
        return option_blame(option, error);
    }
    return true;
}

static uint32_t last_number(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    uint32_t number = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        number = id_base(digits);
    }
    return number;
}

static uint32_t announced_number(const char *out)
{
    return last_number("Submitted batch job (\\d+).*\\n", out);
}

/* With --parsable. A wrapper's banner may hold such a line too. */
static uint32_t bare_number(const char *out)
{
    return last_number("^(\\d+)(?:;\\S+)?\\n", out);
}

static bool has_number(const char *out)
{
    return announced_number(out) || bare_number(out);
}

static uint32_t tagged_number(const Load *load, const char *tag)
{
    EACH(Record, record, load->records)
        if (g_strcmp0(record->tag, tag) == 0 && record->uid == getuid())
            return id_base(record->id);
    return 0;
}

/* Sends the records of the job with this number. A wrapper that copies the script drops the tag. */
static uint32_t report(Load *load, uint32_t number, const char *tag)
{
    for (guint i = load->records->len; i-- > 0;) {
        Record *record = load->records->pdata[i];
        if (id_base(record->id) == number)
            shape_set_text(&record->tag, tag);
    }
    load_report(load);
    return number;
}

static uint32_t fail_unsubmitted(const Command *command, bool slow, GError **error)
{
    g_autofree char *words = command_words(command);
    int code = request_code_in(words);
    /* A wrapper may have hidden that sbatch timed out. */
    if (command->cut_short || (slow && code == EINVAL && !strstr(command->err->str, "sbatch: error:")))
        code = ANSWER_LOST;
    fail(error, code, "%s", *words ? words : "sbatch submitted no job, and did not say why");
    return 0;
}

static uint32_t find_job(const Spec *spec, const Command *command, bool slow, GError **error)
{
    uint32_t announced = announced_number(command->out->str);
    uint32_t printed = announced ?: bare_number(command->out->str);
    if (!printed && !command->succeeded)
        return fail_unsubmitted(command, slow, error);

    g_autoptr(GError) failure = NULL;
    g_autofree char *id = g_strdup_printf("%u", printed);
    g_autoptr(Load) load = load_of((char *[]){id, NULL}, &failure);
    bool exists = load && load->records->len > 0;
    if (exists && (announced || tagged_number(load, spec->tag)))
        return report(load, printed, spec->tag);

    g_autoptr(Load) all = load_new();
    if (failure || !load_scope(all, &failure)) {
        fail(error, ANSWER_LOST, "%s", failure->message);
        return 0;
    }
    uint32_t tagged = tagged_number(all, spec->tag);
    if (tagged)
        return report(all, tagged, spec->tag);
    const Record *candidate = exists ? load->records->pdata[0] : NULL;
    if (candidate && command->succeeded && candidate->uid == getuid() && !candidate->tag)
        return report(load, printed, spec->tag);
    if (!announced)
        return fail_unsubmitted(command, slow, error);
    fail(error, ANSWER_LOST, "sbatch submitted job %u, which the controller does not know", announced);
    return 0;
}

static uint32_t run_sbatch(const Spec *spec, const char *path, bool restate, GError **error)
{
    g_autofree char *sbatch = site_program("sbatch", spec->environment, error);
    if (!sbatch)
        return 0;
    g_auto(GStrv) arguments = command_line(spec, sbatch, path, restate);
    g_auto(GStrv) environment = environment_for(spec);
    g_auto(Command) command = {.arguments = arguments,
                               .environment = environment,
                               .writer = spec,
                               .is_enough = options_find(spec->options, "wait") ? has_number : NULL};
    gint64 began = g_get_monotonic_time();
    if (!command_run(&command, error))
        return 0;
    bool slow = g_get_monotonic_time() - began >= slurm_conf.msg_timeout * G_TIME_SPAN_SECOND;
    uint32_t number = find_job(spec, &command, slow, error);
    g_autofree char *words = number && command.err->len ? command_words(&command) : NULL;
    record_note(number, words);
    return number;
}

/* sbatch names the job after the file, unless an option says otherwise. */
static char *file_name(const Spec *spec)
{
    char *name = g_strndup(spec->name ?: "", NAME_MAX);
    if (!name[strspn(name, ".")])
        shape_set_text(&name, "job");
    return g_strdelimit(name, "/", '_');
}

uint32_t sbatch_submit(const Spec *spec, GError **error)
{
    if (!check_options(spec, error))
        return 0;
    bool launch = options_find(spec->options, "launch") != NULL;
    g_autofree char *script = g_strndup(g_bytes_get_data(spec->script, NULL), g_bytes_get_size(spec->script));
    g_autofree char *header = g_strndup(script, header_length(script));
    bool restate = launch || must_restate(spec, header);
    if (launch) {
        g_free(script);
        script = srun_batch_script(spec);
    } else if (restate) {
        hide_directives(script);
    }

    g_autofree char *mark = tag_mark(spec->tag, launch);
    g_autofree char *directory = g_build_filename(site.hello->directory, mark, NULL);
    g_autofree char *name = file_name(spec);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GError) failure = NULL;
    uint32_t number = 0;
    if (g_mkdir(directory, 0700) != 0)
        fail(error, EINVAL, "cannot make %s: %s", directory, g_strerror(errno));
    else if (!g_file_set_contents_full(path, script, -1, G_FILE_SET_CONTENTS_NONE, 0700, &failure))
        fail(error, EINVAL, "%s", failure->message);
    else
        number = run_sbatch(spec, path, restate, error);
    g_unlink(path);
    g_rmdir(directory);
    return number;
}
