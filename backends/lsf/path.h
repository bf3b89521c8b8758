/* The names of a job's files. A template is one of sbatch's patterns with all filled in that is known at
 * submission. What is left is `%%`, and %A, %a, %b, %j and %N with a width. */
#pragma once

#include <glib.h>

/* The caller frees the result of each. */
char *path_template(const char *pattern, const char *name, const char *user);
/* A word for the job's shell, where $jobfs_job is the job's number and $jobfs_task its index or empty. */
char *path_word(const char *template);
/* The absolute name, or NULL if it needs a `host` or `directory` that is NULL. `task` is -1 outside an array.
 */
char *path_fill(const char *template, gint64 job, gint64 task, const char *host, const char *directory);
/* The template for one of bsub's own names, as in `-o out.%J`. */
char *path_from_lsf(const char *name, gboolean is_array);
