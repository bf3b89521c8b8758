/* Waiters. Each gathers its answer as things happen, so it does not matter when the answer is read. */
#pragma once

#include "jobfs/model/set.h"

typedef enum {
    WAIT_END,
    WAIT_OK,
    WAIT_START,
    WAIT_EVENTS,
    WAIT_READY, /* a block's */
    WAIT_FREE,
    WAIT_CHANGE, /* gathers nothing and never finishes: it is woken at each change of a job */
    WAIT_KINDS,
} WaitKind;

typedef struct {
    GString *out; /* the reader removes what it has taken */
    bool finished;
    int error; /* once finished: the errno that follows `out`, or 0 for the end of the file */

    Subject *subject;
    WaitKind kind;
    const User *viewer;
    void (*wake)(void *data);
    void *data;
    GList link;
    GHashTable *given; /* keys of the jobs that it has a line for, and that may end again */
} Waiter;

/* `wake` runs whenever there is more in `out` or it has finished, but not before this returns. It must not
 * change the model. */
Waiter *waiter_new(Subject *subject, WaitKind kind, const User *viewer, void (*wake)(void *data), void *data);
/* Ends it with an errno, or with 0 for success. */
void waiter_finish(Waiter *waiter, int error);
void waiter_free(Waiter *waiter);
unsigned waiter_count(void);
/* Whether any waiter waits for more than an end. */
bool wait_follows_progress(void);

/* For the model: a change of the job has been shown, it has joined a set, or a subject may have come to rest.
 */
void wait_notice(Job *job, const Record *before, size_t history_before);
void wait_notice_join(Set *set, Job *job);
void wait_settle(Subject *subject);
/* Finishes all waiters of one kind, or of all, with `ok` or an errno. */
void wait_finish(Subject *subject, WaitKind kind, int error);
void wait_fail_all(Subject *subject, int error);
/* A subject that is no job has added to its own history. */
void wait_notice_events(Subject *subject, size_t history_before);
