/* jobfs-local: the runner, with a launcher that binds jobs to this host's CPUs and runs them under
 * supervisors. */
#include "backends/common/serve.h"
#include "backends/options/values.h"
#include "backends/runner/launcher.h"
#include "backends/runner/topology.h"

#define MAX_SLOTS 16384

static int slot_count;

static bool configure(const Hello *hello, GError **error)
{
    if (!topology_load(true, error))
        return false;
    const char *setting = serve_setting(hello, "slots");
    gint64 slots = topology_cpu_count();
    if (setting && (!value_count(setting, 1, &slots, NULL) || slots > MAX_SLOTS))
        return fail(error, EINVAL, "slots=%s is not a number from 1 to %d", setting, MAX_SLOTS);
    slot_count = (int)slots;
    return true;
}

static char *describe(GStrvBuilder *facts)
{
    g_autofree char *fact = g_strdup_printf("slots %d", slot_count);
    g_strv_builder_add(facts, fact);
    return g_strdup("jobfs " JOBFS_VERSION);
}

static GPtrArray *list_hosts(void)
{
    Node *node = node_new();
    node->name = g_strdup(g_get_host_name());
    node->cpus = slot_count;
    node->memory_bytes = topology_memory();
    node->here = true;
    GPtrArray *hosts = shape_list();
    g_ptr_array_add(hosts, node);
    return hosts;
}

static bool start(Launch *launch, GError **error)
{
    EACH(Process, process, launch->processes)
        topology_bind(process, launch->binding);
    return supervisor_start(launch, error);
}

static Indices *slots_on(const Indices *cpus)
{
    Indices *slots = hwloc_bitmap_alloc();
    for (int slot = 0; slot < slot_count; slot++)
        if (hwloc_bitmap_isset(cpus, topology_cpu_of(slot)))
            hwloc_bitmap_set(slots, slot);
    return slots;
}

static Indices *find_cpus(const char *text, GError **error)
{
    g_autoptr(Indices) cpus = topology_locate(text, error);
    g_autoptr(Indices) slots = cpus ? slots_on(cpus) : NULL;
    if (slots && hwloc_bitmap_iszero(slots)) {
        fail(error, EINVAL, "none of the mount's %d slots is on CPUs %s; mount with more slots=", slot_count,
             text);
        return NULL;
    }
    return g_steal_pointer(&cpus);
}

int main(int argc, char **argv)
{
    static const char *const settings[] = {"slots", NULL};
    static const Launcher local = {
        .name = "local",
        .settings = settings,
        .configure = configure,
        .hosts = list_hosts,
        .describe = describe,
        .open = supervisor_open,
        .start = start,
        .order = supervisor_order,
        .release = supervisor_release,
        .close = supervisor_close,
        .find_cpus = find_cpus,
        .slots_on = slots_on,
    };
    return runner_main(argc, argv, &local);
}
