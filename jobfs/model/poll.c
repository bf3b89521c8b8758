/* Paces the listings, and shares each question among all who have it. */
#include "jobfs/model/poll.h"

#include <string.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/link/link.h"
#include "jobfs/model/block.h"
#include "jobfs/model/roll.h"
#include "jobfs/model/wait.h"
#include "jobfs/store/store.h"

#define IDLE_INTERVAL (15 * SECONDS)
#define LONGEST_INTERVAL (120 * SECONDS)
#define DUTY 50 /* at most one part in this many of the time is spent in listings */
#define SLOW_ANSWER (1500 * MILLISECONDS)
#define HUNG_BACKEND (300 * SECONDS)
#define FEW_JOBS 4
#define CALM_ROUNDS 5
#define COSTLY_LISTING (3 * MILLISECONDS)
#define UNREAD_DUTY 15000 /* as DUTY, for listings that nobody reads; a login node may have 300 mounts */
#define MAX_QUESTIONS 256

/* A question that is asked again and again, of which one is under way at a time. */
typedef struct {
    gint64 began;    /* the one under way, or 0 */
    gint64 good;     /* when the last good one began */
    gint64 used;     /* when a reader last wanted it */
    GSList *current; /* who waits for the one under way */
    GSList *next;    /* who waits for the one after */
} Round;

typedef struct {
    char *base;
    gint64 ended; /* 0 while under way */
    char *alias;
    GSList *current, *next;
} Question;

static void ring(void);
static void drop_old_questions(void);

static struct {
    Round jobs, machine;
    gint64 attached, last_end, count;
    gint64 took[2]; /* the last two good listings; one slow one alone does not stretch the interval */
    double jitter;
    unsigned failures, calm_rounds;
    bool urgent, glancing;
    char *trouble;
    GHashTable *questions; /* base -> Question */
    unsigned asking;
    Alarm alarm, tidy;
} poller = {.alarm = {ring}, .tidy = {drop_old_questions}};

static gint64 since(gint64 moment)
{
    return moment ? g_get_monotonic_time() - moment : G_MAXINT64;
}

static gint64 interval(void)
{
    return CLAMP(DUTY * MIN(poller.took[0], poller.took[1]), config.poll, MAX(config.poll, LONGEST_INTERVAL));
}

static bool is_fresh(const Round *round)
{
    return since(round->good) <= interval() * 5 / 4 + 2 * poller.took[0];
}

/* Microseconds until the next listing is due. */
static gint64 time_left(void)
{
    gint64 pause = interval();
    if (poller.urgent)
        return 0;
    if (poller.failures)
        pause = MIN(config.poll / 2 << MIN(poller.failures, 3), MAX(config.poll, 4 * SECONDS));
    else if (poller.jobs.next)
        pause /= 2;
    else if (!link_welcome()->polled)
        return G_MAXINT64;
    else if (!g_hash_table_size(live_jobs) && !blocks_are_active() && since(poller.jobs.used) > IDLE_INTERVAL)
        pause = MAX(pause, IDLE_INTERVAL);
    return (gint64)((double)pause * poller.jitter) - MIN(since(poller.last_end), 2 * pause);
}

void poll_review(void)
{
    if (!link_welcome())
        return;
    gint64 left = poller.jobs.began ? HUNG_BACKEND - since(poller.jobs.began) : time_left();
    if (left != G_MAXINT64)
        alarm_set(&poller.alarm, left);
}

static void tell_listeners(void *listeners, const GError *error G_GNUC_UNUSED)
{
    listeners_fire((GSList **)&listeners, NULL);
}

/* Fires the list once the records that came before the answer are shown. */
static void conclude(GSList **listeners, const GError *error)
{
    if (error)
        listeners_fire(listeners, error);
    else if (*listeners)
        store_flush(tell_listeners, g_steal_pointer(listeners));
}

static void begin(Round *round)
{
    round->began = g_get_monotonic_time();
    round->current = g_steal_pointer(&round->next);
}

static void end(Round *round, const GError *error)
{
    round->good = error ? round->good : round->began;
    round->began = 0;
    conclude(&round->current, error);
}

static void ask_machine(void);

static void on_machine(void *data G_GNUC_UNUSED, const Result *result G_GNUC_UNUSED, const GError *error)
{
    end(&poller.machine, error);
    if (poller.machine.next)
        ask_machine();
}

