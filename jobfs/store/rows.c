/* The columns of each table. A change here needs a migration in schema.c. */
#include "jobfs/store/rows.h"

// clang-format off
SHAPE(LedgerRow, ledger_row,
    FIELD(LedgerRow, key, NUMBER),
    FIELD(LedgerRow, backend, TEXT),
    FIELD(LedgerRow, last_key, NUMBER),
    FIELD(LedgerRow, last_event, NUMBER),
    FIELD(LedgerRow, last_id, NUMBER),
    FIELD(LedgerRow, last_own_id, NUMBER),
    FIELD(LedgerRow, horizon, NUMBER));

SHAPE(UserRow, user_row,
    FIELD(UserRow, key, NUMBER),
    FIELD(UserRow, uid, NUMBER),
    FIELD(UserRow, name, TEXT),
    FIELD(UserRow, gid, NUMBER, .initial = -1),
    FIELD(UserRow, groups, TEXT));

SHAPE(GroupRow, group_row,
    FIELD(GroupRow, key, NUMBER),
    FIELD(GroupRow, uid, NUMBER),
    FIELD(GroupRow, name, TEXT),
    FIELD(GroupRow, max_running, NUMBER));

SHAPE(BlockRow, block_row,
    FIELD(BlockRow, key, NUMBER),
    FIELD(BlockRow, uid, NUMBER),
    FIELD(BlockRow, name, TEXT),
    FIELD(BlockRow, phase, NUMBER),
    FIELD(BlockRow, reason, TEXT),
    FIELD(BlockRow, nodes, TEXT),
    FIELD(BlockRow, units, TEXTS),
    FIELD(BlockRow, users, TEXTS),
    FIELD(BlockRow, image, TEXT),
    FIELD(BlockRow, booted_image, TEXT),
    FIELD(BlockRow, time_limit, NUMBER, .initial = -1),
    FIELD(BlockRow, idle_limit, NUMBER, .initial = -1),
    FIELD(BlockRow, boot_asked, FLAG),
    FIELD(BlockRow, free_asked, FLAG),
    FIELD(BlockRow, foreign, FLAG),
    FIELD(BlockRow, events, TEXT));

SHAPE(JobRow, job_row,
    FIELD(JobRow, key, NUMBER),
    FIELD(JobRow, parent, NUMBER),
    FIELD(JobRow, kind, NUMBER),
    FIELD(JobRow, marks, NUMBER),
    FIELD(JobRow, image, TEXT),
    FIELD(JobRow, changed, BYTES),
    FIELD(JobRow, events, TEXT),
    FIELD(JobRow, record, BYTES),
    FIELD(JobRow, stored_bytes, NUMBER));

SHAPE(NameRow, name_row,
    FIELD(NameRow, holder, NUMBER),
    FIELD(NameRow, name, TEXT),
    FIELD(NameRow, job, NUMBER));

SHAPE(SubmissionRow, submission_row,
    FIELD(SubmissionRow, key, NUMBER),
    FIELD(SubmissionRow, script, BYTES),
    FIELD(SubmissionRow, environment, BYTES),
    FIELD(SubmissionRow, spec, BYTES),
    FIELD(SubmissionRow, command, TEXT));
// clang-format on

const Table tables[TABLE_COUNT] = {
    [TABLE_LEDGER] = {"ledger", &ledger_row_shape, 1},
    [TABLE_USERS] = {"users", &user_row_shape, 1},
    [TABLE_GROUPS] = {"groups", &group_row_shape, 1},
    [TABLE_BLOCKS] = {"blocks", &block_row_shape, 1},
    [TABLE_JOBS] = {"jobs", &job_row_shape, 1},
    [TABLE_NAMES] = {"names", &name_row_shape, 2},
    [TABLE_SUBMISSIONS] = {"submissions", &submission_row_shape, 1},
};
