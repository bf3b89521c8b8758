/* Carries out a CONTROL for jobs. */
#pragma once

#include "backends/common/serve.h"

void control_run(Ticket ticket, const void *body);
