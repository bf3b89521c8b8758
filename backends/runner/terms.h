/* What a submission's options, or those of `set`, mean for a job and its units. */
#pragma once

#include "backends/runner/unit.h"
#include "backends/supervisor/launch.h"

/* Fills in a new job, with its task sets, and its one unit. Adds a sentence to `skipped`, which must free
 * with g_free, for each option that has no meaning here. */
bool terms_read(const Spec *spec, Job *job, Unit *unit, GPtrArray *skipped, GError **error);

/* Fails unless `set` may give these options to a unit in this state. */
bool terms_check_change(const GPtrArray *options, const Unit *unit, GError **error);
/* Applies the options that concern a unit rather than its whole job. */
bool terms_apply(const GPtrArray *options, const char *tz, Unit *unit, GError **error);
/* The same for the rest. */
void terms_apply_to_job(const GPtrArray *options, Job *job);

/* --cpu-bind, which terms_read() has checked. */
Binding terms_binding(const GPtrArray *options);
