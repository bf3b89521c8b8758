/* SUBMIT. */
#pragma once

#include "backends/slurm/request.h"

void submit_run(Request *request, const void *body);
