/* What can be learned of the programs that write a submission. Each is waiting for the daemon meanwhile. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

typedef struct {
    Spec *context; /* its environment, workdir, umask, nice and limits; NULL if it could not be read */
    char *origin;  /* names it, for the job's first event */
    gint64 born;
} Writer;

/* Reads the process, or else its parent, if it has the rights of `uid` and no others. This may block. */
Writer writer_examine(pid_t pid, gint64 uid);
/* The same for the loop: it gives no context wherever there is a risk of blocking. */
Writer writer_glance(pid_t pid, gint64 uid);
void writer_clear(Writer *writer);

/* A process that is closing a descriptor. */
typedef struct {
    char program[64];
    bool killed;
    bool simple; /* so that closer_is_last() can tell, and will not block */
} Closer;

Closer closer_examine(pid_t pid);
/* Whether no copy of the descriptor for submit/NAME that it opened can be left anywhere. */
bool closer_is_last(pid_t pid, const char *name);
