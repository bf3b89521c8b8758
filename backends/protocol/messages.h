/* What the daemon and a backend say to each other.
 *
 * The daemon runs `jobfs-BACKEND` with a socket on descriptor 3 and sends HELLO first. Each SUBMIT, CONTROL
 * and QUERY gets exactly one RESULT with the same serial number, after the RECORDS that show its effect.
 * Results may come in any order, but submissions reach the scheduler in the order they were sent. A backend
 * may send RECORDS, NOTE, MACHINE and a new WELCOME at any time. When the socket closes the daemon starts
 * the backend again, and never repeats a SUBMIT or a CONTROL.
 *
 * `jobfs-BACKEND --probe` calls no scheduler. It prints the cluster's name and succeeds if this host is
 * configured for that backend, and otherwise says why not on standard error.
 *
 * Times are Unix seconds, and 0 when not known. Other numbers are -1 when not known. */
#pragma once

#include "backends/protocol/each.h"
#include "backends/protocol/shape.h"
#include "backends/protocol/state.h"

#define BACKEND_SOCKET 3

typedef enum {
    MESSAGE_HELLO, /* from the daemon */
    MESSAGE_SUBMIT,
    MESSAGE_CONTROL,
    MESSAGE_QUERY,
    MESSAGE_ACK,
    MESSAGE_WELCOME, /* from a backend */
    MESSAGE_RESULT,
    MESSAGE_RECORDS,
    MESSAGE_NOTE,
    MESSAGE_MACHINE,
    MESSAGE_COUNT,
} MessageType;

extern const Shape *const message_shapes[MESSAGE_COUNT];

/* A private mount has one backend process. A shared mount has a poller, which runs as root and gets only
 * queries, and a worker for each active user, which runs as that user. A worker gets their submissions and
 * commands, and the queries about the steps that they launched. */
typedef enum { ROLE_ALL, ROLE_POLLER, ROLE_WORKER, ROLE_COUNT } Role;

typedef struct {
    Role role;
    bool all_users;  /* a listing covers everybody's jobs, not only those of this process's user */
    char *directory; /* exists, belongs to this process's user alone, and outlives the mount */
    GStrv settings;  /* the backend's own mount options as KEY=VALUE: slots, submit, push, dvm */
    gint64 last_id;  /* the highest numeric ID in the daemon's records, for a backend that counts */
} Hello;
DECLARE_SHAPE(Hello, hello)

/* The answer to HELLO. It does not wait for the scheduler, and is sent again when more is known. */
typedef struct {
    char *error;    /* why the mount cannot work, such as a bad setting; nothing else then counts */
    char *version;  /* the scheduler's, such as `slurm 22.05.8` */
    bool polled;    /* false if every change is sent unasked, so that one listing at the start is enough */
    gint64 verbs;   /* 1 << Verb for each that works */
    GStrv features; /* of: arrays dependencies heterogeneous steps launch rank-signals blocks nodes
                       accounting push binding stop-on-exec */
    GStrv facts;    /* more `key value` lines for `status` */
    bool private_jobs, private_nodes, private_blocks; /* the scheduler hides them from other users */
} Welcome;
DECLARE_SHAPE(Welcome, welcome)

/* Where an option came from. The later one wins. */
typedef enum {
    SOURCE_SBATCH_LINE,
    SOURCE_JOBFS_LINE,
    SOURCE_SBATCH_VARIABLE,
    SOURCE_JOBFS_OPTIONS,
    SOURCE_COMMAND, /* `retry` or `set` */
    SOURCE_DAEMON,  /* the daemon's own, such as the --hold that keeps a job back for its block */
    SOURCE_COUNT,
} Source;

typedef struct {
    char *name;  /* the long name in full, without dashes */
    char *value; /* NULL for a flag, or for an empty value */
    Source source;
    gint64 line;      /* in the script, or 0 */
    gint64 component; /* of a heterogeneous job, from 0 */
} Option;
DECLARE_SHAPE(Option, option)

typedef struct {
    gint64 resource;   /* RLIMIT_* */
    gint64 soft, hard; /* -1 for unlimited */
} Limit;
DECLARE_SHAPE(Limit, limit)

