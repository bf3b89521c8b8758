/* Long and short options, abbreviations, and which of two options wins. */
#include "backends/options/reader.h"

#include <string.h>

#include "backends/options/options.h"

#define ROW_BITS 10U

/* sbatch acts on these only on its command line. */
static const char *const ignored_in_scripts[] = {"help",    "quiet", "usage", "verbose",
                                                 "version", "wrap",  NULL};

static void word_clear(void *word)
{
    g_free(((Word *)word)->text);
}

GArray *words_new(void)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));
    g_array_set_clear_func(words, word_clear);
    return words;
}

void reader_init(Reader *reader)
{
    *reader = (Reader){.options = shape_list(), .places = g_hash_table_new(NULL, NULL)};
}

void reader_clear(Reader *reader)
{
    g_ptr_array_unref(reader->options);
    g_hash_table_unref(reader->places);
    g_strfreev(reader->arguments);
}

bool reader_blame(const Reader *reader, gint64 line, GError **error)
{
    return option_place_error(&(Option){.name = "", .source = reader->source, .line = line}, error);
}

/* jobfs's own options concern the whole job. */
static gint64 component_for(const Reader *reader, const OptionRow *row)
{
    return row->class == OPTION_JOBFS ? 0 : reader->component;
}

static void *place_key(const Reader *reader, const OptionRow *row)
{
    return GSIZE_TO_POINTER((size_t)component_for(reader, row) << ROW_BITS | (size_t)(row - option_table));
}

const Option *reader_find(const Reader *reader, const OptionRow *row)
{
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->places, place_key(reader, row)));
    return place ? reader->options->pdata[place - 1] : NULL;
}

void reader_drop(Reader *reader, const OptionRow *row)
{
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->places, place_key(reader, row)));
    if (place)
        g_clear_pointer(&reader->options->pdata[place - 1], shape_unref);
}

static Option *append(Reader *reader, const char *name, const char *value, gint64 line)
{
    Option *option = option_new();
    option->name = g_strdup(name);
    option->value = value && *value ? g_strdup(value) : NULL;
    option->source = reader->source;
    option->line = line;
    option->component = reader->component;
    g_ptr_array_add(reader->options, option);
    return option;
}

void reader_keep(Reader *reader, const char *name, const char *value, gint64 line)
{
    append(reader, name, value, line);
}

bool reader_add(Reader *reader, const OptionRow *row, const char *value, gint64 line, GError **error)
{
    if (reader->source == SOURCE_SBATCH_LINE && g_strv_contains(ignored_in_scripts, row->name))
        return true;
    if (!row->adds_up)
        reader_drop(reader, row);
    if (row->replaces) {
        g_auto(GStrv) rivals = g_strsplit(row->replaces, " ", -1);
        for (char **rival = rivals; *rival; rival++)
            reader_drop(reader, option_row(*rival));
    }
    Option *option = append(reader, row->name, value, line);
    option->component = component_for(reader, row);
    g_hash_table_insert(reader->places, place_key(reader, row), GSIZE_TO_POINTER(reader->options->len));
    return !value || !row->check || row->check(value, error) || option_blame(option, error);
}

GPtrArray *reader_finish(const Reader *reader)
{
    GPtrArray *options = shape_list();
    EACH(Option, option, reader->options)
        if (option)
            g_ptr_array_add(options, shape_ref(option));
    return options;
}

/* The words that are left to read. */
typedef struct {
    const Word *next, *end;
} Words;

/* The row with this name, or the only one that it is short for. Which abbreviations are ambiguous depends
 * on the release of Slurm, so those are left to the backend, as unknown names are. */
static const OptionRow *row_abbreviated(const char *name, bool sbatch_only)
{
    const OptionRow *found = option_row(name);
    if (found)
        return found;
    for (const OptionRow *row = option_table; row->name; row++) {
        if (*row->name != *name || !g_str_has_prefix(row->name, name) ||
            (sbatch_only && row->class == OPTION_JOBFS))
            continue;
        if (found)
            return NULL;
        found = row;
    }
    return found;
}

