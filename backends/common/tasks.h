/* Gathers the array tasks that IDs name. */
#pragma once

#include "backends/protocol/jobid.h"

/* Whether the ID is that of a task or a bundle, and not of a step in one. */
bool tasks_are_named(const JobId *id);
/* Adds the tasks that the ID names, if any. */
void tasks_add(Indices *tasks, const JobId *id);

/* A table from an array's base ID to Indices. The caller frees it. */
GHashTable *tasks_by_array(void);
/* Adds the tasks that the ID names to such a table. Returns false if it names none. */
bool tasks_file(GHashTable *arrays, const JobId *id);
