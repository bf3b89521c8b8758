/* The store's format, and the way from each older one to it. */
#pragma once

#include <sqlite3.h>

#include "backends/protocol/error.h"

/* SQL that takes format N to N + 1, from the empty format 0 on; NULL ends it. Never change a released step.
 */
extern const char *const schema_steps[];

/* Checks that the database is a sound jobfs store, then runs the steps that it lacks, all or none. One that
 * is damaged, foreign or newer is refused and left as it is. */
bool schema_migrate(sqlite3 *database, const char *const *steps, GError **error);

/* Fails with SQLite's latest complaint, as ENOSPC or EIO. */
bool schema_fail(sqlite3 *database, GError **error);
