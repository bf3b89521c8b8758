/* The runs that are in the runtime's hands. Each is one PMIx job, followed through its mailbox. */
#pragma once

#include "backends/prrte/notice.h"
#include "backends/supervisor/supervisor.h"

/* As their namesakes in supervisor.h. */
bool flights_open(const char *directory, char *const *keys, Reporter reporter, GError **error);
bool flight_start(Launch *launch, GError **error);
void flight_order(const char *key, const Order *order, GDestroyNotify done, void *data);
void flight_release(const char *key);

guint flights_count(void);
/* Call it when the connection to the runtime has been made or broken. */
void flights_reconsider(void);
void flights_hear(const Notice *notice);
