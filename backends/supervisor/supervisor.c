/* The owner's side: starts, reuses and adopts supervisors.
 *
 * Each has three entries in the directory: NAME (its result file), NAME.socket and NAME.script. It holds the
 * socket open all its life, so a refused connection proves it dead, where a pid could have been reused. */
#include "backends/supervisor/supervisor.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "backends/protocol/program.h"
#include "backends/protocol/watch.h"
#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"
#include "backends/supervisor/tree.h"

#define IDLE_SECONDS 5
#define NAME_PREFIX "run-"
#define BOOT_FILE "boot"

typedef struct {
    GDestroyNotify done;
    void *data;
} Promise;

typedef struct {
    char *name;
    int fd; /* or -1 once it is dead */
    guint watch;
    char *key;       /* of its run, until that is released */
    bool ended;      /* the last report has been given */
    bool adopted;    /* from an earlier owner, perhaps of another release, so it gets no new run */
    bool unheard;    /* adopted, and its run is not known yet */
    GArray *leaders; /* of pid_t: the live ranks, as last reported */
    GQueue promises; /* of Promise: one for each unanswered order */
} Supervisor;

static struct {
    char *path;
    int directory;
    Reporter reporter;
    GHashTable *by_key;
    GQueue idle;
    guint idle_timer;
    bool rebooted;
    GHashTable *sought; /* the keys of supervisor_open() that have not turned up */
    guint unheard;
} pool;

static Supervisor *supervisor_new(const char *name)
{
    Supervisor *self = g_new0(Supervisor, 1);
    self->name = g_strdup(name);
    self->fd = -1;
    self->leaders = g_array_new(false, false, sizeof(pid_t));
    return self;
}

static void keep_promise(Supervisor *self)
{
    g_autofree Promise *promise = g_queue_pop_head(&self->promises);
    if (promise && promise->done)
        promise->done(promise->data);
}

