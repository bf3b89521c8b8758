/* Lists nodes and reservations, and changes them. Slurm decides who may. */
#include "backends/slurm/machine.h"

#include <pwd.h>
#include <string.h>

#include "backends/common/command.h"
#include "backends/slurm/record.h"
#include "backends/slurm/site.h"

static NodeState node_state(uint32_t state, gint64 used, gint64 cpus)
{
    uint32_t base = state & NODE_STATE_BASE;
    bool working = base == NODE_STATE_ALLOCATED || base == NODE_STATE_MIXED || state & NODE_STATE_COMPLETING;
    if (state & (NODE_STATE_REBOOT_ISSUED | NODE_STATE_POWERING_UP) ||
        (state & NODE_STATE_REBOOT_REQUESTED && !working))
        return NODE_BOOTING;
    if (state & NODE_STATE_NO_RESPOND || (!working && base != NODE_STATE_IDLE))
        return NODE_DOWN;
    if (state & (NODE_STATE_DRAIN | NODE_STATE_FAIL))
        return working ? NODE_DRAINING : NODE_DRAINED;
    return !working ? NODE_IDLE : used < cpus ? NODE_MIXED : NODE_BUSY;
}

static bool is_this_host(const char *name)
{
    const char *host = g_get_host_name();
    size_t length = strcspn(host, ".");
    return name && strcspn(name, ".") == length && strncmp(name, host, length) == 0;
}

static Node *node_from(const node_info_t *info)
{
    Node *node = node_new();
    node->name = g_strdup(info->name);
    node->cpus = info->cpus;
    node->cpus_used = release_cpus_used(info);
    node->memory_bytes = (gint64)info->real_memory << 20;
    node->state = node_state(info->node_state, node->cpus_used, info->cpus_efctv);
    char *native = slurm_node_state_string_complete(info->node_state);
    node->native_state = g_strdup(native);
    slurm_xfree((void **)&native);
    node->reason = g_strdup(info->reason);
    node->partitions = g_strdup(info->partitions);
    node->features = g_strdup(info->features);
    node->here = is_this_host(info->node_hostname);
    return node;
}

/* `now` is by the controller's clock. */
static Reservation *reservation_from(const reserve_info_t *info, time_t now)
{
    Reservation *reservation = reservation_new();
    reservation->name = g_strdup(info->name);
    reservation->nodes = g_strdup(info->node_list);
    reservation->units = hosts_expand(info->node_list);
    reservation->users = g_strsplit(info->users ?: "", ",", -1);
    reservation->starts = info->start_time;
    reservation->ends = info->end_time;
    reservation->active = info->start_time <= now && now < info->end_time;
    return reservation;
}

/* Where nodes are private, a user sees none. */
static bool load_nodes(node_info_msg_t **nodes, GError **error)
{
    int code = release_error(slurm_load_node(0, nodes, SHOW_ALL | SHOW_LOCAL));
    return request_check(code == ESLURM_ACCESS_DENIED ? 0 : code, error);
}

/* Partitions seldom change, so they do not cost a call each time. */
static void add_partitions(node_info_msg_t *nodes)
{
    static GMutex lock;
    static partition_info_msg_t *partitions;
    static gint64 loaded;
    static uint32_t node_count;
    gint64 now = g_get_monotonic_time();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!partitions || now - loaded > G_TIME_SPAN_MINUTE || node_count != nodes->record_count) {
        g_clear_pointer(&partitions, slurm_free_partition_info_msg);
        slurm_load_partitions(0, &partitions, SHOW_LOCAL);
        loaded = now;
        node_count = nodes->record_count;
    }
    slurm_populate_node_partitions(nodes, partitions);
}

bool machine_send(GError **error)
{
    g_autoptr(node_info_msg_t) nodes = NULL;
    g_autoptr(reserve_info_msg_t) reservations = NULL;
    g_autoptr(Machine) machine = machine_new();
    machine->asked = g_get_monotonic_time();
    if (!load_nodes(&nodes, error) || !request_check(slurm_load_reservations(0, &reservations), error))
        return false;
    machine->nodes = shape_list();
    machine->reservations = shape_list();
    if (nodes)
        add_partitions(nodes);
    for (uint32_t i = 0; nodes && i < nodes->record_count; i++)
        if (nodes->node_array[i].name)
            g_ptr_array_add(machine->nodes, node_from(&nodes->node_array[i]));
    for (uint32_t i = 0; i < reservations->record_count; i++)
        g_ptr_array_add(machine->reservations,
                        reservation_from(&reservations->reservation_array[i], reservations->last_update));
    serve_send(MESSAGE_MACHINE, machine);
    return true;
}

/* Slurm checks the caller's rights before it looks for the reservation. */
static bool may_reserve(GError **error)
{
    g_autofree char *nothing = g_uuid_string_random();
    resv_desc_msg_t change;
    slurm_init_resv_desc_msg(&change);
    change.name = nothing;
    int code = release_error(slurm_update_reservation(&change));
    if (code == ESLURM_USER_ID_MISSING || code == ESLURM_ACCESS_DENIED)
        return fail(error, EPERM, "only Slurm's operators may change blocks");
    return request_check(code == ESLURM_RESERVATION_INVALID ? 0 : code, error);
}

