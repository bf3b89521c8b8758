/* A backend's side of the protocol. A process serves one daemon at a time. Handlers run in the default main
 * context; the functions that send may be called from any thread, and do nothing while no daemon is attached.
 */
#pragma once

#include "backends/protocol/error.h"
#include "backends/protocol/messages.h"

/* Names one request of one daemon. An answer to an earlier daemon's request is dropped. */
typedef guint64 Ticket;

/* Bodies are borrowed: use shape_ref() to keep one. `ack` may be NULL. */
typedef struct {
    void (*hello)(const Hello *hello);
    void (*submit)(Ticket ticket, const Spec *spec);
    void (*control)(Ticket ticket, const Control *control);
    void (*query)(Ticket ticket, const Query *query);
    void (*ack)(const Ack *ack);
    void (*detached)(void);
} Handlers;

/* Serves the daemon on `fd`, in place of any earlier one. The caller runs the main loop. */
void serve_attach(int fd, const Handlers *handlers);
bool serve_is_attached(void);

/* The value of one of Hello.settings, or NULL. */
const char *serve_setting(const Hello *hello, const char *key);

/* Sends a WELCOME, NOTE or MACHINE. */
void serve_send(MessageType type, const void *body);
void serve_note(const char *id, const char *tag, const char *event, const char *detail);

/* Sends records in messages of a size that the daemon handles quickly, keeping each job's parts together.
 * `asked` is as in Records. */
void serve_records(const GPtrArray *records, gint64 asked);
/* The same for all the records of a listing, less those that are as they were last sent. */
void serve_listing(const GPtrArray *records, gint64 asked);

void serve_result(Ticket ticket, const Result *result);
/* Answers OUTCOME_OK, with `id` if there is one, or OUTCOME_REFUSED if there is an `error`. */
void serve_answer(Ticket ticket, const char *id, const GError *error);
