/* Decides by a lock which process is the runner, and passes daemons' sockets to it. */
#include "backends/runner/detach.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "backends/supervisor/host.h"

#define LOCK_NAME "runner.lock"
#define SOCKET_NAME "runner.socket"
#define LOG_NAME "runner.log"
#define MAX_HELLO_BYTES (64 << 10)
#define RETRY_MICROSECONDS 2000

static int lock = -1;
static void (*attach_daemon)(int daemon);

Hello *detach_peek_hello(int daemon)
{
    struct {
        guint32 size, type, serial; /* as a Channel frames it */
        char body[MAX_HELLO_BYTES];
    } message;
    const size_t header = offsetof(typeof(message), body);
    fcntl(daemon, F_SETFL, 0);
    if (recv(daemon, &message, header, MSG_PEEK | MSG_WAITALL) != (ssize_t)header ||
        message.type != MESSAGE_HELLO || message.size > sizeof message.body ||
        recv(daemon, &message, header + message.size, MSG_PEEK | MSG_WAITALL) !=
            (ssize_t)(header + message.size))
        return NULL;
    g_autoptr(GBytes) packed = g_bytes_new(message.body, message.size);
    return shape_unpack(&hello_shape, packed);
}

/* One byte with one descriptor. */
typedef struct {
    struct msghdr message;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} Parcel;

static struct cmsghdr *parcel_prepare(Parcel *parcel)
{
    *parcel = (Parcel){.part = {&parcel->byte, 1}};
    parcel->message = (struct msghdr){.msg_iov = &parcel->part,
                                      .msg_iovlen = 1,
                                      .msg_control = parcel->control,
                                      .msg_controllen = sizeof parcel->control};
    return (struct cmsghdr *)parcel->control;
}

/* A runner that is just leaving hangs up without the receipt. */
static bool hand_over(int daemon, int directory)
{
    g_auto(Descriptor) runner = socket_connect_at(directory, SOCKET_NAME);
    Parcel parcel;
    struct cmsghdr *rights = parcel_prepare(&parcel);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof daemon), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &daemon, sizeof daemon);
    return runner >= 0 && sendmsg(runner, &parcel.message, MSG_NOSIGNAL) == 1 &&
           read(runner, &parcel.byte, 1) == 1;
}

static gboolean on_caller(int listener, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    g_auto(Descriptor) caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    Parcel parcel;
    const struct cmsghdr *rights = parcel_prepare(&parcel);
    socket_limit_waits(caller);
    if (recvmsg(caller, &parcel.message, MSG_CMSG_CLOEXEC) == 1 && rights->cmsg_type == SCM_RIGHTS) {
        int daemon;
        memcpy(&daemon, CMSG_DATA(rights), sizeof daemon);
        send(caller, "", 1, MSG_NOSIGNAL);
        attach_daemon(daemon);
    }
    return G_SOURCE_CONTINUE;
}

static bool leave_daemon(int directory, GError **error)
{
    pid_t child = fork();
    if (child < 0)
        return fail_errno(error, "cannot start the runner");
    if (child > 0)
        _exit(EXIT_SUCCESS);
    setsid();
    g_auto(Descriptor) null = open("/dev/null", O_RDWR | O_CLOEXEC);
    g_auto(Descriptor) log = openat(directory, LOG_NAME, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(log >= 0 ? log : null, STDERR_FILENO);
    return chdir("/") == 0 || fail_errno(error, "cannot enter /");
}

bool detach_or_hand_over(int daemon, const char *path, void (*attach)(int daemon), GError **error)
{
    g_auto(Descriptor) directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || (lock = openat(directory, LOCK_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return fail_errno(error, "cannot use %s", path);
    while (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(error, "cannot lock %s/" LOCK_NAME, path);
        /* It is starting or leaving if it does not answer. Give up when the daemon has. */
        struct pollfd gone = {.fd = daemon};
        if (hand_over(daemon, directory) || poll(&gone, 1, 0) > 0)
            exit(EXIT_SUCCESS);
        g_usleep(RETRY_MICROSECONDS);
    }
    int listener = socket_listen_at(directory, SOCKET_NAME);
    if (listener < 0)
        return fail_errno(error, "cannot listen in %s", path);
    if (!leave_daemon(directory, error))
        return false;
    attach_daemon = attach;
    g_unix_fd_add(listener, G_IO_IN, on_caller, NULL);
    return true;
}

bool detach_is_stranded(void)
{
    struct stat status;
    return fstat(lock, &status) == 0 && status.st_nlink == 0;
}
