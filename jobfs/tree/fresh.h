/* The ways to bring things up to date before they are read. Each is a Prepare. */
#pragma once

#include "jobfs/tree/entry.h"

/* The subject of the call's place, with what the caller has submitted so far. */
void fresh_subject(Call *call, Done done, void *data);
/* The same, but asks for the job itself if it lacks what the scheduler fills in, or its accounting. */
void fresh_details(Call *call, Done done, void *data);
void fresh_usage(Call *call, Done done, void *data);
/* The same for a wait file, if it would answer at once. */
void fresh_for_waiting(Call *call, Done done, void *data);
/* Nodes and reservations. */
void fresh_machine(Call *call, Done done, void *data);
/* The caller's name. */
void fresh_caller(Call *call, Done done, void *data);
/* Only what the caller has submitted so far. */
void fresh_submissions(Call *call, Done done, void *data);
