/* The daemon's requests, on their way to the controller. libslurm blocks, so each runs on a thread, and
 * each kind has its own so that none waits behind another.
 *
 * libslurm also takes ten seconds to give up on a controller. So while a request is slow, the controller is
 * pinged, and if that fails the request is answered with EHOSTDOWN without waiting for its thread. */
#pragma once

#include "backends/common/serve.h"

typedef enum { LANE_SUBMIT, LANE_CONTROL, LANE_LISTING, LANE_LOOKUP, LANE_COUNT } Lane;

typedef struct Request Request;
typedef void (*Work)(Request *request, const void *body);

/* Queues `work`, which must answer the request or hand it over. Keeps a reference to `body` meanwhile. */
void request_start(Lane lane, Ticket ticket, Work work, const void *body);

/* Call this before changing anything. It waits while the controller is down, and returns false if the
 * request has been refused meanwhile, so that it must not be carried out. */
bool request_commit(Request *request);

/* Answers, and returns false if that was done already. The outcome is unknown if an answer was lost after
 * request_commit(). */
bool request_answer(Request *request, const char *id, const GError *error);
void request_answer_words(Request *request, char **words, const GError *error);
/* Leaves the answer to the caller. Returns false if it is too late for that. */
bool request_take_over(Request *request, Ticket *ticket);

/* Judges what a call to the controller has just returned, or an error number from release.h. The failure
 * has Slurm's words and one of the codes of Result, or ANSWER_LOST. */
bool request_check(int returned, GError **error);
/* The failure of a call that the controller may have carried out. Users see it as EHOSTDOWN. */
#define ANSWER_LOST ETIMEDOUT
/* The code that request_check() gives for a failure whose words stand in `text`, or EINVAL. */
int request_code_in(const char *text);

/* How long a command has waited for a job in transit. Start it at zero. */
typedef struct {
    gint64 waited;
} Patience;
/* Sleeps, for longer each time, and returns false instead once that has taken some seconds in all. */
bool patience_pause(Patience *patience);
