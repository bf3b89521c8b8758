/* Runs a program with a writer's surroundings, which never apply to this process itself. */
#include "backends/common/command.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* sbatch itself tries for two minutes when the queue is full. */
#define USUAL_SECONDS 180
#define MOST_OUTPUT ((size_t)1 << 29)
#define TICK_MS 100

static void set_up_child(void *data)
{
    const Spec *writer = data;
    /* An orphan could submit a job after the search for its tag has been given up. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL); // NOLINT(cert-err33-c)
    if (!writer)
        return;
    if (writer->umask >= 0)
        umask(writer->umask);
    setpriority(PRIO_PROCESS, 0, (int)writer->nice);
    EACH(Limit, limit, writer->limits) {
        struct rlimit most;
        if (getrlimit(limit->resource, &most) == 0)
            setrlimit(limit->resource, &(struct rlimit){MIN((rlim_t)limit->soft, most.rlim_max),
                                                        MIN((rlim_t)limit->hard, most.rlim_max)});
    }
}

static void read_some(struct pollfd *pipe, GString *text)
{
    char buffer[65536];
    ssize_t size = pipe->revents ? read(pipe->fd, buffer, sizeof buffer) : -1;
    if (size > 0 && text->len < MOST_OUTPUT)
        g_string_append_len(text, buffer, size);
    if (size == 0)
        pipe->fd = -1;
}

static bool has_exited(GPid pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/* Returns whether the program came to its end by itself. A wrapper's child may keep the pipes open. */
static bool collect(Command *command, GPid pid, int out, int err)
{
    struct pollfd pipes[] = {{.fd = out, .events = POLLIN}, {.fd = err, .events = POLLIN}};
    gint64 deadline = g_get_monotonic_time() + (command->seconds ?: USUAL_SECONDS) * G_TIME_SPAN_SECOND;
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (poll(pipes, G_N_ELEMENTS(pipes), TICK_MS) == 0 && has_exited(pid))
            break;
        read_some(&pipes[0], command->out);
        read_some(&pipes[1], command->err);
        if (g_get_monotonic_time() > deadline ||
            (command->is_enough && command->is_enough(command->out->str)))
            return false;
    }
    return true;
}

char *command_find(const char *name, char **environment, const char *last)
{
    g_autofree char *path =
        g_strjoin(":", g_environ_getenv(environment, "PATH") ?: "", g_getenv("PATH") ?: "", last, NULL);
    g_auto(GStrv) directories = g_strsplit(path, ":", -1);
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *program = g_build_filename(*directory, name, NULL);
        if (g_path_is_absolute(*directory) && access(program, X_OK) == 0)
            return g_steal_pointer(&program);
    }
    return NULL;
}

/* A file in memory that holds the bytes, or -1. */
static int open_input(GBytes *input)
{
    size_t size = g_bytes_get_size(input);
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || pwrite(fd, g_bytes_get_data(input, NULL), size, 0) == (ssize_t)size)
        return fd;
    close(fd);
    return -1;
}

bool command_run(Command *command, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GPid pid = 0;
    int out = -1, err = -1, status = 0;
    command->out = g_string_new(NULL);
    command->err = g_string_new(NULL);
    int in = command->input ? open_input(command->input) : -1;
    if (command->input && in < 0)
        return fail_errno(error, "cannot hold the input of %s", command->arguments[0]);
    bool started = g_spawn_async_with_pipes_and_fds(
        command->writer ? command->writer->workdir : NULL, (const char *const *)command->arguments,
        (const char *const *)command->environment, G_SPAWN_DO_NOT_REAP_CHILD, set_up_child,
        (void *)command->writer, in, -1, -1, NULL, NULL, 0, &pid, NULL, &out, &err, &failure);
    if (in >= 0)
        close(in);
    if (!started)
        return fail(error, EINVAL, "%s", failure->message);
    if (!collect(command, pid, out, err))
        kill(-pid, SIGKILL);
    close(out);
    close(err);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    command->succeeded = status == 0;
    command->cut_short = WIFSIGNALED(status);
    return true;
}

char *command_words(const Command *command)
{
    g_auto(GStrv) lines = g_strsplit(command->err->len ? command->err->str : command->out->str, "\n", -1);
    GString *words = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        const char *error = strstr(g_strstrip(*line), ": error: ");
        if (**line)
            g_string_append_printf(words, "%s%s", words->len ? "; " : "",
                                   error ? error + strlen(": error: ") : *line);
    }
    return g_string_free(words, false);
}

void command_clear(Command *command)
{
    if (command->out)
        g_string_free(command->out, true);
    if (command->err)
        g_string_free(command->err, true);
}
