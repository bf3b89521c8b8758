/* Reads and writes the value of --dependency. */
#include "backends/options/dependency.h"

#include <string.h>

#include "backends/options/values.h"
#include "backends/protocol/each.h"
#include "backends/protocol/jobid.h"

#define MAX_CONDITIONS 100000

SHAPE(Condition, condition, FIELD(Condition, kind, CHOICE, .limit = AFTER_COUNT), FIELD(Condition, id, TEXT),
      FIELD(Condition, minutes, NUMBER));
SHAPE(Dependency, dependency, FIELD(Dependency, conditions, LIST, .item = &condition_shape),
      FIELD(Dependency, any, FLAG));

static const char *const kind_words[AFTER_COUNT] = {
    [AFTER_START] = "after:",
    [AFTER_ANY] = "afterany:",
    [AFTER_OK] = "afterok:",
    [AFTER_NOT_OK] = "afternotok:",
    [AFTER_CORRESPONDING] = "aftercorr:",
    [AFTER_BURST_BUFFER] = "afterburstbuffer:",
    [AFTER_SINGLETON] = "singleton",
};

/* Takes over `id`. */
static void add(Dependency *dependency, ConditionKind kind, char *id, gint64 minutes)
{
    Condition *condition = condition_new();
    condition->kind = kind;
    condition->id = id;
    condition->minutes = minutes;
    g_ptr_array_add(dependency->conditions, condition);
}

/* squeue shows a state after each condition, and sbatch takes it back. */
static void skip_state(const char **text)
{
    (void)(take_word(text, "(unfulfilled)") || take_word(text, "(fulfilled)") || take_word(text, "(failed)"));
}

/* What follows `7_`, but for `*`. */
static Indices *take_tasks(const char **text)
{
    bool bracketed = take_word(text, "[");
    size_t length = strspn(*text, bracketed ? "0123456789,-:" : "0123456789");
    g_autofree char *list = g_strndup(*text, length);
    *text += length;
    return !bracketed || take_word(text, "]") ? indices_parse(list, NULL, NULL) : NULL;
}

/* `7`, `7_*`, `7_3`, `7_[1-3]` or `r1`, and any `+MINUTES`. */
static bool take_job(const char **text, ConditionKind kind, Dependency *dependency)
{
    const char *prefix = take_word(text, "r") ? "r" : "";
    g_autoptr(Indices) tasks = NULL;
    gint64 number = 0, minutes = 0;

    if (!take_digits(text, 18, &number) || number == 0)
        return false;
    if (take_word(text, "_") && !take_word(text, "*")) {
        tasks = take_tasks(text);
        if (!tasks)
            return false;
    }
    if (take_word(text, "+") && !take_digits(text, 9, &minutes))
        return false;
    skip_state(text);
    if (dependency->conditions->len + (tasks ? hwloc_bitmap_weight(tasks) : 1) > MAX_CONDITIONS)
        return false;
    if (!tasks) {
        add(dependency, kind, g_strdup_printf("%s%" G_GINT64_FORMAT, prefix, number), minutes);
        return true;
    }
    EACH_INDEX(task, tasks)
        add(dependency, kind, g_strdup_printf("%s%" G_GINT64_FORMAT "_%d", prefix, number, task), minutes);
    return true;
}

static bool take_clause(const char **text, Dependency *dependency)
{
    ConditionKind kind = 0;
    while (kind < AFTER_COUNT && !take_word(text, kind_words[kind]))
        kind++;
    if (kind == AFTER_COUNT)
        return take_job(text, AFTER_ANY, dependency);
    if (kind == AFTER_SINGLETON) {
        skip_state(text);
        add(dependency, kind, NULL, 0);
        return true;
    }
    do {
        if (!take_job(text, kind, dependency))
            return false;
    } while (take_word(text, ":"));
    return true;
}

Dependency *dependency_parse(const char *text, GError **error)
{
    g_autoptr(Dependency) dependency = dependency_new();
    g_autofree char *stripped = g_strstrip(g_strdup(text ? text : ""));
    const char *rest = stripped;

    dependency->conditions = shape_list();
    if (!*rest || g_str_equal(rest, "0"))
        return g_steal_pointer(&dependency);
    while (take_clause(&rest, dependency)) {
        if (!*rest)
            return g_steal_pointer(&dependency);
        if (take_word(&rest, "?"))
            dependency->any = true;
        else if (!take_word(&rest, ","))
            break;
    }
    fail(error, EINVAL, "is not a dependency on at most %d jobs; use afterok:ID[:ID...] or the like",
         MAX_CONDITIONS);
    return NULL;
}

char *dependency_format(const Dependency *dependency)
{
    g_autoptr(GString) text = g_string_new(NULL);
    EACH(const Condition, condition, dependency->conditions) {
        if (text->len > 0)
            g_string_append_c(text, dependency->any ? '?' : ',');
        g_string_append(text, kind_words[condition->kind]);
        if (condition->id)
            g_string_append(text, condition->id);
        if (condition->minutes > 0)
            g_string_append_printf(text, "+%" G_GINT64_FORMAT, condition->minutes);
    }
    return text->len > 0 ? g_strdup(text->str) : NULL;
}
