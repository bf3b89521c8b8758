/* bench-waiters FILE...: reads each FILE on a thread of its own. Prints `parked` once all are reading, and
 * then the time of day at which the last read returned. */
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define STACK_BYTES (256U << 10)

static atomic_int unopened, unanswered;

static void *wait_for(void *path)
{
    char text[512];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", (char *)path);
    if (--unopened == 0)
        dprintf(STDOUT_FILENO, "parked\n");
    if (read(fd, text, sizeof text) <= 0)
        err(1, "%s", (char *)path);
    /* Ending a thread takes time from those that are still to wake. */
    if (--unanswered > 0)
        pause();
    dprintf(STDOUT_FILENO, "%.6f\n", (double)g_get_real_time() / G_USEC_PER_SEC);
    _exit(0);
}

int main(int count, char **words)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    unopened = unanswered = count - 1;
    for (int i = 1; i < count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, &small, wait_for, words[i]) != 0)
            errx(1, "cannot start %d threads", i);
    }
    pthread_exit(NULL);
}
