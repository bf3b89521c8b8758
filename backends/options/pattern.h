/* sbatch's file name patterns, as in --output=%x-%j.out. */
#pragma once

#include <glib.h>

/* What the patterns stand for. A text that is not known is NULL. */
typedef struct {
    const char *job;   /* %j and %J: the job's number, or a task's own where it has one */
    const char *array; /* %A; NULL stands for `job` */
    gint64 task;       /* %a and %b, or -1 outside an array */
    const char *step;  /* %s and %J; NULL for the script itself */
    const char *name;  /* %x */
    const char *user;  /* %u */
    const char *node;  /* %N */
    gint64 node_index; /* %n */
    gint64 rank;       /* %t */
} PatternValues;

/* The file name, made absolute against `directory`, or NULL if it needs a text that is not known. The caller
 * frees it. */
char *pattern_expand(const char *pattern, const char *directory, const PatternValues *values);