static bool check_nodes(const char *list, char **names, GError **error)
{
    g_autoptr(node_info_msg_t) nodes = NULL;
    if (!*names)
        return fail(error, EINVAL, "%s is not a list of nodes, such as n[1-2]", list);
    if (!load_nodes(&nodes, error))
        return false;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; nodes && i < nodes->record_count; i++)
        g_hash_table_add(known, nodes->node_array[i].name ?: "");
    for (; *names; names++)
        if (!g_hash_table_contains(known, *names))
            return fail(error, EINVAL, "Slurm has no node %s", *names);
    return true;
}

static bool check_block(const Control *control, char **names, GError **error)
{
    if (!may_reserve(error) || (control->nodes && !check_nodes(control->nodes, names, error)))
        return false;
    for (char **user = control->users; *user; user++) {
        char buffer[16384];
        struct passwd entry, *found = NULL;
        if (getpwnam_r(*user, &entry, buffer, sizeof buffer, &found) != 0 || !found)
            return fail(error, EINVAL, "there is no user %s", *user);
    }
    return true;
}

static bool has_nodes(const reserve_info_t *reservation, char **names)
{
    g_auto(GStrv) held = hosts_expand(reservation->node_list);
    bool same = g_strv_length(held) == g_strv_length(names);
    for (guint i = 0; same && names[i]; i++)
        same = g_str_equal(held[i], names[i]);
    return same;
}

static bool reserve(const Control *control, char **names, GError **error)
{
    g_autoptr(reserve_info_msg_t) reservations = NULL;
    if (!request_check(slurm_load_reservations(0, &reservations), error))
        return false;
    g_autofree char *users = g_strjoinv(",", control->users);
    resv_desc_msg_t wanted;
    slurm_init_resv_desc_msg(&wanted);
    wanted.name = control->ids[0];
    wanted.users = *users ? users : site.user;
    wanted.node_list = control->nodes;
    wanted.duration = control->seconds > 0 ? (control->seconds + 59) / 60 : INFINITE;
    for (uint32_t i = 0; i < reservations->record_count; i++) {
        const reserve_info_t *existing = &reservations->reservation_array[i];
        if (g_strcmp0(existing->name, wanted.name) != 0)
            continue;
        if (has_nodes(existing, names))
            wanted.node_list = NULL;
        return request_check(slurm_update_reservation(&wanted), error);
    }
    /* Jobs that already run on the nodes may finish, and the block's jobs wait for their CPUs. */
    wanted.flags = RESERVE_FLAG_IGN_JOBS;
    wanted.start_time = reservations->last_update;
    return request_check(release_reserve(&wanted), error);
}

/* A reservation stays in use while its last job completes. */
static bool unreserve(char *name, GError **error)
{
    Patience patience = {0};
    int code = 0;
    do
        code = release_error(slurm_delete_reservation(&(reservation_name_msg_t){name}));
    while (code == ESLURM_RESERVATION_BUSY && patience_pause(&patience));
    return request_check(code == ESLURM_RESERVATION_INVALID ? 0 : code, error);
}

static bool update_nodes(const Control *control, char *list, GError **error)
{
    update_node_msg_t change;
    slurm_init_update_node_msg(&change);
    change.node_names = list;
    change.node_state = control->verb == VERB_NODE_DRAIN ? NODE_STATE_DRAIN : NODE_RESUME;
    change.reason = control->verb == VERB_NODE_DRAIN ? control->reason : NULL;
    return request_check(slurm_update_node(&change), error);
}

/* The API has no call for this. */
static bool reboot_nodes(char *list, GError **error)
{
    g_autofree char *scontrol = site_program("scontrol", NULL, error);
    g_auto(GStrv) environment = site_direct(g_get_environ());
    g_auto(Command) command = {.arguments =
                                   (char *[]){scontrol, "reboot", "ASAP", "nextstate=resume", list, NULL},
                               .environment = environment};
    if (!scontrol || !command_run(&command, error))
        return false;
    g_autofree char *words = command_words(&command);
    bool denied =
        strstr(words, slurm_strerror(EACCES)) || strstr(words, slurm_strerror(ESLURM_ACCESS_DENIED));
    return command.succeeded || fail(error, denied ? EPERM : request_code_in(words), "%s", words);
}

static bool change(const Control *control, char **names, GError **error)
{
    g_autofree char *list = g_strjoinv(",", control->ids);
    if (control->verb == VERB_BLOCK_RESERVE)
        return reserve(control, names, error);
    if (control->verb == VERB_BLOCK_UNRESERVE)
        return unreserve(control->ids[0], error);
    return control->verb == VERB_NODE_REBOOT ? reboot_nodes(list, error) : update_nodes(control, list, error);
}

void machine_control(Request *request, const void *body)
{
    const Control *control = body;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = hosts_expand(control->nodes);
    /* Each verb starts with a call that changes nothing, in case the controller is frozen. */
    bool ready =
        control->verb <= VERB_BLOCK_RESERVE ? check_block(control, names, &error) : machine_send(&error);
    if (ready && control->verb != VERB_BLOCK_CHECK && request_commit(request) &&
        change(control, names, &error))
        machine_send(NULL);
    request_answer_words(request, names, error);
}
