/* There is one runner for each directory, and it outlives the daemons that start it. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

/* Waits for the HELLO on the daemon's socket, and leaves it there to be read. NULL if none comes. */
Hello *detach_peek_hello(int daemon);

/* Hands the socket to the runner of this directory and exits. If there is none, it returns in a detached
 * process that is now that runner, and `attach` gets the socket of each later daemon. */
bool detach_or_hand_over(int daemon, const char *directory, void (*attach)(int daemon), GError **error);

/* Whether the directory has been removed, so that no daemon can find this runner again. */
bool detach_is_stranded(void);
