/* The fields of what a supervisor is told. Append new ones: a supervisor may outlive an upgrade. */
#include "backends/supervisor/launch.h"

#include <sys/wait.h>

// clang-format off
SHAPE(Process, process,
    FIELD(Process, node, TEXT),
    FIELD(Process, cpus, TEXT),
    FIELD(Process, input, TEXT),
    FIELD(Process, output, TEXT),
    FIELD(Process, error, TEXT),
    FIELD(Process, truncate_output, FLAG),
    FIELD(Process, truncate_error, FLAG),
    FIELD(Process, slots, TEXT),
    FIELD(Process, job_slots, TEXT));

SHAPE(Launch, launch,
    FIELD(Launch, key, TEXT),
    FIELD(Launch, script, BYTES),
    FIELD(Launch, arguments, TEXTS),
    FIELD(Launch, environment, TEXTS),
    FIELD(Launch, workdir, TEXT),
    FIELD(Launch, umask, NUMBER, .initial = 022),
    FIELD(Launch, nice, NUMBER),
    FIELD(Launch, limits, LIST, .item = &limit_shape),
    FIELD(Launch, processes, LIST, .item = &process_shape),
    FIELD(Launch, ranked, FLAG),
    FIELD(Launch, kill_on_bad_exit, FLAG),
    FIELD(Launch, stop_on_exec, FLAG),
    FIELD(Launch, time_limit, NUMBER, .initial = -1),
    FIELD(Launch, memory_bytes, NUMBER, .initial = -1),
    FIELD(Launch, warning_signal, NUMBER),
    FIELD(Launch, warning_seconds, NUMBER),
    FIELD(Launch, warn_script_only, FLAG),
    FIELD(Launch, binding, CHOICE, .limit = BIND_COUNT));

SHAPE(Order, order,
    FIELD(Order, kind, CHOICE, .limit = ORDER_COUNT),
    FIELD(Order, state, CHOICE, .limit = STATE_COUNT, .initial = STATE_CANCELLED),
    FIELD(Order, reason, TEXT),
    FIELD(Order, signal, NUMBER),
    FIELD(Order, rank, NUMBER, .initial = -1),
    FIELD(Order, script_only, FLAG),
    FIELD(Order, seconds, NUMBER, .initial = -1));
// clang-format on

char *rank_describe_end(const Rank *rank)
{
    int status = (int)rank->status, number = (int)rank->rank;
    if (status < 0)
        return g_strdup_printf("rank %d left no status", number);
    if (WIFSIGNALED(status))
        return g_strdup_printf("rank %d was killed by signal %d", number, WTERMSIG(status));
    return g_strdup_printf("rank %d exited with status %d", number, WEXITSTATUS(status));
}
