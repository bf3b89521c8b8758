/* Hosts and advance reservations. */
#pragma once

#include "backends/common/serve.h"

/* Asks LSF, and sends the MACHINE. */
bool machine_send(GError **error);
/* Carries out a CONTROL for a block or for nodes. */
void machine_control(Ticket ticket, const void *body);
