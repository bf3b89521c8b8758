/* Submissions. Each is a job from the moment its file is closed, so names, waits and commands cover it before
 * the scheduler has answered. It is stored before it is sent, and it is never sent twice. */
#pragma once

#include "jobfs/model/set.h"

typedef struct {
    Set *set; /* where it was written: a user's or a group's set, or a job's steps */
    const char *name;
    const Identity *identity;
    GBytes *written;
    const Spec *context; /* the writer's environment, workdir, umask, nice and limits */
    const char *command; /* options from `retry` or for a block, or NULL */
    const char *origin;  /* for the first event */
    const GError *flaw;  /* why it is to be rejected outright, or NULL */
} Order;

/* Fails with EDQUOT if the user keeps as many jobs or bytes as they may. */
bool submit_check_quota(const User *user, GError **error);
/* Writers are faster than a scheduler, and have to wait while many of a user's submissions are unanswered. */
bool submit_has_room(const User *user);
void submit_when_room(User *user, Done done, void *data);

/* Makes the job and sets it on its way. The caller points names at it. */
Job *submit(const Order *order);

/* Calls `done` once the answer to this job's submission is shown, with an error if it was rejected. */
void submit_when_answered(Job *job, Done done, void *data);
/* The same for one that has just been made, but a success comes before the ID is stored and can be shown. */
void submit_when_judged(Job *job, Done done, void *data);
/* Calls `done` once all that the user has submitted so far is answered. */
void submit_when_all_answered(User *user, Done done, void *data);

/* Sends what may be sent now. For when a job that others wait for has got its ID. */
void submit_advance(User *user);
/* For a job from the store that has no ID: its answer was lost with the daemon. */
void submit_resume(Job *job);
