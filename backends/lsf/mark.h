/* What jobfs notes at the top of a job's script. LSF shows that as the job's command, so any process can read
 * it back at any time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *tag;            /* NULL for a job that jobfs did not submit */
    bool shifted;         /* LSF counts from 1, so an array with a task 0 has each index one higher there */
    bool reaps;           /* it is to be killed if its dependency fails, which LSF was not told to do */
    char *output, *error; /* templates, as in path.h, where the script redirects them */
    char *name;           /* where LSF could not take it as it is */
} Mark;

/* One line, short enough for LSF to show whole. A text that does not fit is left out. The caller frees it. */
char *mark_format(const Mark *mark);
Mark mark_parse(const char *command);
void mark_clear(Mark *mark);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mark, mark_clear)

/* The name with `_` for all that LSF would read as syntax. The caller frees it. */
char *mark_plain_name(const char *name);
