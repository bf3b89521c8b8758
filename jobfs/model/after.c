/* Resolves and judges dependencies. */
#include "jobfs/model/after.h"

#include "backends/options/dependency.h"
#include "backends/options/options.h"
#include "jobfs/link/link.h"
#include "jobfs/model/names.h"
#include "jobfs/model/parts.h"
#include "jobfs/model/poll.h"

typedef struct {
    ConditionKind kind;
    Job *job;
} Parent;

struct After {
    Dependency *given; /* --dependency */
    GArray *named;     /* of Parent */
    enum { NOT_ASKED, ASKING, ASKED } progress;
    GError *error; /* from asking */
    Done again;
    void *data;
};

static bool add_names(After *after, const Set *set, const Option *option, ConditionKind kind, GError **error)
{
    g_auto(GStrv) texts = g_strsplit(option->value ? option->value : "", ",", -1);
    for (char **text = texts; *text; text++) {
        const Name *name = name_find(set, g_strstrip(*text));
        if (!name || !name->job) {
            fail(error, EINVAL, "--%s: nothing here was submitted under the name '%s'", option->name, *text);
            return option_place_error(option, error);
        }
        g_array_append_vals(after->named, &(Parent){kind, subject_ref(name->job)}, 1);
    }
    return true;
}

After *after_new(const Set *set, GPtrArray *options, GError **error)
{
    After *after = g_new0(After, 1);
    after->named = g_array_new(false, false, sizeof(Parent));
    bool good = (after->given = dependency_parse(options_value(options, "dependency"), error)) != NULL;
    EACH(Option, option, options) {
        if (good && g_str_equal(option->name, "after"))
            good = add_names(after, set, option, AFTER_OK, error);
        else if (good && g_str_equal(option->name, "after-any"))
            good = add_names(after, set, option, AFTER_ANY, error);
    }
    if (good && after->named->len && after->given->any)
        good = fail(error, EINVAL, "--after cannot be combined with a --dependency that has '?'");
    options_remove(options, "after");
    options_remove(options, "after-any");
    if (!good)
        g_clear_pointer(&after, after_free);
    return after;
}

void after_free(After *after)
{
    for (guint i = 0; i < after->named->len; i++)
        subject_unref(g_array_index(after->named, Parent, i).job);
    g_array_unref(after->named);
    shape_unref(after->given);
    g_clear_error(&after->error);
    g_free(after);
}

static void on_asked(void *data, const GError *error)
{
    After *after = data;
    after->progress = ASKED;
    after->error = error ? g_error_copy(error) : NULL;
    if (after->again)
        after->again(after->data, NULL);
}

/* A parent that looks live from stale records may have failed and been purged since. */
static void ask_if_unsure(Join *join, const char *text, const Job *job)
{
    g_auto(JobId) id = {0};
    if (job_id_parse(text, &id) && (!job || (!state_is_final(job->latest->state) && !poll_is_fresh())))
        poll_ask(id.base, join_done, join_add(join));
}

bool after_is_ready(After *after, Done again, void *data)
{
    for (guint i = 0; i < after->named->len; i++) {
        const Record *record = g_array_index(after->named, Parent, i).job->record;
        if (!record_has_real_id(record) && !state_is_final(record->state))
            return false;
    }
    if (after->progress == NOT_ASKED) {
        after->progress = ASKING;
        Join *join = join_new(on_asked, after);
        EACH(Condition, condition, after->given->conditions)
            if (condition->id)
                ask_if_unsure(join, condition->id, job_resolve(condition->id));
        for (guint i = 0; i < after->named->len; i++) {
            const Job *job = g_array_index(after->named, Parent, i).job;
            ask_if_unsure(join, job->latest->id, job);
        }
        join_done(join, NULL);
        after->again = again;
        after->data = data;
    }
    return after->progress == ASKED;
}

typedef enum { MET, OPEN, BROKEN } Verdict;

static Verdict judge(ConditionKind kind, const Job *job, gint64 minutes)
{
    State state = job->record->state;
    if (!state_is_final(state))
        return kind == AFTER_OK && job_is_whole(job) && parts_have_failure(job) ? BROKEN : OPEN;
    if (kind == AFTER_OK || kind == AFTER_CORRESPONDING)
        return state == STATE_DONE ? MET : BROKEN;
    if (kind == AFTER_NOT_OK)
        return state == STATE_DONE || state == STATE_LOST ? BROKEN : MET;
    /* A delay that is still running is the scheduler's to count. */
    gint64 began = job->record->started ? job->record->started : job->record->ended;
    return began + minutes * 60 > g_get_real_time() / G_USEC_PER_SEC && minutes ? OPEN : MET;
}

/* Counts the verdict, and keeps the condition if it is open. */
static void weigh(Dependency *open, unsigned *tally, ConditionKind kind, const Job *job, gint64 minutes)
{
    Verdict verdict = job ? judge(kind, job, minutes) : OPEN;
    tally[verdict]++;
    if (verdict != OPEN)
        return;
    Condition *condition = condition_new();
    *condition = (Condition){kind, job ? job_label(job) : NULL, minutes};
    g_ptr_array_add(open->conditions, condition);
}

bool after_apply(After *after, GPtrArray *options, GError **error)
{
    if (after->error) {
        g_propagate_prefixed_error(error, g_steal_pointer(&after->error),
                                   "the jobs it depends on cannot be checked: ");
        return false;
    }
    unsigned tally[3] = {0};
    g_autoptr(Dependency) open = dependency_new();
    *open = (Dependency){shape_list(), after->given->any};
    EACH(Condition, condition, after->given->conditions) {
        const Job *job = condition->id ? job_resolve(condition->id) : NULL;
        if (condition->id && !job)
            return fail(error, EINVAL, "--dependency names job %s, of which nothing is known", condition->id);
        weigh(open, tally, condition->kind, job, condition->minutes);
    }
    for (guint i = 0; i < after->named->len; i++) {
        const Parent *parent = &g_array_index(after->named, Parent, i);
        weigh(open, tally, parent->kind, parent->job, 0);
    }
    if (open->any ? tally[BROKEN] && !tally[MET] && !tally[OPEN] : tally[BROKEN] > 0)
        return false;
    g_autofree char *text = open->any && tally[MET] ? NULL : dependency_format(open);
    if (text || options_find(options, "dependency"))
        options_set(options, "dependency", text);
    return true;
}
