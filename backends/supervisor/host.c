/* Sockets in a directory, and the boot ID. */
#include "backends/supervisor/host.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

static int open_socket(int directory, const char *name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory, name);
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (listening ? bind(fd, generic, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                  : connect(fd, generic, sizeof address) == 0)
        return fd;
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}

int socket_listen_at(int directory, const char *name)
{
    unlinkat(directory, name, 0);
    return open_socket(directory, name, true);
}

int socket_connect_at(int directory, const char *name)
{
    return open_socket(directory, name, false);
}

void socket_limit_waits(int fd)
{
    const struct timeval patience = {.tv_sec = 3};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

const char *host_boot_id(void)
{
    static char *id;
    if (!id && g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL))
        g_strchomp(id);
    return id ? id : "unknown";
}
