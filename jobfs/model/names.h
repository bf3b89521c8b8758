/* The names that users give their submissions. In a group, having a name is what makes a job a member. */
#pragma once

#include "jobfs/model/set.h"

#define MAX_NAMES 1000000

typedef struct {
    Set *set;
    char *text;
    Job *job;        /* NULL while it is only being written for the first time */
    unsigned drafts; /* how many have it open for writing */
} Name;

Name *name_find(const Set *set, const char *text);
/* Fails if the text is no name, the set is full, or a live member of a group has it. */
bool name_check(const Set *set, const char *text, GError **error);

/* Keeps the name in use while it is being written, so that an exclusive create fails for others. */
void name_hold(Set *set, const char *text);
void name_release(Set *set, const char *text);

/* Points the name at the job, or at none. */
void name_point(Set *set, const char *text, Job *job);
/* The same without a word to the store, for one that comes from there. */
void name_restore(Set *set, const char *text, Job *job);

/* Points all of a job's names at another, or at none. */
void names_move_all(Job *job, Job *heir);
void names_drop_set(Set *set);
