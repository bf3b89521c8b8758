/* Looks options up, judges them and names them in messages. */
#include "backends/options/options.h"

#include "backends/options/table.h"

/* How much of an option a message quotes. */
#define QUOTED "%.200s"

const Option *options_find(const GPtrArray *options, const char *name)
{
    EACH(const Option, option, options)
        if (option->component == 0 && g_strcmp0(option->name, name) == 0)
            return option;
    return NULL;
}

const char *options_value(const GPtrArray *options, const char *name)
{
    const Option *option = options_find(options, name);
    return option ? option->value : NULL;
}

/* Removes the options of this name from the first `components` components. */
static void remove_from(GPtrArray *options, const char *name, gint64 components)
{
    guint kept = 0;
    EACH(Option, option, options) {
        if (option->component < components && g_strcmp0(option->name, name) == 0)
            shape_unref(option);
        else
            options->pdata[kept++] = option;
    }
    for (guint i = kept; i < options->len; i++)
        options->pdata[i] = NULL;
    g_ptr_array_set_size(options, (gint)kept);
}

void options_remove(GPtrArray *options, const char *name)
{
    if (options)
        remove_from(options, name, G_MAXINT64);
}

void options_set(GPtrArray *options, const char *name, const char *value)
{
    Option *option = option_new();
    option->name = g_strdup(name);
    option->value = value && *value ? g_strdup(value) : NULL;
    option->source = SOURCE_DAEMON;
    remove_from(options, option->name, 1);
    g_ptr_array_add(options, option);
}

char *option_word(const Option *option)
{
    const OptionRow *row = option_row(option->name);
    bool has_value = option->value || (row && row->argument == ARGUMENT_REQUIRED);
    return g_strconcat("--", option->name, has_value ? "=" : NULL, option->value, NULL);
}

bool option_place_error(const Option *option, GError **error)
{
    const OptionRow *row = option_row(option->name);
    if (option->line > 0)
        g_prefix_error(error, "line %" G_GINT64_FORMAT ": ", option->line);
    else if (option->source == SOURCE_JOBFS_OPTIONS)
        g_prefix_error(error, "JOBFS_OPTIONS: ");
    else if (option->source == SOURCE_SBATCH_VARIABLE && row && row->variable)
        g_prefix_error(error, "%s: ", row->variable);
    return false;
}

bool option_blame(const Option *option, GError **error)
{
    g_autofree char *word = option_word(option);
    g_prefix_error(error, QUOTED " ", word);
    return option_place_error(option, error);
}

bool options_judge(const GPtrArray *options, const char *backend, const char *const *supported,
                   GPtrArray *skipped, GError **error)
{
    EACH(const Option, option, options) {
        if (option->component > 0) {
            fail(error, ENOTSUP, "the %s backend cannot run a heterogeneous job (hetjob)", backend);
            return option_place_error(option, error);
        }
        if (g_strv_contains(supported, option->name))
            continue;
        const OptionRow *row = option_row(option->name);
        if (!row) {
            fail(error, EINVAL, "is not an option, or is short for more than one");
            return option_blame(option, error);
        }
        g_autofree char *word = option_word(option);
        if (row->class != OPTION_ADVISORY || !skipped) {
            fail(error, ENOTSUP, "the %s backend cannot honour " QUOTED, backend, word);
            return option_place_error(option, error);
        }
        g_ptr_array_add(skipped, g_strdup_printf(QUOTED " has no meaning on the %s backend", word, backend));
    }
    return true;
}
