/* What hwloc knows of this host. */
#include "backends/runner/topology.h"

#include <stdlib.h>
#include <string.h>

static hwloc_topology_t topology;
static Indices *allowed;
static GArray *order; /* of int: the CPU of each slot */

static void order_cpus(void)
{
    order = g_array_new(false, false, sizeof(int));
    g_autoptr(Indices) left = hwloc_bitmap_dup(allowed);
    while (!hwloc_bitmap_iszero(left)) {
        hwloc_obj_t last_core = NULL;
        for (hwloc_obj_t thread = NULL;
             (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread));) {
            hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread) ?: thread;
            if (core == last_core || !hwloc_bitmap_isset(left, thread->os_index))
                continue;
            last_core = core;
            hwloc_bitmap_clr(left, thread->os_index);
            g_array_append_val(order, thread->os_index);
        }
    }
}

bool topology_load(bool with_caches, GError **error)
{
    if (order)
        return true;
    /* hwloc's plugins serve only devices, and loading them takes longer than all the rest. */
    g_setenv("HWLOC_PLUGINS_PATH", "", true);
    if (hwloc_topology_init(&topology) != 0)
        return fail_errno(error, "hwloc cannot start");
    /* This one only adds details, and waits for a turn on every CPU to do so. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (!with_caches)
        hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(topology) != 0)
        return fail_errno(error, "hwloc cannot read this host's topology");
    allowed = hwloc_bitmap_alloc_full();
    hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_and(allowed, allowed, hwloc_topology_get_topology_cpuset(topology));
    order_cpus();
    return order->len || fail(error, EINVAL, "hwloc finds no CPU that this process may use");
}

int topology_cpu_count(void)
{
    return (int)order->len;
}

gint64 topology_memory(void)
{
    return (gint64)hwloc_get_root_obj(topology)->total_memory ?: -1;
}

int topology_cpu_of(int slot)
{
    return g_array_index(order, int, slot % order->len);
}

/* The CPUs of the slots, each widened to the object of this type that holds it. */
static Indices *cpus_of(const char *slot_list, hwloc_obj_type_t type)
{
    g_autoptr(Indices) slots = indices_parse(slot_list, NULL, NULL) ?: hwloc_bitmap_alloc();
    Indices *cpus = hwloc_bitmap_alloc();
    EACH_INDEX(slot, slots) {
        hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, topology_cpu_of(slot));
        hwloc_obj_t holder = hwloc_get_ancestor_obj_by_type(topology, type, thread) ?: thread;
        hwloc_bitmap_or(cpus, cpus, holder->cpuset);
    }
    return cpus;
}

static char *list_of(const Indices *cpus)
{
    int length = hwloc_bitmap_list_snprintf(NULL, 0, cpus);
    char *text = g_malloc(length + 1);
    hwloc_bitmap_list_snprintf(text, length + 1, cpus);
    return text;
}

void topology_bind(Process *process, Binding binding)
{
    static const hwloc_obj_type_t types[BIND_COUNT] = {
        [BIND_DEFAULT] = HWLOC_OBJ_PU, [BIND_NONE] = HWLOC_OBJ_MACHINE,    [BIND_THREADS] = HWLOC_OBJ_PU,
        [BIND_CORES] = HWLOC_OBJ_CORE, [BIND_SOCKETS] = HWLOC_OBJ_PACKAGE,
    };
    g_autoptr(Indices) cpus = cpus_of(process->slots, types[binding]);
    g_autoptr(Indices) jobs = cpus_of(process->job_slots, HWLOC_OBJ_PU);
    hwloc_bitmap_and(cpus, cpus, jobs);
    g_free(process->cpus);
    process->cpus = list_of(cpus);
}

char *topology_all_cpus(void)
{
    return list_of(allowed);
}

/* Narrows `cpus` to the objects that `TYPE:RANGE` names, counted within them. */
static bool narrow(Indices *cpus, const char *part)
{
    g_auto(GStrv) words = g_strsplit(part, ":", 2);
    hwloc_obj_type_t type;
    if (!words[0] || !words[1] || hwloc_type_sscanf(words[0], &type, NULL, 0) != 0 ||
        hwloc_obj_type_is_io(type) || type == HWLOC_OBJ_MISC)
        return false;
    if (g_ascii_strcasecmp(words[1], "all") == 0)
        return true;
    g_autoptr(Indices) numbers = indices_parse(words[1], NULL, NULL);
    if (!numbers)
        return false;
    g_autoptr(Indices) within = hwloc_bitmap_dup(cpus);
    hwloc_bitmap_zero(cpus);
    EACH_INDEX(number, numbers) {
        hwloc_obj_t object = hwloc_get_obj_inside_cpuset_by_type(topology, within, type, number);
        if (!object)
            return false;
        hwloc_bitmap_or(cpus, cpus, object->cpuset);
    }
    return true;
}

static Indices *locate_one(const char *word)
{
    if (g_ascii_isdigit(*word))
        return indices_parse(word, NULL, NULL);
    g_autoptr(Indices) cpus = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(topology));
    g_auto(GStrv) parts = g_strsplit(word, ".", -1);
    for (char **part = parts; *part; part++)
        if (g_ascii_strcasecmp(*part, "all") != 0 && !narrow(cpus, *part))
            return NULL;
    hwloc_bitmap_and(cpus, cpus, allowed);
    return g_steal_pointer(&cpus);
}

Indices *topology_locate(const char *text, GError **error)
{
    g_autoptr(Indices) cpus = hwloc_bitmap_alloc();
    g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n,", -1);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        g_autoptr(Indices) named = locate_one(*word);
        if (!named || hwloc_bitmap_iszero(named) || !hwloc_bitmap_isincluded(named, allowed)) {
            g_autofree char *all = topology_all_cpus();
            fail(error, EINVAL,
                 "%s is not among the CPUs here, %s; use a CPU list or a location such as package:0", *word,
                 all);
            return NULL;
        }
        hwloc_bitmap_or(cpus, cpus, named);
    }
    if (!hwloc_bitmap_iszero(cpus))
        return g_steal_pointer(&cpus);
    fail(error, EINVAL, "no CPU is named; use a CPU list or a location such as package:0");
    return NULL;
}
