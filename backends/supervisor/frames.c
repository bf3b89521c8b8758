/* Reads and writes checked frames. */
#include "backends/supervisor/frames.h"

#include <errno.h>
#include <unistd.h>

#define MAGIC 0x4a
#define FORMAT_VERSION 1
#define MAX_BODY_BYTES (256U << 20)

typedef struct {
    guint8 magic, version;
    guint16 type;
    guint32 size;
    guint32 header_check, body_check;
} Header;

static guint32 check_of(const Header *header)
{
    return ~(header->size * 31 + header->type);
}

void frame_clear(Frame *frame)
{
    g_clear_pointer(&frame->body, g_bytes_unref);
}

static bool read_fully(int fd, void *data, size_t size)
{
    for (size_t at = 0; at < size;) {
        ssize_t got = read(fd, (char *)data + at, size - at);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        at += MAX(got, 0);
    }
    return true;
}

static bool stop(Frame *frame, FramesEnd end)
{
    frame->end = end;
    return false;
}

bool frame_read(int fd, Frame *frame)
{
    frame_clear(frame);
    Header header = {0};
    if (!read_fully(fd, &header, sizeof header))
        return stop(frame, FRAMES_ENDED);
    if (header.magic == MAGIC && header.version > FORMAT_VERSION)
        return stop(frame, FRAMES_TOO_NEW);
    if (header.magic != MAGIC || header.header_check != check_of(&header) || header.size > MAX_BODY_BYTES)
        return stop(frame, FRAMES_DAMAGED);
    void *data = g_malloc(header.size);
    bool whole = read_fully(fd, data, header.size);
    frame->type = header.type;
    frame->body = g_bytes_new_take(data, header.size);
    if (!whole)
        return stop(frame, FRAMES_ENDED);
    return g_bytes_hash(frame->body) == header.body_check || stop(frame, FRAMES_DAMAGED);
}

void *frame_read_as(int fd, const Shape *shape)
{
    g_auto(Frame) frame = {0};
    return frame_read(fd, &frame) ? shape_unpack(shape, frame.body) : NULL;
}

void frame_append(GByteArray *bytes, unsigned type, GBytes *body)
{
    Header header = {MAGIC, FORMAT_VERSION, type, g_bytes_get_size(body), 0, g_bytes_hash(body)};
    header.header_check = check_of(&header);
    g_byte_array_append(bytes, (const guint8 *)&header, sizeof header);
    g_byte_array_append(bytes, g_bytes_get_data(body, NULL), header.size);
}

size_t write_fully(int fd, const void *data, size_t size)
{
    size_t at = 0;
    while (at < size) {
        ssize_t done = write(fd, (const char *)data + at, size - at);
        if (done < 0 && errno != EINTR)
            break;
        at += MAX(done, 0);
    }
    return at;
}

bool frame_write(int fd, unsigned type, const void *value)
{
    g_autoptr(GBytes) body = shape_pack(value);
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(sizeof(Header) + g_bytes_get_size(body));
    frame_append(bytes, type, body);
    return write_fully(fd, bytes->data, bytes->len) == bytes->len;
}
