/* Groups: named, durable sets of one user's, which may limit how many members are released at a time. */
#pragma once

#include "jobfs/model/set.h"

#define MAX_GROUPS 100000

typedef struct {
    Subject subject;
    char *name;
    gint64 max_running; /* 0 for no limit */
    bool under_review;
} Group;

Group *group_create(User *user, const char *name, GError **error);
/* Fails while it has a live member. */
bool group_remove(Group *group, GError **error);
Group *group_restore(const GroupRow *row);

/* Takes a job out under all of its names. */
void group_drop(Group *group, Job *job);

void group_set_limit(Group *group, gint64 max_running);
/* Whether a job that is submitted to it now has to be held back. One that its user holds gets its turn
 * only when they release it. */
bool group_holds_back(const Group *group, bool held);
/* Releases, soon, as many members as the limit allows. */
void group_review(Group *group);
/* A job has left a group. */
void group_notice_leave(Job *job);
