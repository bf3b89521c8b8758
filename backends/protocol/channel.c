/* Frames messages on a socket: a fixed header, then the packed body. */
#include "backends/protocol/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/protocol/watch.h"

#define MAX_MESSAGE_BYTES (512U << 20)
#define READ_BYTES (64U << 10)

typedef struct {
    guint32 size, type, serial;
} Frame;

struct Channel {
    int fd;
    const ChannelHandlers *handlers;
    void *data;
    guint reader;
    GByteArray *incoming;
    bool dispatching, closed;

    GMutex lock;     /* guards the rest */
    GQueue outgoing; /* of GBytes */
    size_t sent;     /* of the first of them */
    guint writer;
};

/* Returns whether anything is left. A failed write is left for the reader to notice as the end. */
static bool flush_locked(Channel *channel)
{
    for (GBytes *first; (first = g_queue_peek_head(&channel->outgoing));) {
        size_t size;
        const char *data = g_bytes_get_data(first, &size);
        ssize_t done =
            send(channel->fd, data + channel->sent, size - channel->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (done < 0 && errno == EAGAIN)
            return true;
        channel->sent = done < 0 ? size : channel->sent + done;
        if (channel->sent == size) {
            g_bytes_unref(g_queue_pop_head(&channel->outgoing));
            channel->sent = 0;
        }
    }
    return false;
}

static gboolean on_writable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Channel *channel = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channel->lock);
    if (!flush_locked(channel))
        channel->writer = 0;
    return channel->writer != 0;
}

void channel_send(Channel *channel, MessageType type, guint32 serial, const void *body)
{
    g_autoptr(GBytes) packed = shape_pack(body);
    Frame frame = {.size = g_bytes_get_size(packed), .type = type, .serial = serial};
    GByteArray *message = g_byte_array_sized_new(sizeof frame + frame.size);
    g_byte_array_append(message, (const guint8 *)&frame, sizeof frame);
    g_byte_array_append(message, g_bytes_get_data(packed, NULL), frame.size);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&channel->lock);
    g_queue_push_tail(&channel->outgoing, g_byte_array_free_to_bytes(message));
    if (!channel->writer && flush_locked(channel))
        channel->writer = g_unix_fd_add(channel->fd, G_IO_OUT, on_writable, channel);
}

static void channel_free(Channel *channel)
{
    g_byte_array_unref(channel->incoming);
    g_queue_clear_full(&channel->outgoing, (GDestroyNotify)g_bytes_unref);
    g_mutex_clear(&channel->lock);
    g_free(channel);
}

/* Hands over each whole message. Returns false if the stream holds something else. */
static bool deliver(Channel *channel)
{
    GByteArray *incoming = channel->incoming;
    guint at = 0;
    for (Frame frame; !channel->closed && incoming->len - at >= sizeof frame;
         at += sizeof frame + frame.size) {
        memcpy(&frame, incoming->data + at, sizeof frame);
        if (frame.type >= MESSAGE_COUNT || frame.size > MAX_MESSAGE_BYTES)
            return false;
        if (incoming->len - at - sizeof frame < frame.size)
            break;
        g_autoptr(GBytes) packed = g_bytes_new(incoming->data + at + sizeof frame, frame.size);
        void *body = shape_unpack(message_shapes[frame.type], packed);
        channel->handlers->received(frame.type, frame.serial, body, channel->data);
        shape_unref(body);
    }
    g_byte_array_remove_range(incoming, 0, at);
    return true;
}

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Channel *channel = data;
    guint held = channel->incoming->len;
    g_byte_array_set_size(channel->incoming, held + READ_BYTES);
    ssize_t got = recv(fd, channel->incoming->data + held, READ_BYTES, MSG_DONTWAIT);
    bool open = got > 0 || (got < 0 && errno == EAGAIN);
    g_byte_array_set_size(channel->incoming, held + MAX(got, 0));

    channel->dispatching = true;
    open = open && deliver(channel);
    if (!open && !channel->closed) {
        channel->reader = 0;
        channel->handlers->closed(channel->data);
    }
    channel->dispatching = false;
    if (!channel->closed)
        return open;
    channel_free(channel);
    return G_SOURCE_REMOVE;
}

Channel *channel_open(int fd, const ChannelHandlers *handlers, void *data)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){.fd = fd, .handlers = handlers, .data = data, .incoming = g_byte_array_new()};
    g_mutex_init(&channel->lock);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    channel->reader = watch_input(fd, on_readable, channel);
    return channel;
}

void channel_close(Channel *channel)
{
    g_clear_handle_id(&channel->reader, g_source_remove);
    g_clear_handle_id(&channel->writer, g_source_remove);
    close(channel->fd);
    channel->closed = true;
    if (!channel->dispatching)
        channel_free(channel);
}
