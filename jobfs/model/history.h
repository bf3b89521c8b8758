/* The events of a job or block. They are kept as the lines `SEQ TIME EVENT DETAIL`, with tabs. */
#pragma once

#include "jobfs/model/subject.h"

/* Appends an event. It is seen once history_shown has moved past it. */
void history_add(Subject *subject, const char *event, const char *detail);
/* Takes stored events, as seen. */
void history_restore(Subject *subject, const char *text);

/* Writes a subject's own events between two offsets as `SEQ TIME ID EVENT DETAIL`. */
void history_write(GString *out, const Subject *subject, size_t from, size_t to, const User *viewer);
/* Writes all that has been seen of it and of its members, in order, as far as `viewer` may see it. */
void history_write_all(GString *out, const Subject *subject, const User *viewer);
