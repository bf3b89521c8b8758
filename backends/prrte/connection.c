/* Starts jobfs-pmix, and talks to it. */
#include "backends/prrte/connection.h"

#include <glib-unix.h>
#include <poll.h>
#include <sys/socket.h>

#include "backends/protocol/program.h"
#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"

struct Connection {
    int fd;
    guint watch, spawns, answers;
    Listener listener;
};

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Connection *connection = data;
    g_autoptr(Notice) notice = frame_read_as(fd, &notice_shape);
    connection->answers += notice && notice->kind == NOTICE_SPAWNED;
    connection->listener(notice);
    return notice != NULL;
}

/* The variables that a runtime gives its ranks would make the tool take itself for one. */
static GStrv tool_environment(void)
{
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **entry = all; *entry; entry++)
        if (!g_str_has_prefix(*entry, "PMIX_") || g_str_has_prefix(*entry, "PMIX_MCA_"))
            g_strv_builder_add(kept, *entry);
    return g_strv_builder_end(kept);
}

Connection *connection_open(const char *uri, Listener listener, GError **error)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        fail_errno(error, "cannot start jobfs-pmix");
        return NULL;
    }
    g_auto(Descriptor) theirs = pair[1];
    g_autofree char *program = program_path("pmix");
    g_auto(GStrv) environment = tool_environment();
    /* libpmix complains at each attempt that fails. */
    GSpawnFlags flags = G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *[]){program, uri, NULL}, (const char *const *)environment, flags, NULL, NULL,
            -1, -1, -1, &theirs, (const int[]){TOOL_SOCKET}, 1, NULL, NULL, NULL, NULL, error)) {
        close(pair[0]);
        return NULL;
    }
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){.fd = pair[0], .listener = listener};
    socket_limit_waits(connection->fd);
    connection->watch = g_unix_fd_add(connection->fd, G_IO_IN, on_readable, connection);
    return connection;
}

bool connection_await(Connection *connection, int milliseconds)
{
    if (poll(&(struct pollfd){.fd = connection->fd, .events = POLLIN}, 1, milliseconds) <= 0)
        return false;
    on_readable(connection->fd, G_IO_IN, connection);
    return true;
}

void connection_spawn(Connection *connection, const Spawn *spawn)
{
    connection->spawns++;
    /* The main loop then finds the connection closed. */
    if (!frame_write(connection->fd, 0, spawn))
        shutdown(connection->fd, SHUT_RDWR);
}

guint connection_spawns(const Connection *connection)
{
    return connection->spawns;
}

guint connection_unanswered(const Connection *connection)
{
    return connection->spawns - connection->answers;
}

void connection_close(Connection *connection)
{
    g_source_remove(connection->watch);
    close(connection->fd);
    g_free(connection);
}
