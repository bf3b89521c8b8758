/* Being a daemon: leaving the terminal, logging, and telling whoever started it how the start went. */
#pragma once

#include "backends/protocol/error.h"

/* Unless it is to stay in the foreground, returns only in a child. The parent exits when the child has
 * reported. */
bool service_detach(GError **error);
/* Lets go of the caller's standard streams, so that no program that is started from now on holds them. */
bool service_open_log(GError **error);

void service_report_ready(void);
void service_report_failure(const GError *error);
