/* Keeps a jobfs-pmix running. */
#include "backends/prrte/runtime.h"

#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "backends/protocol/program.h"
#include "backends/prrte/find.h"
#include "backends/supervisor/frames.h"
#include "backends/supervisor/host.h"

#define ATTACH_MS 8000
#define RETRY_MS 500
#define SLOWEST_RETRY_MS 4000
#define REMEMBERED_ENDS 4096

static struct {
    const RuntimeHandlers *handlers;
    char *setting, *uri_file, *version;
    GPid tool; /* or 0 */
    int fd;
    guint watch, timer, retry_ms;
    char *trouble;    /* NULL while it is attached */
    Notice *attached; /* the last good one */
    GHashTable *ends; /* PMIx job -> Notice */
    GQueue end_order; /* of Notice */
} runtime;

static gboolean on_retry(void *data);

void runtime_close(void)
{
    g_clear_handle_id(&runtime.watch, g_source_remove);
    g_clear_handle_id(&runtime.timer, g_source_remove);
    if (!runtime.tool)
        return;
    close(runtime.fd);
    kill(runtime.tool, SIGKILL);
    waitpid(runtime.tool, NULL, 0);
    runtime.tool = 0;
}

/* Takes over the text. */
static void set_trouble(char *trouble)
{
    bool was_reachable = !runtime.trouble;
    runtime_close();
    g_free(runtime.trouble);
    runtime.trouble = trouble;
    runtime.retry_ms = was_reachable ? RETRY_MS / 4 : CLAMP(runtime.retry_ms * 2, RETRY_MS, SLOWEST_RETRY_MS);
    runtime.timer = g_timeout_add(runtime.retry_ms, on_retry, NULL);
    if (was_reachable)
        runtime.handlers->changed();
}

static void blame(const char *cause)
{
    set_trouble(g_strdup_printf("cannot reach the PRRTE runtime of %s: %s", runtime.uri_file, cause));
}

static gboolean on_silence(void *data G_GNUC_UNUSED)
{
    blame("it does not answer");
    return G_SOURCE_REMOVE;
}

/* The second line of the file is the release of the runtime's libpmix. */
static void read_version(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents(runtime.uri_file, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 3);
    g_free(runtime.version);
    runtime.version = lines[0] && lines[1]
                          ? g_strconcat("prrte with pmix ", lines[1] + (*lines[1] == 'v'), NULL)
                          : g_strdup("prrte");
}

static void remember_end(const Notice *notice)
{
    Notice *kept = shape_ref(notice);
    g_hash_table_insert(runtime.ends, kept->job, kept);
    g_queue_push_tail(&runtime.end_order, kept);
    if (runtime.end_order.length > REMEMBERED_ENDS)
        g_hash_table_remove(runtime.ends, ((Notice *)g_queue_pop_head(&runtime.end_order))->job);
}

static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    g_autoptr(Notice) notice = frame_read_as(fd, &notice_shape);
    if (!notice) {
        blame("the connection has closed");
    } else if (notice->kind == NOTICE_ATTACHED && notice->error) {
        blame(notice->error);
    } else if (notice->kind == NOTICE_ATTACHED) {
        g_clear_handle_id(&runtime.timer, g_source_remove);
        g_clear_pointer(&runtime.trouble, g_free);
        shape_unref(runtime.attached);
        runtime.attached = shape_ref(notice);
        read_version();
        runtime.handlers->changed();
    } else if (notice->kind == NOTICE_SPAWNED) {
        runtime.handlers->told(notice);
    } else if (notice->job && !runtime_end_of(notice->job)) {
        remember_end(notice);
        runtime.handlers->told(notice);
    }
    return G_SOURCE_CONTINUE;
}

/* The variables that a runtime gives its ranks would make the tool take itself for one. */
static GStrv tool_environment(void)
{
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **entry = all; *entry; entry++)
        if (!g_str_has_prefix(*entry, "PMIX_") || g_str_has_prefix(*entry, "PMIX_MCA_"))
            g_strv_builder_add(kept, *entry);
    return g_strv_builder_end(kept);
}