static void disconnect(Supervisor *self)
{
    g_clear_handle_id(&self->watch, g_source_remove);
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

static void keep_promises(Supervisor *self)
{
    while (self->promises.length)
        keep_promise(self);
}

static void dismiss(Supervisor *self)
{
    disconnect(self);
    keep_promises(self);
    for (const char *const *end = (const char *const[]){".script", ".socket", "", NULL}; *end; end++) {
        g_autofree char *entry = g_strconcat(self->name, *end, NULL);
        unlinkat(pool.directory, entry, 0);
    }
    g_array_unref(self->leaders);
    g_free(self->name);
    g_free(self->key);
    g_free(self);
}

static Record *report_of_loss(const char *key)
{
    Record *report = record_new();
    report->tag = g_strdup(key);
    report->state = STATE_LOST;
    report->reason = g_strdup(pool.rebooted && pool.sought ? "host-rebooted" : "supervisor-died");
    return report;
}

/* Once every supervisor has been heard, a run that none of them claimed never started. That does not follow
 * after a reboot, which may have kept the claim from the disk. */
static void count_heard(void)
{
    if (--pool.unheard)
        return;
    EACH_VALUE(char, key, pool.sought) {
        g_autoptr(Record) report = report_of_loss(key);
        if (!pool.rebooted) {
            report->state = STATE_PENDING;
            shape_set_text(&report->reason, NULL);
        }
        pool.reporter(report);
    }
    g_clear_pointer(&pool.sought, g_hash_table_unref);
}

/* Learns which run an adopted supervisor has. Returns false if nobody wants it. */
static bool identify(Supervisor *self, const char *key)
{
    if (!key || !g_hash_table_remove(pool.sought, key))
        return false;
    self->key = g_strdup(key);
    g_hash_table_insert(pool.by_key, self->key, self);
    return true;
}

static void add_leader(Supervisor *self, gint64 number)
{
    pid_t pid = (pid_t)number;
    if (pid > 0)
        g_array_append_val(self->leaders, pid);
}

/* The reporter may release the run, so `self` is not used after it. */
static void hear(Supervisor *self, const Record *report)
{
    bool first = self->unheard;
    self->unheard = false;
    if (first && !identify(self, report->tag)) {
        dismiss(self);
    } else if (self->key && !self->ended && g_strcmp0(report->tag, self->key) == 0) {
        self->ended = state_is_final(report->state) || report->state == STATE_PENDING;
        g_array_set_size(self->leaders, 0);
        add_leader(self, report->ranks ? 0 : report->pid);
        EACH(Rank, rank, report->ranks)
            add_leader(self, state_is_final(rank->state) ? 0 : rank->pid);
        pool.reporter(report);
    }
    if (first)
        count_heard();
}

/* What a dead supervisor's file says of its run. */
static Record *read_result(const Supervisor *self)
{
    g_auto(Descriptor) fd = openat(pool.directory, self->name, O_RDONLY | O_CLOEXEC);
    g_autoptr(Record) claim = fd >= 0 ? frame_read_as(fd, &record_shape) : NULL;
    if (fd >= 0 && (!claim || !claim->tag || (self->key && !g_str_equal(claim->tag, self->key)))) {
        Record *unstarted = record_new();
        unstarted->tag = g_strdup(self->key);
        return unstarted;
    }
    g_autoptr(Record) result = claim ? frame_read_as(fd, &record_shape) : NULL;
    if (result && g_strcmp0(result->tag, claim->tag) == 0)
        return g_steal_pointer(&result);
    Record *loss = report_of_loss(claim ? claim->tag : self->key);
    loss->started = claim ? claim->started : 0;
    if (loss->tag)
        tree_kill_orphans(loss->tag, self->leaders);
    return loss;
}

static gboolean on_readable(int fd, GIOCondition condition, void *data);

static void watch(Supervisor *self, int fd)
{
    self->fd = fd;
    socket_limit_waits(fd);
    self->watch = watch_input(fd, on_readable, self);
}

static gboolean reconnect(void *data)
{
    Supervisor *self = data;
    self->watch = 0;
    g_autofree char *entry = g_strconcat(self->name, ".socket", NULL);
    int fd = socket_connect_at(pool.directory, entry);
    if (fd >= 0) {
        watch(self, fd);
    } else if (errno != ECONNREFUSED && errno != ENOENT) {
        self->watch = g_timeout_add_seconds(1, reconnect, self);
    } else {
        g_autoptr(Record) report = read_result(self);
        hear(self, report);
    }
    return G_SOURCE_REMOVE;
}

static void on_closed(Supervisor *self)
{
    disconnect(self);
    keep_promises(self);
    if (self->unheard || (self->key && !self->ended))
        reconnect(self);
    else if (g_queue_remove(&pool.idle, self))
        dismiss(self);
}

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, void *data)
{
    Supervisor *self = data;
    g_auto(Frame) frame = {0};
    if (!frame_read(fd, &frame)) {
        on_closed(self);
        return G_SOURCE_REMOVE;
    }
    g_autoptr(Record) report = shape_unpack(&record_shape, frame.body);
    g_autofree Promise *promise = frame.type == FRAME_ANSWER ? g_queue_pop_head(&self->promises) : NULL;
    hear(self, report);
    if (promise && promise->done)
        promise->done(promise->data);
    return G_SOURCE_CONTINUE;
}

static gboolean on_opened(void *data G_GNUC_UNUSED)
{
    count_heard();
    return G_SOURCE_REMOVE;
}

/* Without a note of this boot in the directory, a missing claim proves nothing. */
static bool is_new_boot(void)
{
    g_autofree char *path = g_build_filename(pool.path, BOOT_FILE, NULL);
    g_autofree char *noted = NULL;
    g_file_get_contents(path, &noted, NULL, NULL);
    return g_strcmp0(noted, host_boot_id()) != 0;
}

