/* Names all that is live, for a backend to account for. */
#pragma once

#include "jobfs/model/job.h"

/* Calls `send` with a listing's QUERY for the main backend, where `worker` is NULL, and with one for each
 * worker that has launched steps. The query is borrowed. A long roll takes several turns of the loop; one is
 * under way at a time. */
void roll_call(void (*send)(const Identity *worker, const void *query));
