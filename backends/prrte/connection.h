/* One running jobfs-pmix. */
#pragma once

#include "backends/protocol/error.h"
#include "backends/prrte/notice.h"

typedef struct Connection Connection;

/* Gets each notice, and then NULL when the process has gone. It may close the connection at any time, and
 * must then. */
typedef void (*Listener)(const Notice *notice);

Connection *connection_open(const char *uri, Listener listener, GError **error);
/* Passes on the next notice without the main loop. Returns false if none comes in time. */
bool connection_await(Connection *connection, int milliseconds);

void connection_spawn(Connection *connection, const Spawn *spawn);
guint connection_spawns(const Connection *connection);
guint connection_unanswered(const Connection *connection);

/* What it has spawned goes on. The process leaves when it is ready to, and must not be killed: PMIx 5.0
 * crashes the runtime if a tool vanishes during the handshake. */
void connection_close(Connection *connection);
