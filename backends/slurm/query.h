/* QUERY. */
#pragma once

#include "backends/slurm/request.h"

void query_run(Request *request, const void *body);
