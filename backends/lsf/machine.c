/* Lists, closes and opens hosts, and keeps a reservation for each block. */
#include "backends/lsf/machine.h"

#include <string.h>
#include <time.h>

#include "backends/lsf/flags.h"
#include "backends/lsf/site.h"
#include "backends/lsf/tables.h"

#define ASK_SECONDS 20
/* A reservation must have an end, and LSF wants ten minutes at least. */
#define LONGEST ((gint64)360 * 24 * 3600)
#define SHORTEST 600

static bool fail_unread(const Command *command, GError **error)
{
    g_autofree char *words = command_words(command);
    return fail(error, EHOSTDOWN, "%s",
                *words && !command->succeeded ? words : "LSF's answer was empty or cut short");
}

static bool take_comments(const Command *command, void *nodes, GError **error G_GNUC_UNUSED)
{
    hosts_add_comments(nodes, command->out->str);
    return true;
}

static bool load_nodes(Machine *machine, GError **error)
{
    g_auto(Command) command = {0};
    if (!site_run(&command, (char *[]){"bhosts", "-w", site.ibm ? "-X" : NULL, NULL}, ASK_SECONDS, NULL) ||
        !command.succeeded || !(machine->nodes = hosts_parse(command.out->str)))
        return command.out ? fail_unread(&command, error)
                           : fail(error, EHOSTDOWN, "LSF's bhosts is not on the PATH");
    const char *here = g_get_host_name();
    g_autoptr(GStrvBuilder) closed = g_strv_builder_new();
    EACH(Node, node, machine->nodes) {
        node->here = strcspn(node->name, ".") == strcspn(here, ".") &&
                     strncmp(node->name, here, strcspn(here, ".")) == 0;
        if (g_str_equal(node->native_state, "closed_Adm"))
            g_strv_builder_add(closed, node->name);
    }
    g_auto(GStrv) names = g_strv_builder_end(closed);
    site_run_for((char *[]){"bhosts", "-l", NULL}, names, ASK_SECONDS, take_comments, machine->nodes, NULL);
    return true;
}

static bool load_reservations(Machine *machine, GError **error)
{
    g_auto(Command) command = {0};
    if (!site_run(&command, (char *[]){"brsvs", "-w", NULL}, ASK_SECONDS, error))
        return false;
    g_autofree char *words = command_words(&command);
    if (g_str_has_prefix(words, "No reservation"))
        return true;
    machine->reservations = command.succeeded ? reservations_parse(command.out->str, time(NULL)) : NULL;
    return machine->reservations || fail_unread(&command, error);
}

static Machine *load_machine(GError **error)
{
    g_autoptr(Machine) machine = machine_new();
    machine->asked = g_get_monotonic_time();
    if (load_nodes(machine, error) && (!site.ibm || load_reservations(machine, error)))
        return g_steal_pointer(&machine);
    if (error)
        (*error)->code = EHOSTDOWN;
    return NULL;
}

bool machine_send(GError **error)
{
    g_autoptr(Machine) machine = load_machine(error);
    if (machine)
        serve_send(MESSAGE_MACHINE, machine);
    return machine != NULL;
}

/* LSF has no way to ask whether a user may reserve, so that shows only at the boot. */
static bool check_block(const Control *control, const Machine *machine, char **names, GError **error)
{
    if (!g_regex_match_simple("^[A-Za-z][\\w-]{0,38}$", control->ids[0] ?: "",
                              G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return fail(error, EINVAL,
                    "LSF needs a name that is a letter, then at most 38 letters, digits, - or _");
    if (!names)
        return fail(error, EINVAL, "%s is not a list of hosts, such as n[1-2]", control->nodes);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(Node, node, machine->nodes)
        g_hash_table_add(known, node->name);
    for (; *names; names++)
        if (!g_hash_table_contains(known, *names))
            return fail(error, EINVAL, "LSF has no host %s", *names);
    for (char **user = control->users; *user; user++)
        if (site_account(*user, NULL) < 0)
            return fail(error, EINVAL, "there is no user %s", *user);
    return true;
}

static bool is_reserved(const Machine *machine, const char *name)
{
    EACH(Reservation, reservation, machine->reservations)
        if (g_str_equal(reservation->name, name))
            return true;
    return false;
}

static char *format_moment(gint64 time)
{
    g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(time);
    return g_date_time_format(moment, "%Y:%-m:%-d:%-H:%-M");
}

static bool reserve(const Control *control, const Machine *machine, char **names, GError **error)
{
    gint64 start = time(NULL) + 60; /* a minute that has begun is in the past */
    g_autofree char *begin = format_moment(start);
    g_autofree char *end =
        format_moment(start + (control->seconds > 0 ? CLAMP(control->seconds, SHORTEST, LONGEST) : LONGEST));
    g_autofree char *users = *control->users ? g_strjoinv(" ", control->users) : g_strdup(site.user);
    g_autofree char *hosts = g_strjoinv(" ", names);
    g_autofree char *count = g_strdup_printf("%u", g_strv_length(names));
    char *name = control->ids[0];
    if (is_reserved(machine, name))
        return site_do((char *[]){"brsvmod", "-u", users, "-e", end, name, NULL}, error);
    /* Jobs that already run on the hosts may finish. */
    return site_do((char *[]){"brsvadd", "-N", name, "-nosusp", "-u", users, "-unit", "host", "-n", count,
                              "-m", hosts, "-b", begin, "-e", end, NULL},
                   error);
}

static bool take_outcome(const Command *command, void *data G_GNUC_UNUSED, GError **error)
{
    return command->succeeded || site_fail_as(command, error);
}

static bool change(const Control *control, const Machine *machine, char **names, GError **error)
{
    char *close[] = {"badmin", "hclose", "-C", control->reason ?: "", NULL},
         *open[] = {"badmin", "hopen", NULL};
    if (control->verb == VERB_BLOCK_RESERVE)
        return reserve(control, machine, names, error);
    if (control->verb == VERB_BLOCK_UNRESERVE)
        return !is_reserved(machine, control->ids[0]) ||
               site_do((char *[]){"brsvdel", control->ids[0], NULL}, error);
    if (!flags_check_text("a reason", control->reason ?: "", error))
        return false;
    if (control->verb == VERB_NODE_REBOOT)
        return fail(error, ENOTSUP, "LSF cannot reboot a host");
    return site_run_for(control->verb == VERB_NODE_DRAIN ? close : open, control->ids, ASK_SECONDS,
                        take_outcome, NULL, error);
}

void machine_control(Ticket ticket, const void *body)
{
    const Control *control = body;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = hosts_expand(control->nodes ?: "");
    g_autoptr(Machine) machine = load_machine(&error);
    if (machine && (control->verb > VERB_BLOCK_RESERVE || check_block(control, machine, names, &error)) &&
        control->verb != VERB_BLOCK_CHECK && change(control, machine, names, &error))
        machine_send(NULL);
    site_answer(ticket, NULL, names, error);
}
