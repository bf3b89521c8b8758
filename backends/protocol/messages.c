/* The fields of each message. Append new ones: a runner that outlives an upgrade speaks the older form. */
#include "backends/protocol/messages.h"

#define UNKNOWN .initial = -1

// clang-format off
SHAPE(Hello, hello,
    FIELD(Hello, role, CHOICE, .limit = ROLE_COUNT),
    FIELD(Hello, all_users, FLAG),
    FIELD(Hello, directory, TEXT),
    FIELD(Hello, settings, TEXTS),
    FIELD(Hello, last_id, NUMBER));

SHAPE(Welcome, welcome,
    FIELD(Welcome, error, TEXT),
    FIELD(Welcome, version, TEXT),
    FIELD(Welcome, polled, FLAG),
    FIELD(Welcome, verbs, NUMBER),
    FIELD(Welcome, features, TEXTS),
    FIELD(Welcome, facts, TEXTS),
    FIELD(Welcome, private_jobs, FLAG),
    FIELD(Welcome, private_nodes, FLAG),
    FIELD(Welcome, private_blocks, FLAG));

SHAPE(Option, option,
    FIELD(Option, name, TEXT),
    FIELD(Option, value, TEXT),
    FIELD(Option, source, CHOICE, .limit = SOURCE_COUNT),
    FIELD(Option, line, NUMBER),
    FIELD(Option, component, NUMBER));

SHAPE(Limit, limit,
    FIELD(Limit, resource, NUMBER),
    FIELD(Limit, soft, NUMBER, UNKNOWN),
    FIELD(Limit, hard, NUMBER, UNKNOWN));

SHAPE(Spec, spec,
    FIELD(Spec, tag, TEXT),
    FIELD(Spec, name, TEXT),
    FIELD(Spec, parent, TEXT),
    FIELD(Spec, script, BYTES),
    FIELD(Spec, options, LIST, .item = &option_shape),
    FIELD(Spec, arguments, TEXTS),
    FIELD(Spec, environment, TEXTS),
    FIELD(Spec, workdir, TEXT),
    FIELD(Spec, umask, NUMBER, .initial = 022),
    FIELD(Spec, nice, NUMBER),
    FIELD(Spec, limits, LIST, .item = &limit_shape),
    FIELD(Spec, may_push, FLAG),
    FIELD(Spec, id, TEXT));

SHAPE(Control, control,
    FIELD(Control, verb, CHOICE, .limit = VERB_COUNT),
    FIELD(Control, ids, TEXTS),
    FIELD(Control, signal, NUMBER),
    FIELD(Control, reach, CHOICE, .limit = REACH_COUNT),
    FIELD(Control, rank, NUMBER, UNKNOWN),
    FIELD(Control, options, LIST, .item = &option_shape),
    FIELD(Control, reason, TEXT),
    FIELD(Control, nodes, TEXT),
    FIELD(Control, users, TEXTS),
    FIELD(Control, seconds, NUMBER, UNKNOWN),
    FIELD(Control, specs, LIST, .item = &spec_shape),
    FIELD(Control, records, LIST, .item = &record_shape));

SHAPE(Query, query,
    FIELD(Query, listing, FLAG),
    FIELD(Query, ids, TEXTS),
    FIELD(Query, tags, TEXTS),
    FIELD(Query, machine, FLAG),
    FIELD(Query, steps, FLAG));

SHAPE(Ack, ack,
    FIELD(Ack, ids, TEXTS));

SHAPE(Result, result,
    FIELD(Result, outcome, CHOICE, .limit = OUTCOME_COUNT),
    FIELD(Result, code, NUMBER),
    FIELD(Result, message, TEXT),
    FIELD(Result, id, TEXT),
    FIELD(Result, words, TEXTS));

SHAPE(Rank, rank,
    FIELD(Rank, rank, NUMBER),
    FIELD(Rank, node, TEXT),
    FIELD(Rank, pid, NUMBER, UNKNOWN),
    FIELD(Rank, state, CHOICE, .limit = STATE_COUNT),
    FIELD(Rank, status, NUMBER, UNKNOWN),
    FIELD(Rank, cpus, TEXT));

