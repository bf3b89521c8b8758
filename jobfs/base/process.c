/* Reads and picks apart the files in /proc/PID. */
#include "jobfs/base/process.h"

#include <signal.h>
#include <string.h>

#define SIGNAL_BIT(number) (G_GUINT64_CONSTANT(1) << ((number)-1))

char *process_read(pid_t pid, const char *file, size_t *size)
{
    char path[64], *content = NULL;
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    g_file_get_contents(path, &content, size, NULL);
    return content;
}

const char *process_value(const char *status, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = status; line; line = strchr(line, '\n'), line += line != NULL)
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + (line[length + 1] == '\t');
    return "";
}

char *process_text(const char *status, const char *key)
{
    const char *value = process_value(status, key);
    return g_strchomp(g_strndup(value, strcspn(value, "\n")));
}

gint64 process_field(const char *stat, int number)
{
    /* The second field is the program's name in brackets, which may hold anything. */
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? g_ascii_strtoll(at, NULL, 10) : -1;
}

char *process_groups(pid_t pid)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    return process_text(status, "Groups");
}

bool process_is_being_stopped(pid_t pid)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    guint64 pending = g_ascii_strtoull(process_value(status, "SigPnd"), NULL, 16) |
                      g_ascii_strtoull(process_value(status, "ShdPnd"), NULL, 16);
    pending &= ~g_ascii_strtoull(process_value(status, "SigBlk"), NULL, 16);
    return !status || (pending & (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) |
                                  SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGALRM)));
}
