/* The words for states. */
#include "backends/protocol/state.h"

#include <glib.h>

const char *const state_names[STATE_COUNT] = {
    "pending", "held",   "starting",  "running", "suspended", "ending",   "unknown",
    "done",    "failed", "cancelled", "timeout", "lost",      "rejected",
};

const char *const node_state_names[NODE_STATE_COUNT] = {
    "idle", "mixed", "busy", "draining", "drained", "down", "booting",
};

State state_from_name(const char *name)
{
    State state = 0;
    while (state < STATE_COUNT && g_ascii_strcasecmp(name, state_names[state]) != 0)
        state++;
    return state;
}