/* SUBMIT. The daemon has dealt with --after, --after-any, --block and --image, and removed them. If there
 * is a --dependency, it names only jobs that the daemon saw live a moment ago; with a NULL value it stands
 * for none, whatever the script says. Success is a RESULT with the ID, after a record that has the tag. */
typedef struct {
    char *tag;          /* unique, of letters and digits. Records carry it, so a lost answer can be made up */
    char *name;         /* the job's name, unless an option gives one */
    char *parent;       /* the running job to launch this in as a step, or NULL */
    GBytes *script;     /* starts with `#!`; has no byte-order mark, CRLF or NUL */
    GPtrArray *options; /* of Option: those in force, in order */
    GStrv arguments;
    GStrv environment; /* the writer's, untouched */
    char *workdir;     /* the writer's */
    gint64 umask;
    gint64 nice;
    GPtrArray *limits; /* of Limit: the writer's */
    bool may_push;     /* false once the mount has as many jobs with `pushed` as it may */
    char *id;          /* only in Control.specs: the base ID that it was given */
} Spec;
DECLARE_SHAPE(Spec, spec)

typedef enum { REACH_DEFAULT, REACH_STEPS, REACH_BATCH, REACH_ALL, REACH_COUNT } Reach;

/* CONTROL. The backend acts on all of `ids` in as few calls as it can, retries for a bounded time those
 * in transit, and reports their records. It fails with the first refusal, having tried the rest too.
 *
 * Jobs: any form in jobid.h, or `@TAG` for a step that is still OUTCOME_QUEUED. The daemon names an array's
 * tasks rather than the array, and only those that the verb seems to fit. Cancelling what has ended succeeds.
 * VERB_SET takes `options`, where --block=NAME moves a waiting job into that reserved block.
 *
 * Blocks: ids[0] is the name. VERB_BLOCK_CHECK changes nothing: it fails unless this user may manage
 * blocks and `nodes` and `users`, where given, are valid. VERB_BLOCK_RESERVE makes the reservation, or
 * changes one of that name, for `nodes`, `users` and `seconds`. Both answer with each node or CPU in
 * Result.words. VERB_BLOCK_UNRESERVE succeeds if there is no such reservation.
 *
 * Nodes: `ids` are names. Block and node verbs send the MACHINE that shows their effect. */
typedef struct {
    Verb verb;
    GStrv ids;
    gint64 signal; /* VERB_SIGNAL, with the next two */
    Reach reach;
    gint64 rank;        /* or -1 for all */
    GPtrArray *options; /* of Option */
    char *reason;       /* VERB_NODE_DRAIN */
    char *nodes;        /* as the user wrote them */
    GStrv users;
    gint64 seconds; /* how long a reservation lasts, or -1 for no limit */
    /* VERB_REQUEUE, for a backend with the feature `requeue-needs-spec`, which forgets a job at ACK: the Spec
     * of each base job that has ended parts in `ids`, and the last Record of each of those parts. */
    GPtrArray *specs, *records;
} Control;
DECLARE_SHAPE(Control, control)

/* QUERY. Every ID in `ids` is accounted for: by the scheduler, else by its accounting, else by a `lost`
 * record, which the daemon ignores for a job that it does not know. A base ID stands for all of its parts.
 * If any call fails, so does the query, and nothing is reported as lost.
 *
 * A listing also reports all jobs in scope with their steps, and may leave out the records that this
 * process has already sent. For a query of one ID that the scheduler knows under another, such as the raw ID
 * of an array task, Result.id gives that one. */
typedef struct {
    bool listing;
    GStrv ids;    /* in a listing: all jobs, tasks and steps that the daemon holds to be live */
    GStrv tags;   /* submissions that have no ID yet; see Record.tag */
    bool machine; /* also send MACHINE */
    bool steps;   /* without `listing`: also report the steps of `ids` */
} Query;
DECLARE_SHAPE(Query, query)

/* ACK: these final records are stored, so a backend that keeps results may drop them. Needs no answer. */
typedef struct {
    GStrv ids;
} Ack;
DECLARE_SHAPE(Ack, ack)

