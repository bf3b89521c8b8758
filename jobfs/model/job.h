/* Jobs and their parts: tasks, components and steps.
 *
 * A job has two records. `latest` is the newest; `record` is the one that users see, which a record becomes
 * only once it is stored. So nothing that was shown can be lost. See change.h. */
#pragma once

#include "backends/protocol/jobid.h"
#include "backends/protocol/messages.h"
#include "jobfs/model/user.h"

/* Stored as numbers, as are the marks. */
typedef enum {
    JOB_PLAIN,
    JOB_ARRAY,         /* a whole, whose state follows from its tasks */
    JOB_HETEROGENEOUS, /* a whole, whose state follows from its components */
    JOB_PART,          /* a task, a bundle of tasks or a component */
    JOB_STEP,
    JOB_BATCH, /* step `batch`, which mirrors its job and is not stored */
} JobKind;

typedef enum {
    MARK_OURS = BIT(0),       /* submitted here, so its script is stored */
    MARK_HELD_BACK = BIT(1),  /* the daemon has put a hold on it; see gate.h */
    MARK_GROUP_GATE = BIT(2), /* it waits for its turn in a group */
    MARK_BLOCK_GATE = BIT(3), /* it waits for its block */
    MARK_ENTERING = BIT(4),   /* its block is ready, and the scheduler is yet to move it there */
    MARK_USER_HOLD = BIT(5),  /* its user wants it held too */
    MARK_BOOT_FAILED = BIT(6),
    MARK_RETRIED = BIT(7),
    MARK_APPENDS = BIT(8),  /* --open-mode=append */
    MARK_LAUNCHED = BIT(9), /* on a shared mount, a step whose result only its user's worker knows */
    MARK_PARTIAL = BIT(10), /* an array that may have had tasks that were never seen */
} Mark;

struct Job {
    Subject subject; /* its set holds a whole's parts, or else its steps */
    const Record *record, *latest;
    JobKind kind;
    unsigned marks;
    Job *parent;
    Indices *indices;      /* a bundle's */
    int index;             /* any other part's */
    int weight;            /* how many tasks it stands for */
    unsigned stored_bytes; /* of its script and environment */
    struct Parts *parts;
    struct Member *memberships;
    GSList *names;
    struct Submission *submission; /* until the backend has answered */
    char *image;
    gint64 asked;         /* when the source of `latest` was asked */
    guint64 shown_change; /* change.c's */
    guint8 inquiries;     /* how often a reader has had it asked for */
    bool busy;            /* a request about it is under way for gate.c or retry.c */
};

static inline Job *as_job(const Subject *subject)
{
    return subject->kind == KIND_JOB ? (Job *)subject : NULL;
}

static inline bool job_is_whole(const Job *job)
{
    return job->kind == JOB_ARRAY || job->kind == JOB_HETEROGENEOUS;
}

static inline bool job_is_step(const Job *job)
{
    return job->kind == JOB_STEP || job->kind == JOB_BATCH;
}

/* The job that was submitted: a part's whole, and otherwise the job itself. */
static inline Job *job_whole(const Job *job)
{
    return job->kind == JOB_PART ? job->parent : (Job *)job;
}

/* Whether the scheduler gave the ID. jobfs's own are `rN`, for a job that ended without one, and `sN`, for
 * one whose ID is late. */
static inline bool record_has_real_id(const Record *record)
{
    return record->id && g_ascii_isdigit(*record->id);
}

bool record_has_started(const Record *record);
/* The value of `exit`, or -1 while it is live. */
int record_exit(const Record *record);

/* A job without a record: give it one with job_update(). A `key` of 0 takes the next. */
Job *job_new(gint64 key, JobKind kind, User *owner, Job *parent);
/* Puts a record in as `latest`, taking over the reference, and keeps the indexes right. */
void job_set_latest(Job *job, const Record *record);
/* Counts its script and environment against its owner's quota, until it is forgotten. */
void job_charge(Job *job, size_t bytes);
void job_save(const Job *job);
/* Drops the job with its parts, steps and names, here and in the store. */
void job_forget(Job *job);

/* By the latest ID, which for a job that has only just come may not be shown yet. Finds no bundle. */
Job *job_find(const char *id);
/* The job, task or step that users know by this ID, if it is shown. A task is split from its bundle. */
Job *job_resolve(const char *id);
Job *job_find_by_key(gint64 key);
/* The submission with this tag, if the scheduler's ID for it is not known. */
Job *job_find_by_tag(const char *tag);

/* All that the scheduler has to account for: every live job, part and step, as a set. */
extern GHashTable *live_jobs;
void jobs_init(void);

/* Its ID as users see it now, and as the backend knows it. The caller frees them. */
char *job_label(const Job *job);
char *job_latest_id(const Job *job);

/* Whether every user of the mount may know of it. */
bool job_is_public(const Job *job);
bool job_is_visible(const Job *job, const User *viewer);
