/* Users: each is the set of their jobs, and holds their names and groups. They are never removed. */
#pragma once

#include "jobfs/base/identity.h"
#include "jobfs/model/subject.h"

struct User {
    Subject subject;
    gint64 uid;
    char *name;                            /* NULL until it is known */
    const Identity *identity;              /* as they last came, for what is done for them later; or NULL */
    char *error;                           /* the last refusal, as a line */
    GHashTable *groups;                    /* name -> Group */
    GQueue unsent, unanswered, barriers;   /* submit.c's */
    GSList *crowded_out;                   /* listeners that wait for fewer to be unanswered */
    gint64 unanswered_bytes, stored_bytes; /* of scripts and environments */
    unsigned drafts, waiters, followers;   /* open now, against the limits */
};

extern GHashTable *users; /* uid -> User */

/* Finds or makes the user. `name` is used if none is known yet, and may be NULL. */
User *user_get(gint64 uid, const char *name);
User *user_find(const char *name);
void user_restore(const UserRow *row);

/* These ask the directory service off the loop. The first falls back on the number as the name. */
void user_learn_name(User *user, Done done, void *data);
void user_learn_by_name(const char *name, Done done, void *data);

void user_remember(User *user, const Identity *identity);
/* Keeps `what: message` for the user's `error` file. */
void user_complain(User *user, const char *what, const char *message);

/* Whether `user` is `owner` or root. On a private mount there is only one user, who may do everything. */
bool user_may_act_for(const User *user, const User *owner);
