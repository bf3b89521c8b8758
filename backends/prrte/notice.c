/* The fields of what passes to and from jobfs-pmix. */
#include "backends/prrte/notice.h"

// clang-format off
SHAPE(Spawn, spawn,
    FIELD(Spawn, key, TEXT),
    FIELD(Spawn, command, TEXTS),
    FIELD(Spawn, hosts, TEXTS));

SHAPE(Notice, notice,
    FIELD(Notice, kind, CHOICE, .limit = NOTICE_COUNT),
    FIELD(Notice, error, TEXT),
    FIELD(Notice, hosts, LIST, .item = &node_shape),
    FIELD(Notice, jobs, TEXTS),
    FIELD(Notice, key, TEXT),
    FIELD(Notice, job, TEXT),
    FIELD(Notice, rank, NUMBER, .initial = -1),
    FIELD(Notice, code, NUMBER));
// clang-format on
