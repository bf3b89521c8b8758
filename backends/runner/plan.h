/* Turns a unit that has its slots into what a launcher needs. */
#pragma once

#include "backends/runner/unit.h"
#include "backends/supervisor/launch.h"

/* The caller frees it. */
Launch *plan_launch(const Unit *unit, const Spec *spec);

/* Fills in the record's nodes and output paths, as far as they are known. */
void plan_locate(Unit *unit);

/* The time limit and the warning that its supervisor should have now. A step inherits its job's, so that they
 * hold without the runner. The caller frees it. */
Order *plan_limit(const Unit *unit);
