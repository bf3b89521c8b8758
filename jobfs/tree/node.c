/* nodes/NAME/ */
#include "jobfs/model/node.h"

#include "jobfs/tree/access.h"
#include "jobfs/tree/sheet.h"
#include "jobfs/tree/tables.h"

static void render_node(GString *out, const Place *place, const User *viewer G_GNUC_UNUSED)
{
    const Node *node = ((const Host *)place->subject)->node;
    Sheet sheet = sheet_for(out, place->name);
    sheet_text(&sheet, "name", node->name);
    sheet_text(&sheet, "state", node_state_names[node->state]);
    sheet_text(&sheet, "reason", node->reason);
    sheet_text(&sheet, "native_state", node->native_state);
    sheet_number(&sheet, "cpus", node->cpus);
    sheet_number(&sheet, "cpus_used", node->cpus_used);
    sheet_number(&sheet, "memory_bytes", node->memory_bytes);
    sheet_list(&sheet, "partitions", node->partitions);
    sheet_list(&sheet, "features", node->features);
    sheet_end(&sheet);
}

static bool is_here(const Subject *subject)
{
    return ((const Host *)subject)->node->here;
}

static const Entry entries[] = {
    {"state", VALUE(render_node, STATE)},
    {"reason", VALUE(render_node, REASON)},
    {"info", VALUE(render_node, INFO)},
    {"info.json", VALUE(render_node, INFO)},
    {"jobs", LISTING(links_directory, LISTING_MEMBERS)},
    {"ctl", CONTROL},
    {"topology", .file = &topology_file, .exists = is_here, .lengthy = true},
    {0},
};

static const Directory node_directory = {.entries = entries};
static const Entry node_entry = {DIRECTORY(node_directory)};

static Subject *find_node(const Place *directory G_GNUC_UNUSED, const char *name,
                          const User *viewer G_GNUC_UNUSED)
{
    return g_hash_table_lookup(hosts, name);
}

static void list_nodes(const Place *directory G_GNUC_UNUSED, const User *viewer, EachName each, void *data)
{
    EACH_VALUE(Host, host, hosts)
        if (access_is_visible(&host->subject, viewer))
            each(host->name, data);
}

const Directory nodes_directory = {.member = &node_entry, .find = find_node, .list = list_nodes};
