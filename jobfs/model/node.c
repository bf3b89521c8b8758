/* Keeps the nodes as the backend reports them. */
#include "jobfs/model/node.h"

#include <string.h>

#include "jobfs/base/config.h"
#include "jobfs/model/poll.h"

GHashTable *hosts;

static const char *nodes_in_use(const Job *job, const Record *record)
{
    bool runs = record && !state_is_final(record->state) && !state_is_waiting(record->state);
    return runs && !job_is_step(job) ? record->nodes : NULL;
}

static void seat(Job *job)
{
    for (const Member *member = job->memberships, *next; member; member = next) {
        next = member->next;
        if (member->set->holder->kind == KIND_NODE)
            set_leave(member->set, job);
    }
    g_auto(GStrv) names = g_strsplit(nodes_in_use(job, job->record) ?: "", ",", -1);
    for (char **name = names; *name; name++) {
        const Host *host = g_hash_table_lookup(hosts, *name);
        if (host && !set_has(host->subject.set, job))
            set_join(host->subject.set, job);
    }
}

void nodes_notice(Job *job, const Record *before)
{
    if (g_hash_table_size(hosts) && g_strcmp0(nodes_in_use(job, before), nodes_in_use(job, job->record)) != 0)
        seat(job);
}

static void clear(Subject *subject)
{
    shape_unref(((Host *)subject)->node);
    g_free(((Host *)subject)->name);
}

/* Returns whether the node is new. */
static bool take(const Node *node, gint64 round)
{
    Host *host = g_hash_table_lookup(hosts, node->name);
    const Node *before = host ? host->node : NULL;
    if (!host) {
        host = subject_new(sizeof(Host), KIND_NODE, 0, NULL, clear);
        host->name = g_strdup(node->name);
        g_hash_table_insert(hosts, host->name, host);
        subject_announce_entry(top, LISTING_NODES, host->name, true);
    }
    host->node = shape_ref(node);
    host->seen = round;
    if (before && !shape_equal(before, node))
        subject_touch(&host->subject, BIT(ASPECT_INFO) |
                                          (before->state != node->state ? BIT(ASPECT_STATE) : 0) |
                                          (g_strcmp0(before->reason, node->reason) ? BIT(ASPECT_REASON) : 0));
    shape_unref(before);
    return !before;
}

static gboolean drop_if_missing(void *name, void *data, void *round)
{
    Host *host = data;
    if (host->seen == *(gint64 *)round)
        return false;
    subject_announce_entry(top, LISTING_NODES, name, false);
    subject_remove(&host->subject);
    return true;
}

void nodes_take(const Machine *machine)
{
    static gint64 round;
    bool grown = false;
    round++;
    EACH(Node, node, machine->nodes)
        if (node->name && !strchr(node->name, '/'))
            grown |= take(node, round);
    g_hash_table_foreach_remove(hosts, drop_if_missing, &round);
    if (!grown)
        return;
    EACH_VALUE(Job, job, live_jobs)
        if (nodes_in_use(job, job->record))
            seat(job);
}

typedef struct {
    Answered answered;
    void *data;
    const Result *result;
} Relay;

static void on_polled(void *data, const GError *error G_GNUC_UNUSED)
{
    g_autofree Relay *relay = data;
    relay->answered(relay->data, relay->result, NULL);
    shape_unref(relay->result);
}

static void on_worker_result(void *data, const Result *result, const GError *error)
{
    Relay *relay = data;
    if (error) {
        relay->answered(relay->data, result, error);
        g_free(relay);
    } else {
        relay->result = shape_ref(result);
        poll_machine(true, on_polled, relay);
    }
}

void machine_control(const Control *control, const Identity *as, Answered answered, void *data)
{
    /* A worker's own report of the machine does not count. */
    if (config.shared && control->verb != VERB_BLOCK_CHECK)
        link_request(as, MESSAGE_CONTROL, control, on_worker_result,
                     g_memdup2(&(Relay){answered, data, NULL}, sizeof(Relay)));
    else
        link_request(as, MESSAGE_CONTROL, control, answered, data);
}

static void on_node_result(void *join, const Result *result G_GNUC_UNUSED, const GError *error)
{
    join_done(join, error);
}

void node_command(Host *host, const Command *command, const Identity *identity, Done done, void *data)
{
    g_autoptr(Control) control = control_new();
    control->verb = command->row->verb;
    control->ids = g_strdupv((char *[]){host->name, NULL});
    control->reason = g_strdup(command->text);
    machine_control(control, identity, on_node_result, join_new(done, data));
}
