/* Nodes, and reservations as blocks. */
#pragma once

#include "backends/slurm/request.h"

/* Loads both lists and sends MACHINE. */
bool machine_send(GError **error);
/* CONTROL, with a verb for blocks or nodes. */
void machine_control(Request *request, const void *body);
