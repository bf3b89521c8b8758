/* Carries out a SUBMIT. */
#pragma once

#include "backends/common/serve.h"

void submit_run(Ticket ticket, const void *body);
