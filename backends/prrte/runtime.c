/* Keeps a connection open, and replaces it before it has grown large. */
#include "backends/prrte/runtime.h"

#include <string.h>

#include "backends/prrte/connection.h"
#include "backends/prrte/find.h"

#define ATTACH_MS 8000
#define RETRY_MS 500
#define SLOWEST_RETRY_MS 4000
#define REMEMBERED_ENDS 4096
/* libpmix keeps some 60 kB for each spawn, and searches through all of them at the next. */
#define SPAWNS_PER_CONNECTION 256

static struct {
    const RuntimeHandlers *handlers;
    char *setting, *uri_file;
    char *uri, *version; /* from that file, which may change or go while the runtime lives */
    Connection *next;    /* while it attaches */
    Connection *current; /* NULL unless the runtime is reachable */
    Connection *last;    /* until its spawns are answered */
    guint timer, retry_ms;
    bool dead;        /* the last attempt failed, and not for want of an answer */
    char *trouble;    /* why there is no current one */
    Notice *attached; /* of the first connection since the last trouble */
    GHashTable *ends; /* PMIx job -> Notice */
    GQueue end_order; /* of Notice */
} runtime;

static gboolean on_retry(void *data);

void runtime_close(void)
{
    g_clear_handle_id(&runtime.timer, g_source_remove);
    g_clear_pointer(&runtime.next, connection_close);
    g_clear_pointer(&runtime.current, connection_close);
    g_clear_pointer(&runtime.last, connection_close);
}

/* Takes over the text. */
static void set_trouble(char *trouble)
{
    bool was_reachable = runtime.current, was_dead = runtime.dead;
    runtime.dead = !was_reachable;
    runtime_close();
    g_free(runtime.trouble);
    runtime.trouble = trouble;
    runtime.retry_ms = was_reachable ? RETRY_MS / 4 : CLAMP(runtime.retry_ms * 2, RETRY_MS, SLOWEST_RETRY_MS);
    runtime.timer = g_timeout_add(runtime.retry_ms, on_retry, NULL);
    if (!was_dead)
        runtime.handlers->changed();
}

static char *blame(const char *cause)
{
    return g_strdup_printf("cannot reach the PRRTE runtime of %s: %s", runtime.uri_file, cause);
}

/* The attempt goes on. */
static gboolean on_silence(void *data G_GNUC_UNUSED)
{
    g_clear_handle_id(&runtime.timer, g_source_remove);
    g_free(runtime.trouble);
    runtime.trouble = blame("it does not answer");
    runtime.dead = false;
    return G_SOURCE_REMOVE;
}

/* The second line of the file is the release of the runtime's libpmix. */
static void read_uri_file(const char *path)
{
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 3);
    shape_set_text(&runtime.uri_file, path);
    shape_set_text(&runtime.uri, lines[0] ?: "");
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

static void take_next(const Notice *attached)
{
    g_clear_handle_id(&runtime.timer, g_source_remove);
    runtime.last = runtime.current;
    runtime.current = g_steal_pointer(&runtime.next);
    if (runtime.last)
        return;
    g_clear_pointer(&runtime.trouble, g_free);
    runtime.dead = false;
    shape_unref(runtime.attached);
    runtime.attached = shape_ref(attached);
    runtime.handlers->changed();
}

/* Every connection is told of every end, so none is missed when one replaces another. */
static void on_notice(const Notice *notice)
{
    if (!notice) {
        set_trouble(blame("the connection has closed"));
    } else if (notice->kind == NOTICE_ATTACHED && notice->error) {
        set_trouble(blame(notice->error));
    } else if (notice->kind == NOTICE_ATTACHED) {
        take_next(notice);
    } else if (notice->kind == NOTICE_SPAWNED) {
        runtime.handlers->told(notice);
    } else if (notice->job && !runtime_end_of(notice->job)) {
        remember_end(notice);
        runtime.handlers->told(notice);
    }
    if (runtime.last && !connection_unanswered(runtime.last))
        g_clear_pointer(&runtime.last, connection_close);
}

static gboolean on_retry(void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    runtime_close();
    g_autofree char *uri_file = find_uri_file(runtime.setting, &error);
    if (uri_file) {
        read_uri_file(uri_file);
        runtime.next = connection_open(runtime.uri, on_notice, &error);
    }
    if (runtime.next)
        runtime.timer = g_timeout_add(ATTACH_MS, on_silence, NULL);
    else
        set_trouble(g_strdup(error->message));
    return G_SOURCE_REMOVE;
}

bool runtime_is_other(const char *setting)
{
    return runtime.current && g_strcmp0(setting, runtime.setting) != 0 &&
           g_strcmp0(setting, runtime.uri_file) != 0;
}

void runtime_choose(const char *setting, const RuntimeHandlers *handlers)
{
    if (runtime.current && !runtime_is_other(setting))
        return;
    if (!runtime.ends)
        runtime.ends = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)shape_unref);
    runtime.handlers = handlers;
    runtime.dead = false;
    shape_set_text(&runtime.setting, setting);
    shape_set_text(&runtime.trouble, "the PRRTE runtime has not answered yet");
    on_retry(NULL);
    if (runtime.next && !connection_await(runtime.next, ATTACH_MS))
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
    connection_spawn(runtime.current, spawn);
    if (connection_spawns(runtime.current) >= SPAWNS_PER_CONNECTION && !runtime.next && !runtime.last)
        runtime.next = connection_open(runtime.uri, on_notice, NULL);
    return true;
}

const Notice *runtime_end_of(const char *job)
{
    return job ? g_hash_table_lookup(runtime.ends, job) : NULL;
}

bool runtime_lacks(const char *job)
{
    if (!runtime.current)
        return runtime.dead;
    return !job || !g_strv_contains((const char *const *)runtime.attached->jobs, job);
}