/* Waits for the first new run, by when the owner has stored what became of those from before. */
static void note_boot(void)
{
    g_autofree char *path = g_build_filename(pool.path, BOOT_FILE, NULL);
    if (pool.rebooted && !(pool.sought && g_hash_table_size(pool.sought)))
        pool.rebooted =
            !g_file_set_contents_full(path, host_boot_id(), -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

bool supervisor_open(const char *directory, char *const *keys, Reporter reporter, GError **error)
{
    if (g_mkdir_with_parents(directory, 0700) != 0 ||
        (pool.directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot use %s", directory);
    shape_set_text(&pool.path, directory);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, error);
    if (!entries)
        return false;
    pool.rebooted = is_new_boot();
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    pool.reporter = reporter;
    pool.by_key = g_hash_table_new(g_str_hash, g_str_equal);
    pool.sought = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; keys && *keys; keys++)
        g_hash_table_add(pool.sought, g_strdup(*keys));
    pool.unheard = 1;
    g_idle_add_full(G_PRIORITY_HIGH, on_opened, NULL, NULL);
    for (const char *name; (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, NAME_PREFIX) || strchr(name, '.'))
            continue;
        Supervisor *self = supervisor_new(name);
        self->adopted = self->unheard = true;
        pool.unheard++;
        self->watch = g_idle_add_full(G_PRIORITY_HIGH, reconnect, self, NULL);
    }
    return true;
}

static bool execute(Supervisor *self, GError **error)
{
    g_autofree char *entry = g_strconcat(self->name, ".socket", NULL);
    g_auto(Descriptor) result = openat(pool.directory, self->name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    g_auto(Descriptor) listener = result >= 0 ? socket_listen_at(pool.directory, entry) : -1;
    int pair[2];
    if (listener < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return fail_errno(error, "cannot start a supervisor in %s", pool.path);
    g_auto(Descriptor) theirs = pair[1];
    watch(self, pair[0]);

    g_autofree char *program = program_path("supervisor");
    g_autofree char *script = g_strconcat(pool.path, "/", self->name, ".script", NULL);
    const int sources[] = {theirs, listener, result}, targets[] = {OWNER_FD, LISTENER_FD, RESULT_FD};
    return g_spawn_async_with_pipes_and_fds("/", (const char *[]){program, script, NULL}, NULL,
                                            G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                                            NULL, -1, -1, -1, sources, targets, G_N_ELEMENTS(sources), NULL,
                                            NULL, NULL, NULL, error);
}

bool supervisor_start(const Launch *launch, GError **error)
{
    note_boot();
    Supervisor *self = g_queue_pop_head(&pool.idle);
    if (!self) {
        g_autofree char *random = g_uuid_string_random();
        g_autofree char *name = g_strconcat(NAME_PREFIX, random, NULL);
        self = supervisor_new(name);
        if (!execute(self, error)) {
            dismiss(self);
            return false;
        }
    }
    self->key = g_strdup(launch->key);
    self->ended = false;
    g_hash_table_insert(pool.by_key, self->key, self);
    /* If this fails the supervisor exits, and its file shows that the run never started. */
    if (!frame_write(self->fd, FRAME_LAUNCH, launch))
        shutdown(self->fd, SHUT_RDWR);
    return true;
}

void supervisor_order(const char *key, const Order *order, GDestroyNotify done, void *data)
{
    Supervisor *self = g_hash_table_lookup(pool.by_key, key);
    if (self && !self->ended && self->fd >= 0 && frame_write(self->fd, FRAME_ORDER, order))
        g_queue_push_tail(&self->promises, g_memdup2(&(Promise){done, data}, sizeof(Promise)));
    else if (done)
        done(data);
}

void supervisor_close(void)
{
    g_clear_handle_id(&pool.idle_timer, g_source_remove);
    g_queue_clear_full(&pool.idle, (GDestroyNotify)dismiss);
}

static gboolean on_idle_timer(void *data G_GNUC_UNUSED)
{
    supervisor_close();
    return G_SOURCE_REMOVE;
}

void supervisor_release(const char *key)
{
    Supervisor *self = g_hash_table_lookup(pool.by_key, key);
    if (!self || !self->ended)
        return;
    g_hash_table_remove(pool.by_key, key);
    g_clear_pointer(&self->key, g_free);
    g_array_set_size(self->leaders, 0);
    if (self->adopted || self->fd < 0) {
        dismiss(self);
        return;
    }
    g_queue_push_head(&pool.idle, self);
    if (!pool.idle_timer)
        pool.idle_timer = g_timeout_add_seconds(IDLE_SECONDS, on_idle_timer, NULL);
}
