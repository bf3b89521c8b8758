/* Finds expired jobs. */
#include "jobfs/model/expiry.h"

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/model/set.h"

#define STRANGERS_KEEP 3600

static Alarm sweep = {expiry_start};

void expiry_forget(Job *job)
{
    ledger->horizon = MAX(ledger->horizon, job->latest->ended);
    ledger_save();
    job_forget(job);
}

static bool is_old(const Job *job, gint64 now)
{
    bool stranger = config.all_users && !(job->marks & MARK_OURS) && !job->names;
    gint64 keep = config.keep < 0 ? G_MAXINT64 : config.keep;
    /* Counting from when it was seen to end gives users their time also after a long absence. */
    gint64 ended = MAX(job->record->ended, job->subject.changed[ASPECT_STATE] / SECONDS);
    return state_is_final(job->latest->state) && now - ended > (stranger ? MIN(keep, STRANGERS_KEEP) : keep);
}

/* `verdicts` remembers the answer for each group. */
static bool is_group_old(const Set *set, gint64 now, GHashTable *verdicts)
{
    void *verdict;
    if (g_hash_table_lookup_extended(verdicts, set, NULL, &verdict))
        return verdict != NULL;
    bool old = !set->live.length;
    for (const GList *link = set->ended.tail; link && old; link = link->prev)
        old = is_old(link->data, now);
    g_hash_table_insert(verdicts, (void *)set, GINT_TO_POINTER(old));
    return old;
}

static bool has_expired(const Job *job, gint64 now, GHashTable *verdicts)
{
    bool old = is_old(job, now);
    for (const Member *member = job->memberships; member && old; member = member->next)
        old = member->set->holder->kind != KIND_GROUP || is_group_old(member->set, now, verdicts);
    return old;
}

void expiry_start(void)
{
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    gint64 now = unix_now();
    EACH_LINK(Job, job, top->set->ended.head)
        if (has_expired(job, now, verdicts))
            expiry_forget(job);
    alarm_set(&sweep, (config.keep < 0 ? 60 : CLAMP(config.keep / 4, 1, 60)) * SECONDS);
}