/* Adds the option, with the next word if it needs a value and has none attached. */
static bool read_value(Reader *reader, const OptionRow *row, const char *attached, gint64 line, Words *words,
                       GError **error)
{
    if (row->argument == ARGUMENT_NONE && attached) {
        fail(error, EINVAL, "--%s takes no value", row->name);
        return reader_blame(reader, line, error);
    }
    if (row->argument != ARGUMENT_REQUIRED || attached)
        return reader_add(reader, row, attached, line, error);
    if (words->next == words->end) {
        fail(error, EINVAL, "--%s needs a value", row->name);
        return reader_blame(reader, line, error);
    }
    return reader_add(reader, row, words->next++->text, line, error);
}

static bool read_long(Reader *reader, const Word *word, Words *words, GError **error)
{
    const char *text = word->text + 2;
    size_t length = strcspn(text, "=");
    const char *attached = text[length] ? text + length + 1 : NULL;
    bool for_sbatch = reader->source == SOURCE_SBATCH_LINE;
    g_autofree char *name = g_strndup(text, length);
    const OptionRow *row = row_abbreviated(name, for_sbatch);

    if (row && !(for_sbatch && row->class == OPTION_JOBFS))
        return read_value(reader, row, attached, word->line, words, error);
    if (!attached && words->next < words->end && *words->next->text != '-')
        attached = words->next++->text;
    if (row && attached && g_str_equal(name, "image")) {
        /* Shifter's plugin gives sbatch an --image. Kept as one word, it is not taken for jobfs's. */
        g_autofree char *whole = g_strconcat(name, "=", attached, NULL);
        reader_keep(reader, whole, NULL, word->line);
        return true;
    }
    if (row || length == 0) {
        fail(error, EINVAL, "%s is not an option%s", word->text,
             row ? " of sbatch; put it on a #JOBFS line" : "");
        return reader_blame(reader, word->line, error);
    }
    reader_keep(reader, name, attached, word->line);
    return true;
}

static bool read_short(Reader *reader, const Word *word, Words *words, GError **error)
{
    for (const char *letter = word->text + 1; *letter; letter++) {
        const OptionRow *row = option_table;
        while (row->name && row->letter != *letter)
            row++;
        if (!row->name) {
            fail(error, EINVAL, "%s is not an option; long names start with two dashes", word->text);
            return reader_blame(reader, word->line, error);
        }
        if (row->argument != ARGUMENT_NONE)
            return read_value(reader, row, letter[1] ? letter + 1 : NULL, word->line, words, error);
        if (!reader_add(reader, row, NULL, word->line, error))
            return false;
    }
    return true;
}

static bool read_arguments(Reader *reader, Words *words, GError **error)
{
    if (reader->source == SOURCE_SBATCH_LINE) {
        if (words->next == words->end)
            return true;
        fail(error, EINVAL, "sbatch takes no arguments here; put them on a #JOBFS line");
        return reader_blame(reader, words->next->line, error);
    }
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    while (words->next < words->end)
        g_strv_builder_add(arguments, words->next++->text);
    g_strfreev(reader->arguments);
    reader->arguments = g_strv_builder_end(arguments);
    return true;
}

bool reader_read_words(Reader *reader, const GArray *array, GError **error)
{
    if (array->len == 0)
        return true;
    Words words = {.next = &g_array_index(array, Word, 0), .end = &g_array_index(array, Word, array->len)};
    while (words.next < words.end) {
        const Word *word = words.next++;
        if (g_str_equal(word->text, "--"))
            return read_arguments(reader, &words, error);
        if (word->text[0] != '-' || !word->text[1]) {
            fail(error, EINVAL, "`%s` is not an option; quote a value that has spaces", word->text);
            return reader_blame(reader, word->line, error);
        }
        if (!(word->text[1] == '-' ? read_long : read_short)(reader, word, &words, error))
            return false;
    }
    return true;
}

bool reader_read_text(Reader *reader, const char *text, gint64 line, GError **error)
{
    g_autofree char **split = NULL;
    g_autofree char *plain = g_strstrip(g_strdup(text));

    if (!*plain || *plain == '#')
        return true;
    if (!g_shell_parse_argv(plain, NULL, &split, NULL)) {
        fail(error, EINVAL, "a quote is not closed, or a backslash ends the line");
        return reader_blame(reader, line, error);
    }
    g_autoptr(GArray) words = words_new();
    for (char **word = split; *word; word++)
        g_array_append_vals(words, &(Word){*word, line}, 1);
    return reader_read_words(reader, words, error);
}
