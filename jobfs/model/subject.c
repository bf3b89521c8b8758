/* The lifetime of subjects, and their announcements. */
#include "jobfs/model/subject.h"

#include "jobfs/model/set.h"
#include "jobfs/model/wait.h"
#include "jobfs/store/store.h"

G_STATIC_ASSERT((int)LISTING_LIVE == (int)STATE_COUNT);

Subject *top;
Observer observer;
LedgerRow *ledger;

void *subject_new(size_t size, Kind kind, gint64 key, User *owner, void (*clear)(Subject *subject))
{
    Subject *subject = g_malloc0(size);
    *subject = (Subject){.kind = kind, .references = 1, .clear = clear, .owner = owner};
    subject->key = key ? key : ledger->last_key + 1;
    ledger->last_key = MAX(ledger->last_key, subject->key);
    subject_stamp(subject, BIT(ASPECT_COUNT) - 1);
    if (kind != KIND_JOB)
        subject->set = set_new(subject);
    return subject;
}

void *subject_ref(void *subject)
{
    ((Subject *)subject)->references++;
    return subject;
}

void subject_unref(void *data)
{
    Subject *subject = data;
    if (!subject || --subject->references)
        return;
    if (subject->clear)
        subject->clear(subject);
    set_free(subject->set);
    if (subject->history)
        g_string_free(subject->history, true);
    g_free(subject->waiters);
    g_free(subject);
}

void subject_remove(Subject *subject)
{
    subject->gone = true;
    subject_announce(subject, 0);
    wait_fail_all(subject, ENOENT);
    if (subject->set)
        set_empty(subject->set);
    subject_unref(subject);
}

void subject_stamp(Subject *subject, unsigned aspects)
{
    /* No two stamps are equal, so they also give the order of changes. */
    static gint64 last;
    last = MAX(last + 1, g_get_real_time());
    for (Aspect aspect = 0; aspect < ASPECT_COUNT; aspect++)
        if (aspects & BIT(aspect))
            subject->changed[aspect] = last;
}

void subject_announce(Subject *subject, unsigned aspects)
{
    if (subject->views)
        observer.changed(subject, aspects);
}

void subject_announce_entry(Subject *subject, unsigned listing, const char *name, bool present)
{
    if (subject->views)
        observer.listed(subject, listing, name, present);
}

void subject_touch(Subject *subject, unsigned aspects)
{
    subject_stamp(subject, aspects);
    subject_announce(subject, aspects);
}

void ledger_save(void)
{
    static const LedgerRow *saved;
    if (saved && shape_equal(saved, ledger))
        return;
    shape_unref(saved);
    store_put(TABLE_LEDGER, saved = shape_copy(ledger));
}
