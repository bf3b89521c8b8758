/* Accounts for every job that the daemon asks about: by the controller, by accounting, or as lost. */
#include "backends/slurm/query.h"

#include <string.h>

#include "backends/common/census.h"
#include "backends/slurm/accounting.h"
#include "backends/slurm/arrays.h"
#include "backends/slurm/history.h"
#include "backends/slurm/launch.h"
#include "backends/slurm/machine.h"
#include "backends/slurm/memo.h"
#include "backends/slurm/push.h"
#include "backends/slurm/site.h"
#include "backends/slurm/steps.h"
#include "backends/slurm/tags.h"

/* How long accounting may lack the end of what the controller has dropped. */
#define ACCOUNTING_LAG (30 * G_TIME_SPAN_SECOND)

static GMutex lock;
/* From an ID to the time, while accounting is given time to catch up. */
static Memo first_missed = {.keep = 10 * ACCOUNTING_LAG, .free_value = g_free};

static bool is_step(const char *id)
{
    return strchr(id, '.') != NULL;
}

static bool is_overdue(const char *id)
{
    gint64 now = g_get_monotonic_time();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const gint64 *since =
        memo_get(&first_missed, id) ?: memo_put(&first_missed, id, g_memdup2(&now, sizeof now));
    return now - *since > ACCOUNTING_LAG;
}

/* The step of a job with --launch gets its result when the job does. */
static bool awaits_its_job(Load *load, const char *id)
{
    if (!g_str_has_suffix(id, ".0") || g_hash_table_size(load->launched) == 0)
        return false;
    g_autofree char *job = g_strndup(id, strlen(id) - strlen(".0"));
    void *number = GUINT_TO_POINTER(load_number(load, job));
    return g_hash_table_contains(load->launched, number) &&
           ((Record *)g_hash_table_lookup(load->jobs, number))->started;
}

/* Adds the ended jobs and steps from accounting that the controller has not reported. */
static bool add_history(Load *load, char *const *missing)
{
    g_autoptr(GPtrArray) history = shape_list();
    if (!accounting_find(missing, history))
        return false;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Record, record, load->records)
        g_hash_table_add(listed, record->id);
    g_autoptr(GHashTable) emptied = g_hash_table_new(NULL, NULL);
    EACH(Record, record, history)
        if (g_str_has_suffix(record->id, EMPTIED_BUNDLE))
            g_hash_table_insert(emptied, GUINT_TO_POINTER(id_base(record->id)), record);
        else if (state_is_final(record->state) && g_hash_table_add(listed, record->id))
            g_ptr_array_add(load->records, shape_ref(record));

    /* Each task that left the bundle before that has a row of its own. */
    g_auto(GStrv) rowless = census_missing(missing, history);
    for (char **id = rowless; *id; id++) {
        const Record *bundle = g_hash_table_lookup(emptied, GUINT_TO_POINTER(id_base(*id)));
        if (!bundle || is_step(*id))
            continue;
        Record *record = shape_copy(bundle);
        shape_set_text(&record->id, *id);
        g_ptr_array_add(load->records, record);
    }
    return true;
}

static bool add_missing(Load *load, char *const *ids, GError **error)
{
    g_auto(GStrv) missing = census_missing(ids, load->records);
    if (*missing && site.accounting) {
        if (!add_history(load, missing))
            return fail(error, EHOSTDOWN, "Slurm's accounting is not answering");
        g_strfreev(missing);
        missing = census_missing(ids, load->records);
    }
    for (char **id = missing; *id; id++) {
        if (awaits_its_job(load, *id) || (site.accounting && !is_overdue(*id)))
            continue;
        Record *record = record_new();
        record->id = g_strdup(*id);
        record->state = STATE_LOST;
        record->reason = g_strdup(site.accounting ? "not-in-accounting" : "no-accounting");
        g_ptr_array_add(load->records, record);
    }
    return true;
}

/* The ID that the one job asked about has here, if it was asked about by Slurm's own number for a part. */
static const char *alias(const Load *load, const Query *query)
{
    const char *id = query->ids[0];
    if (query->listing || !id || query->ids[1] || id[strspn(id, G_CSET_DIGITS)])
        return NULL;
    const Record *record = g_hash_table_lookup(load->jobs, GUINT_TO_POINTER(id_base(id)));
    return record && id_base(record->id) != id_base(id) ? record->id : NULL;
}

static bool ask_controller(Load *load, const Query *query, char *const *ids, char *const *tags,
                           GError **error)
{
    bool steps = query->listing || query->steps;
    for (char *const *id = ids; *id; id++)
        steps = steps || is_step(*id);
    if ((query->listing || *tags) && !load_scope(load, error))
        return false;
    return load_ids(load, ids, error) && (!steps || steps_load(load, error));
}

static void add_from_accounting(Load *load, char *const *ids, GError **error)
{
    accounting_add_usage(load->records, true);
    add_missing(load, ids, error);
}

void query_run(Request *request, const void *body)
{
    static bool has_listed; /* for the one thread that lists */
    const Query *query = body;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) ids = launch_report(query->ids);
    g_auto(GStrv) tags = launch_report(query->tags);
    bool known = site_learn(&error);
    g_autoptr(Load) load = load_new();
    if (!known || !ask_controller(load, query, ids, tags, &error) ||
        (query->machine && !machine_send(&error))) {
        tags_interrupt();
        request_answer(request, NULL, error);
        return;
    }

    const char *other_id = alias(load, query);
    arrays_complete(load, ids);
    steps_add_launched_scripts(load);
    /* The daemon paces its polls by how long they take, and a slow slurmdbd must not slow them down. */
    bool answer_first = query->listing && site.accounting && has_listed;
    if (answer_first)
        accounting_add_usage(load->records, false);
    else /* a listing is of use even while accounting is down */
        add_from_accounting(load, other_id ? NULL : ids, query->listing ? NULL : &error);
    tags_settle(tags, load->records, load->asked);
    (query->listing ? serve_listing : serve_records)(load->records, load->asked);
    push_observe(load->records);
    request_answer(request, other_id, error);
    if (query->listing)
        has_listed = true;
    if (answer_first) {
        add_from_accounting(load, ids, NULL);
        serve_listing(load->records, load->asked);
    }
}
