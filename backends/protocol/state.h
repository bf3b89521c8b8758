/* The states of jobs and nodes, and the verbs that act on them, with the words that users see. */
#pragma once

#include <stdbool.h>

typedef enum {
    STATE_PENDING,
    STATE_HELD,
    STATE_STARTING,
    STATE_RUNNING,
    STATE_SUSPENDED,
    STATE_ENDING,
    STATE_UNKNOWN,
    STATE_DONE, /* the final states, from here on */
    STATE_FAILED,
    STATE_CANCELLED,
    STATE_TIMEOUT,
    STATE_LOST,
    STATE_REJECTED,
    STATE_COUNT,
} State;

typedef enum {
    NODE_IDLE,
    NODE_MIXED,
    NODE_BUSY,
    NODE_DRAINING,
    NODE_DRAINED,
    NODE_DOWN,
    NODE_BOOTING,
    NODE_STATE_COUNT,
} NodeState;

/* What a backend can be told to do. See Control in messages.h for the arguments. */
typedef enum {
    VERB_CANCEL,
    VERB_SIGNAL,
    VERB_HOLD,
    VERB_RELEASE,
    VERB_SUSPEND,
    VERB_RESUME,
    VERB_REQUEUE,
    VERB_SET,
    VERB_BLOCK_CHECK,
    VERB_BLOCK_RESERVE,
    VERB_BLOCK_UNRESERVE,
    VERB_NODE_DRAIN,
    VERB_NODE_RESUME,
    VERB_NODE_REBOOT,
    VERB_COUNT,
} Verb;

extern const char *const state_names[STATE_COUNT];
extern const char *const node_state_names[NODE_STATE_COUNT];

static inline bool state_is_final(State state)
{
    return state >= STATE_DONE;
}

static inline bool state_is_waiting(State state)
{
    return state == STATE_PENDING || state == STATE_HELD;
}

/* The state with this name, in any letter case, or STATE_COUNT. */
State state_from_name(const char *name);
