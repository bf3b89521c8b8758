/* From LSF's terms to the protocol's. */
#pragma once

#include "backends/lsf/report.h"
#include "backends/protocol/messages.h"

/* The caller frees it. */
Record *record_from(const Report *report);

/* Whether it waits for a dependency that can no longer be met. */
bool report_is_orphan(const Report *report);
