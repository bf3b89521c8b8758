/* The value of --dependency. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/shape.h"

typedef enum {
    AFTER_START, /* after */
    AFTER_ANY,
    AFTER_OK,
    AFTER_NOT_OK,
    AFTER_CORRESPONDING, /* aftercorr */
    AFTER_BURST_BUFFER,
    AFTER_SINGLETON,
    AFTER_COUNT,
} ConditionKind;

typedef struct {
    ConditionKind kind;
    char *id;       /* NULL for AFTER_SINGLETON */
    gint64 minutes; /* the delay of `after:ID+MINUTES`, or 0 */
} Condition;
DECLARE_SHAPE(Condition, condition)

typedef struct {
    GPtrArray *conditions; /* of Condition, one for each ID; never NULL after dependency_parse() */
    bool any;              /* one is enough (`?`), rather than all (`,`) */
} Dependency;
DECLARE_SHAPE(Dependency, dependency)

/* Reads sbatch's syntax, where an ID may also be one of jobfs's own, such as `r1`. NULL, an empty text and
 * `0` give no conditions. Fails as those in values.h do. */
Dependency *dependency_parse(const char *text, GError **error);
/* The text for it, or NULL if it has no conditions. The caller frees it. */
char *dependency_format(const Dependency *dependency);
