/* `topology`: this host's packages, caches, cores and CPUs as an indented tree. It is read once, off the
 * loop. */
#include <hwloc.h>

#include "jobfs/base/offload.h"
#include "jobfs/tree/files.h"

static GBytes *text;
static GSList *readers;

static void describe(GString *out, hwloc_obj_t object, int depth)
{
    char type[64], attributes[256];
    hwloc_obj_type_snprintf(type, sizeof type, object, 0);
    g_string_append_printf(out, "%*s%s L#%u", 2 * depth, "", type, object->logical_index);
    if (object->type == HWLOC_OBJ_PU)
        g_string_append_printf(out, " (P#%u)", object->os_index);
    if (hwloc_obj_attr_snprintf(attributes, sizeof attributes, object, " ", 0) > 0)
        g_string_append_printf(out, " (%s)", attributes);
    g_string_append_c(out, '\n');
    for (hwloc_obj_t child = object->memory_first_child; child; child = child->next_sibling)
        describe(out, child, depth + 1);
    for (hwloc_obj_t child = object->first_child; child; child = child->next_sibling)
        describe(out, child, depth + 1);
}

static void discover(void *out)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    if (hwloc_topology_load(topology) == 0)
        describe(out, hwloc_get_root_obj(topology), 0);
    hwloc_topology_destroy(topology);
}

static void on_discovered(void *out, const GError *error)
{
    text = g_string_free_to_bytes(out);
    listeners_fire(&readers, error);
}

static void give(Call *call, const GError *late)
{
    call->handle->snapshot = late ? NULL : g_bytes_ref(text);
    call_answer(call, error_number(late));
}

static void open_topology(Call *call)
{
    if (text) {
        give(call, NULL);
        return;
    }
    if (!readers)
        offload(discover, on_discovered, g_string_new(NULL));
    listeners_add(&readers, call_resume, call_pause(call, PATIENTLY, give));
}

const FileType topology_file = {.open = open_topology};
