/* bjobs does not count requeues, and outside IBM's LSF it does not say why a job ended. bhist knows both but
 * reads logs, so it is asked once for each such change, and its answer is remembered. */
#include "backends/lsf/load.h"

#include <string.h>
#include <time.h>

#include "backends/lsf/record.h"
#include "backends/lsf/site.h"

#define LOOKUP_SECONDS 10
#define LISTING_SECONDS 120
/* How long LSF's log may lack an end that bjobs shows. */
#define LOG_LAG 120

typedef struct {
    gint64 started, ended, wait_status; /* as bjobs last had them */
    Report *history;                    /* bhist's, for just these times */
    gint64 restarts;
    bool final, killing;
    gint64 doubt; /* until then, bhist may yet tell of a requeue that bjobs has shown */
    const char *reason;
    gint64 seen;
} Memory;

static GMutex lock;
static GHashTable *memories; /* by LSF's ID */

#define LOCKED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock)

static void memory_free(void *memory)
{
    shape_unref(((Memory *)memory)->history);
    g_free(memory);
}

static Memory *memory_of(const Report *report)
{
    memories = memories ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, memory_free);
    Memory *memory = g_hash_table_lookup(memories, report->id);
    if (!memory)
        g_hash_table_insert(memories, g_strdup(report->id), memory = g_new0(Memory, 1));
    memory->seen = g_get_monotonic_time();
    return memory;
}

void load_note_kill(const Report *report, const char *reason)
{
    LOCKED;
    Memory *memory = memory_of(report);
    memory->killing = true;
    memory->reason = reason;
}

Load *load_new(void)
{
    Load load = {g_get_monotonic_time(), shape_list(), shape_list(),
                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&load, sizeof load);
}

void load_free(Load *load)
{
    g_ptr_array_unref(load->reports);
    g_ptr_array_unref(load->records);
    g_hash_table_unref(load->unknown);
    g_free(load);
}

static bool as_outage(GError **error)
{
    if (error && *error)
        (*error)->code = EHOSTDOWN;
    return false;
}

/* What one command has said so far. */
typedef struct {
    GPtrArray *reports;
    GHashTable *unknown;
} Answer;

/* Both commands also fail when there is merely no such job, so their words decide. */
static bool take_answer(const Command *command, void *data, GError **error)
{
    Answer *answer = data;
    g_autofree char *said =
        g_strconcat(command->err->str, "\n", command->out->len < 100 ? command->out->str : "", NULL);
    g_auto(GStrv) lines = g_strsplit(said, "\n", -1);
    bool none = false, other = false;
    for (char **line = lines; *line; line++) {
        bool one = g_pattern_match_simple("Job <*> is not found", *line);
        if (one)
            g_hash_table_add(answer->unknown,
                             g_strndup(*line + strlen("Job <"), strcspn(*line, ">") - strlen("Job <")));
        if (one || g_pattern_match_simple("No *job found*", *line))
            none = true;
        else if (**line)
            other = true;
    }
    if (!command->succeeded && (other || !none))
        return site_fail_as(command, error);
    g_ptr_array_extend_and_steal(answer->reports, reports_parse(command->out->str, time(NULL)));
    /* Silence from bhist must not pass for "no such job". */
    return answer->reports->len || none || fail(error, EHOSTDOWN, "LSF's answer was empty or cut short");
}

/* For all in scope if `ids` is NULL. */
static bool ask(const char *line, char *const *ids, int seconds, Answer *answer, GError **error)
{
    g_autofree char *full = g_strconcat(line, ids || site.all_users ? " -u all" : "", NULL);
    g_auto(GStrv) words = g_strsplit(full, " ", -1);
    g_auto(Command) command = {0};
    bool good = ids ? site_run_for(words, ids, seconds, take_answer, answer, error)
                    : site_run(&command, words, seconds, error) && take_answer(&command, answer, error);
    return good || as_outage(error);
}

/* From ID to Report, or NULL on failure. Of jobs that have had the same ID, the last counts. */
static GHashTable *ask_history(char *const *ids, GError **error)
{
    g_autoptr(Load) scratch = load_new();
    Answer answer = {scratch->reports, scratch->unknown};
    if (!ask(ids ? "bhist -l -n 0" : "bhist -l -a", ids, LISTING_SECONDS, &answer, error))
        return NULL;
    GHashTable *histories = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)shape_unref);
    EACH(Report, report, answer.reports) {
        const Report *other = g_hash_table_lookup(histories, report->id);
        if (!other || other->submitted <= report->submitted)
            g_hash_table_replace(histories, report->id, shape_ref(report));
    }
    return histories;
}

static bool needs_history(const Report *report)
{
    LOCKED;
    const Memory *memory = memory_of(report);
    bool again =
        (memory->started && memory->started != report->started) ||
        (memory->ended && (memory->ended != report->ended || memory->wait_status != report->wait_status)) ||
        memory->doubt > time(NULL);
    bool unexplained = !site.ibm || (report->term && g_str_has_prefix(report->term, "TERM_REQUEUE"));
    return again || (report->ended && unexplained && !memory->history);
}

