/* Spawns runs, and decides when all that will be known of one is. */
#include "backends/prrte/flight.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "backends/protocol/program.h"
#include "backends/prrte/runtime.h"
#include "backends/prrte/summary.h"
#include "backends/runner/journal.h"
#include "backends/supervisor/tree.h"

/* In milliseconds, as are all times here. */
#define LAST_WORDS 8000        /* for the ranks of a PMIx job that is gone to kill what is left, and say so */
#define VERDICT 2000           /* for the runtime to say which rank was to blame */
#define LONGEST_VERDICT 120000 /* the same, if the result hangs on it */
#define QUICKEST_LOOK 10
#define SLOWEST_LOOK 250

typedef struct {
    GDestroyNotify done;
    void *data;
    gint64 orders; /* it is kept when the ranks have obeyed so many */
} Promise;

typedef struct {
    char *key, *mailbox;
    Launch *launch;   /* without what only the ranks need; NULL for an adopted run that never started */
    GPtrArray *words; /* of Word or NULL, for each rank */
    char *job;        /* its PMIx namespace, once that is known */
    char *refusal;    /* of the runtime, to spawn it */
    bool inherited;   /* it was spawned through an earlier connection */
    bool stopped;     /* it has been told to end */
    bool ended;       /* the last report has been given */
    gint64 orders;
    GQueue promises; /* of Promise */
    Record *told;
    gint64 stirred_at, gone_since, silent_since;
    guint timer;
} Flight;

static struct {
    char *directory;
    Reporter reporter;
    GHashTable *by_key, *by_job;
} flights;

static gint64 now(void)
{
    return g_get_monotonic_time() / 1000;
}

static gboolean on_timer(void *data);

static void review_in(Flight *flight, guint wait)
{
    g_clear_handle_id(&flight->timer, g_source_remove);
    if (!flight->ended)
        flight->timer =
            g_timeout_add_full(wait ? G_PRIORITY_DEFAULT : G_PRIORITY_HIGH, wait, on_timer, flight, NULL);
}

static Flight *flight_new(const char *key)
{
    Flight *flight = g_new0(Flight, 1);
    flight->key = g_strdup(key);
    flight->mailbox = g_build_filename(flights.directory, key, NULL);
    flight->words = shape_list();
    flight->stirred_at = now();
    g_hash_table_insert(flights.by_key, flight->key, flight);
    return flight;
}

static void take_launch(Flight *flight, const Launch *launch)
{
    flight->launch = shape_copy(launch);
    g_clear_pointer(&flight->launch->script, g_bytes_unref);
    g_clear_pointer(&flight->launch->environment, g_strfreev);
    g_ptr_array_set_size(flight->words, (int)launch->processes->len);
}

static void flight_free(Flight *flight)
{
    g_hash_table_remove(flights.by_key, flight->key);
    if (flight->job)
        g_hash_table_remove(flights.by_job, flight->job);
    g_clear_handle_id(&flight->timer, g_source_remove);
    mailbox_remove(flight->mailbox);
    shape_unref(flight->launch);
    shape_unref(flight->told);
    g_ptr_array_unref(flight->words);
    g_free(flight->key);
    g_free(flight->mailbox);
    g_free(flight->job);
    g_free(flight->refusal);
    g_free(flight);
}

static void learn_job(Flight *flight, const char *job)
{
    if (job && !flight->job)
        g_hash_table_replace(flights.by_job, flight->job = g_strdup(job), flight);
}

static bool is_final(const Word *word)
{
    return word && state_is_final(word_report(word)->state);
}

static void wake(const Flight *flight, const Word *word)
{
    if (word && word->near_pid > 0 && word->obeyed < flight->orders && !is_final(word))
        kill((pid_t)word->near_pid, WAKE_SIGNAL);
}

static void listen_to(Flight *flight, guint rank)
{
    Word *word = is_final(flight->words->pdata[rank]) ? NULL : mailbox_hear(flight->mailbox, rank);
    if (!word)
        return;
    shape_unref(flight->words->pdata[rank]);
    flight->words->pdata[rank] = word;
    learn_job(flight, word->job);
    wake(flight, word);
}

/* Whether the rank would ring if it had news. */
static bool rings(const Word *word)
{
    return word && word->near_pid > 0;
}

static void listen_to_all(Flight *flight, bool even_if_they_ring)
{
    for (guint rank = 0; rank < flight->words->len; rank++)
        if (even_if_they_ring || !rings(flight->words->pdata[rank]))
            listen_to(flight, rank);
}

static void post(Flight *flight, const Order *order)
{
    /* An order to end that could not be written counts, so that the ranks are woken. */
    if (!mailbox_post(flight->mailbox, order) && order->kind != ORDER_END)
        return;
    flight->orders++;
    flight->stopped |= order->kind == ORDER_END;
    flight->stirred_at = now();
    EACH(Word, word, flight->words)
        wake(flight, word);
}

static void stop_the_rest(Flight *flight)
{
    g_autoptr(Order) order = order_new();
    order->kind = ORDER_END;
    order->reason = g_strdup(REASON_OTHER_RANK);
    post(flight, order);
}

