/* Collects a job's options from each of their sources in turn. */
#include "backends/options/options.h"
#include "backends/options/reader.h"

/* Those of the environment's entries that can give an option. The texts are borrowed. */
static GPtrArray *sbatch_variables(char **environment)
{
    GPtrArray *variables = g_ptr_array_new();
    for (char **entry = environment; entry && *entry; entry++)
        if (g_str_has_prefix(*entry, "SBATCH_") || g_str_has_prefix(*entry, "SLURM_"))
            g_ptr_array_add(variables, *entry);
    g_ptr_array_add(variables, NULL);
    return variables;
}

static const char *variable_value(char **variables, const OptionRow *row)
{
    const char *value = g_environ_getenv(variables, row->variable);
    if (g_str_equal(row->name, "clusters"))
        return g_environ_getenv(variables, "SLURM_CLUSTERS") ?: value;
    if (g_str_equal(row->name, "hint"))
        return value ?: g_environ_getenv(variables, "SLURM_HINT");
    return value;
}

/* --requeue was a plain flag before it took the value `expedite`, and its variable is still used so. */
static bool is_flag(const OptionRow *row, const char *value)
{
    return row->argument == ARGUMENT_NONE ||
           (g_str_equal(row->name, "requeue") && g_ascii_strcasecmp(value, "expedite") != 0);
}

static bool means_yes(const char *value)
{
    char *end = NULL;
    return !*value || g_ascii_strcasecmp(value, "yes") == 0 || (g_ascii_strtoll(value, &end, 10) && !*end);
}

/* In sbatch, a variable for one way of asking for memory yields to a script's line for another. */
static bool yields_to_script(const Reader *reader, const OptionRow *row)
{
    if (!row->replaces || !g_str_has_prefix(row->name, "mem"))
        return false;
    g_auto(GStrv) rivals = g_strsplit(row->replaces, " ", -1);
    for (char **rival = rivals; *rival; rival++) {
        const Option *option = reader_find(reader, option_row(*rival));
        if (option && option->source == SOURCE_SBATCH_LINE)
            return true;
    }
    return false;
}

static bool read_variables(Reader *reader, char **variables, GError **error)
{
    for (const OptionRow *row = option_table; row->name; row++) {
        const char *value = row->variable ? variable_value(variables, row) : NULL;
        if (!value || yields_to_script(reader, row))
            continue;
        bool flag = is_flag(row, value);
        if (flag && !means_yes(value))
            reader_drop(reader, row);
        else if (!reader_add(reader, row, flag ? NULL : value, 0, error))
            return false;
    }
    return true;
}

static bool read_text(Reader *reader, Source source, const char *text, GError **error)
{
    reader->source = source;
    reader->component = 0;
    return !text || reader_read_text(reader, text, 0, error);
}

bool options_gather(Spec *spec, GBytes *written, const char *command, GError **error)
{
    g_autoptr(GPtrArray) variables = sbatch_variables(spec->environment);
    g_auto(Reader) reader;
    gint64 components = 0;

    reader_init(&reader);
    if (!directives_read(&reader, written, &components, error))
        return false;
    reader.source = SOURCE_SBATCH_VARIABLE;
    for (reader.component = 0; reader.component < components; reader.component++)
        if (!read_variables(&reader, (char **)variables->pdata, error))
            return false;
    if (!read_text(&reader, SOURCE_JOBFS_OPTIONS, g_environ_getenv(spec->environment, "JOBFS_OPTIONS"),
                   error) ||
        !read_text(&reader, SOURCE_COMMAND, command, error))
        return false;

    g_clear_pointer(&spec->options, g_ptr_array_unref);
    spec->options = reader_finish(&reader);
    g_strfreev(spec->arguments);
    spec->arguments = reader.arguments ? g_steal_pointer(&reader.arguments) : g_new0(char *, 1);
    return true;
}

GPtrArray *options_parse(const char *text, GError **error)
{
    g_auto(Reader) reader;

    reader_init(&reader);
    if (!read_text(&reader, SOURCE_COMMAND, text, error))
        return NULL;
    if (reader.arguments && *reader.arguments) {
        fail(error, EINVAL, "this command takes options only, and no arguments after --");
        return NULL;
    }
    return reader_finish(&reader);
}