typedef enum {
    OUTCOME_OK,
    OUTCOME_REFUSED, /* certainly not done */
    OUTCOME_UNKNOWN, /* perhaps done: the scheduler's answer was lost */
    OUTCOME_QUEUED,  /* a step that is accepted, but gets its ID only when it starts */
    OUTCOME_COUNT,
} Outcome;

typedef struct {
    Outcome outcome;
    gint64 code;   /* EINVAL, EPERM, EBUSY, ESRCH, ENOTSUP or EHOSTDOWN, unless it is OK or queued */
    char *message; /* the cause, in the scheduler's words where it has any */
    char *id;
    GStrv words;
} Result;
DECLARE_SHAPE(Result, result)

typedef struct {
    gint64 rank;
    char *node;
    gint64 pid;
    State state;
    gint64 status; /* as from wait(2) */
    char *cpus;    /* a CPU list such as `0-3` */
} Rank;
DECLARE_SHAPE(Rank, rank)

/* All that is known of one job, task, bundle, component or step. The daemon works out the state of a whole
 * array or heterogeneous job, and step `batch`; a backend reports neither. */
typedef struct {
    char *id;
    /* The submission's tag, wherever the scheduler shows it. A record with a tag and no ID says that the
     * submission has no job: STATE_REJECTED if it surely never had one, else STATE_LOST. */
    char *tag;
    State state;
    char *native_state;
    char *reason;  /* lower-case words with hyphens, such as `out-of-memory`; a sentence where none fits */
    gint64 status; /* as from wait(2) */
    char *name;
    char *user;
    gint64 uid;
    char *partition;
    char *account;
    char *nodes; /* every host name, with commas between */
    char *block;
    char *workdir;
    char *stdout_path, *stderr_path; /* absolute, with patterns filled in; NULL while that cannot be done */
    char *dependency;
    char *held_by;    /* `user`, `system` or `user,system` while it is held or suspended */
    gint64 submitted; /* by the scheduler's clock unless `tag_stays`, since it tells a reused ID apart */
    gint64 started;   /* 0 unless this run really began */
    gint64 ended;
    gint64 expected_start;
    gint64 time_limit; /* seconds */
    gint64 cpus, node_count, task_count, memory_bytes, priority;
    gint64 restarts; /* from 0. It must grow when a job that had ended is requeued */
    gint64 wall_ms, cpu_ms, max_rss_bytes, max_vm_bytes;
    gint64 pid;       /* the script's */
    GPtrArray *ranks; /* of Rank, for a step */
    bool partial;     /* other tasks of this array may have been purged, and this answer would lack them */
    bool pushed;      /* the scheduler was asked to report this job's end; set in the answer to SUBMIT */
    bool tag_stays;   /* in the answer to SUBMIT: the scheduler shows the tag whenever it shows the job */
} Record;
DECLARE_SHAPE(Record, record)

/* RECORDS. The parts of one job that an answer holds are never split between two of these. */
typedef struct {
    GPtrArray *records; /* of Record */
    gint64 asked;       /* g_get_monotonic_time() just before the scheduler was asked; the later wins */
} Records;
DECLARE_SHAPE(Records, records)

/* NOTE: a line for a job's `events`. The daemon writes those for changes of state itself. */
typedef struct {
    char *id; /* or NULL, with the tag */
    char *tag;
    char *event; /* one word, such as `skipped`, `message` or `rank-ended` */
    char *detail;
} Note;
DECLARE_SHAPE(Note, note)

typedef struct {
    char *name;
    NodeState state;
    char *native_state;
    char *reason;
    gint64 cpus, cpus_used, memory_bytes;
    char *partitions, *features;
    bool here; /* it is the host that the backend runs on */
} Node;
DECLARE_SHAPE(Node, node)

typedef struct {
    char *name;
    char *nodes; /* as a user would write them */
    GStrv units; /* each node or CPU */
    GStrv users;
    gint64 starts, ends;
    bool active; /* jobs can run in it now */
} Reservation;
DECLARE_SHAPE(Reservation, reservation)

/* MACHINE: all nodes and all reservations. Send it only when both lists are complete. */
typedef struct {
    GPtrArray *nodes;        /* of Node */
    GPtrArray *reservations; /* of Reservation */
    gint64 asked;            /* as in Records */
} Machine;
DECLARE_SHAPE(Machine, machine)
