/* One query to slurmdbd, which may block for minutes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What follows the base ID in the record of a bundle whose tasks were all cancelled. It names them no more.
 */
#define EMPTIED_BUNDLE "_[]"

/* Adds the jobs with these numbers, each followed by its steps, to the lists of Record that `found` has for
 * them. The number 0, alone, stands for the last day's jobs. Returns false if there was no answer. */
bool history_ask(void *connection, void **numbers, guint count, GHashTable *found);
