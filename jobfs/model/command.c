/* Parses commands. */
#include "jobfs/model/command.h"

#include <string.h>

#include "backends/options/options.h"
#include "backends/options/values.h"

#define IN(state) (1U << STATE_##state)
#define LIVE (IN(DONE) - 1)
#define ENDED (((1U << STATE_COUNT) - 1) & ~LIVE)
#define ACTIVE (IN(STARTING) | IN(RUNNING) | IN(SUSPENDED))

static bool misused(const Command *command, GError **error)
{
    return fail(error, EINVAL, "the form is: %s%s", command->row->word, command->row->usage);
}

static bool read_nothing(Command *command, char **words, GError **error)
{
    return !*words || misused(command, error);
}

static bool read_signal(Command *command, char **words, GError **error)
{
    static const char *const reaches[REACH_COUNT] = {NULL, "steps", "batch", "all"};
    if (!*words)
        return misused(command, error);
    if (!value_signal(*words, &command->signal, error)) {
        g_prefix_error(error, "%s ", *words);
        return false;
    }
    if (*++words && g_ascii_strncasecmp(*words, "rank=", strlen("rank=")) == 0) {
        if (!value_count(*words++ + strlen("rank="), 0, &command->rank, NULL))
            return misused(command, error);
    }
    for (Reach reach = REACH_STEPS; *words && !command->reach && reach < REACH_COUNT; reach++)
        if (g_ascii_strcasecmp(*words, reaches[reach]) == 0)
            command->reach = reach;
    return read_nothing(command, words + (command->reach != REACH_DEFAULT), error);
}

static bool read_any_options(Command *command, char **words, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    size_t before_arguments = G_MAXSIZE;
    for (; *words; words++) {
        if (g_str_equal(*words, "--"))
            before_arguments = MIN(before_arguments, text->len);
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(text, "%s ", quoted);
    }
    command->text = g_strdup(text->str);
    command->options = options_parse(g_string_truncate(text, before_arguments)->str, error);
    return !*error;
}

static bool read_options(Command *command, char **words, GError **error)
{
    if (!*words || g_strv_contains((const char *const *)words, "--"))
        return misused(command, error);
    return read_any_options(command, words, error);
}

static bool read_now(Command *command, char **words, GError **error)
{
    command->now = *words && g_ascii_strcasecmp(*words, "now") == 0;
    return read_nothing(command, words + command->now, error);
}

#define FOR_JOBS (FOR_JOB | FOR_SET)
#define FOR_ALL_WORK (FOR_JOBS | FOR_STEP)

const CommandRow command_table[] = {
    {"cancel", "", FOR_ALL_WORK, ACTION_VERB, VERB_CANCEL, LIVE, read_nothing},
    {"signal", " SIG [steps|batch|all|rank=N]", FOR_ALL_WORK, ACTION_VERB, VERB_SIGNAL, ACTIVE, read_signal},
    {"hold", "", FOR_JOBS, ACTION_VERB, VERB_HOLD, IN(PENDING), read_nothing},
    {"release", "", FOR_JOBS, ACTION_VERB, VERB_RELEASE, IN(HELD), read_nothing},
    {"suspend", "", FOR_ALL_WORK, ACTION_VERB, VERB_SUSPEND, IN(RUNNING), read_nothing},
    {"resume", "", FOR_ALL_WORK, ACTION_VERB, VERB_RESUME, IN(SUSPENDED), read_nothing},
    {"requeue", "", FOR_JOBS, ACTION_VERB, VERB_REQUEUE, ACTIVE, read_nothing},
    {"set", " OPTION...", FOR_JOBS, ACTION_VERB, VERB_SET, ACTIVE | IN(PENDING) | IN(HELD), read_options},
    {"retry", " [OPTION...]", FOR_ALL_WORK, ACTION_RETRY, VERB_COUNT, ENDED & ~IN(DONE), read_any_options},
    {"refresh", "", FOR_ALL_WORK, ACTION_REFRESH, VERB_COUNT, 0, read_nothing},
    {"forget", "", FOR_JOBS, ACTION_FORGET, VERB_COUNT, ENDED, read_nothing},
    {"boot", "", FOR_BLOCK, ACTION_BOOT, VERB_BLOCK_RESERVE, 0, read_nothing},
    {"free", " [now]", FOR_BLOCK, ACTION_FREE, VERB_BLOCK_UNRESERVE, 0, read_now},
    {"set", " [--time=TIME] [--idle=TIME]", FOR_BLOCK, ACTION_SET_BLOCK, VERB_BLOCK_RESERVE, 0, read_options},
    {"drain", " REASON", FOR_NODE, ACTION_VERB, VERB_NODE_DRAIN, 0, NULL},
    {"resume", "", FOR_NODE, ACTION_VERB, VERB_NODE_RESUME, 0, read_nothing},
    {"reboot", "", FOR_NODE, ACTION_VERB, VERB_NODE_REBOOT, 0, read_nothing},
    {0},
};

