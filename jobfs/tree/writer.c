/* Reads writers from /proc. */
#include "jobfs/tree/writer.h"

#include <dirent.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jobfs/base/config.h"
#include "jobfs/base/process.h"

enum { STAT_FLAGS = 9, STAT_CHILD_FAULTS = 11, STAT_NICE = 19, STAT_START = 22 };
#define PF_SIGNALED 0x400
#define LIMITS_COLUMN 26
#define MAX_DESCRIPTORS 256

/* Whether it has the user's rights only. What a setuid program holds is not the user's to see, and the kernel
 * marks such a process by giving its files to root. */
static bool belongs_to(pid_t pid, const char *status, gint64 uid)
{
    char path[64], ids[96];
    struct stat owner;
    g_snprintf(path, sizeof path, "/proc/%d/environ", pid);
    g_snprintf(ids, sizeof ids, "%u\t%u\t%u\t%u\n", (uid_t)uid, (uid_t)uid, (uid_t)uid, (uid_t)uid);
    return stat(path, &owner) == 0 && owner.st_uid == uid &&
           g_str_has_prefix(process_value(status, "Uid"), ids);
}

static gint64 read_limit(const char **at)
{
    *at += strspn(*at, " ");
    gint64 value = g_ascii_isdigit(**at) ? g_ascii_strtoll(*at, NULL, 10) : -1;
    *at += strcspn(*at, " \n");
    return value;
}

/* After the header, the table has a row for each resource in the order of their numbers. */
static GPtrArray *read_limits(const char *table)
{
    GPtrArray *limits = shape_list();
    for (const char *at = table; (at = strchr(at, '\n')) && strnlen(++at, LIMITS_COLUMN) == LIMITS_COLUMN;) {
        Limit *limit = limit_new();
        at += LIMITS_COLUMN;
        limit->resource = limits->len;
        limit->soft = read_limit(&at);
        limit->hard = read_limit(&at);
        g_ptr_array_add(limits, limit);
    }
    return limits;
}

static char *home_of(gint64 uid)
{
    struct passwd entry, *found = NULL;
    char space[16384];
    getpwuid_r(uid, &entry, space, sizeof space, &found);
    return g_strdup(found ? found->pw_dir : "/");
}

static Writer examine(pid_t pid, const char *status, gint64 uid)
{
    size_t size;
    g_autofree char *environment = process_read(pid, "environ", &size),
                    *stat = process_read(pid, "stat", NULL);
    g_autofree char *limits = process_read(pid, "limits", NULL), *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *workdir = g_file_read_link(link, NULL);
    /* This comes last, in case another thread has run a setuid program meanwhile. */
    if (!environment || !stat || !limits || !workdir || !belongs_to(pid, status, uid))
        return (Writer){0};
    Spec *context = spec_new();
    context->environment = texts_split(environment, size);
    context->workdir = g_steal_pointer(&workdir);
    context->umask = g_ascii_strtoll(process_value(status, "Umask"), NULL, 8);
    context->nice = process_field(stat, STAT_NICE);
    context->limits = read_limits(limits);
    g_autofree char *program = process_text(status, "Name");
    return (Writer){context, g_strdup_printf("by %s, process %d", program, pid),
                    process_field(stat, STAT_START)};
}

Writer writer_examine(pid_t pid, gint64 uid)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    Writer writer = examine(pid, status, uid);
    if (!writer.context) {
        pid_t parent = (pid_t)g_ascii_strtoll(process_value(status, "PPid"), NULL, 10);
        g_autofree char *parent_status = process_read(parent, "status", NULL);
        writer = examine(parent, parent_status, uid);
    }
    if (writer.context && config_is_in_mount(writer.context->workdir)) {
        g_free(writer.context->workdir);
        writer.context->workdir = home_of(uid);
    }
    return writer;
}

/* Whether it holds none of its own locks: it has no other thread, and is neither dying nor in an exec, in
 * which it closes files before it has any code. */
static bool is_at_rest(const char *status)
{
    return g_str_has_prefix(process_value(status, "Threads"), "1\n") &&
           g_ascii_strtoll(process_value(status, "VmExe"), NULL, 10) > 0;
}

Writer writer_glance(pid_t pid, gint64 uid)
{
    /* Its environment is in its memory, which another user could arrange to be slow, or which is on disk. */
    g_autofree char *status = config.shared ? NULL : process_read(pid, "status", NULL);
    bool present = is_at_rest(status) && g_ascii_strtoll(process_value(status, "VmSwap"), NULL, 10) == 0;
    Writer writer = present ? examine(pid, status, uid) : (Writer){0};
    if (writer.context && config_is_in_mount(writer.context->workdir))
        writer_clear(&writer);
    return writer;
}

void writer_clear(Writer *writer)
{
    shape_unref(g_steal_pointer(&writer->context));
    g_clear_pointer(&writer->origin, g_free);
}

Closer closer_examine(pid_t pid)
{
    g_autofree char *status = process_read(pid, "status", NULL), *program = process_text(status, "Name");
    /* A process gives up its memory before its files. One that still has it is not dying, and may be in the
     * middle of an exec, for which a read of `stat` would wait. */
    g_autofree char *stat =
        status && !*process_value(status, "VmSize") ? process_read(pid, "stat", NULL) : NULL;
    bool ignores_children =
        g_ascii_strtoull(process_value(status, "SigIgn"), NULL, 16) & (1U << (SIGCHLD - 1));
    Closer closer = {
        .killed = stat && (process_field(stat, STAT_FLAGS) & PF_SIGNALED),
        .simple = is_at_rest(status) && !ignores_children &&
                  g_ascii_strtoll(process_value(status, "FDSize"), NULL, 10) <= MAX_DESCRIPTORS,
    };
    g_strlcpy(closer.program, program, sizeof closer.program);
    return closer;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

bool closer_is_last(pid_t pid, const char *name)
{
    g_autofree char *list = g_strdup_printf("task/%d/children", pid),
                    *children = process_read(pid, list, NULL);
    g_autofree char *stat = children && !*children ? process_read(pid, "stat", NULL) : NULL;
    /* A child that has been waited for may have left a grandchild with the descriptor. */
    if (process_field(stat, STAT_CHILD_FAULTS) != 0)
        return false;
    g_autofree char *table = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(DIR) descriptors = opendir(table);
    g_autofree char *tail = g_strconcat("/submit/", name, NULL);
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target);
        if (*entry->d_name != '.' && (length < 0 || memmem(target, length, tail, strlen(tail))))
            return false;
    }
    return descriptors != NULL;
}
