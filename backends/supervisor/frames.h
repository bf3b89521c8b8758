/* Shaped structs end to end in a file or on a blocking socket. Each frame has a format version and a
 * checksum, so a reader can tell a whole one from what a crash left. */
#pragma once

#include "backends/protocol/shape.h"

typedef enum {
    FRAMES_ENDED, /* nothing more, or only the start of a frame */
    FRAMES_DAMAGED,
    FRAMES_TOO_NEW,
} FramesEnd;

typedef struct {
    unsigned type;
    GBytes *body;
    FramesEnd end; /* why frame_read() failed */
} Frame;

void frame_clear(Frame *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frame, frame_clear)

/* Replaces *frame by the next one. Returns false if there is none. */
bool frame_read(int fd, Frame *frame);
/* The struct in the next frame, whatever its type, or NULL. The caller frees it. */
void *frame_read_as(int fd, const Shape *shape);

void frame_append(GByteArray *bytes, unsigned type, GBytes *body);
/* Packs and writes one struct. Sets errno on failure. */
bool frame_write(int fd, unsigned type, const void *value);

/* Writes until all is written or a call fails, and returns how much was. */
size_t write_fully(int fd, const void *data, size_t size);
