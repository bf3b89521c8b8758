/* The runner's memory on disk: a file of frames that is appended to, and rewritten when most of it is stale.
 * What has been flushed survives a kill, and reaches the disk within about a second. */
#pragma once

#include "backends/runner/unit.h"

/* Loads all jobs, units and the machine. Fails, and changes nothing, if the file is damaged or too new. */
bool journal_open(const char *directory, GError **error);
/* Whether it was last written before this boot, so that its end may be missing. */
bool journal_crossed_boot(void);

/* The highest job number that was ever used. The caller may raise it. */
extern gint64 journal_last_id;

/* Stores a job's Spec, the job and the unit, with all that was added before. On failure none of the three is
 * stored. */
bool journal_submit(Job *job, const Spec *spec, Unit *unit, GError **error);
/* The caller frees it. */
Spec *journal_read_spec(const Job *job, GError **error);

/* These add an entry, for the next flush. */
void journal_add_job(Job *job);
void journal_add_unit(Unit *unit);
void journal_add_forgotten(char **ids);
void journal_add_machine(void);

/* What cannot be written is kept for the next call. */
bool journal_flush(GError **error);
/* Rewrites the file if that is worth it, or in any case with `always`. */
void journal_compact(bool always);
