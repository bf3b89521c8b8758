/* The queue of replays, and the notifier's process. */
#include "jobfs/notify/feed.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backends/protocol/each.h"
#include "backends/protocol/program.h"
#include "backends/protocol/watch.h"
#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"
#include "jobfs/base/text.h"
#include "jobfs/tree/place.h"

#define LEISURE (20 * MILLISECONDS)
#define BATCH_REPLAYS 64
#define LONGEST_REPLAY 4096

static void send_batch(void);
static void end_leisure(void);

static struct {
    bool on;
    dev_t device;
    GQueue urgent, leisurely; /* of Replay */
    GHashTable *unsent;       /* those among them that modify a file */
    GPtrArray *batch;         /* sent, and not yet answered */
    gint64 leisure_ended;
    pid_t pid;
    int socket;
    guint watch;
    atomic_uint *progress;
    Alarm send, leisure;
} feed = {.send = {.ring = send_batch}, .leisure = {.ring = end_leisure}};

static guint hash(const void *replay)
{
    return g_direct_hash(((const Replay *)replay)->directory) * 31 +
           g_direct_hash(((const Replay *)replay)->entry);
}

static gboolean equal(const void *a, const void *b)
{
    const Replay *left = a, *right = b;
    return left->directory == right->directory && left->entry == right->entry;
}

static void free_replay(void *replay)
{
    place_unref(((Replay *)replay)->directory);
    g_free(replay);
}

static void disconnect(void)
{
    if (!feed.watch)
        return;
    g_clear_handle_id(&feed.watch, g_source_remove);
    close(feed.socket);
    munmap(feed.progress, sizeof *feed.progress);
    feed.pid = 0;
}

static gboolean on_answer(int socket, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    char byte;
    if (read(socket, &byte, 1) == 1) {
        g_ptr_array_set_size(feed.batch, 0);
        send_batch();
        return G_SOURCE_CONTINUE;
    }
    /* The one that it was in the middle of is sent again, since an event may come twice but not never. */
    g_ptr_array_remove_range(feed.batch, 0, MIN(*feed.progress, feed.batch->len));
    while (feed.batch->len)
        g_queue_push_head(&feed.urgent, g_ptr_array_steal_index(feed.batch, feed.batch->len - 1));
    disconnect();
    alarm_set(&feed.send, 50 * MILLISECONDS);
    return G_SOURCE_REMOVE;
}

static bool spawn(GError **error)
{
    int ends[2], memory = memfd_create("jobfs-progress", MFD_CLOEXEC);
    g_autoptr(GSubprocessLauncher) launcher = identity_launcher(NULL, G_SUBPROCESS_FLAGS_NONE, true);
    if (memory < 0)
        return fail_errno(error, "memfd_create");
    g_subprocess_launcher_take_fd(launcher, memory, NOTIFIER_MEMORY);
    if (ftruncate(memory, sizeof *feed.progress) != 0 ||
        (feed.progress = mmap(NULL, sizeof *feed.progress, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)) ==
            MAP_FAILED ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "its connection");
    g_subprocess_launcher_take_fd(launcher, ends[1], NOTIFIER_SOCKET);
    feed.socket = ends[0];
    feed.watch = watch_input(feed.socket, on_answer, NULL);
    g_autofree char *program = program_path("notifier"),
                    *device = g_strdup_printf("%" G_GUINT64_FORMAT, (guint64)feed.device);
    g_autoptr(GSubprocess) process =
        g_subprocess_launcher_spawn(launcher, error, program, config.mountpoint, device, NULL);
    const char *pid = process ? g_subprocess_get_identifier(process) : NULL;
    feed.pid = pid ? (pid_t)g_ascii_strtoll(pid, NULL, 10) : 0;
    return process != NULL;
}

static void send_batch(void)
{
    g_autoptr(GError) error = NULL;
    if (feed.on && !feed.watch && !spawn(&error)) {
        g_message("the notifier cannot start: %s", error->message);
        disconnect();
        alarm_set(&feed.send, 5 * SECONDS);
    }
    if (!feed.watch || feed.batch->len || !feed.urgent.head)
        return;
    g_autoptr(GString) message = g_string_new(NULL);
    while (feed.urgent.head && feed.batch->len < BATCH_REPLAYS &&
           message->len + LONGEST_REPLAY <= NOTIFIER_BATCH_BYTES) {
        Replay *replay = g_queue_pop_head(&feed.urgent);
        if (g_hash_table_lookup(feed.unsent, replay) == replay)
            g_hash_table_remove(feed.unsent, replay);
        g_ptr_array_add(feed.batch, replay);
        place_write_path(g_string_append_c(message, (char)replay->kind), replay->directory);
        text_listed(message, replay->name);
    }
    *feed.progress = 0;
    send(feed.socket, message->str, message->len, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void end_leisure(void)
{
    feed.leisure_ended = g_get_monotonic_time();
    while (feed.leisurely.head)
        g_queue_push_tail_link(&feed.urgent, g_queue_pop_head_link(&feed.leisurely));
    send_batch();
}

void feed_start(dev_t device)
{
    feed.on = true;
    feed.device = device;
    feed.unsent = g_hash_table_new(hash, equal);
    feed.batch = g_ptr_array_new_with_free_func(free_replay);
    send_batch();
}

void feed_stop(void)
{
    feed.on = false;
    disconnect();
}

pid_t feed_pid(void)
{
    return feed.pid;
}

unsigned feed_backlog(void)
{
    return feed.urgent.length + feed.leisurely.length + (feed.batch ? feed.batch->len : 0);
}

void feed_add(const Replay *model, bool leisurely)
{
    if (!feed.on || (model->kind == REPLAY_MODIFY && g_hash_table_contains(feed.unsent, model)))
        return;
    size_t size = strlen(model->name) + 1;
    Replay *replay = g_malloc(sizeof(Replay) + size);
    *replay = (Replay){place_ref(model->directory), model->entry, model->kind,
                       memcpy(replay + 1, model->name, size)};
    if (replay->kind == REPLAY_MODIFY)
        g_hash_table_add(feed.unsent, replay);
    g_queue_push_tail(leisurely ? &feed.leisurely : &feed.urgent, replay);
    if (leisurely)
        alarm_set(&feed.leisure, feed.leisure_ended + LEISURE - g_get_monotonic_time());
    else if (!feed.batch->len)
        alarm_set(&feed.send, feed.watch ? 0 : 50 * MILLISECONDS);
}

const Replay *feed_current(pid_t pid, uid_t uid)
{
    if (!pid || pid != feed.pid || uid != geteuid())
        return NULL;
    unsigned index = *feed.progress;
    return index < feed.batch->len ? feed.batch->pdata[index] : NULL;
}
