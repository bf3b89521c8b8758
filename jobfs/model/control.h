/* Carries out commands on jobs, steps and sets. */
#pragma once

#include "jobfs/model/command.h"
#include "jobfs/model/set.h"

/* Which commands the subject's `ctl` takes, and whether the backend can do this one. */
Target control_target(const Subject *subject);
bool control_is_supported(const CommandRow *row);

/* Runs a command on any subject. `done` runs when its effect is shown; the command must last until then. */
void control_run(Subject *subject, const Command *command, const Identity *identity, Done done, void *data);
