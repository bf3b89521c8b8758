/* Starts and stops the model as a whole. */
#pragma once

#include "jobfs/base/done.h"

/* Opens the store and brings back all that it holds. It blocks, so it comes before the mount. */
bool model_open(GError **error);
/* Starts the backend and matches the records up with it. `ready` runs once the backend has said hello. */
void model_start(Done ready, void *data);
/* Calls `done` once every submission is answered and stored. */
void model_drain(Done done, void *data);
unsigned model_unanswered(void);
void model_close(void);
