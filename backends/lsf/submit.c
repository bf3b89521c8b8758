/* Runs bsub with the writer's surroundings, and the script on its standard input, where #BSUB lines count. */
#include "backends/lsf/submit.h"

#include <stdlib.h>
#include <string.h>

#include "backends/lsf/delay.h"
#include "backends/lsf/flags.h"
#include "backends/lsf/load.h"
#include "backends/lsf/path.h"
#include "backends/lsf/site.h"
#include "backends/lsf/wrapper.h"
#include "backends/options/spec.h"

#define BSUB_SECONDS 120

typedef struct {
    Directives directives;
    Mark mark;
    Indices *tasks;
    GPtrArray *words, *skipped;
    const char *delayed; /* its dependency, if its start time is only that of delay.h */
} Plan;

static void plan_clear(Plan *plan)
{
    directives_clear(&plan->directives);
    mark_clear(&plan->mark);
    hwloc_bitmap_free(plan->tasks);
    g_ptr_array_unref(plan->words);
    g_ptr_array_unref(plan->skipped);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

/* Such as `[1-9:2]%4`, or an empty text for a job that is no array. */
static char *plan_array(Plan *plan, const Spec *spec, const char *own, GError **error)
{
    const char *array = options_value(spec->options, "array");
    gint64 limit = 0;
    if (!array)
        return g_strdup(own ? strchrnul(own, '[') : "");
    if (!(plan->tasks = indices_parse(array, &limit, error)))
        return NULL;
    plan->mark.shifted = hwloc_bitmap_isset(plan->tasks, 0);
    g_autoptr(Indices) elements = hwloc_bitmap_alloc();
    EACH_INDEX(index, plan->tasks)
        hwloc_bitmap_set(elements, index + plan->mark.shifted);
    g_autofree char *list = indices_format(elements);
    return limit ? g_strdup_printf("[%s]%%%" G_GINT64_FORMAT, list, limit) : g_strdup_printf("[%s]", list);
}

/* Returns the job's name, which the caller frees. */
static char *plan_name(Plan *plan, const Spec *spec, GError **error)
{
    const char *own = directives_find(&plan->directives, "-J");
    g_autofree char *array = plan_array(plan, spec, own, error);
    if (!array)
        return NULL;
    bool native = own && !options_find(spec->options, "job-name");
    char *name = native ? g_strndup(own, strcspn(own, "[")) : g_strdup(spec_job_name(spec));
    g_autofree char *plain = native ? g_strdup(name) : mark_plain_name(name);
    plan->mark.name = g_str_equal(plain, name) ? NULL : g_strdup(name);
    flags_add(plan->words, "-J", "%s%s", plain, array);
    return name;
}

static void plan_output(Plan *plan, const Spec *spec, const char *name)
{
    const char *output = options_value(spec->options, "output"),
               *error = options_value(spec->options, "error");
    bool native = directives_find(&plan->directives, "-o") || directives_find(&plan->directives, "-oo");
    if (output || !native) {
        plan->mark.output = path_template(output ?: "slurm-%j.out", name, site.user);
        flags_add(plan->words, "-o", "/dev/null");
    }
    if (error && g_strcmp0(error, output) != 0)
        plan->mark.error = path_template(error, name, site.user);
}

static void plan_dependency(Plan *plan, const Spec *spec)
{
    plan->mark.reaps = options_value(spec->options, "dependency") && !site.ibm;
    if (plan->mark.reaps && !options_find(spec->options, "begin") &&
        !directives_find(&plan->directives, "-b"))
        plan->delayed = directives_find(&(Directives){.words = plan->words}, "-w");
}

static bool make_plan(Plan *plan, const Spec *spec, GError **error)
{
    if (spec->parent)
        return fail(error, ENOTSUP, "the lsf backend cannot launch steps");
    plan->mark.tag = g_strdup(spec->tag);
    flags_add(plan->words, "bsub", NULL);
    g_autofree char *workdir = spec_workdir(spec);
    g_autofree char *real = realpath(workdir, NULL);
    if (!flags_check_text("the name of a job's directory", real ?: workdir, error) ||
        !directives_read_bsub(&plan->directives, spec->script, site.ibm, error) ||
        !flags_for_bsub(spec, &plan->directives, plan->words, plan->skipped, error))
        return false;
    plan_dependency(plan, spec);
    g_autofree char *name = plan_name(plan, spec, error);
    if (name)
        plan_output(plan, spec, name);
    g_ptr_array_add(plan->words, NULL);
    return name != NULL;
}

/* Returns the job's ID, which the caller frees. A site's wrapper may print more around it. */
static char *run_bsub(const Plan *plan, const Spec *spec, GError **error)
{
    g_autoptr(Spec) writer = shape_copy(spec);
    g_free(writer->workdir);
    writer->workdir = spec_workdir(spec);
    g_auto(GStrv) environment = g_environ_unsetenv(spec_environment(spec), "BSUB_QUIET");
    g_autofree char *path =
        g_strconcat(g_environ_getenv(environment, "PATH") ?: "/usr/bin:/bin", SPARE_PATH, NULL);
    environment = g_environ_setenv(environment, "PATH", path, true);
    environment = g_environ_setenv(environment, "PWD", writer->workdir, true);
    g_autoptr(GBytes) script = wrapper_make(spec, &plan->directives, &plan->mark, plan->tasks);
    g_auto(Command) command = {.environment = environment, .writer = writer, .input = script};
    if (!site_run(&command, (char **)plan->words->pdata, BSUB_SECONDS, error))
        return NULL;

    g_autoptr(GRegex) regex =
        g_regex_new("^Job <([0-9]+)> is submitted", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *said = g_strconcat(command.out->str, "\n", command.err->str, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, said, 0, &match))
        return g_match_info_fetch(match, 1);
    if (command.succeeded)
        fail(error, ANSWER_LOST, "bsub succeeded, but named no job");
    else
        site_fail_as(&command, error);
    return NULL;
}

/* Sends what LSF shows of the new job, or the least that ties it to its tag. */
static void report_job(const Plan *plan, const Spec *spec, char *id)
{
    g_autoptr(Load) load = load_new();
    load_jobs(load, (char *[]){id, NULL}, false, NULL);
    bool is_native_array = !plan->tasks && strchr(directives_find(&plan->directives, "-J") ?: "", '[');
    if (load->records->len == 0 && !is_native_array) {
        Record *record = record_new();
        record->id = plan->tasks ? job_id_of_tasks(id, plan->tasks) : g_strdup(id);
        record->state = options_find(spec->options, "hold") ? STATE_HELD : STATE_PENDING;
        g_ptr_array_add(load->records, record);
    }
    g_autofree char *workdir = spec_workdir(spec);
    gint64 number = g_ascii_strtoll(id, NULL, 10);
    EACH(Record, record, load->records) {
        const char *suffix = strchr(record->id, '_');
        gint64 task = suffix ? g_ascii_strtoll(suffix + 1, NULL, 10) : -1;
        shape_set_text(&record->tag, spec->tag);
        /* The daemon keeps these, so they hold even if the mark had no room for them. */
        const char *error = plan->mark.error ?: record->stderr_path ? NULL : plan->mark.output;
        if (plan->mark.output && !record->stdout_path && !strchr(record->id, '['))
            record->stdout_path = path_fill(plan->mark.output, number, task, NULL, workdir);
        if (error && !strchr(record->id, '[')) {
            g_free(record->stderr_path);
            record->stderr_path = path_fill(error, number, task, record->nodes, workdir);
        }
    }
    serve_records(load->records, load->asked);
}

void submit_run(Ticket ticket, const void *body)
{
    const Spec *spec = body;
    g_autoptr(GError) error = NULL;
    g_auto(Plan) plan = {.words = g_ptr_array_new_with_free_func(g_free),
                         .skipped = g_ptr_array_new_with_free_func(g_free)};
    bool planned = make_plan(&plan, spec, &error);
    g_autofree char *id = planned ? run_bsub(&plan, spec, &error) : NULL;
    if (id) {
        EACH(char, sentence, plan.skipped)
            serve_note(NULL, spec->tag, "skipped", sentence);
        if (plan.delayed)
            delay_lift_soon(id, plan.delayed);
        report_job(&plan, spec, id);
    }
    site_answer(ticket, id, NULL, error);
}
