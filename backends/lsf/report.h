/* What `bjobs -UF` and `bhist -l` say of jobs, in LSF's own terms. */
#pragma once

#include "backends/protocol/each.h"
#include "backends/protocol/shape.h"

/* One job or array element. Times are Unix seconds, or 0. Other numbers are -1 when not known. */
typedef struct {
    char *id; /* `7` or `7[3]` */
    gint64 number;
    gint64 index; /* from 1, or 0 outside an array */
    char *name;   /* without the index */
    char *user, *project, *queue, *command;
    char *status; /* such as PEND; from bhist only DONE, EXIT, or NULL while it has not ended */
    char *why;    /* the first pending or suspending reason */
    char *term;   /* such as TERM_RUNLIMIT */
    char *cwd;    /* may begin with $HOME */
    char *output, *error, *dependency, *reservation;
    char *hosts; /* each once, with commas between */
    gint64 submitted, started, ended;
    gint64 wait_status; /* as from wait(2) */
    gint64 slots, run_limit, memory_limit, cpu_ms, max_rss, pid;
    /* From bhist only. */
    gint64 run_seconds; /* without the time that it was suspended */
    gint64 restarts;
    bool killed; /* someone asked for that during its last run */
} Report;
DECLARE_SHAPE(Report, report)

/* The jobs in either command's output, which must have been printed in UTC no later than about `now`. One
 * whose text is cut short is left out. The caller frees the list. */
GPtrArray *reports_parse(const char *text, gint64 now);
