/* Forks, logs and reports. */
#include "jobfs/base/service.h"

#include <fcntl.h>
#include <gio/gio.h>
#include <gio/gunixsocketaddress.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <syslog.h>
#include <unistd.h>

#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/base/text.h"

#define READY '\0'

static int report = STDERR_FILENO; /* until the start has been reported */
static char *manager;              /* systemd's socket */

static void G_GNUC_NORETURN await_report(int pipe)
{
    char message[4096];
    ssize_t size = read(pipe, message, sizeof message);
    if (size == 1 && *message == READY)
        _exit(EXIT_SUCCESS);
    if (size > 0)
        g_printerr("%.*s", (int)size, message);
    else
        g_printerr("jobfs: the daemon stopped before the mount answered\n");
    _exit(EXIT_FAILURE);
}

bool service_detach(GError **error)
{
    /* Each reader of a job's output takes two descriptors. Jobs get their writer's limits. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    closefrom(STDERR_FILENO + 1);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGCHLD, SIG_DFL);
    manager = g_strdup(g_getenv("NOTIFY_SOCKET"));
    g_unsetenv("NOTIFY_SOCKET");
    if (chdir("/") != 0)
        return fail_errno(error, "/");
    if (config.foreground)
        return (report = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), true;
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return fail_errno(error, "fork");
    close(ends[child ? 1 : 0]);
    if (child)
        await_report(ends[0]);
    report = ends[1];
    setsid();
    return true;
}

static void write_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                      void *data G_GNUC_UNUSED)
{
    g_autoptr(GString) line = g_string_new(NULL);
    text_time(line, unix_now());
    size_t start = g_string_append(line, " jobfs: ")->len;
    text_escaped(line, message);
    (void)fprintf(stderr, "%s\n", line->str);
    if (!config.foreground)
        syslog(level & G_LOG_LEVEL_MESSAGE ? LOG_NOTICE : LOG_ERR, "%s", line->str + start);
}

static bool redirect(int fd, const char *path, int flags, GError **error)
{
    int opened = open(path, flags, 0600);
    if (opened < 0)
        return fail_errno(error, "%s", path);
    if (opened != fd) {
        dup2(opened, fd);
        close(opened);
    }
    return true;
}

bool service_open_log(GError **error)
{
    g_autofree char *log =
        config.log || config.foreground ? g_strdup(config.log) : g_build_filename(config.state, "log", NULL);
    openlog("jobfs", LOG_PID, LOG_DAEMON);
    g_log_set_default_handler(write_log, NULL);
    return redirect(STDIN_FILENO, "/dev/null", O_RDONLY, error) &&
           redirect(STDOUT_FILENO, "/dev/null", O_WRONLY, error) &&
           (!log || redirect(STDERR_FILENO, log, O_WRONLY | O_CREAT | O_APPEND, error));
}

static void tell_manager(const char *news)
{
    g_autoptr(GSocket) socket = g_socket_new(G_SOCKET_FAMILY_UNIX, G_SOCKET_TYPE_DATAGRAM, 0, NULL);
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new_with_type(
        manager + (*manager == '@'), -1,
        *manager == '@' ? G_UNIX_SOCKET_ADDRESS_ABSTRACT : G_UNIX_SOCKET_ADDRESS_PATH);
    g_socket_send_to(socket, address, news, strlen(news), NULL, NULL);
}

void service_report_ready(void)
{
    if (manager)
        tell_manager("READY=1");
    if (!config.foreground)
        (void)!write(report, &(char){READY}, 1);
    close(report);
}

void service_report_failure(const GError *error)
{
    dprintf(report, "jobfs: %s\n", error->message);
}
