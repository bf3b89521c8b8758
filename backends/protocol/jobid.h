/* IDs of jobs and their parts, and sets of array indices.
 *
 *   7          a job, or a whole array        7+1        a component of a heterogeneous job
 *   7_3        a task of an array             7.0  7_3.0 a step; the script itself is 7.batch
 *   7_[1-9:2]  a bundle: tasks that share one record
 */
#pragma once

#include <hwloc.h>

#include "backends/protocol/error.h"

#define MAX_ARRAY_INDEX 4000000

/* A set of array indices. All of hwloc_bitmap_* applies. */
typedef struct hwloc_bitmap_s Indices;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Indices, hwloc_bitmap_free)

#define EACH_INDEX(index, indices) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (int index = hwloc_bitmap_first(indices); index >= 0; index = hwloc_bitmap_next(indices, index))

/* Reads `1-9:2,20`, and a `%N` after it into *limit (0 if none; NULL refuses one). The caller frees it. */
Indices *indices_parse(const char *text, gint64 *limit, GError **error);
/* The shortest usual spelling, such as `1-9:2,20`. The caller frees it. */
char *indices_format(const Indices *indices);

typedef enum { PART_NONE, PART_TASK, PART_BUNDLE, PART_COMPONENT } PartKind;

typedef struct {
    char *base;       /* `7` */
    PartKind part;    /* what follows it */
    int index;        /* PART_TASK, PART_COMPONENT */
    Indices *indices; /* PART_BUNDLE */
    char *step;       /* `0`, `batch`, or NULL */
} JobId;

/* Splits an ID whose base is a number. Returns false if it is malformed. Clear it either way. */
bool job_id_parse(const char *text, JobId *id);
void job_id_clear(JobId *id);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobId, job_id_clear)

/* `7_3` for one index and `7_[1-9]` for more. The caller frees it. */
char *job_id_of_tasks(const char *base, const Indices *indices);
