/* Appends that come from several hosts overwrite each other on NFS, unless each holds a lock. So the ranks of
 * a run on several hosts write to pipes, and a thread does the appending. */
#pragma once

#include "backends/supervisor/launch.h"

/* Points the process's output and error at pipes, if they are regular files that can be opened. */
void relay_begin(const Launch *launch, Process *process);
/* Returns once all is written. Call it when the process and its descendants are gone. */
void relay_finish(void);
