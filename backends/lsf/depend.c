/* Words each of sbatch's kinds of dependency for LSF. */
#include "backends/lsf/depend.h"

#include <string.h>

#include "backends/options/dependency.h"
#include "backends/options/values.h"

static const char *const tests[AFTER_COUNT] = {
    [AFTER_START] = "started",
    [AFTER_ANY] = "ended",
    [AFTER_OK] = "done",
    [AFTER_NOT_OK] = "exit",
};

/* LSF's ID for a job or task. */
static char *find_target(const Condition *condition, GError **error)
{
    if (!strchr(condition->id, '_') && condition->kind != AFTER_NOT_OK)
        return g_strdup(condition->id);
    g_autoptr(Load) load = load_new();
    g_auto(GStrv) bases = load_bases((char *[]){condition->id, NULL});
    if (!load_jobs(load, bases, false, error))
        return NULL;
    for (guint i = 0; i < load->records->len; i++)
        if (g_str_equal(((Record *)load->records->pdata[i])->id, condition->id))
            return g_strdup(((Report *)load->reports->pdata[i])->id);
    /* LSF's exit() of an array waits for every element to fail. */
    fail(error, ENOTSUP, "names %s, which LSF does not list as one job or task", condition->id);
    return NULL;
}

char *depend_translate(const char *text, GError **error)
{
    g_autoptr(Dependency) dependency = dependency_parse(text, error);
    if (!dependency)
        return NULL;
    g_autoptr(GString) words = g_string_new(NULL);
    EACH(Condition, condition, dependency->conditions) {
        if (!tests[condition->kind] || condition->minutes) {
            fail(error, ENOTSUP,
                 "is not for LSF, which has after, afterany, afterok and afternotok without a delay");
            return NULL;
        }
        g_autofree char *target = find_target(condition, error);
        if (!target)
            return NULL;
        g_string_append_printf(words, "%s%s(%s)",
                               !words->len       ? ""
                               : dependency->any ? " || "
                                                 : " && ",
                               tests[condition->kind], target);
    }
    return g_strdup(words->str);
}

static bool passes(const Report *report, ConditionKind kind)
{
    if (kind == AFTER_START || kind == AFTER_ANY)
        return kind == AFTER_START ? report->started : report->ended;
    return g_str_equal(report->status, kind == AFTER_OK ? "DONE" : "EXIT");
}

/* For one such as `done(7)`. */
static bool term_is_met(const char *term, const Load *load)
{
    ConditionKind kind = AFTER_START;
    while (kind <= AFTER_NOT_OK && !take_word(&term, tests[kind]))
        kind++;
    gint64 number = 0, index = 0;
    if (kind > AFTER_NOT_OK || !take_word(&term, "(") || !take_digits(&term, 10, &number) ||
        (take_word(&term, "[") && !take_digits(&term, 10, &index)))
        return false;
    bool found = false;
    EACH(Report, report, load->reports) {
        if (report->number != number || (index && report->index != index))
            continue;
        if (!passes(report, kind))
            return false;
        found = true;
    }
    return found;
}

bool depend_is_met(const char *condition, const Load *load)
{
    bool any = strstr(condition, " || ") && !strstr(condition, " && ");
    g_auto(GStrv) terms = g_strsplit(condition, any ? " || " : " && ", -1);
    for (char **term = terms; *term; term++)
        if (term_is_met(*term, load) == any)
            return any;
    return !any;
}