/* `history` is what bhist has just said, or NULL if it has nothing. */
static void learn(Memory *memory, const Report *report, Report *history)
{
    g_clear_pointer(&memory->history, shape_unref);
    if (history && history->restarts != memory->restarts)
        *memory = (Memory){.restarts = history->restarts, .seen = memory->seen};
    else if (memory->final && !report->ended)
        memory->doubt = time(NULL) + LOG_LAG;
    if (report->ended && (!history || history->ended))
        memory->history = shape_ref(history ?: report);
}

/* Adds to a report of bjobs what is known from bhist. */
static void amend(Report *report, const Memory *memory, const Report *history)
{
    report->restarts = memory->restarts;
    if (memory->history) {
        report->killed = memory->history->killed;
        report->run_seconds = memory->history->run_seconds;
    }
    /* A job that is being requeued shows as EXIT for a moment. */
    if (report->ended && history && history->restarts && !history->ended && !history->started) {
        shape_set_text(&report->status, "PEND");
        report->started = 0;
    }
}

static Record *conclude(Report *report, bool consulted, Report *history)
{
    LOCKED;
    Memory *memory = memory_of(report);
    if (consulted)
        learn(memory, report, history);
    memory->started = report->started;
    memory->ended = report->ended;
    memory->wait_status = report->wait_status;
    amend(report, memory, history);
    Record *record = record_from(report);
    /* The two commands may speak of different runs, or the log may be behind. */
    bool differ = history && (!history->ended ||
                              (report->wait_status >= 0 && history->wait_status != report->wait_status));
    bool early = differ && state_is_final(record->state) && time(NULL) - report->ended < LOG_LAG;
    if (early || (memory->killing && record->state == STATE_RUNNING)) {
        record->state = STATE_ENDING;
        record->ended = 0;
        memory->doubt = early ? report->ended + LOG_LAG : memory->doubt;
    }
    memory->final = state_is_final(record->state);
    memory->doubt = memory->final ? 0 : memory->doubt;
    if (memory->reason && record->state == STATE_CANCELLED)
        shape_set_text(&record->reason, memory->reason);
    return record;
}

/* Those reports that the load lacks. An ID that stands twice in one answer is left out, since one of the two
 * may be no more than text in another job's name. */
static GPtrArray *choose_new(const Load *load, const GPtrArray *reports)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) doubtful = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Report, report, load->reports)
        g_hash_table_add(seen, report->id);
    EACH(Report, report, reports)
        if (!g_hash_table_add(seen, report->id))
            g_hash_table_add(doubtful, report->id);
    GPtrArray *chosen = g_ptr_array_new();
    EACH(Report, report, reports)
        if (!g_hash_table_contains(doubtful, report->id))
            g_ptr_array_add(chosen, report);
    return chosen;
}

static bool load_current(Load *load, char *const *ids, bool recount, GError **error)
{
    g_autoptr(GPtrArray) all = shape_list();
    if (!ask("bjobs -a -UF", ids, ids ? LOOKUP_SECONDS : LISTING_SECONDS, &(Answer){all, load->unknown},
             error))
        return false;
    g_autoptr(GPtrArray) reports = choose_new(load, all);
    g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Report, report, reports)
        if (recount || needs_history(report))
            g_hash_table_add(open, report->id);
    g_autofree char **open_ids = (char **)g_hash_table_get_keys_as_array(open, NULL);
    g_autoptr(GHashTable) histories = ask_history(open_ids, error);
    EACH(Report, report, reports) {
        bool consulted = g_hash_table_contains(open, report->id);
        if (consulted && !histories)
            continue;
        g_ptr_array_add(
            load->records,
            conclude(report, consulted, consulted ? g_hash_table_lookup(histories, report->id) : NULL));
        g_ptr_array_add(load->reports, shape_ref(report));
    }
    return histories != NULL;
}

static gboolean is_stale(void *id G_GNUC_UNUSED, void *memory, void *asked)
{
    return ((Memory *)memory)->seen < *(gint64 *)asked - 10 * G_TIME_SPAN_MINUTE;
}

bool load_all(Load *load, GError **error)
{
    if (!load_current(load, NULL, false, error))
        return false;
    LOCKED;
    if (memories)
        g_hash_table_foreach_remove(memories, is_stale, &load->asked);
    return true;
}

bool load_jobs(Load *load, char *const *ids, bool recount, GError **error)
{
    return load_current(load, ids, recount, error);
}

bool load_history(Load *load, char *const *ids, GError **error)
{
    g_autoptr(GHashTable) histories = ask_history(ids, error);
    if (!histories)
        return false;
    EACH(Report, report, load->reports)
        g_hash_table_remove(histories, report->id);
    EACH_VALUE(Report, report, histories) {
        if (!report->ended)
            continue;
        g_ptr_array_add(load->records, record_from(report));
        g_ptr_array_add(load->reports, shape_ref(report));
    }
    return true;
}

GStrv load_bases(char *const *ids)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *bases = g_ptr_array_new();
    for (; *ids; ids++) {
        g_autofree char *base = g_strndup(*ids, strspn(*ids, G_CSET_DIGITS));
        /* To LSF, 0 means every job. */
        if (strlen(base) > 9 || *base < '1' || g_hash_table_contains(seen, base))
            continue;
        g_hash_table_add(seen, base);
        g_ptr_array_add(bases, g_steal_pointer(&base));
    }
    g_ptr_array_add(bases, NULL);
    return (GStrv)g_ptr_array_free(bases, false);
}
