/* Asks LSF about jobs: bjobs first, and bhist for what that leaves open. Any thread may call these. */
#pragma once

#include "backends/lsf/report.h"
#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

typedef struct {
    gint64 asked;        /* as in Records */
    GPtrArray *reports;  /* of Report */
    GPtrArray *records;  /* of Record: one for each report, in the same order */
    GHashTable *unknown; /* LSF's IDs of which bjobs said in so many words that it has no such job */
} Load;

Load *load_new(void);
void load_free(Load *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Load, load_free)

/* Each adds the jobs that the load lacks. A failure is EHOSTDOWN. */

/* All jobs in scope, with one call of bjobs. */
bool load_all(Load *load, GError **error);
/* The jobs with these IDs of LSF's. `recount` also asks how often each has been requeued. */
bool load_jobs(Load *load, char *const *ids, bool recount, GError **error);
/* Those with these IDs that have ended, from bhist. With NULL, all recent ones in scope. */
bool load_history(Load *load, char *const *ids, GError **error);

/* The numbers that these IDs of the protocol's begin with, each once. The caller frees them. */
GStrv load_bases(char *const *ids);

/* Notes that a job is being killed, so that it shows as `ending`, and then has `reason` if that is given. */
void load_note_kill(const Report *report, const char *reason);
