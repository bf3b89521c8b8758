/* What all things in the model have in common, and how the model tells the outside of their changes. */
#pragma once

#include "jobfs/base/done.h"
#include "jobfs/store/rows.h"

typedef struct Subject Subject;
typedef struct Set Set;
typedef struct User User;
typedef struct Job Job;

typedef enum { KIND_TOP, KIND_USER, KIND_GROUP, KIND_JOB, KIND_BLOCK, KIND_NODE } Kind;

/* The values that change apart from each other. Their times are stored by position, so only append. */
typedef enum {
    ASPECT_CREATED,
    ASPECT_STATE,
    ASPECT_REASON,
    ASPECT_NATIVE_STATE,
    ASPECT_EXIT,
    ASPECT_NAME,
    ASPECT_PARTITION,
    ASPECT_NODES,
    ASPECT_SUBMITTED,
    ASPECT_STARTED,
    ASPECT_ENDED,
    ASPECT_INFO,
    ASPECT_USAGE,
    ASPECT_EVENTS,
    ASPECT_QUEUE,
    ASPECT_RANKS,
    ASPECT_COUNT,
    /* Subjects that are not jobs reuse the places of values that they lack. */
    ASPECT_ERROR = ASPECT_REASON,
    ASPECT_STATUS = ASPECT_INFO,
    ASPECT_USERS = ASPECT_NAME,
    ASPECT_IMAGE = ASPECT_PARTITION,
} Aspect;

#define BIT(position) (1U << (position))

/* The lists that a subject has. Below STATE_COUNT: its members in that state. */
typedef enum {
    LISTING_LIVE = 13,
    LISTING_ENDED,
    LISTING_NOT_OK,
    LISTING_MEMBERS,
    LISTING_NAMES,
    LISTING_GROUPS,
    LISTING_USERS,
    LISTING_BLOCKS,
    LISTING_NODES,
} Listing;

struct Subject {
    Kind kind;
    bool gone; /* it has been removed, and lives on only for those who hold a reference */
    unsigned references;
    void (*clear)(Subject *subject);
    gint64 key;
    User *owner; /* NULL for the top and for nodes */
    Set *set;
    GString *history;
    size_t history_shown;
    struct Waiters *waiters;
    GSList *views;                /* the observer's; the model only checks whether there are any */
    gint64 changed[ASPECT_COUNT]; /* microseconds of Unix time */
};

/* Allocates `size` zeroed bytes that start with a Subject. A `key` of 0 takes the next free one. */
void *subject_new(size_t size, Kind kind, gint64 key, User *owner, void (*clear)(Subject *subject));
void *subject_ref(void *subject);
void subject_unref(void *data);
/* Marks it as gone, fails its waiters, empties its set and drops the model's own reference. */
void subject_remove(Subject *subject);

/* Everything in scope. */
extern Subject *top;

typedef struct {
    void (*changed)(Subject *subject, unsigned aspects); /* also when it has gone */
    void (*listed)(Subject *subject, unsigned listing, const char *name, bool present);
} Observer;
extern Observer observer;

/* Records the time of a change. */
void subject_stamp(Subject *subject, unsigned aspects);
/* Tell the observer, if it has a view of the subject. */
void subject_announce(Subject *subject, unsigned aspects);
void subject_announce_entry(Subject *subject, unsigned listing, const char *name, bool present);
/* Stamps and announces. */
void subject_touch(Subject *subject, unsigned aspects);

/* The counters. Stored jobs imply them, so they are saved only when something is removed. */
extern LedgerRow *ledger;
void ledger_save(void);
