/* What the files under wait/ share: reads that wait for more, served by offset. What was read last is kept,
 * since shells read a block and then seek back to the end of its first line. */
#pragma once

#include "jobfs/model/wait.h"
#include "jobfs/tree/handle.h"

#define MAX_WAITERS 20000 /* for each user */

typedef struct Stream Stream;
struct Stream {
    Handle handle;
    Waiter *waiter; /* holds the bytes, and whether and how they have ended */
    gint64 base;    /* the offset of the first of them */
    gint64 reached; /* the end of the last read */
    GQueue reads;   /* of Call */
    /* Asked for more when a reader has had all; may be NULL. */
    void (*refill)(Stream *stream);
};

/* Starts to wait and answers the open, or fails it if the user has too many open. `wake` is as for
 * waiter_new(), gets the stream, and has to end in stream_serve(). */
bool stream_begin(Call *call, WaitKind kind, void (*wake)(void *stream));
/* Answers the reads that need no longer wait. */
void stream_serve(void *data);

/* For the FileType. */
void stream_read(Call *call);
bool stream_is_ready(Handle *handle);
void stream_close(Handle *handle, bool abandoned);