static void ask_machine(void)
{
    if (poller.machine.began)
        return;
    g_autoptr(Query) query = query_new();
    query->machine = true;
    begin(&poller.machine);
    link_request(NULL, MESSAGE_QUERY, query, on_machine, NULL);
}

static void on_listing(void *data G_GNUC_UNUSED, const Result *result G_GNUC_UNUSED, const GError *error)
{
    if (!error) {
        poller.took[1] = poller.took[0];
        poller.took[0] = since(poller.jobs.began);
    }
    if (!error != !poller.trouble) {
        g_message("%s", error ? error->message : "the scheduler answers again");
        subject_touch(top, BIT(ASPECT_STATUS));
    }
    shape_set_text(&poller.trouble, error ? error->message : NULL);
    poller.failures = error ? poller.failures + 1 : 0;
    poller.last_end = g_get_monotonic_time();
    poller.jitter = g_random_double_range(1, 1.1);
    end(&poller.jobs, error);
    poll_review();
}

static void ignore_answer(void *data G_GNUC_UNUSED, const Result *result G_GNUC_UNUSED,
                          const GError *error G_GNUC_UNUSED)
{
}

static void send_roll(const Identity *worker, const void *query)
{
    link_request(worker, MESSAGE_QUERY, query, worker ? ignore_answer : on_listing, NULL);
}

static void ask_listing(void)
{
    poller.urgent = false;
    poller.count++;
    begin(&poller.jobs);
    roll_call(send_roll);

    /* Nodes and reservations are followed only once someone cares, and slowly unless they still do. */
    bool keen = blocks_are_active() || since(poller.machine.used) < IDLE_INTERVAL;
    if (keen || (poller.machine.used && since(poller.machine.good) > IDLE_INTERVAL))
        ask_machine();
}

static void on_glance(void *data G_GNUC_UNUSED, const Result *result G_GNUC_UNUSED, const GError *error)
{
    poller.glancing = false;
    poller.urgent |= error != NULL;
    poll_review();
}

/* A listing makes a big scheduler walk through everybody's jobs. While there are only waiters, on a few jobs,
 * most polls ask for just those. Returns false if this one has to be a listing. */
static bool ask_glance(void)
{
    gint64 cost = MIN(poller.took[0], poller.took[1]);
    guint count = g_hash_table_size(live_jobs);
    if (poller.urgent || poller.glancing || poller.failures || poller.jobs.next || config.shared ||
        count == 0 || count > FEW_JOBS || cost < COSTLY_LISTING || blocks_are_active() ||
        since(poller.jobs.used) < IDLE_INTERVAL ||
        since(poller.jobs.good) > MIN(cost * UNREAD_DUTY, LONGEST_INTERVAL))
        return false;
    g_autoptr(Query) query = query_new();
    query->ids = g_new0(char *, count + 1);
    char **id = query->ids;
    bool calm = !wait_follows_progress();
    EACH_VALUE(Job, job, live_jobs) {
        if (!record_has_real_id(job->latest))
            return false;
        *id++ = job_latest_id(job);
        query->steps |= job->subject.set != NULL;
        calm = calm && (job->latest->pushed || job->latest->state == STATE_HELD);
    }
    poller.last_end = g_get_monotonic_time();
    /* Only ends are waited for, and these jobs' will be pushed or are far off. */
    if (calm && ++poller.calm_rounds % CALM_ROUNDS)
        return true;
    poller.glancing = true;
    poller.count++;
    link_request(NULL, MESSAGE_QUERY, query, on_glance, NULL);
    return true;
}

static void ring(void)
{
    if (poller.jobs.began && since(poller.jobs.began) >= HUNG_BACKEND)
        link_restart();
    else if (!poller.jobs.began && time_left() <= 0 && !ask_glance())
        ask_listing();
    poll_review();
}

void poll_attached(void)
{
    poller.attached = g_get_monotonic_time();
    poller.urgent = true;
    poll_review();
}

const char *poll_trouble(void)
{
    if (!poller.trouble && poller.jobs.began && since(poller.jobs.began) > SLOW_ANSWER + 2 * poller.took[0])
        return "the scheduler does not answer";
    return poller.trouble;
}

bool poll_is_fresh(void)
{
    if (!link_welcome()->polled)
        return poller.jobs.good >= poller.attached;
    return is_fresh(&poller.jobs);
}

void poll_next(Done done, void *data)
{
    listeners_add(&poller.jobs.next, done, data);
    poll_review();
}

