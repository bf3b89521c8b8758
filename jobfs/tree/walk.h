/* What calls do with the tree. Each of these sees to it that its call is answered, with ESTALE if its place
 * is no longer current, upon which the kernel looks the path up again. */
#pragma once

#include "jobfs/tree/call.h"

/* These set call->found. */
void walk_look_up(Call *call);
void walk_make(Call *call, mode_t type);

void walk_remove(Call *call, bool directory);
/* Sets call->text. */
void walk_read_link(Call *call);

/* These set call->handle, which the caller has to close, also after an error. The second sets call->found. */
void walk_open(Call *call);
void walk_create(Call *call);

/* The names in an open directory as they are now, each followed by a NUL. The caller frees them. */
GBytes *walk_list(const Place *place, const User *viewer);

/* For a file type's `open`: runs the entry's `prepare`, briefly, and then `then` if the place is current. */
void walk_prepare(Call *call, void (*then)(Call *call));