static bool read_states(Command *command, const char *list, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **name = names; *name; name++) {
        State state = state_from_name(*name);
        unsigned states = state < STATE_COUNT                        ? 1U << state
                          : g_ascii_strcasecmp(*name, "live") == 0   ? LIVE
                          : g_ascii_strcasecmp(*name, "ended") == 0  ? ENDED
                          : g_ascii_strcasecmp(*name, "not-ok") == 0 ? ENDED & ~IN(DONE)
                                                                     : 0;
        if (!states)
            return fail(error, EINVAL, "%s is not a state; use the names in by-state/", *name);
        command->states |= states;
    }
    return command->states || fail(error, EINVAL, "state= needs a state, such as state=pending");
}

static bool read_words(Command *command, const char *text, Target target, GError **error)
{
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) flaw = NULL;
    if (!g_shell_parse_argv(text, NULL, &words, &flaw) && flaw->code != G_SHELL_ERROR_EMPTY_STRING)
        return fail(error, EINVAL, "a quote is not closed");
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    bool arguments = false;
    for (char **word = words; word && *word; word++) {
        arguments |= g_str_equal(*word, "--");
        if (arguments || target != FOR_SET || g_ascii_strncasecmp(*word, "state=", strlen("state=")) != 0)
            g_ptr_array_add(rest, *word);
        else if (!read_states(command, *word + strlen("state="), error))
            return false;
    }
    g_ptr_array_add(rest, NULL);
    return command->row->read(command, (char **)rest->pdata, error);
}

static bool parse(Command *command, Target target, GError **error)
{
    const char *line = command->line;
    size_t length = strcspn(line, " \t");
    const char *rest = line + length + strspn(line + length, " \t");
    g_autoptr(GString) known = g_string_new(NULL);
    for (const CommandRow *row = command_table; row->word; row++) {
        if (!(row->targets & target))
            continue;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", row->word);
        if (strlen(row->word) == length && g_ascii_strncasecmp(line, row->word, length) == 0)
            command->row = row;
    }
    if (!command->row)
        return fail(error, EINVAL, "there is no such command here; use one of %s", known->str);
    if (command->row->read)
        return read_words(command, rest, target, error);
    command->text = g_strdup(rest); /* prose, in which an apostrophe is no quote */
    return *rest || misused(command, error);
}

Command *command_parse(const char *line, Target target, GError **error)
{
    g_autoptr(GError) flaw = NULL;
    g_autoptr(Command) command = g_new0(Command, 1);
    command->rank = -1;
    command->line = g_strstrip(g_strdup(line));
    if (strlen(line) > MAX_COMMAND_BYTES)
        fail(&flaw, E2BIG, "a command may have at most %d bytes", MAX_COMMAND_BYTES);
    else if (parse(command, target, &flaw))
        return g_steal_pointer(&command);
    else
        g_prefix_error(&flaw, "%s: ", command->line);
    g_propagate_error(error, g_steal_pointer(&flaw));
    return NULL;
}

void command_free(Command *command)
{
    g_clear_pointer(&command->options, g_ptr_array_unref);
    g_free(command->line);
    g_free(command->text);
    g_free(command);
}
