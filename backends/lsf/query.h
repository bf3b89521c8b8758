/* Answers a QUERY. */
#pragma once

#include "backends/common/serve.h"

void query_run(Ticket ticket, const void *body);
