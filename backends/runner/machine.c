/* Keeps count of slots and memory, and carries out the verbs for blocks and nodes. */
#include "backends/runner/machine.h"

#include <pwd.h>

#include "backends/runner/launcher.h"

typedef struct {
    Reservation *terms;
    Indices *cpus;
    Pool *pool;
} Block;

static struct {
    GPtrArray *nodes;
    GArray *hosts;       /* of Host */
    GHashTable *drained; /* host name -> reason */
    GPtrArray *blocks;   /* of Block */
    Pool *common;
    Indices *all, *busy;
} machine;

#define EACH_HOST(host) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                    \
    for (Host *host = (Host *)machine.hosts->data; host < (Host *)machine.hosts->data + machine.hosts->len; \
         host++)

Pool *pool_new(const Indices *slots)
{
    Pool *pool = g_new0(Pool, 1);
    pool->slots = slots ? hwloc_bitmap_dup(slots) : hwloc_bitmap_alloc();
    pool->ready = g_sequence_new(NULL);
    return pool;
}

static void evict(void *unit, void *data G_GNUC_UNUSED)
{
    ((Unit *)unit)->place = NULL;
}

void pool_free(Pool *pool)
{
    g_sequence_foreach(pool->ready, evict, NULL);
    g_sequence_free(pool->ready);
    hwloc_bitmap_free(pool->slots);
    hwloc_bitmap_free(pool->busy);
    g_queue_clear(&pool->members);
    g_free(pool);
}

static void block_free(void *data)
{
    Block *block = data;
    shape_unref(block->terms);
    hwloc_bitmap_free(block->cpus);
    pool_free(block->pool);
    g_free(block);
}

static void prepare(void)
{
    if (machine.hosts)
        return;
    machine.hosts = g_array_sized_new(false, false, sizeof(Host), 1);
    machine.drained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    machine.blocks = g_ptr_array_new_with_free_func(block_free);
    machine.common = pool_new(NULL);
    machine.all = hwloc_bitmap_alloc();
    machine.busy = hwloc_bitmap_alloc();
}

static void divide(void)
{
    hwloc_bitmap_copy(machine.common->slots, machine.all);
    EACH(Block, block, machine.blocks) {
        hwloc_bitmap_free(block->pool->slots);
        block->pool->slots = launcher->slots_on(block->cpus);
        hwloc_bitmap_andnot(machine.common->slots, machine.common->slots, block->pool->slots);
    }
    EACH_HOST(host)
        host->drained = g_hash_table_contains(machine.drained, host->node->name);
}

void machine_set_hosts(GPtrArray *nodes)
{
    prepare();
    g_clear_pointer(&machine.nodes, g_ptr_array_unref);
    machine.nodes = nodes;
    g_array_set_size(machine.hosts, 0);
    hwloc_bitmap_zero(machine.all);
    hwloc_bitmap_zero(machine.busy);
    int count = 0;
    EACH(Node, node, nodes) {
        g_array_append_vals(machine.hosts, &(Host){.node = node, .first = count}, 1);
        count += (int)node->cpus;
    }
    if (count)
        hwloc_bitmap_set_range(machine.all, 0, count - 1);
    divide();
    EACH_LINK(Job, job, jobs_all()->head)
        EACH_LINK(Unit, unit, job->units.head)
            if (unit->slots && !job->parent)
                machine_occupy(unit, true);
}

const Host *machine_host_of(int slot)
{
    EACH_HOST(host)
        if (slot < host->first + host->node->cpus)
            return host;
    return NULL;
}

static Block *find_block(const char *name)
{
    EACH(Block, block, machine.blocks)
        if (g_str_equal(block->terms->name, name))
            return block;
    return NULL;
}

Pool *machine_pool(const char *name, const char **why)
{
    if (!name)
        return machine.common;
    const Block *block = find_block(name);
    *why = block ? "block-access" : "block";
    return block && g_strv_contains((const char *const *)block->terms->users, g_get_user_name()) ? block->pool
                                                                                                 : NULL;
}

GPtrArray *machine_pools(void)
{
    GPtrArray *pools = g_ptr_array_new();
    g_ptr_array_add(pools, machine.common);
    EACH(Block, block, machine.blocks)
        g_ptr_array_add(pools, block->pool);
    return pools;
}

static gint64 count_on(const Host *host, const Indices *slots)
{
    gint64 count = 0;
    for (int slot = hwloc_bitmap_next(slots, host->first - 1);
         slot >= 0 && slot < host->first + host->node->cpus; slot = hwloc_bitmap_next(slots, slot))
        count++;
    return count;
}

/* How many tasks a host has room for, and how many it gets. */
typedef struct {
    const Host *host;
    gint64 room, tasks;
} Share;

static int by_room(const void *a, const void *b)
{
    const Share *left = a, *right = b;
    return (left->room < right->room) - (left->room > right->room);
}

