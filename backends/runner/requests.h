/* The runner's answers to SUBMIT and CONTROL. */
#pragma once

#include "backends/common/serve.h"

void requests_submit(Ticket ticket, const Spec *spec);
void requests_control(Ticket ticket, const Control *control);

/* Takes back the ended jobs of Control.records that the runner has forgotten, so that they can be requeued.
 */
bool requests_revive(const Control *control, GError **error);
