/* Messages over a stream socket, without blocking. */
#pragma once

#include "backends/protocol/messages.h"

typedef struct Channel Channel;

/* Both run in the default main context, and may close the channel. `body` has the shape that
 * message_shapes gives for `type`; take a reference to keep it. `closed` runs once, when the peer has gone or
 * has sent something that is no message. */
typedef struct {
    void (*received)(MessageType type, guint32 serial, void *body, void *data);
    void (*closed)(void *data);
} ChannelHandlers;

/* Takes over `fd`, and makes it close on exec. */
Channel *channel_open(int fd, const ChannelHandlers *handlers, void *data);
/* Closes the socket and frees the channel. No handler runs after this. */
void channel_close(Channel *channel);

/* Sends now what the socket takes and the rest later. Any thread may call it while the channel is open. */
void channel_send(Channel *channel, MessageType type, guint32 serial, const void *body);
