/* Where waiting units wait, and which start next. Each pool is served in the order of submission. */
#pragma once

#include "backends/runner/unit.h"

/* Puts a waiting unit where it belongs and gives it its reason. It cancels those whose dependency has failed.
 */
void queue_review(Unit *unit);
void queue_review_job(Job *job);
void queue_review_all(void);
/* Lets another task of an array with a limit in, if there is room. Call it when one leaves the line or ends.
 */
void queue_unthrottle(Job *job);

/* Acts on the gates that have moved and the times that have come. */
void queue_advance(void);
/* The next such time, or G_MAXINT64. */
gint64 queue_next_time(void);
/* Gives slots to all that can start now, and returns them in a list that the caller frees. */
GPtrArray *queue_pick(void);