/* A step lives on what its job was given, so neither a drain nor other jobs' memory matter to it. */
static bool admits(const Host *host, const Unit *unit, bool step, Fit fit)
{
    gint64 memory = host->node->memory_bytes, wanted = unit->record->memory_bytes;
    return step ||
           ((fit == FIT_EVER || (!host->drained && host->node->state != NODE_DOWN)) &&
            (memory < 0 || wanted <= 0 || wanted <= memory - (fit == FIT_NOW ? host->memory_used : 0)));
}

/* Spreads the tasks evenly over as few of the roomiest hosts as the unit allows. */
static bool deal(const Unit *unit, GArray *shares)
{
    g_array_sort(shares, by_room);
    gint64 tasks = unit->record->task_count, room = 0;
    guint used = 0;
    while (used < shares->len && used < MIN(unit->most_nodes, tasks) &&
           (room < tasks || used < unit->least_nodes || unit->by_node))
        room += g_array_index(shares, Share, used++).room;
    if (room < tasks || used < unit->least_nodes)
        return false;
    for (guint turn = 0; tasks > 0; turn = (turn + 1) % MAX(used, 1)) {
        Share *share = &g_array_index(shares, Share, turn);
        if (share->tasks < share->room) {
            share->tasks++;
            tasks--;
        }
    }
    return true;
}

Indices *machine_place(const Unit *unit, const Pool *pool, Fit fit)
{
    bool step = pool && pool->busy;
    g_autoptr(Indices) usable = hwloc_bitmap_dup(pool ? pool->slots : machine.all);
    if (fit == FIT_NOW)
        hwloc_bitmap_andnot(usable, usable, step ? pool->busy : machine.busy);
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    EACH_HOST(host) {
        Share share = {host, count_on(host, usable) / unit->cpus_per_task, 0};
        if (share.room && admits(host, unit, step, fit))
            g_array_append_val(shares, share);
    }
    if (!deal(unit, shares))
        return NULL;
    Indices *slots = hwloc_bitmap_alloc();
    for (guint i = 0; i < shares->len; i++) {
        const Share *share = &g_array_index(shares, Share, i);
        int slot = share->host->first - 1;
        for (gint64 left = share->tasks * unit->cpus_per_task; left > 0; left--)
            hwloc_bitmap_set(slots, slot = hwloc_bitmap_next(usable, slot));
    }
    return slots;
}

bool machine_check_fit(const Unit *unit, const Pool *pool, const char *where, GError **error)
{
    g_autoptr(Indices) slots = machine_place(unit, pool, FIT_EVER);
    if (slots)
        return true;
    const Indices *offered = pool ? pool->slots : machine.all;
    gint64 hosts = 0, widest = 0, memory = -1;
    EACH_HOST(host) {
        hosts += count_on(host, offered) > 0;
        widest = MAX(widest, count_on(host, offered));
        memory = MAX(memory, host->node->memory_bytes);
    }
    const struct {
        const char *what;
        long long wanted, offered;
    } needs[] = {
        {"nodes", unit->least_nodes, hosts},
        {"CPUs", unit->record->cpus, hwloc_bitmap_weight(offered)},
        {"CPUs on one node", unit->cpus_per_task, widest},
        {"MiB of memory", memory < 0 ? -1 : (unit->record->memory_bytes + (1 << 20) - 1) >> 20, memory >> 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i].wanted > needs[i].offered)
            return fail(error, EINVAL, "it can never start: it needs %lld %s, and %s has %lld",
                        needs[i].wanted, needs[i].what, where, needs[i].offered);
    return fail(error, EINVAL,
                "it can never start: its tasks do not fit on as many nodes of %s as --nodes says", where);
}

void machine_occupy(const Unit *unit, bool taken)
{
    (taken ? hwloc_bitmap_or : hwloc_bitmap_andnot)(machine.busy, machine.busy, unit->slots);
    if (unit->record->memory_bytes > 0)
        EACH_HOST(host)
            if (count_on(host, unit->slots))
                host->memory_used += taken ? unit->record->memory_bytes : -unit->record->memory_bytes;
}

