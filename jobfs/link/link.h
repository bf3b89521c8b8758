/* The daemon's side of the protocol: starts backend processes, restarts them, and matches answers to
 * requests. On a shared mount each identity has a worker of its own, which leaves when it is idle. */
#pragma once

#include "backends/protocol/messages.h"
#include "jobfs/base/done.h"
#include "jobfs/base/identity.h"

/* `worker` is NULL for the main backend. A worker runs as a user, so its word counts only for their jobs. */
typedef struct {
    void (*attached)(void); /* the main backend has answered HELLO, perhaps after a restart */
    void (*records)(const Records *records, const Identity *worker);
    void (*note)(const Note *note, const Identity *worker);
    void (*machine)(const Machine *machine);
    gint64 (*last_id)(void);
} LinkHandlers;

/* Starts the main backend. `ready` runs on its first WELCOME, or with the reason why it cannot work. */
void link_start(const LinkHandlers *handlers, Done ready, void *data);
/* Drops the main backend, which has stopped answering, and starts another. */
void link_restart(void);

/* The main backend's latest WELCOME; never NULL once it is ready. */
const Welcome *link_welcome(void);
bool link_supports(const char *feature);
/* Its process ID as it was started, or 0 if it has handed over to another. */
gint64 link_pid(void);

/* `result` is never NULL: if the backend dies, it is OUTCOME_UNKNOWN. `error` is set unless it is OK or
 * queued. */
typedef void (*Answered)(void *data, const Result *result, const GError *error);

/* Sends a request with the rights of `as`, or with the daemon's own if that is NULL. Answers later. */
void link_request(const Identity *as, MessageType type, const void *body, Answered answered, void *data);
/* Tells the backend, soon, that the final record of this ID is stored. */
void link_acknowledge(const Identity *as, const char *id);