void poll_now(Done done, void *data)
{
    poller.urgent = true;
    poll_next(done, data);
}

void poll_when_fresh(Done done, void *data)
{
    bool was_idle = since(poller.jobs.used) > IDLE_INTERVAL;
    poller.jobs.used = g_get_monotonic_time();
    if (was_idle)
        poll_review();
    if (poll_is_fresh() || poll_trouble())
        done(data, NULL);
    else if (poller.jobs.began >= poller.attached)
        listeners_add(&poller.jobs.current, done, data);
    else
        poll_now(done, data);
}

void poll_machine(bool now, Done done, void *data)
{
    Round *round = &poller.machine;
    round->used = g_get_monotonic_time();
    if (!now && ((link_welcome()->polled && is_fresh(round)) || poll_trouble())) {
        done(data, NULL);
        return;
    }
    listeners_add(round->began && !now ? &round->current : &round->next, done, data);
    ask_machine();
}

static void send_question(Question *question);

static void on_answer(void *data, const Result *result, const GError *error)
{
    Question *question = data;
    poller.asking--;
    question->ended = error ? 1 : g_get_monotonic_time();
    shape_set_text(&question->alias, result->id);
    GSList *listeners = g_steal_pointer(&question->current);
    if (question->next)
        send_question(question);
    alarm_set(&poller.tidy, IDLE_INTERVAL);
    conclude(&listeners, error);
}

static void send_question(Question *question)
{
    g_autoptr(Query) query = query_new();
    query->ids = g_strdupv((char *[]){question->base, NULL});
    const Job *job = job_find(question->base);
    query->steps = job && job->subject.set;
    poller.asking++;
    question->ended = 0;
    question->current = g_steal_pointer(&question->next);
    link_request(NULL, MESSAGE_QUERY, query, on_answer, question);
}

static void free_question(void *data)
{
    Question *question = data;
    g_free(question->base);
    g_free(question->alias);
    g_free(question);
}

static gboolean is_old(void *base G_GNUC_UNUSED, void *question, void *data G_GNUC_UNUSED)
{
    return ((Question *)question)->ended && since(((Question *)question)->ended) > IDLE_INTERVAL / 2;
}

static void drop_old_questions(void)
{
    g_hash_table_foreach_remove(poller.questions, is_old, NULL);
    if (g_hash_table_size(poller.questions))
        alarm_set(&poller.tidy, IDLE_INTERVAL);
}

static Question *find_question(const char *base)
{
    if (!poller.questions)
        poller.questions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_question);
    return g_hash_table_lookup(poller.questions, base);
}

void poll_ask(const char *base, Done done, void *data)
{
    Question *question = find_question(base);
    if (!question) {
        question = g_memdup2(&(Question){.base = g_strdup(base), .ended = 1}, sizeof(Question));
        g_hash_table_insert(poller.questions, question->base, question);
    }
    listeners_add(&question->next, done, data);
    if (question->ended)
        send_question(question);
}

void poll_refresh(const Job *job, Done done, void *data)
{
    while (job->parent)
        job = job->parent;
    if (record_has_real_id(job->latest) && !strchr(job->latest->id, '~'))
        poll_ask(job->latest->id, done, data);
    else if (done)
        done(data, NULL);
}

void poll_look_for(const char *base, Done done, void *data)
{
    Question *question = find_question(base);
    /* An ID above all known ones may be given out at any moment, so "no such job" does not last for it. */
    gint64 lasts = g_ascii_strtoll(base, NULL, 10) > ledger->last_id ? 0 : config.poll;
    if ((!link_welcome()->polled && poll_is_fresh()) ||
        (question && question->ended && since(question->ended) < lasts))
        done(data, NULL);
    else if (poller.asking >= MAX_QUESTIONS)
        done_fail(done, data, EBUSY, "too many jobs are being looked for at once");
    else
        poll_ask(base, done, data);
}

const char *poll_alias(const char *id)
{
    const Question *question = find_question(id);
    return question ? question->alias : NULL;
}

bool poll_is_asking(const char *base)
{
    const Question *question = find_question(base);
    return question && !question->ended;
}

gint64 poll_age(void)
{
    if (!poller.jobs.good)
        return -1;
    return link_welcome()->polled || poller.trouble ? since(poller.jobs.good) : 0;
}

gint64 poll_count(void)
{
    return poller.count;
}
