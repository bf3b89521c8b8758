/* The one run that a supervising process looks after. */
#pragma once

#include <poll.h>

#include "backends/supervisor/launch.h"

/* Makes this process the reaper of its descendants, and takes over its signals. Call it first. */
void run_prepare(void);

/* Starts `count` of the launch's processes, from `first` on. The earlier run must have ended. */
void run_begin(const Launch *launch, guint first, guint count, const char *script_path);
void run_obey(const Order *order);
bool run_is_live(void);

/* Looks after the run until something happens, one of `fds` is ready, or `most_ms` (unless -1) have passed.
 * fds[0] is for its own use. Returns false once this process has been asked to terminate, which also ends the
 * run. */
bool run_wait(struct pollfd *fds, nfds_t count, int most_ms);

/* The latest run as it is now, with the key as its tag. It has no tag if there has been none. */
const Record *run_report(void);
/* Whether that has changed since the last call. */
bool run_take_news(void);
