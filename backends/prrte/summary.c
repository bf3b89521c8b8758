/* Adds ranks up, and finds the first cause of an end. */
#include "backends/prrte/summary.h"

#include <sys/wait.h>

/* A peer may see a rank vanish, and abort, before that rank's own supervisor has had a turn. */
#define HEAD_START_MICROSECONDS G_USEC_PER_SEC

static const Rank *row_of(const Word *word)
{
    const Record *report = word_report(word);
    return report && report->ranks ? report->ranks->pdata[0] : NULL;
}

static bool has_ended(const Word *word)
{
    return word && state_is_final(word_report(word)->state);
}

/* Whether it was ended for something that happened elsewhere. */
static bool is_bystander(const Record *report)
{
    static const char *const reasons[] = {REASON_OTHER_RANK, REASON_RUNTIME_ENDED, REASON_RUNTIME_DIED, NULL};
    return report->reason && g_strv_contains(reasons, report->reason);
}

bool summary_has_failed(const Word *word)
{
    State state = word ? word_report(word)->state : STATE_PENDING;
    return state == STATE_LOST || (state == STATE_FAILED && !is_bystander(word_report(word))) ||
           (row_of(word) && row_of(word)->state == STATE_FAILED);
}

static void add_row(Record *sum, const Process *process, const Word *word, State otherwise)
{
    Rank *row = row_of(word) ? shape_copy(row_of(word)) : rank_new();
    row->rank = sum->ranks->len;
    shape_set_text(&row->node, process->node);
    if (!row_of(word) || (otherwise == STATE_LOST && !state_is_final(row->state)))
        row->state = has_ended(word) ? STATE_LOST : otherwise;
    g_ptr_array_add(sum->ranks, row);
}

static void add_measure(gint64 *sum, gint64 value)
{
    if (value >= 0)
        *sum = MAX(*sum, 0) + value;
}

/* `otherwise` is the state of the ranks that have none. */
static Record *add_up(const Launch *launch, const GPtrArray *words, State otherwise)
{
    Record *sum = record_new();
    sum->tag = g_strdup(launch->key);
    sum->ranks = launch->ranked ? shape_list() : NULL;
    for (guint rank = 0; rank < words->len; rank++) {
        const Record *report = word_report(words->pdata[rank]);
        if (launch->ranked)
            add_row(sum, launch->processes->pdata[rank], words->pdata[rank], otherwise);
        if (!report)
            continue;
        sum->pid = rank == 0 ? report->pid : sum->pid;
        sum->started = sum->started ?: report->started;
        sum->ended = MAX(sum->ended, report->ended);
        sum->wall_ms = MAX(sum->wall_ms, report->wall_ms);
        add_measure(&sum->cpu_ms, report->cpu_ms);
        add_measure(&sum->max_rss_bytes, report->max_rss_bytes);
        add_measure(&sum->max_vm_bytes, report->max_vm_bytes);
    }
    return sum;
}

Record *summary_live(const Launch *launch, const GPtrArray *words)
{
    /* The run is in the first of these that any rank is in. */
    static const State states[] = {STATE_STARTING, STATE_RUNNING, STATE_SUSPENDED, STATE_ENDING};
    bool present[STATE_COUNT] = {0};
    Record *sum = add_up(launch, words, STATE_STARTING);
    sum->ended = 0;
    EACH(Word, word, words) {
        const Record *report = word_report(word);
        present[report ? report->state : STATE_STARTING] = true;
        if (report && !sum->reason && !is_bystander(report))
            sum->reason = g_strdup(report->reason);
    }
    /* One whose ranks have all succeeded goes on running until the runtime has had its say. */
    sum->state = STATE_RUNNING;
    for (State state = STATE_FAILED; state < STATE_COUNT; state++)
        present[STATE_ENDING] |= present[state];
    for (size_t i = G_N_ELEMENTS(states); i-- > 0;)
        sum->state = present[states[i]] ? states[i] : sum->state;
    return sum;
}

static void conclude(Record *sum, State state, gint64 status, char *reason)
{
    sum->state = state;
    sum->status = status;
    sum->reason = reason;
}

/* Whether a rank vanished in a way that its peers answer by aborting. Finalizing is collective, so one that
 * succeeded while another was still in MPI had not finalized. */
static bool has_deserted(const Record *report)
{
    int signal = report->status > 0 && WIFSIGNALED(report->status) ? WTERMSIG(report->status) : 0;
    return report->state == STATE_DONE || (report->state == STATE_FAILED && !is_bystander(report) && signal &&
                                           signal != SIGABRT && signal != SIGPIPE);
}

/* The rank that stopped first, among those that ended badly for a reason of their own; or -1. */
static int find_culprit(const GPtrArray *words, const Notice *end)
{
    const Word *named = end && end->rank >= 0 && end->rank < words->len ? words->pdata[end->rank] : NULL;
    bool aborted = named && word_report(named)->state != STATE_DONE && end->code < 128;
    int culprit = -1;
    gint64 earliest = G_MAXINT64;
    for (int rank = 0; rank < (int)words->len; rank++) {
        const Word *word = words->pdata[rank];
        if (!has_ended(word))
            continue;
        const Record *report = word_report(word);
        bool deserter = aborted && has_deserted(report);
        gint64 at = word->stopped_at - (deserter ? HEAD_START_MICROSECONDS : 0);
        if (at < earliest &&
            (deserter || word == named || (report->state != STATE_DONE && !is_bystander(report)))) {
            culprit = rank;
            earliest = at;
        }
    }
    return culprit;
}

static void blame(Record *sum, int rank, const Record *report, const Notice *end)
{
    if (report->state == STATE_DONE)
        conclude(sum, STATE_FAILED, 0, g_strdup_printf("rank %d exited without finalizing MPI", rank));
    else if (end && is_bystander(report))
        conclude(sum, STATE_FAILED, W_EXITCODE(end->code & 0xff, 0),
                 g_strdup_printf("rank %d aborted with status %d", rank, (int)end->code));
    else
        conclude(sum, report->state, report->status, g_strdup(report->reason));
}

Record *summary_final(const Launch *launch, const GPtrArray *words, const Notice *end)
{
    Record *sum = add_up(launch, words, STATE_LOST);
    end = launch->ranked ? end : NULL;
    int culprit = find_culprit(words, end);
    const Record *bystander = NULL;
    bool unheard = false;
    EACH(Word, word, words) {
        unheard |= !has_ended(word);
        if (has_ended(word) && is_bystander(word_report(word)))
            bystander = word_report(word);
    }
    if (culprit >= 0)
        blame(sum, culprit, word_report(words->pdata[culprit]), end);
    else if (unheard)
        conclude(sum, STATE_LOST, -1, g_strdup(end ? "supervisor-died" : REASON_RUNTIME_DIED));
    else if (bystander)
        conclude(sum, STATE_FAILED, bystander->status, g_strdup(bystander->reason));
    else if (launch->ranked && !end)
        conclude(sum, STATE_LOST, -1, g_strdup("no-word-from-runtime"));
    else
        conclude(sum, STATE_DONE, 0, NULL);
    return sum;
}
