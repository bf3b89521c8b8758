/* What a supervisor is told. Its reports are Records. */
#pragma once

#include "backends/protocol/messages.h"

/* One process to start. Paths are absolute or below Launch.workdir, and NULL stands for /dev/null. */
typedef struct {
    char *node;
    char *cpus; /* the CPU list to bind it to, or NULL for all */
    char *input, *output, *error;
    bool truncate_output, truncate_error; /* either way, it appends */
    char *slots, *job_slots; /* its own and its job's on that node, for a launcher to work `cpus` out from */
} Process;
DECLARE_SHAPE(Process, process)

typedef enum { BIND_DEFAULT, BIND_NONE, BIND_THREADS, BIND_CORES, BIND_SOCKETS, BIND_COUNT } Binding;

/* One run of a job or step. */
typedef struct {
    char *key;         /* of letters and digits, and never used again, such as a Spec's tag */
    GBytes *script;    /* starts with `#!`; or empty, to run arguments[0], which is a path */
    GStrv arguments;   /* the script's, or the whole command */
    GStrv environment; /* all of it but JOBFS_RUN, which marks the run's processes */
    char *workdir;
    gint64 umask;
    gint64 nice;
    GPtrArray *limits;    /* of Limit */
    GPtrArray *processes; /* of Process; at least one */
    bool ranked;          /* they are ranks: each gets JOBFS_RANK and JOBFS_SIZE, and a row in Record.ranks */
    bool kill_on_bad_exit;
    bool stop_on_exec;                      /* the run is suspended before its first instruction */
    gint64 time_limit;                      /* seconds, not counting those suspended; or -1 */
    gint64 memory_bytes;                    /* for all its processes together; or -1 */
    gint64 warning_signal, warning_seconds; /* sent that long before the limit, unless the signal is 0 */
    bool warn_script_only;                  /* and not its descendants */
    Binding binding;                        /* goes with Process.slots */
} Launch;
DECLARE_SHAPE(Launch, launch)

typedef enum {
    ORDER_END, /* SIGTERM to every process, and SIGKILL to those left after a few seconds */
    ORDER_SIGNAL,
    ORDER_SUSPEND,
    ORDER_RESUME,
    ORDER_LIMIT, /* replaces Launch.time_limit by `seconds`, and Launch.warning_signal by `signal` */
    ORDER_COUNT,
} OrderKind;

typedef struct {
    OrderKind kind;
    State state;  /* ORDER_END: the final state to report, unless the run was already ending */
    char *reason; /* the same */
    gint64 signal;
    gint64 rank;      /* ORDER_SIGNAL: the one to reach, or -1 for all */
    bool script_only; /* ORDER_SIGNAL: spare the descendants */
    gint64 seconds;
} Order;
DECLARE_SHAPE(Order, order)

/* The types of the frames that hold these. A supervisor's report is an answer if an order caused it. */
enum { FRAME_LAUNCH, FRAME_ORDER, FRAME_REPORT, FRAME_ANSWER };

/* The variable that holds the key in every process of a run. */
#define RUN_MARK "JOBFS_RUN"

/* The descriptors that jobfs-supervisor starts with. */
enum { OWNER_FD = 3, LISTENER_FD, RESULT_FD };

/* A sentence such as `rank 2 exited with status 3`. The caller frees it. */
char *rank_describe_end(const Rank *rank);