typedef struct {
    guint heard, final, done;
    bool failed;   /* one has */
    bool quiet;    /* one must be looked at */
    gint64 obeyed; /* by all that run */
} Tally;

static Tally tally(const Flight *flight)
{
    Tally sum = {.obeyed = flight->orders};
    EACH(Word, word, flight->words) {
        sum.heard += word != NULL;
        sum.final += is_final(word);
        sum.done += word && word_report(word)->state == STATE_DONE;
        sum.failed |= summary_has_failed(word);
        sum.quiet |= !is_final(word) && !rings(word);
        if (word && !is_final(word))
            sum.obeyed = MIN(sum.obeyed, word->obeyed);
    }
    return sum;
}

static Record *report_of(const Flight *flight, State state, char *reason)
{
    Record *report = record_new();
    report->tag = g_strdup(flight->key);
    report->state = state;
    report->reason = reason;
    return report;
}

/* The report on a run that is now certain never to start, or NULL. */
static Record *give_up_start(const Flight *flight, const Notice *end)
{
    if (!(flight->stopped || flight->inherited || flight->refusal || end) || !mailbox_revoke(flight->mailbox))
        return NULL;
    if (flight->stopped || (!flight->refusal && !end))
        return report_of(flight, STATE_PENDING, NULL);
    if (flight->refusal)
        return report_of(flight, STATE_FAILED,
                         g_strconcat("the runtime cannot launch it: ", flight->refusal, NULL));
    return report_of(flight, STATE_FAILED, g_strdup_printf("its hosts cannot use %s", flights.directory));
}

static gint64 lasted(gint64 *since, bool condition)
{
    *since = condition ? *since ?: now() : 0;
    return condition ? now() - *since : -1;
}

/* The last report, if the time for it has come; or NULL. */
static Record *judge(Flight *flight, Tally sum)
{
    const Notice *end = runtime_end_of(flight->job);
    Record *unstarted = sum.heard ? NULL : give_up_start(flight, end);
    if (unstarted)
        return unstarted;
    guint size = flight->words->len;
    gint64 gone = lasted(&flight->gone_since,
                         end || flight->refusal || (flight->inherited && runtime_lacks(flight->job)));
    gint64 silent = lasted(&flight->silent_since, sum.final == size);
    bool hopeless = sum.done < size || gone >= VERDICT;
    bool complete = silent >= (end || !flight->launch->ranked ? 0 : hopeless ? VERDICT : LONGEST_VERDICT);
    if (!complete && gone < LAST_WORDS)
        return NULL;
    if (silent < 0)
        tree_kill_orphans(flight->key, NULL);
    return summary_final(flight->launch, flight->words, end);
}

static void keep_promises(Flight *flight, gint64 obeyed)
{
    for (const Promise *next; (next = g_queue_peek_head(&flight->promises)) && next->orders <= obeyed;) {
        g_autofree Promise *promise = g_queue_pop_head(&flight->promises);
        promise->done(promise->data);
    }
}

/* Takes over the report. */
static void tell(Flight *flight, Record *report)
{
    bool new = !flight->told || !shape_equal(report, flight->told);
    shape_unref(flight->told);
    flight->told = report;
    flight->ended = state_is_final(report->state) || report->state == STATE_PENDING;
    if (new)
        flights.reporter(report);
}

static void review(Flight *flight)
{
    listen_to_all(flight, flight->gone_since);
    Tally sum = tally(flight);
    Record *last = judge(flight, sum);
    if (!last && !flight->stopped && sum.final < flight->words->len &&
        ((sum.failed && flight->launch->kill_on_bad_exit) || flight->refusal))
        stop_the_rest(flight);
    if (last || sum.heard || flight->inherited)
        tell(flight, last ?: summary_live(flight->launch, flight->words));
    keep_promises(flight, last ? G_MAXINT64 : sum.obeyed);
    /* A look costs a call to the file server for each rank, so a wide run gets fewer. */
    if (!flight->timer && (sum.quiet || flight->gone_since || flight->silent_since))
        review_in(flight,
                  CLAMP((now() - flight->stirred_at) / 4, QUICKEST_LOOK, SLOWEST_LOOK + flight->words->len));
}

static gboolean on_timer(void *data)
{
    Flight *flight = data;
    flight->timer = 0;
    if (flight->launch)
        review(flight);
    else if (flight->refusal)
        tell(flight, report_of(flight, STATE_LOST, g_strdup(flight->refusal)));
    else
        tell(flight, report_of(flight, STATE_PENDING, NULL));
    return G_SOURCE_REMOVE;
}

static gboolean on_bell(int bell, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    Ring heard[PIPE_BUF / sizeof(Ring)];
    ssize_t got = read(bell, heard, sizeof heard);
    for (Ring *ring = heard; ring < heard + got / (ssize_t)sizeof(Ring); ring++) {
        ring->key[KEY_BYTES - 1] = '\0';
        Flight *flight = g_hash_table_lookup(flights.by_key, ring->key);
        if (flight && ring->rank < flight->words->len) {
            listen_to(flight, ring->rank);
            review_in(flight, 0);
        }
    }
    /* The pipe may have been full, and have turned rings away. */
    if (got == sizeof heard)
        EACH_VALUE(Flight, flight, flights.by_key) {
            listen_to_all(flight, true);
            review_in(flight, 0);
        }
    return G_SOURCE_CONTINUE;
}

