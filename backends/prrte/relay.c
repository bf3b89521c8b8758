/* Copies pipes to files, under a lock. */
#include "backends/prrte/relay.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"

/* A whole pipe, so that a line that was written at once stays whole. */
#define CHUNK_BYTES (64 << 10)

typedef struct {
    int file, pipe[2];
    GThread *thread;
} Relay;

static Relay relays[2];

static void lock(int file, short type)
{
    fcntl(file, F_OFD_SETLKW, &(struct flock){.l_type = type});
}

/* If the file takes no more, closing the pipe lets the rank know. */
static void *copy(void *data)
{
    const Relay *relay = data;
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    bool good = true;
    for (ssize_t got; good && (got = read(relay->pipe[0], chunk, CHUNK_BYTES)) > 0;) {
        lock(relay->file, F_WRLCK);
        good = write_fully(relay->file, chunk, got) == (size_t)got;
        lock(relay->file, F_UNLCK);
    }
    close(relay->pipe[0]);
    close(relay->file);
    return NULL;
}

static void divert(Relay *relay, int directory, char **path, bool truncate)
{
    struct stat status;
    if (!*path || (fstatat(directory, *path, &status, 0) == 0 && !S_ISREG(status.st_mode)))
        return;
    g_auto(Descriptor) file =
        openat(directory, *path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (truncate ? O_TRUNC : 0), 0666);
    if (file < 0 || pipe2(relay->pipe, O_CLOEXEC) != 0)
        return;
    relay->file = file;
    file = -1;
    relay->thread = g_thread_new("relay", copy, relay);
    g_free(*path);
    *path = g_strdup_printf("/proc/self/fd/%d", relay->pipe[1]);
}

void relay_begin(const Launch *launch, Process *process)
{
    g_auto(Descriptor) directory = open(launch->workdir, O_PATH | O_CLOEXEC);
    bool together = g_strcmp0(process->output, process->error) == 0;
    if (directory < 0)
        return;
    umask(launch->umask);
    divert(&relays[0], directory, &process->output, process->truncate_output);
    if (together)
        shape_set_text(&process->error, process->output);
    else
        divert(&relays[1], directory, &process->error, process->truncate_error);
}

void relay_finish(void)
{
    for (Relay *relay = relays; relay < relays + G_N_ELEMENTS(relays); relay++)
        if (relay->thread) {
            close(relay->pipe[1]);
            g_thread_join(g_steal_pointer(&relay->thread));
        }
}
