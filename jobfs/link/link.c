/* One connection for each backend process. */
#include "jobfs/link/link.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/protocol/channel.h"
#include "backends/protocol/program.h"
#include "jobfs/base/alarm.h"
#include "jobfs/base/config.h"

#define WORKER_IDLE (60 * SECONDS)
#define MAX_FAILED_STARTS 3

typedef struct {
    MessageType type;
    const void *body; /* until it is sent */
    Answered answered;
    void *data;
} Request;

typedef struct {
    const Identity *worker;
    GSubprocess *process;
    Channel *channel;
    bool welcomed;
    unsigned failed_starts;
    gint64 used;
    guint32 serial;
    GQueue unsent;      /* of Request */
    GHashTable *sent;   /* serial -> Request */
    GPtrArray *stored;  /* IDs to acknowledge */
    GHashTable *pushes; /* IDs of a worker's live jobs whose ends it will be told of */
} Link;

static void start_wanted(void);
static void send_acknowledgements(void);
static void dismiss_idle(void);

static struct {
    const LinkHandlers *handlers;
    GPtrArray *links; /* the main one first */
    const Welcome *welcome;
    char *trouble; /* why the last start failed */
    GSList *ready;
    Alarm start, acknowledge, dismiss;
} hub = {.start = {start_wanted}, .acknowledge = {send_acknowledgements}, .dismiss = {dismiss_idle}};

static Link *link_for(const Identity *as)
{
    const Identity *worker = config.shared ? as : NULL;
    EACH(Link, link, hub.links)
        if (link->worker == worker || (worker && link->worker && shape_equal(worker, link->worker)))
            return link;
    Link *link = g_new0(Link, 1);
    link->worker = worker ? shape_ref(worker) : NULL;
    link->sent = g_hash_table_new(NULL, NULL);
    link->stored = g_ptr_array_new_with_free_func(g_free);
    link->pushes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_add(hub.links, link);
    return link;
}

static void answer(Request *request, const Result *result)
{
    g_autoptr(GError) error = NULL;
    if (result->outcome == OUTCOME_REFUSED || result->outcome == OUTCOME_UNKNOWN)
        fail(&error, result->code > 0 && result->code < 512 ? (int)result->code : EHOSTDOWN, "%s",
             result->message ? result->message : "the scheduler did not answer");
    request->answered(request->data, result, error);
    shape_unref(request->body);
    g_free(request);
}

/* Takes over the list. */
static void give_up(GList *requests, Outcome outcome, const char *why)
{
    g_autoptr(Result) result = result_new();
    result->outcome = outcome;
    result->message = g_strdup(why);
    EACH_LINK(Request, request, requests)
        answer(request, result);
    g_list_free(requests);
}

static void send_unsent(Link *link)
{
    for (Request *request; link->welcomed && (request = g_queue_pop_head(&link->unsent));) {
        g_hash_table_insert(link->sent, GUINT_TO_POINTER(++link->serial), request);
        channel_send(link->channel, request->type, link->serial, request->body);
        shape_unref(g_steal_pointer(&request->body));
    }
}

static void disconnect(Link *link)
{
    g_clear_pointer(&link->channel, channel_close);
    g_clear_object(&link->process);
    g_hash_table_remove_all(link->pushes);
    link->welcomed = false;
}

static void on_closed(void *data)
{
    Link *link = data;
    link->failed_starts = link->welcomed ? 0 : link->failed_starts + 1;
    g_autofree char *why = !link->welcomed && hub.trouble
                               ? g_steal_pointer(&hub.trouble)
                               : g_strdup_printf("the %s backend has stopped", config.backend);
    disconnect(link);
    if (hub.ready) {
        g_autoptr(GError) error = g_error_new_literal(JOBFS_ERROR, EHOSTDOWN, why);
        listeners_fire(&hub.ready, error);
        return;
    }
    if (link->failed_starts <= 1)
        g_message("%s", why);
    GList *sent = g_hash_table_get_values(link->sent);
    g_hash_table_remove_all(link->sent);
    give_up(sent, OUTCOME_UNKNOWN, why);
    if (link->failed_starts >= MAX_FAILED_STARTS) {
        GList *unsent = link->unsent.head;
        g_queue_init(&link->unsent);
        give_up(unsent, OUTCOME_REFUSED, why);
    }
    alarm_set(&hub.start, MIN(link->failed_starts * link->failed_starts, 40) * 50 * MILLISECONDS);
}

static void on_welcome(Link *link, const Welcome *welcome)
{
    if (welcome->error) {
        shape_set_text(&hub.trouble, welcome->error);
        link->welcomed = false;
        on_closed(link);
        return;
    }
    bool first = !link->welcomed;
    link->welcomed = true;
    if (!link->worker) {
        shape_unref(hub.welcome);
        hub.welcome = shape_ref(welcome);
        if (first || !welcome->polled)
            hub.handlers->attached();
        listeners_fire(&hub.ready, NULL);
    }
    send_unsent(link);
}

