/* CONTROL, for jobs and steps. */
#pragma once

#include "backends/slurm/request.h"

void control_run(Request *request, const void *body);
