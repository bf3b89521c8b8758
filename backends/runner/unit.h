/* What the runner holds. A Job is one submission: a plain job, an array or a step. Its Units are what gets a
 * record: the job or step itself, a task, or a bundle of tasks that are all alike. */
#pragma once

#include "backends/protocol/jobid.h"
#include "backends/protocol/messages.h"

typedef struct Gate Gate;
typedef struct Pool Pool;

typedef enum { REQUEUE_ON_COMMAND, REQUEUE_IF_REBOOTED, REQUEUE_NEVER, REQUEUE_COUNT } RequeuePolicy;

/* Which tasks have got how far. A job that is no array has the one index 0. */
typedef enum { TASKS_ALL, TASKS_UNSTARTED, TASKS_UNENDED, TASKS_FAILED, TASKS_COUNT } TaskSet;

typedef struct {
    char *id, *tag, *name;
    char *parent;         /* a step's unit */
    char *output, *error; /* patterns */
    char *dependency;     /* NULL once it no longer matters */
    bool array, launch;
    RequeuePolicy requeue;
    gint64 limit; /* on the tasks that run at once, or 0 */
    gint64 began, not_before;
    gint64 warning_signal, warning_seconds;
    bool warn_script_only;
    GStrv packed_tasks; /* `tasks`, on the way to and from the journal */

    /* Not stored: */
    Indices *tasks[TASKS_COUNT];
    gint64 serial;             /* its place in line */
    gint64 spec_at, spec_size; /* in the journal; the size is 0 if it is not there */
    GList link;                /* in jobs_all() */
    GQueue units, bundles;
    gint64 active;                /* units that hold slots */
    GSequence *gated, *throttled; /* units that wait for the dependency, and for the limit */
    Gate *gate;
    GList *name_link;     /* among the live jobs of its name */
    GPtrArray *followers; /* of Job: arrays whose tasks follow this one's */
    guint task_waits;     /* conditions on single tasks of it */
    guint pins;           /* reasons to remember it when it has no units */
} Job;
DECLARE_SHAPE(Job, job)

typedef enum { STOP_NONE, STOP_CANCEL, STOP_REQUEUE, STOP_COUNT } Stop;

typedef struct {
    GPtrArray *records; /* holds just `record` */
    char *key;          /* of its run, while it holds slots */
    char *slot_list;    /* the same */
    gint64 begin;
    gint64 cpus_per_task, least_nodes, most_nodes;
    bool by_node; /* ranks go round the nodes */
    Stop stop;    /* what its run has been told */
    gint64 next_step;

    /* Not stored: */
    Record *record; /* a bundle's ID is up to date only after unit_name() */
    Job *job;       /* NULL once it has been removed */
    int index;      /* 0 outside an array, and -1 for a bundle */
    Indices *bundle;
    GList link;           /* in job->units */
    GList *member_link;   /* a live step's, in its parent's pool */
    GSequenceIter *place; /* where it waits */
    gint64 order;         /* in that place */
    Indices *slots;
    Pool *steps;                /* its slots as its steps share them, once it has had one */
    Record *outcome;            /* its run's last report, while steps are still ending */
    gint64 active_ms, heard_ms; /* how long it had run at its last report, and when that came */
    bool unsaved, untold, announced;
} Unit;
DECLARE_SHAPE(Unit, unit)

/* Of Job, in the order of submission. */
const GQueue *jobs_all(void);
Job *job_find(const char *id);
Job *job_find_tag(const char *tag);
/* Takes over a job that has its ID, tag and `tasks`. */
void job_add(Job *job);
/* Removes a job that has no units, at once. */
void job_remove(Job *job);
void job_unpin(Job *job);
/* Keeps a job that has no units for as long as jobs_trim() allows. */
void job_retire(Job *job);
void job_set_spec(Job *job, gint64 at, gint64 size);
/* Forgets the oldest jobs that have no units. The latest stay, since a dependency may still name them. */
void jobs_trim(void);
/* About how much of the journal is in use. */
gint64 jobs_stored_bytes(void);

/* A unit with an empty record, that belongs to no job yet. */
Unit *unit_create(void);
/* The same, with the stored fields of another. */
Unit *unit_clone(const Unit *unit);
/* Takes over the unit and gives it these tasks of the job, which no other unit has. */
void unit_add(Unit *unit, Job *job, const Indices *indices);
void unit_remove(Unit *unit);
/* Removes a unit for good, and retires its job with the last one. */
void unit_forget(Unit *unit);

/* By the ID of a plain job, a step or a task that is not in a bundle. */
Unit *unit_find(const char *id);
/* Brings the record's ID up to date, and returns it. */
const char *unit_name(Unit *unit);
/* The unit for those of its tasks that are in `indices`: itself, one that is split off, or NULL. A new one
 * waits nowhere yet. */
Unit *unit_part(Unit *unit, const Indices *indices);
/* The same for its first task. */
Unit *unit_first(Unit *unit);
void unit_leave_place(Unit *unit);

/* The units for IDs in any form of jobid.h, in a list that the caller frees. With `split`, a bundle is cut to
 * fit; otherwise it comes whole. Steps `batch`, and `0` of a job with --launch, are not units. */
GPtrArray *units_select(char *const *ids, bool split);

/* Brings the job's task sets in line with the unit's state. */
void unit_account(const Unit *unit);
/* Puts a new or changed unit in line for the journal, unless `store` is false, and for the daemon. */
void unit_changed(Unit *unit, bool store);
/* Takes that line, in which units may have been removed since. The caller frees it. */
GPtrArray *units_take_changed(void);
