/* What the store holds: one struct for each table, with a field for each column. */
#pragma once

#include "backends/protocol/shape.h"

/* The one row of counters that must not fall back when jobs are forgotten. */
typedef struct {
    gint64 key;
    char *backend;
    gint64 last_key;    /* of any user, group, block or job */
    gint64 last_event;  /* SEQ */
    gint64 last_id;     /* the highest numeric ID */
    gint64 last_own_id; /* N of the latest `rN` */
    gint64 horizon;     /* the latest end of a forgotten job */
} LedgerRow;
DECLARE_SHAPE(LedgerRow, ledger_row)

typedef struct {
    gint64 key;
    gint64 uid;
    char *name;
    gint64 gid; /* with `groups`, as the user last came; -1 if they never did */
    char *groups;
} UserRow;
DECLARE_SHAPE(UserRow, user_row)

typedef struct {
    gint64 key;
    gint64 uid;
    char *name;
    gint64 max_running;
} GroupRow;
DECLARE_SHAPE(GroupRow, group_row)

typedef struct {
    gint64 key;
    gint64 uid; /* its creator */
    char *name;
    gint64 phase;
    char *reason;
    char *nodes;
    GStrv units;
    GStrv users;
    char *image, *booted_image;
    gint64 time_limit, idle_limit; /* seconds, or -1 */
    bool boot_asked, free_asked;
    bool foreign; /* a reservation that was made by other means */
    char *events;
} BlockRow;
DECLARE_SHAPE(BlockRow, block_row)

typedef struct {
    gint64 key;
    gint64 parent; /* or 0 */
    gint64 kind;
    gint64 marks;
    char *image;
    GBytes *changed; /* when each of its files last changed */
    char *events;
    GBytes *record; /* a packed Record */
    gint64 stored_bytes;
} JobRow;
DECLARE_SHAPE(JobRow, job_row)

typedef struct {
    gint64 holder; /* the key of a user, group or job */
    char *name;
    gint64 job;
} NameRow;
DECLARE_SHAPE(NameRow, name_row)

/* What `retry` needs. Equal scripts and environments are stored once. */
typedef struct {
    gint64 key;
    GBytes *script; /* as it was written */
    GBytes *environment;
    GBytes *spec;  /* a packed Spec, without those two */
    char *command; /* the options of earlier retries */
} SubmissionRow;
DECLARE_SHAPE(SubmissionRow, submission_row)

typedef enum {
    TABLE_LEDGER,
    TABLE_USERS,
    TABLE_GROUPS,
    TABLE_BLOCKS,
    TABLE_JOBS,
    TABLE_NAMES,
    TABLE_SUBMISSIONS,
    TABLE_COUNT,
} TableId;

typedef struct {
    const char *name;
    const Shape *shape;
    unsigned key_count; /* the first fields are the key */
} Table;

extern const Table tables[TABLE_COUNT];
