/* Dispatches the daemon's requests to a backend, and sends what the backend has to say. */
#include "backends/common/serve.h"

#include <stdlib.h>
#include <string.h>

#include "backends/protocol/channel.h"

/* Small enough that the daemon's readers wait a millisecond at most behind one message. */
#define RECORDS_PER_MESSAGE 128

typedef struct {
    guint64 digest;
    guint64 listing; /* the last one that had the record, or that began before it was sent */
} Sent;

static struct {
    GRecMutex lock; /* guards the rest */
    const Handlers *handlers;
    Channel *channel;
    guint32 attachment;
    GHashTable *sent; /* ID -> Sent; kept only once there has been a listing */
    guint64 listing;
} server;

#define LOCKED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&server.lock)

static void detach(void)
{
    LOCKED;
    g_clear_pointer(&server.channel, channel_close);
    g_clear_pointer(&server.sent, g_hash_table_unref);
}

static void on_received(MessageType type, guint32 serial, void *body, void *data G_GNUC_UNUSED)
{
    const Handlers *handlers = server.handlers;
    Ticket ticket = (Ticket)server.attachment << 32 | serial;
    if (type == MESSAGE_HELLO)
        handlers->hello(body);
    else if (type == MESSAGE_SUBMIT)
        handlers->submit(ticket, body);
    else if (type == MESSAGE_CONTROL)
        handlers->control(ticket, body);
    else if (type == MESSAGE_QUERY)
        handlers->query(ticket, body);
    else if (type == MESSAGE_ACK && handlers->ack)
        handlers->ack(body);
}

static void on_closed(void *data G_GNUC_UNUSED)
{
    detach();
    server.handlers->detached();
}

void serve_attach(int fd, const Handlers *handlers)
{
    static const ChannelHandlers channel_handlers = {on_received, on_closed};
    LOCKED;
    detach();
    server.handlers = handlers;
    server.attachment++;
    server.channel = channel_open(fd, &channel_handlers, NULL);
}

bool serve_is_attached(void)
{
    LOCKED;
    return server.channel != NULL;
}

const char *serve_setting(const Hello *hello, const char *key)
{
    return g_environ_getenv(hello->settings, key);
}

void serve_send(MessageType type, const void *body)
{
    LOCKED;
    if (server.channel)
        channel_send(server.channel, type, 0, body);
}

void serve_note(const char *id, const char *tag, const char *event, const char *detail)
{
    g_autoptr(Note) note = note_new();
    note->id = g_strdup(id);
    note->tag = g_strdup(tag);
    note->event = g_strdup(event);
    note->detail = g_strdup(detail);
    serve_send(MESSAGE_NOTE, note);
}

/* Notes that the record is being sent. Returns whether it differs from the last of its ID. */
static bool remember(const Record *record)
{
    if (!server.sent || !record->id)
        return true;
    Sent *sent = g_hash_table_lookup(server.sent, record->id);
    if (!sent)
        g_hash_table_insert(server.sent, g_strdup(record->id), sent = g_new0(Sent, 1));
    guint64 before = sent->digest;
    *sent = (Sent){shape_digest(record), server.listing};
    return sent->digest != before;
}

static guint64 base_of(const Record *record)
{
    return record->id ? g_ascii_strtoull(record->id, NULL, 10) : 0;
}

static int by_base(const void *a, const void *b)
{
    guint64 left = base_of(*(Record *const *)a), right = base_of(*(Record *const *)b);
    return (left > right) - (left < right);
}

/* Takes over `chosen`, which borrows its records. */
static void send_chosen(GPtrArray *chosen, gint64 asked)
{
    g_autoptr(Records) message = records_new();
    message->asked = asked;
    message->records = g_ptr_array_new();
    g_ptr_array_sort(chosen, by_base); /* stable, so one job's records keep their order */
    for (guint i = 0; i < chosen->len; i++) {
        g_ptr_array_add(message->records, chosen->pdata[i]);
        bool last = i + 1 == chosen->len;
        if (last || (message->records->len >= RECORDS_PER_MESSAGE &&
                     base_of(chosen->pdata[i]) != base_of(chosen->pdata[i + 1]))) {
            serve_send(MESSAGE_RECORDS, message);
            g_ptr_array_set_size(message->records, 0);
        }
    }
    g_ptr_array_unref(chosen);
}

void serve_records(const GPtrArray *records, gint64 asked)
{
    LOCKED;
    GPtrArray *chosen = g_ptr_array_new();
    EACH(Record, record, records) {
        remember(record);
        g_ptr_array_add(chosen, record);
    }
    send_chosen(chosen, asked);
}

static gboolean is_stale(void *id G_GNUC_UNUSED, void *sent, void *data G_GNUC_UNUSED)
{
    return ((Sent *)sent)->listing != server.listing;
}

void serve_listing(const GPtrArray *records, gint64 asked)
{
    LOCKED;
    if (!server.sent)
        server.sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    server.listing++;
    GPtrArray *chosen = g_ptr_array_new();
    EACH(Record, record, records)
        if (remember(record) || record->state == STATE_LOST)
            g_ptr_array_add(chosen, record);
    g_hash_table_foreach_remove(server.sent, is_stale, NULL);
    send_chosen(chosen, asked);
}

void serve_result(Ticket ticket, const Result *result)
{
    LOCKED;
    if (server.channel && ticket >> 32 == server.attachment)
        channel_send(server.channel, MESSAGE_RESULT, (guint32)ticket, result);
}

void serve_answer(Ticket ticket, const char *id, const GError *error)
{
    g_autoptr(Result) result = result_new();
    result->id = g_strdup(id);
    if (error) {
        result->outcome = OUTCOME_REFUSED;
        result->code = error_number(error);
        result->message = g_strdup(error->message);
    }
    serve_result(ticket, result);
}
