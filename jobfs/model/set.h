/* Sets of jobs: those of a user, a group, a block, a node, an array or the whole mount, and a job's steps.
 * A set follows the records that are shown. It holds no references: a job leaves before it is removed. */
#pragma once

#include "jobfs/model/job.h"

struct Set {
    Subject *holder;
    GQueue live, ended; /* of Job */
    GHashTable *names;  /* text -> Name, or NULL */
    /* How many members have ended but are not done, are live but have not started, and wait at each gate. */
    unsigned not_ok, unstarted, at_group_gate, at_block_gate;
};

typedef struct Member {
    GList link;
    Set *set;
    unsigned reasons; /* it was joined this often */
    struct Member *next;
} Member;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
/* The live members and then the ended ones. The set may be NULL, and must not change meanwhile. */
#define EACH_MEMBER(job, set)                                                                               \
    for (Job * job, *job##_at = (void *)set_next(set, NULL); job##_at && (job = ((GList *)job##_at)->data); \
         job##_at = (void *)set_next(set, (GList *)job##_at))
// NOLINTEND(bugprone-macro-parentheses)

static inline GList *set_next(const Set *set, const GList *link)
{
    if (!set)
        return NULL;
    if (!link)
        return set->live.head ? set->live.head : set->ended.head;
    return link == set->live.tail ? set->ended.head : link->next;
}

Set *set_new(Subject *holder);
/* Accepts NULL. */
void set_free(Set *set);
/* Lets go of all names and members. */
void set_empty(Set *set);

/* The members that a subject's waits and commands cover. NULL for a job, unless it is a whole. */
Set *members_of(const Subject *subject);
/* The members as they are now, each with a reference. The caller frees the list. */
GPtrArray *set_members(const Set *set);
bool set_has(const Set *set, const Job *job);

/* A job that joins twice has to leave twice. */
void set_join(Set *set, Job *job);
void set_leave(Set *set, Job *job);
void set_leave_all(Job *job);
/* Joins a task that was split from a bundle, which changes nothing that anyone sees. */
void set_join_quietly(Set *set, Job *job);

/* Makes `record` the one that is shown, or changes the marks, and keeps all of the job's sets right. The
 * first takes a reference and returns the earlier record with its own. */
const Record *set_swap_record(Job *job, const Record *record);
void set_swap_marks(Job *job, unsigned marks);

bool listing_has(unsigned listing, const Record *record);
/* Calls `each` with the name, or for a bundle the names, that the job has in one of the set's listings. */
void set_each_name(const Set *set, const Job *job, const Record *record, unsigned listing,
                   void (*each)(const char *name, void *data), void *data);