static bool start_tool(GError **error)
{
    char *uri_file = find_uri_file(runtime.setting, error);
    if (!uri_file)
        return false;
    g_free(runtime.uri_file);
    runtime.uri_file = uri_file;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return fail_errno(error, "cannot start jobfs-pmix");
    g_auto(Descriptor) theirs = pair[1];
    g_autofree char *program = program_path("pmix");
    g_auto(GStrv) environment = tool_environment();
    /* libpmix complains at each attempt that fails. */
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async_with_pipes_and_fds(NULL, (const char *[]){program, uri_file, NULL},
                                          (const char *const *)environment, flags, NULL, NULL, -1, -1, -1,
                                          &theirs, (const int[]){TOOL_SOCKET}, 1, &runtime.tool, NULL, NULL,
                                          NULL, error)) {
        close(pair[0]);
        return false;
    }
    runtime.fd = pair[0];
    socket_limit_waits(runtime.fd);
    runtime.watch = g_unix_fd_add(runtime.fd, G_IO_IN, on_readable, NULL);
    runtime.timer = g_timeout_add(ATTACH_MS, on_silence, NULL);
    return true;
}

static gboolean on_retry(void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    runtime_close();
    if (!start_tool(&error))
        set_trouble(g_strdup(error->message));
    return G_SOURCE_REMOVE;
}

bool runtime_is_other(const char *setting)
{
    return runtime.handlers && !runtime.trouble && g_strcmp0(setting, runtime.setting) != 0 &&
           g_strcmp0(setting, runtime.uri_file) != 0;
}

void runtime_choose(const char *setting, const RuntimeHandlers *handlers)
{
    if (runtime.handlers && !runtime.trouble && !runtime_is_other(setting))
        return;
    if (!runtime.ends)
        runtime.ends = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)shape_unref);
    runtime.handlers = handlers;
    shape_set_text(&runtime.setting, setting);
    shape_set_text(&runtime.trouble, "the PRRTE runtime has not answered yet");
    on_retry(NULL);
    if (!runtime.tool)
        return;
    if (poll(&(struct pollfd){.fd = runtime.fd, .events = POLLIN}, 1, ATTACH_MS) > 0)
        on_readable(runtime.fd, G_IO_IN, NULL);
    else
        on_silence(NULL);
}

bool runtime_is_reachable(GError **error)
{
    return !runtime.trouble || fail(error, EHOSTDOWN, "%s", runtime.trouble);
}

static bool is_this_host(const char *name)
{
    const char *own = g_get_host_name();
    size_t length = strcspn(name, ".");
    return length == strcspn(own, ".") && strncmp(name, own, length) == 0;
}

GPtrArray *runtime_hosts(void)
{
    GPtrArray *hosts = shape_list();
    EACH(Node, known, runtime.attached ? runtime.attached->hosts : NULL) {
        Node *host = shape_copy(known);
        host->here = is_this_host(host->name);
        if (runtime.trouble) {
            host->state = NODE_DOWN;
            host->reason = g_strdup("the runtime cannot be reached");
        }
        g_ptr_array_add(hosts, host);
    }
    return hosts;
}

const char *runtime_version(void)
{
    return runtime.version;
}

const char *runtime_uri_file(void)
{
    return runtime.uri_file;
}

bool runtime_spawn(const Spawn *spawn, GError **error)
{
    if (!runtime_is_reachable(error))
        return false;
    /* The main loop then finds the connection closed. */
    if (!frame_write(runtime.fd, 0, spawn))
        shutdown(runtime.fd, SHUT_RDWR);
    return true;
}

const Notice *runtime_end_of(const char *job)
{
    return job ? g_hash_table_lookup(runtime.ends, job) : NULL;
}

bool runtime_had(const char *job)
{
    return job && !runtime.trouble && g_strv_contains((const char *const *)runtime.attached->jobs, job);
}
