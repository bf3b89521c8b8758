/* Keeps slow work off the loop. */
#pragma once

#include "jobfs/base/done.h"

/* Runs `work` on another thread, then `done` on the loop. */
void offload(void (*work)(void *data), Done done, void *data);
