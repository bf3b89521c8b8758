/* Loads jobs from the controller, in as few calls as will do. */
#pragma once

#include "backends/slurm/record.h"

/* One view of some jobs. Of each it has all parts that the controller has. */
typedef struct {
    gint64 asked;
    GPtrArray *records;   /* of Record */
    GHashTable *jobs;     /* from Slurm's own number to the record of each job, task or component */
    GHashTable *ages;     /* from the number of each array to the microseconds since it was submitted */
    GHashTable *bases;    /* the set of numbers that its IDs start with */
    GHashTable *launched; /* the set of Slurm's numbers of the jobs that run their script as step 0 */
    GHashTable *numbers;  /* `jobs` the other way round, by ID; NULL until load_number() needs it */
} Load;

Load *load_new(void);
void load_free(Load *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Load, load_free)

/* Adds all jobs in scope. */
bool load_scope(Load *load, GError **error);
/* Adds the jobs that `ids` belong to, in scope or not, unless it has them or the controller does not. */
bool load_ids(Load *load, char *const *ids, GError **error);
/* A new load of `ids`, or NULL. */
Load *load_of(char *const *ids, GError **error);

/* Slurm's own number for the job, task or component with this ID, or 0. A heterogeneous job has that of
 * its first component. Add nothing to the load afterwards. */
uint32_t load_number(Load *load, const char *id);
/* Sends its records, having added the array tasks that have vanished. */
void load_report(Load *load);
