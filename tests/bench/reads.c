/* bench-reads FILE SECONDS PER_SECOND: opens, reads and closes FILE again and again, and prints the seconds
 * that each time took. At a rate other than 0, a read counts from when it was due, so that a stall shows in
 * every read that it delays. */
#include <err.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void read_once(const char *path)
{
    char text[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof text) <= 0)
        err(1, "%s", path);
    close(fd);
}

int main(int count, char **words)
{
    if (count != 4)
        errx(2, "usage: bench-reads FILE SECONDS PER_SECOND");
    double due = now(), end = due + g_ascii_strtod(words[2], NULL), rate = g_ascii_strtod(words[3], NULL);
    g_autoptr(GString) times = g_string_new(NULL);
    while (due < end) {
        double early = due - now();
        if (early > 0)
            g_usleep((gulong)(early * G_USEC_PER_SEC));
        double began = early > 0 ? now() : due;
        read_once(words[1]);
        g_string_append_printf(times, "%.7f\n", now() - began);
        due = rate > 0 ? due + 1 / rate : now();
    }
    return fputs(times->str, stdout) < 0;
}
