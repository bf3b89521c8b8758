/* Places: the paths that are in use. Each holds its parent and its subject. */
#pragma once

#include <sys/stat.h>

#include "jobfs/tree/entry.h"

Place *place_root(void);
Place *place_ref(Place *place);
/* Accepts NULL. */
void place_unref(Place *place);

/* The place that is in use under this name, if any. It may no longer be current. */
Place *place_peek(const Place *directory, const char *name);
/* These return a reference. The first finds nothing that is not there for the viewer, who is NULL for the
 * notifier; the second is for a name that has already been found; the third makes one that no lookup will
 * find. */
Place *place_find(Place *directory, const char *name, const User *viewer);
Place *place_obtain(Place *directory, const char *name, const Entry *entry, Subject *subject);
Place *place_new(Place *directory, const char *name, const Entry *entry, Subject *subject);
/* Makes later lookups of its path give a new place. */
void place_detach(Place *place);

/* Whether its path still leads to its subject. */
bool place_is_current(const Place *place);
/* The fixed entry of this name, whether it exists now or not; else that for members, or NULL. */
const Entry *place_entry(const Place *directory, const char *name);
/* For Place.present. */
guint64 place_presence(const Place *directory);

guint64 place_serial(const Place *directory, const char *name);
mode_t entry_type(const Entry *entry);
void place_stat(const Place *place, struct stat *status);
/* For how many seconds the kernel may remember the name, and the attributes. */
double place_name_lifetime(const Place *place);
double place_stat_lifetime(const Place *place);

/* Appends its path from the top, which for a directory ends in a slash. */
void place_write_path(GString *out, const Place *place);
/* The target for the link `from` that leads to FOLDER/NAME at the top. The caller frees it. */
char *place_link(const Place *from, const char *folder, const char *name);