static GStrv words_of(const Indices *cpus)
{
    GPtrArray *words = g_ptr_array_new();
    EACH_INDEX(cpu, cpus)
        g_ptr_array_add(words, g_strdup_printf("%d", cpu));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

static void put_block(const Reservation *terms)
{
    Block *block = find_block(terms->name);
    if (!block) {
        block = g_new(Block, 1);
        *block = (Block){.cpus = hwloc_bitmap_alloc(), .pool = pool_new(NULL)};
        g_ptr_array_add(machine.blocks, block);
    }
    shape_unref(block->terms);
    block->terms = shape_ref(terms);
    hwloc_bitmap_zero(block->cpus);
    for (char **cpu = terms->units; *cpu; cpu++)
        hwloc_bitmap_set(block->cpus, g_ascii_strtoull(*cpu, NULL, 10));
}

static bool reserve(const Control *control, const Indices *cpus, GError **error)
{
    const Block *old = find_block(control->ids[0]);
    if (!cpus)
        return fail(error, EINVAL, "block %s has no CPUs; write some to its `nodes`", control->ids[0]);
    EACH(Block, other, machine.blocks)
        if (other != old && hwloc_bitmap_intersects(other->cpus, cpus))
            return fail(error, EBUSY, "block %s has some of CPUs %s", other->terms->name, control->nodes);
    gint64 now = g_get_real_time() / G_USEC_PER_SEC;
    g_autoptr(Reservation) terms = reservation_new();
    terms->name = g_strdup(control->ids[0]);
    terms->nodes = g_strdup(control->nodes);
    terms->units = words_of(cpus);
    terms->users = g_strdupv(control->users);
    terms->starts = old ? old->terms->starts : now;
    terms->ends = control->seconds > 0 ? terms->starts + control->seconds + 1 : 0;
    terms->active = true;
    put_block(terms);
    return true;
}

static bool control_block(const Control *control, GStrv *words, GError **error)
{
    if (!launcher->find_cpus)
        return fail(error, ENOTSUP, "the %s backend has no blocks", launcher->name);
    if (control->verb == VERB_BLOCK_UNRESERVE) {
        g_ptr_array_remove(machine.blocks, find_block(control->ids[0]));
        return true;
    }
    for (char **user = control->users; *user; user++)
        if (!g_str_equal(*user, g_get_user_name()) && !getpwnam(*user))
            return fail(error, EINVAL, "there is no user %s", *user);
    g_autoptr(Indices) cpus = control->nodes ? launcher->find_cpus(control->nodes, error) : NULL;
    if (control->nodes && !cpus)
        return false;
    *words = cpus ? words_of(cpus) : NULL;
    return control->verb == VERB_BLOCK_CHECK || reserve(control, cpus, error);
}

static bool control_node(const Control *control, const char *name, GError **error)
{
    if (control->verb == VERB_NODE_REBOOT)
        return fail(error, ENOTSUP, "the %s backend cannot reboot a node", launcher->name);
    EACH(Node, node, machine.nodes) {
        if (!g_str_equal(node->name, name))
            continue;
        if (control->verb == VERB_NODE_DRAIN)
            g_hash_table_insert(machine.drained, g_strdup(name), g_strdup(control->reason));
        else
            g_hash_table_remove(machine.drained, name);
        return true;
    }
    return fail(error, EINVAL, "there is no node %s", name);
}

bool machine_control(const Control *control, GStrv *words, GError **error)
{
    bool good = control->ids[0] || fail(error, EINVAL, "the command names nothing");
    if (good && control->verb < VERB_NODE_DRAIN)
        good = control_block(control, words, error);
    else
        for (char **name = control->ids; good && *name; name++)
            good = control_node(control, *name, error);
    divide();
    return good;
}

gint64 machine_next_expiry(void)
{
    gint64 next = G_MAXINT64;
    EACH(Block, block, machine.blocks)
        next = MIN(next, block->terms->ends ?: G_MAXINT64);
    return next;
}

bool machine_expire(gint64 now)
{
    if (machine_next_expiry() > now)
        return false;
    for (guint i = machine.blocks->len; i-- > 0;) {
        const Block *block = machine.blocks->pdata[i];
        if (block->terms->ends && block->terms->ends <= now)
            g_ptr_array_remove_index(machine.blocks, i);
    }
    divide();
    return true;
}

static NodeState state_of(const Host *host, gint64 used)
{
    if (host->node->state == NODE_DOWN)
        return NODE_DOWN;
    if (host->drained)
        return used ? NODE_DRAINING : NODE_DRAINED;
    return used == 0 ? NODE_IDLE : used < host->node->cpus ? NODE_MIXED : NODE_BUSY;
}

Machine *machine_describe(void)
{
    prepare();
    Machine *described = machine_new();
    described->nodes = shape_list();
    described->reservations = shape_list();
    EACH_HOST(host) {
        Node *node = shape_copy(host->node);
        node->cpus_used = count_on(host, machine.busy);
        node->state = state_of(host, node->cpus_used);
        shape_set_text(&node->native_state, host->drained ? "drain" : node_state_names[node->state]);
        if (host->drained)
            shape_set_text(&node->reason, g_hash_table_lookup(machine.drained, node->name));
        g_ptr_array_add(described->nodes, node);
    }
    EACH(Block, block, machine.blocks)
        g_ptr_array_add(described->reservations, shape_ref(block->terms));
    return described;
}

void machine_restore(const Machine *described)
{
    prepare();
    g_ptr_array_set_size(machine.blocks, 0);
    g_hash_table_remove_all(machine.drained);
    EACH(Reservation, terms, described->reservations)
        if (terms->name && launcher->slots_on)
            put_block(terms);
    EACH(Node, node, described->nodes)
        if (node->name && g_strcmp0(node->native_state, "drain") == 0)
            g_hash_table_insert(machine.drained, g_strdup(node->name), g_strdup(node->reason));
    divide();
}
