/* Accounts for every job that the daemon asks about: by bjobs, by bhist, or as lost. */
#include "backends/lsf/query.h"

#include <string.h>
#include <time.h>

#include "backends/common/census.h"
#include "backends/lsf/load.h"
#include "backends/lsf/machine.h"
#include "backends/lsf/mark.h"
#include "backends/lsf/record.h"
#include "backends/lsf/site.h"
#include "backends/protocol/jobid.h"

/* How long good listings must lack a submission before the search for it ends. */
#define TAG_PATIENCE (20 * G_TIME_SPAN_SECOND)
/* No site's CLEAN_PERIOD is shorter, so a younger array has all its elements. */
#define WHOLE_SECONDS 60

/* Whether bjobs has said that it has no such job, or has listed the array without these tasks. */
static bool is_denied(const Load *load, const char *id)
{
    g_auto(JobId) parsed = {0};
    if (!job_id_parse(id, &parsed) || g_hash_table_contains(load->unknown, parsed.base))
        return true;
    gint64 number = g_ascii_strtoll(parsed.base, NULL, 10);
    const Report *sibling = NULL;
    EACH(Report, report, load->reports)
        sibling = report->number == number ? report : sibling;
    if (!sibling || !sibling->index || (parsed.part != PART_TASK && parsed.part != PART_BUNDLE))
        return sibling != NULL;
    g_auto(Mark) mark = mark_parse(sibling->command);
    int first = parsed.indices ? hwloc_bitmap_first(parsed.indices) : parsed.index;
    g_autofree char *element = g_strdup_printf("%s[%d]", parsed.base, first + mark.shifted);
    g_autoptr(Load) probe = load_new();
    return load_jobs(probe, (char *[]){element, NULL}, false, NULL) &&
           g_hash_table_contains(probe->unknown, element);
}

/* An answer may have been cut, so what a listing lacks is asked for by name before it counts as gone. */
static bool add_missing(Load *load, char *const *ids, GError **error)
{
    g_auto(GStrv) absent = census_missing(ids, load->records);
    g_auto(GStrv) absent_bases = load_bases(absent);
    if (!load_jobs(load, absent_bases, false, error))
        return false;
    g_auto(GStrv) missing = census_missing(ids, load->records);
    g_autoptr(GStrvBuilder) denied = g_strv_builder_new();
    for (char **id = missing; *id; id++)
        if (is_denied(load, *id))
            g_strv_builder_add(denied, *id);
    g_auto(GStrv) gone = g_strv_builder_end(denied);
    g_auto(GStrv) gone_bases = load_bases(gone);
    if (!load_history(load, gone_bases, error))
        return false;
    census_add_lost(gone, load->records, "not-in-history");
    return true;
}

/* LSF drops the elements of an array one by one. A lookup fetches them from bhist, and a listing warns. */
static bool complete_arrays(Load *load, const Query *query, GError **error)
{
    bool doubt = false;
    EACH(Record, record, load->records) {
        bool old =
            strchr(record->id, '_') && record->submitted && time(NULL) - record->submitted > WHOLE_SECONDS;
        record->partial = old && query->listing;
        doubt |= old && !query->listing;
    }
    g_auto(GStrv) bases = doubt ? load_bases(query->ids) : NULL;
    return !doubt || load_history(load, bases, error);
}

static bool has_tag(const Load *load, const char *tag)
{
    EACH(Record, record, load->records)
        if (g_strcmp0(record->tag, tag) == 0)
            return true;
    return false;
}

/* Only the thread for listings runs this. `load` is NULL after a failure, which starts each search anew. */
static void settle_tags(Load *load, char *const *tags)
{
    static GHashTable *missed; /* from a tag to the time since which it is missing */
    g_autoptr(GHashTable) before = missed;
    missed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(Load) past = NULL;
    for (; load && *tags; tags++) {
        const gint64 *since = (before ? g_hash_table_lookup(before, *tags) : NULL) ?: &load->asked;
        if (has_tag(load, *tags))
            continue;
        g_hash_table_insert(missed, g_strdup(*tags), g_memdup2(since, sizeof *since));
        if (load->asked - *since < TAG_PATIENCE)
            continue;
        if (!past && !load_history(past = load_new(), NULL, NULL))
            return;
        EACH(Record, record, past->records)
            if (g_strcmp0(record->tag, *tags) == 0)
                g_ptr_array_add(load->records, shape_ref(record));
        if (has_tag(past, *tags))
            continue;
        Record *verdict = record_new();
        verdict->tag = g_strdup(*tags);
        verdict->state = STATE_LOST;
        verdict->reason = g_strdup("bsub's answer was lost, and LSF knows of no such job");
        g_ptr_array_add(load->records, verdict);
    }
}

static bool go_on(const Command *command G_GNUC_UNUSED, void *data G_GNUC_UNUSED,
                  GError **error G_GNUC_UNUSED)
{
    return true;
}

/* Without `bsub -ti`, a job whose parent has failed would wait for ever. */
static void kill_orphans(const Load *load)
{
    g_autoptr(GStrvBuilder) orphans = g_strv_builder_new();
    EACH(Report, report, load->reports) {
        g_auto(Mark) mark = mark_parse(report_is_orphan(report) ? report->command : NULL);
        if (!mark.reaps)
            continue;
        load_note_kill(report, "dependency");
        g_strv_builder_add(orphans, report->id);
    }
    g_auto(GStrv) ids = g_strv_builder_end(orphans);
    site_run_for((char *[]){"bkill", NULL}, ids, 60, go_on, NULL, NULL);
}

void query_run(Ticket ticket, const void *body)
{
    const Query *query = body;
    g_autoptr(GError) error = NULL;
    g_autoptr(Load) load = load_new();
    bool good = (!query->listing || load_all(load, &error)) && (!query->machine || machine_send(&error));
    /* A listing is of use even while bhist fails. The jobs that wait for it are asked about again. */
    if (good)
        add_missing(load, query->ids, query->listing ? NULL : &error);
    if (!error)
        complete_arrays(load, query, &error);
    if (query->listing) {
        settle_tags(good ? load : NULL, query->tags);
        kill_orphans(load);
    }
    (query->listing && good ? serve_listing : serve_records)(load->records, load->asked);
    serve_answer(ticket, NULL, error);
}