static void adopt(const char *key)
{
    Flight *flight = flight_new(key);
    bool begun = !mailbox_revoke(flight->mailbox);
    g_autoptr(Launch) launch = begun ? mailbox_begin(flight->mailbox) : NULL;
    g_autoptr(GPtrArray) orders = shape_list();
    mailbox_collect(flight->mailbox, &(off_t){0}, orders);
    flight->orders = orders->len;
    flight->inherited = true;
    if (launch && launch->processes)
        take_launch(flight, launch);
    else if (begun || journal_crossed_boot())
        flight->refusal = g_strdup(journal_crossed_boot() ? "host-rebooted" : "its launch cannot be read");
    listen_to_all(flight, true);
    review_in(flight, 0);
}

bool flights_open(const char *directory, char *const *keys, Reporter reporter, GError **error)
{
    g_autofree char *path = g_build_filename(directory, BELL_NAME, NULL);
    int bell = -1;
    if (g_mkdir_with_parents(directory, 0700) != 0 || (mkfifo(path, 0600) != 0 && errno != EEXIST) ||
        (bell = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot use %s", directory);
    g_unix_fd_add(bell, G_IO_IN, on_bell, NULL);
    flights.directory = g_strdup(directory);
    flights.reporter = reporter;
    flights.by_key = g_hash_table_new(g_str_hash, g_str_equal);
    flights.by_job = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *keys; keys++)
        adopt(*keys);

    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *mailbox = g_build_filename(directory, name, NULL);
        if (!g_hash_table_contains(flights.by_key, name))
            mailbox_remove(mailbox);
    }
    return true;
}

static void empty_if_shared(const char *path, bool *truncate_it, GHashTable *users)
{
    if (*truncate_it && GPOINTER_TO_INT(g_hash_table_lookup(users, path)) > 1) {
        G_GNUC_UNUSED int failed = truncate(path, 0);
        *truncate_it = false;
    }
}

static void count_user(GHashTable *users, char *path)
{
    if (path)
        g_hash_table_insert(users, path,
                            GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(users, path)) + 1));
}

/* Ranks start in any order, so none of them may truncate a file that another writes to. */
static void empty_shared_files(const Launch *launch)
{
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Process, process, launch->processes) {
        count_user(users, process->output);
        count_user(users, g_strcmp0(process->error, process->output) != 0 ? process->error : NULL);
    }
    EACH(Process, process, launch->processes) {
        empty_if_shared(process->output, &process->truncate_output, users);
        empty_if_shared(process->error, &process->truncate_error, users);
    }
}

bool flight_start(Launch *launch, GError **error)
{
    Flight *flight = flight_new(launch->key);
    g_autofree char *program = program_path("rank");
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();
    EACH(Process, process, launch->processes)
        g_strv_builder_add(hosts, process->node);
    g_autoptr(Spawn) spawn = spawn_new();
    spawn->key = g_strdup(launch->key);
    spawn->command = g_strdupv((char *[]){program, flight->mailbox, (char *)g_get_host_name(), NULL});
    spawn->hosts = g_strv_builder_end(hosts);
    empty_shared_files(launch);
    if (!mailbox_create(flight->mailbox, launch, error) || !runtime_spawn(spawn, error)) {
        flight_free(flight);
        return false;
    }
    take_launch(flight, launch);
    review_in(flight, QUICKEST_LOOK);
    return true;
}

void flight_order(const char *key, const Order *order, GDestroyNotify done, void *data)
{
    Flight *flight = g_hash_table_lookup(flights.by_key, key);
    if (!flight || flight->ended || !flight->launch) {
        if (done)
            done(data);
        return;
    }
    post(flight, order);
    if (done)
        g_queue_push_tail(&flight->promises,
                          g_memdup2(&(Promise){done, data, flight->orders}, sizeof(Promise)));
    review_in(flight, 0);
}

void flight_release(const char *key)
{
    Flight *flight = g_hash_table_lookup(flights.by_key, key);
    if (flight && flight->ended)
        flight_free(flight);
}

guint flights_count(void)
{
    return flights.by_key ? g_hash_table_size(flights.by_key) : 0;
}

void flights_reconsider(void)
{
    if (flights.by_key)
        EACH_VALUE(Flight, flight, flights.by_key) {
            flight->inherited = true;
            review_in(flight, 0);
        }
}

void flights_hear(const Notice *notice)
{
    bool spawned = notice->kind == NOTICE_SPAWNED;
    Flight *flight =
        g_hash_table_lookup(spawned ? flights.by_key : flights.by_job, spawned ? notice->key : notice->job);
    if (!flight || !flight->launch)
        return;
    learn_job(flight, notice->job);
    if (spawned)
        flight->refusal = g_strdup(notice->error);
    listen_to_all(flight, !spawned);
    review_in(flight, 0);
}