static void on_received(MessageType type, guint32 serial, void *body, void *data)
{
    Link *link = data;
    void *request;
    if (type == MESSAGE_WELCOME) {
        on_welcome(link, body);
    } else if (type == MESSAGE_RECORDS) {
        EACH(Record, record, ((Records *)body)->records)
            if (link->worker && record->id && record->pushed && !state_is_final(record->state))
                g_hash_table_add(link->pushes, g_strdup(record->id));
        hub.handlers->records(body, link->worker);
    } else if (type == MESSAGE_NOTE) {
        hub.handlers->note(body, link->worker);
    } else if (type == MESSAGE_MACHINE && !link->worker) {
        hub.handlers->machine(body);
    } else if (type == MESSAGE_RESULT &&
               g_hash_table_steal_extended(link->sent, GUINT_TO_POINTER(serial), NULL, &request)) {
        answer(request, body);
    }
}

static Hello *make_hello(const Identity *worker, GError **error)
{
    g_autoptr(Hello) hello = hello_new();
    hello->role = worker ? ROLE_WORKER : config.shared ? ROLE_POLLER : ROLE_ALL;
    hello->all_users = config.all_users && !worker;
    hello->settings = g_strdupv(config.settings);
    hello->last_id = hub.handlers->last_id();
    hello->directory = worker ? g_strdup_printf("%s/user-%" G_GINT64_FORMAT, config.state, worker->uid)
                              : g_build_filename(config.state, "backend", NULL);
    if ((mkdir(hello->directory, 0700) != 0 && errno != EEXIST) ||
        (worker && lchown(hello->directory, worker->uid, worker->gid) != 0)) {
        fail_errno(error, "%s", hello->directory);
        return NULL;
    }
    return g_steal_pointer(&hello);
}

static bool spawn(Link *link, GError **error)
{
    static const ChannelHandlers handlers = {on_received, on_closed};
    g_autoptr(Hello) hello = make_hello(link->worker, error);
    if (!hello)
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "socketpair");
    link->channel = channel_open(ends[0], &handlers, link);
    channel_send(link->channel, MESSAGE_HELLO, 0, hello);

    g_autofree char *program = program_path(config.backend);
    g_autoptr(GSubprocessLauncher) launcher = identity_launcher(link->worker, G_SUBPROCESS_FLAGS_NONE, false);
    g_subprocess_launcher_take_fd(launcher, ends[1], BACKEND_SOCKET);
    link->process = g_subprocess_launcher_spawn(launcher, error, program, NULL);
    return link->process != NULL;
}

static void start_wanted(void)
{
    EACH(Link, link, hub.links) {
        g_autoptr(GError) error = NULL;
        if (link->channel || (link->worker && !link->unsent.length) || spawn(link, &error))
            continue;
        shape_set_text(&hub.trouble, error->message);
        on_closed(link);
    }
}

static void dismiss_idle(void)
{
    EACH(Link, link, hub.links) {
        if (!link->worker || !link->channel)
            continue;
        if (g_get_monotonic_time() - link->used < WORKER_IDLE || link->unsent.length ||
            g_hash_table_size(link->sent) || g_hash_table_size(link->pushes))
            alarm_set(&hub.dismiss, WORKER_IDLE / 4);
        else
            disconnect(link);
    }
}

void link_start(const LinkHandlers *handlers, Done ready, void *data)
{
    hub.handlers = handlers;
    hub.links = g_ptr_array_new();
    listeners_add(&hub.ready, ready, data);
    link_for(NULL);
    start_wanted();
}

void link_restart(void)
{
    on_closed(link_for(NULL));
}

const Welcome *link_welcome(void)
{
    return hub.welcome;
}

bool link_supports(const char *feature)
{
    return g_strv_contains((const char *const *)hub.welcome->features, feature);
}

gint64 link_pid(void)
{
    GSubprocess *process = link_for(NULL)->process;
    const char *pid = process ? g_subprocess_get_identifier(process) : NULL;
    return pid ? g_ascii_strtoll(pid, NULL, 10) : 0;
}

void link_request(const Identity *as, MessageType type, const void *body, Answered answered, void *data)
{
    Link *link = link_for(as);
    link->used = g_get_monotonic_time();
    g_queue_push_tail(&link->unsent,
                      g_memdup2(&(Request){type, shape_ref(body), answered, data}, sizeof(Request)));
    send_unsent(link);
    if (!link->channel)
        alarm_set(&hub.start, link->failed_starts ? 100 * MILLISECONDS : 0);
    if (link->worker)
        alarm_set(&hub.dismiss, WORKER_IDLE / 4);
}

static void send_acknowledgements(void)
{
    EACH(Link, link, hub.links) {
        if (!link->stored->len)
            continue;
        g_autoptr(Ack) ack = ack_new();
        g_ptr_array_add(link->stored, NULL);
        ack->ids = (GStrv)g_ptr_array_steal(link->stored, NULL);
        if (link->welcomed)
            channel_send(link->channel, MESSAGE_ACK, 0, ack);
    }
}

void link_acknowledge(const Identity *as, const char *id)
{
    EACH(Link, link, hub.links) {
        if (!link->channel || (link->worker && !(as && as->uid == link->worker->uid)))
            continue;
        g_hash_table_remove(link->pushes, id);
        g_ptr_array_add(link->stored, g_strdup(id));
    }
    alarm_set(&hub.acknowledge, 20 * MILLISECONDS);
}
