/* Finds #BSUB lines as bsub does: anywhere in the script. */
#include "backends/lsf/directives.h"

#include <string.h>

#include "backends/options/values.h"

/* A descendant of OpenLava takes any other flag for the one of these that it begins with: `-oo log` for
 * `-o o`, and `-env all` for `-e nv`. */
static const char *const open_switches[] = {"-r", "-H", "-x", "-N", "-B", NULL};
static const char *const open_flags[] = {"-E", "-T",  "-a", "-w", "-f", "-k", "-R", "-m", "-Jd", "-J",  "-L",
                                         "-u", "-is", "-i", "-o", "-e", "-n", "-q", "-b", "-t",  "-sp", "-s",
                                         "-c", "-v",  "-p", "-W", "-F", "-D", "-S", "-C", "-M",  "-P",  NULL};
static const char *const unfit[] = {"-I",  "-Ip", "-Is", "-IS", "-ISp",  "-ISs", "-IX",
                                    "-XF", "-K",  "-h",  "-V",  "-pack", NULL};

static char *take_value(const char **cursor)
{
    *cursor += strspn(*cursor, " \t");
    const char *start = *cursor;
    if (!*start || *start == '#')
        return NULL;
    bool quoted = *start == '"' || *start == '\'';
    const char *end = quoted ? strchrnul(start + 1, *start) : start + strcspn(start, " \t");
    *cursor = end + (quoted && *end);
    return g_strndup(start + quoted, end - start - quoted);
}

static bool is_understood(const char *word)
{
    /* A value may follow its letter at once, as in `-n4`, unless that could be another flag. */
    g_autofree char *letter = g_strndup(word, 2);
    return g_strv_contains(open_switches, word) || g_strv_contains(open_flags, word) ||
           (g_strv_contains(open_flags, letter) && !g_ascii_isalpha(word[2]));
}

static bool read_words(Directives *directives, const char *cursor, bool ibm, GError **error)
{
    bool is_value = false;
    for (char *word; (word = take_value(&cursor));) {
        g_ptr_array_add(directives->words, word);
        if (!is_value && g_strv_contains(unfit, word))
            return fail(error, ENOTSUP, "#BSUB %s would not leave a batch job in the queue; remove it", word);
        if (!is_value && !ibm && *word == '-' && !is_understood(word))
            return fail(error, ENOTSUP,
                        "this edition of LSF lacks #BSUB %s, and may take it for another option", word);
        is_value = !is_value && g_strv_contains(open_flags, word);
    }
    return true;
}

/* What follows `#BSUB`, or NULL if this is no such line. */
static const char *flags_in(const char *line)
{
    line += strspn(line, " \t");
    if (!take_word(&line, "#"))
        return NULL;
    line += strspn(line, " \t");
    if (!g_str_has_prefix(line, "BSUB"))
        return NULL;
    line += strlen("BSUB") + strspn(line + strlen("BSUB"), " \t");
    return *line == '-' ? line : NULL;
}

bool directives_read_bsub(Directives *directives, GBytes *script, bool ibm, GError **error)
{
    *directives = (Directives){g_string_new(NULL), g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *text = g_strndup(g_bytes_get_data(script, NULL), g_bytes_get_size(script));
    char *rest = text;
    for (int number = 1; rest; number++) {
        const char *flags = flags_in(strsep(&rest, "\n"));
        if (!flags)
            continue;
        int first = number;
        g_autoptr(GString) line = g_string_new(flags);
        for (; g_str_has_suffix(line->str, "\\"); number++)
            g_string_append(g_string_truncate(line, line->len - 1), strsep(&rest, "\n") ?: " ");
        if (!read_words(directives, line->str, ibm, error)) {
            g_prefix_error(error, "line %d: ", first);
            return false;
        }
        g_string_append_printf(directives->lines, "#BSUB %s\n", line->str);
    }
    return true;
}

void directives_clear(Directives *directives)
{
    if (directives->lines)
        g_string_free(directives->lines, true);
    g_clear_pointer(&directives->words, g_ptr_array_unref);
}

const char *directives_next(const Directives *directives, const char *flag, guint *position)
{
    const GPtrArray *words = directives->words;
    while (words && *position < words->len) {
        const char *word = words->pdata[(*position)++];
        if (!g_str_has_prefix(word, flag) || g_ascii_isalpha(word[strlen(flag)]))
            continue;
        return word[strlen(flag)] || *position == words->len ? word + strlen(flag) : words->pdata[*position];
    }
    return NULL;
}

const char *directives_find(const Directives *directives, const char *flag)
{
    return directives_next(directives, flag, &(guint){0});
}