SHAPE(Record, record,
    FIELD(Record, id, TEXT),
    FIELD(Record, tag, TEXT),
    FIELD(Record, state, CHOICE, .limit = STATE_COUNT),
    FIELD(Record, native_state, TEXT),
    FIELD(Record, reason, TEXT),
    FIELD(Record, status, NUMBER, UNKNOWN),
    FIELD(Record, name, TEXT),
    FIELD(Record, user, TEXT),
    FIELD(Record, uid, NUMBER, UNKNOWN),
    FIELD(Record, partition, TEXT),
    FIELD(Record, account, TEXT),
    FIELD(Record, nodes, TEXT),
    FIELD(Record, block, TEXT),
    FIELD(Record, workdir, TEXT),
    FIELD(Record, stdout_path, TEXT),
    FIELD(Record, stderr_path, TEXT),
    FIELD(Record, dependency, TEXT),
    FIELD(Record, held_by, TEXT),
    FIELD(Record, submitted, NUMBER),
    FIELD(Record, started, NUMBER),
    FIELD(Record, ended, NUMBER),
    FIELD(Record, expected_start, NUMBER),
    FIELD(Record, time_limit, NUMBER, UNKNOWN),
    FIELD(Record, cpus, NUMBER, UNKNOWN),
    FIELD(Record, node_count, NUMBER, UNKNOWN),
    FIELD(Record, task_count, NUMBER, UNKNOWN),
    FIELD(Record, memory_bytes, NUMBER, UNKNOWN),
    FIELD(Record, priority, NUMBER, UNKNOWN),
    FIELD(Record, restarts, NUMBER),
    FIELD(Record, wall_ms, NUMBER, UNKNOWN),
    FIELD(Record, cpu_ms, NUMBER, UNKNOWN),
    FIELD(Record, max_rss_bytes, NUMBER, UNKNOWN),
    FIELD(Record, max_vm_bytes, NUMBER, UNKNOWN),
    FIELD(Record, pid, NUMBER, UNKNOWN),
    FIELD(Record, ranks, LIST, .item = &rank_shape),
    FIELD(Record, partial, FLAG),
    FIELD(Record, pushed, FLAG),
    FIELD(Record, tag_stays, FLAG));

SHAPE(Records, records,
    FIELD(Records, records, LIST, .item = &record_shape),
    FIELD(Records, asked, NUMBER));

SHAPE(Note, note,
    FIELD(Note, id, TEXT),
    FIELD(Note, tag, TEXT),
    FIELD(Note, event, TEXT),
    FIELD(Note, detail, TEXT));

SHAPE(Node, node,
    FIELD(Node, name, TEXT),
    FIELD(Node, state, CHOICE, .limit = NODE_STATE_COUNT),
    FIELD(Node, native_state, TEXT),
    FIELD(Node, reason, TEXT),
    FIELD(Node, cpus, NUMBER, UNKNOWN),
    FIELD(Node, cpus_used, NUMBER, UNKNOWN),
    FIELD(Node, memory_bytes, NUMBER, UNKNOWN),
    FIELD(Node, partitions, TEXT),
    FIELD(Node, features, TEXT),
    FIELD(Node, here, FLAG));

SHAPE(Reservation, reservation,
    FIELD(Reservation, name, TEXT),
    FIELD(Reservation, nodes, TEXT),
    FIELD(Reservation, units, TEXTS),
    FIELD(Reservation, users, TEXTS),
    FIELD(Reservation, starts, NUMBER),
    FIELD(Reservation, ends, NUMBER),
    FIELD(Reservation, active, FLAG));

SHAPE(Machine, machine,
    FIELD(Machine, nodes, LIST, .item = &node_shape),
    FIELD(Machine, reservations, LIST, .item = &reservation_shape),
    FIELD(Machine, asked, NUMBER));
// clang-format on

const Shape *const message_shapes[MESSAGE_COUNT] = {
    [MESSAGE_HELLO] = &hello_shape,     [MESSAGE_SUBMIT] = &spec_shape,
    [MESSAGE_CONTROL] = &control_shape, [MESSAGE_QUERY] = &query_shape,
    [MESSAGE_ACK] = &ack_shape,         [MESSAGE_WELCOME] = &welcome_shape,
    [MESSAGE_RESULT] = &result_shape,   [MESSAGE_RECORDS] = &records_shape,
    [MESSAGE_NOTE] = &note_shape,       [MESSAGE_MACHINE] = &machine_shape,
};
