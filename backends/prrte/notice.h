/* What jobfs-prrte and jobfs-pmix, its connection to the runtime, say to each other in frames. */
#pragma once

#include "backends/protocol/messages.h"

#define TOOL_SOCKET 3

/* Asks for one PMIx job. */
typedef struct {
    char *key;
    GStrv command;
    GStrv hosts; /* of each rank */
} Spawn;
DECLARE_SHAPE(Spawn, spawn)

typedef enum {
    NOTICE_ATTACHED, /* the first, and the last too if it has an error */
    NOTICE_SPAWNED,
    NOTICE_ENDED, /* for any PMIx job, perhaps twice, and perhaps before it is known to have been spawned */
    NOTICE_COUNT,
} NoticeKind;

typedef struct {
    NoticeKind kind;
    char *error;
    GPtrArray *hosts; /* NOTICE_ATTACHED: of Node */
    GStrv jobs;       /* the same: the PMIx jobs that have not ended */
    char *key;        /* NOTICE_SPAWNED */
    char *job;        /* a PMIx namespace */
    gint64 rank;      /* NOTICE_ENDED: the one for whose sake the runtime ended the job, or -1 */
    gint64 code;      /* the same: its exit code. A job that was killed has 0 */
} Notice;
DECLARE_SHAPE(Notice, notice)
