/* A unit's changes of state, from getting its slots to its end. */
#pragma once

#include "backends/runner/settle.h"
#include "backends/runner/unit.h"
#include "backends/supervisor/launch.h"

/* Takes up the units that the journal held, and has the launcher adopt their runs. */
bool life_restore(const char *directory, GError **error);
/* How many of those runs have not been reported yet. */
guint life_unheard(void);

/* Takes over `slots`. The unit is launched once that is stored. */
void life_allocate(Unit *unit, Indices *slots);
void life_launch(Unit *unit);
/* Puts back a unit whose run never started. */
void life_retreat(Unit *unit);

/* Makes a new step one of its parent's. */
void life_join(Unit *step, Unit *parent);
/* The pool for a running unit's steps. */
Pool *life_step_pool(Unit *parent);

/* Ends a unit that is waiting. */
void life_end(Unit *unit, State state, const char *reason);
/* Ends or requeues a unit in any state, and ends its steps. `reply` may be NULL, here and below. */
void life_stop(Unit *unit, Stop stop, Reply *reply);
/* Passes an order to its run, if it has one. The reply waits for the effect. */
void life_order(const Unit *unit, const Order *order, Reply *reply);
/* Tells its run and its steps' of their time limits. */
void life_update_limits(const Unit *unit, Reply *reply);
