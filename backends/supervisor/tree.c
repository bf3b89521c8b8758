/* Walks the process table. */
#include "backends/supervisor/tree.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "backends/supervisor/launch.h"

/* Bounds the chase after processes that fork faster than they are found. */
#define MAX_SWEEPS 20
#define PF_EXITING 0x4

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { STAT_PARENT = 1, STAT_SESSION = 3, STAT_FLAGS = 6, STAT_VIRTUAL = 20, STAT_RESIDENT = 21, STAT_COUNT };

typedef struct {
    pid_t pid, parent, session;
    gint64 virtual_bytes, resident_pages;
    bool exiting;
    enum { UNDECIDED, INSIDE, OUTSIDE } side;
} Entry;

/* Chooses the processes that a tree starts from. */
typedef struct {
    pid_t parent;
    const pid_t *sessions;
    guint session_count;
    const char *mark; /* NAME=VALUE */
} Roots;

static char *read_proc(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text;
    return g_file_get_contents(path, &text, size, NULL) ? g_steal_pointer(&text) : NULL;
}

static Entry *read_entry(pid_t pid)
{
    g_autofree char *text = read_proc(pid, "stat", NULL);
    char *at = text ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < strlen(") S "))
        return NULL;
    gint64 fields[STAT_COUNT];
    at += strlen(") S");
    for (int i = STAT_PARENT; i < STAT_COUNT; i++)
        fields[i] = g_ascii_strtoll(at, &at, 10);
    Entry entry = {pid,
                   (pid_t)fields[STAT_PARENT],
                   (pid_t)fields[STAT_SESSION],
                   fields[STAT_VIRTUAL],
                   fields[STAT_RESIDENT],
                   fields[STAT_FLAGS] & PF_EXITING,
                   UNDECIDED};
    return g_memdup2(&entry, sizeof entry);
}

bool tree_is_exiting(pid_t pid)
{
    g_autofree Entry *entry = read_entry(pid);
    return entry && entry->exiting;
}

static bool has_mark(pid_t pid, const char *mark)
{
    size_t size = 0;
    g_autofree char *text = read_proc(pid, "environ", &size);
    for (size_t at = 0; text && at < size; at += strlen(text + at) + 1)
        if (g_str_equal(text + at, mark))
            return true;
    return false;
}

static bool is_root(const Entry *entry, const Roots *roots)
{
    for (guint i = 0; i < roots->session_count; i++)
        if (entry->session == roots->sessions[i])
            return true;
    return (roots->parent && entry->parent == roots->parent) ||
           (roots->mark && has_mark(entry->pid, roots->mark));
}

static bool is_inside(Entry *entry, GHashTable *table, const Roots *roots)
{
    if (entry && entry->side == UNDECIDED) {
        entry->side = OUTSIDE; /* the table is no snapshot, so it may hold a loop */
        if (is_root(entry, roots) || is_inside(g_hash_table_lookup(table, &entry->parent), table, roots))
            entry->side = INSIDE;
    }
    return entry && entry->side == INSIDE;
}

/* Of Entry, by rising pid, which mostly puts a parent before its children. */
static GArray *find(const Roots *roots)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) table = g_hash_table_new(g_int_hash, g_int_equal);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        pid_t pid = (pid_t)g_ascii_strtoll(name, NULL, 10);
        Entry *entry = pid > 0 && pid != getpid() ? read_entry(pid) : NULL;
        if (entry) {
            g_ptr_array_add(entries, entry);
            g_hash_table_insert(table, &entry->pid, entry);
        }
    }
    GArray *found = g_array_new(false, false, sizeof(Entry));
    EACH(Entry, entry, entries)
        if (is_inside(entry, table, roots))
            g_array_append_vals(found, entry, 1);
    return found;
}

/* Returns the set of pids that it reached. */
static GHashTable *sweep(const Roots *roots, int signal)
{
    GHashTable *reached = g_hash_table_new(NULL, NULL);
    bool more = true;
    for (int sweeps = signal == SIGSTOP ? MAX_SWEEPS : 1; more && sweeps > 0; sweeps--) {
        g_autoptr(GArray) found = find(roots);
        more = false;
        for (guint i = 0; i < found->len; i++) {
            pid_t pid = g_array_index(found, Entry, i).pid;
            if (g_hash_table_add(reached, GINT_TO_POINTER(pid)))
                more |= kill(pid, signal) == 0;
        }
    }
    return reached;
}

static void signal_each(GHashTable *pids, int signal)
{
    EACH_VALUE(void, pid, pids)
        kill(GPOINTER_TO_INT(pid), signal);
}

/* Once they are stopped, none can fork or be orphaned out of sight. */
static void stop_and_end(const Roots *roots, int signal)
{
    g_autoptr(GHashTable) stopped = sweep(roots, SIGSTOP);
    signal_each(stopped, signal);
    signal_each(stopped, SIGCONT);
}

void tree_signal(pid_t leader, int signal)
{
    Roots roots = leader ? (Roots){.sessions = &leader, .session_count = 1} : (Roots){.parent = getpid()};
    g_hash_table_unref(sweep(&roots, signal));
}

void tree_end(int signal)
{
    stop_and_end(&(Roots){.parent = getpid()}, signal);
}

static gint64 proportional_bytes(pid_t pid)
{
    g_autofree char *text = read_proc(pid, "smaps_rollup", NULL);
    const char *line = text ? strstr(text, "\nPss:") : NULL;
    return line ? g_ascii_strtoll(line + strlen("\nPss:"), NULL, 10) * 1024 : 0;
}

TreeMemory tree_memory(gint64 exact_above)
{
    g_autoptr(GArray) found = find(&(Roots){.parent = getpid()});
    TreeMemory sum = {0};
    for (guint i = 0; i < found->len; i++) {
        sum.resident_bytes += g_array_index(found, Entry, i).resident_pages * getpagesize();
        sum.virtual_bytes += g_array_index(found, Entry, i).virtual_bytes;
    }
    if (sum.resident_bytes > exact_above) {
        sum.resident_bytes = 0;
        for (guint i = 0; i < found->len; i++)
            sum.resident_bytes += proportional_bytes(g_array_index(found, Entry, i).pid);
    }
    return sum;
}

void tree_kill_orphans(const char *key, const GArray *leaders)
{
    g_autofree char *mark = g_strconcat(RUN_MARK "=", key, NULL);
    Roots roots = {.mark = mark};
    if (leaders) {
        roots.sessions = (const pid_t *)leaders->data;
        roots.session_count = leaders->len;
    }
    stop_and_end(&roots, SIGKILL);
}
