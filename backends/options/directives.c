/* Finds the #SBATCH and #JOBFS lines in the comments that open a script. #SBATCH lines are split by
 * sbatch's rules, which are not the shell's. */
#include <string.h>

#include "backends/options/reader.h"
#include "backends/options/script.h"
#include "backends/options/values.h"

#define BLANKS " \t\r\f\v"
#define MAX_COMPONENTS 128

typedef struct {
    const char *text;
    gint64 line, component;
} OwnLine;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static bool is_separator(const char *text)
{
    return (take_word(&text, "hetjob") || take_word(&text, "packjob")) && (!*text || strchr(BLANKS, *text));
}

/* Reads one word into `word`. A backslash works inside either kind of quote, and `#` also ends a word. */
static bool take_sbatch_word(const char **cursor, GString *word, GError **error)
{
    const char *text = *cursor;
    char quote = 0;

    for (; *text && (quote || !strchr(BLANKS "#", *text)); text++) {
        if (*text == '\\') {
            if (text[1] && (quote || text[1] == ' ' || !strchr(BLANKS, text[1])))
                g_string_append_c(word, *++text);
        } else if (*text == quote) {
            quote = 0;
        } else if (!quote && (*text == '"' || *text == '\'')) {
            quote = *text;
        } else {
            g_string_append_c(word, *text);
        }
    }
    *cursor = text;
    return !quote || fail(error, EINVAL, "the quote %c is not closed", quote);
}

/* An empty word or a separator ends the line for sbatch, wherever it stands. */
static bool split_sbatch_line(const char *text, gint64 line, GArray *words, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (text = skip_blanks(text); !is_separator(text); text = skip_blanks(text)) {
        if (*text == ':')
            return fail(error, EINVAL, "`:` does not part components in a script; use `#SBATCH hetjob`");
        if (!take_sbatch_word(&text, g_string_truncate(word, 0), error))
            return false;
        if (word->len == 0)
            break;
        g_array_append_vals(words, &(Word){g_strdup(word->str), line}, 1);
    }
    return true;
}

static const char *after_sbatch_mark(const char *line)
{
    if (g_str_has_prefix(line, "#SBATCH"))
        return line + strlen("#SBATCH");
    return g_str_has_prefix(line, "#SLURM") ? line + strlen("#SLURM") : NULL;
}

/* An indented or lower-case mark counts only before an option, since a comment may open with the word. */
static const char *after_own_mark(const char *line)
{
    const char *text = skip_blanks(line);
    if (!take_word(&text, "#JOBFS"))
        return NULL;
    bool exact = g_str_has_prefix(line, "#JOBFS") && strchr(BLANKS, *text);
    return exact || *skip_blanks(text) == '-' ? text : NULL;
}

/* sbatch reads the words of all of a component's lines as one command line. */
static bool end_component(Reader *reader, GArray *words, gint64 separator_line, GError **error)
{
    guint before = reader->options->len;
    if (!reader_read_words(reader, words, error))
        return false;
    if (reader->component > 0 && reader->options->len == before)
        reader_keep(reader, "hetjob", NULL, separator_line);
    g_array_set_size(words, 0);
    return true;
}

/* Reads the #SBATCH lines, and collects the #JOBFS lines, which point into `text`. */
static bool scan(Reader *reader, char *text, GArray *own_lines, GError **error)
{
    g_autoptr(GArray) words = words_new();
    gint64 separator_line = 0;

    for (gint64 number = 1; text; number++) {
        const char *line = strsep(&text, "\n");
        char first = *skip_blanks(line);
        if (first && first != '#')
            break;
        const char *rest = after_own_mark(line);
        if (rest)
            g_array_append_vals(own_lines, &(OwnLine){rest, number, reader->component}, 1);
        rest = after_sbatch_mark(line);
        if (rest && is_separator(skip_blanks(rest))) {
            if (!end_component(reader, words, separator_line, error))
                return false;
            separator_line = number;
            if (++reader->component == MAX_COMPONENTS) {
                fail(error, EINVAL, "a job has at most %d components", MAX_COMPONENTS);
                return reader_blame(reader, number, error);
            }
        } else if (rest && !split_sbatch_line(rest, number, words, error)) {
            return reader_blame(reader, number, error);
        }
    }
    return end_component(reader, words, separator_line, error);
}

bool directives_read(Reader *reader, GBytes *written, gint64 *components, GError **error)
{
    g_autoptr(GString) text = script_text(written);
    g_autoptr(GArray) own_lines = g_array_new(FALSE, FALSE, sizeof(OwnLine));

    reader->source = SOURCE_SBATCH_LINE;
    if (!scan(reader, text->str, own_lines, error))
        return false;
    *components = reader->component + 1;

    reader->source = SOURCE_JOBFS_LINE;
    for (guint i = 0; i < own_lines->len; i++) {
        const OwnLine *own = &g_array_index(own_lines, OwnLine, i);
        reader->component = own->component;
        if (!reader_read_text(reader, own->text, own->line, error))
            return false;
    }
    return true;
}
