/* Fills in file names in two steps, since LSF gives a job its number only after it has the script. */
#include "backends/lsf/path.h"

#include <string.h>

#include "backends/options/pattern.h"
#include "backends/options/values.h"

#define MAX_WIDTH 10
#define NO_TASK "4294967294" /* as on Slurm */

/* Moves past a `%` pattern and returns its letter, or returns 0 if there is none at *cursor. */
static char take_pattern(const char **cursor, int *width)
{
    const char *at = *cursor;
    gint64 digits = 0;
    if (!take_word(&at, "%"))
        return 0;
    take_digits(&at, 9, &digits);
    if (!*at || (*at == '%' && at > *cursor + 1))
        return 0;
    *width = (int)MIN(digits, MAX_WIDTH);
    *cursor = at + 1;
    return *at;
}

static void append_escaped(GString *template, const char *text)
{
    for (; *text; text++)
        g_string_append_len(template, *text == '%' ? "%%" : text, *text == '%' ? 2 : 1);
}

char *path_template(const char *pattern, const char *name, const char *user)
{
    GString *template = g_string_new(NULL);
    bool literal = strchr(pattern, '\\') != NULL;
    while (*pattern) {
        const char *start = pattern;
        int width = 0;
        char letter = literal ? 0 : take_pattern(&pattern, &width);
        if (letter && strchr("AabjJN", letter)) {
            g_string_append_printf(template, "%%%d%c", width, letter == 'J' ? 'j' : letter);
            continue;
        }
        pattern += literal ? strlen(pattern) : !letter;
        g_autofree char *piece = g_strdup_printf("/%.*s", (int)(pattern - start), start);
        g_autofree char *text = pattern_expand(piece, "/", &(PatternValues){.name = name, .user = user});
        append_escaped(template, text + 1);
    }
    return g_string_free(template, false);
}

char *path_word(const char *template)
{
    GString *word = g_string_new("'");
    while (*template) {
        int width = 0;
        char letter = take_pattern(&template, &width);
        const char *number = letter == 'a'   ? "${jobfs_task:-" NO_TASK "}"
                             : letter == 'b' ? "$((${jobfs_task:-4} % 10))"
                                             : "$jobfs_job";
        if (letter == 'N')
            g_string_append(word, "'\"$(command -p uname -n | command -p cut -d. -f1)\"'");
        else if (letter && letter != '%')
            g_string_append_printf(word, "'\"$(printf %%0%dd \"%s\")%s\"'", MAX(width, 1), number,
                                   letter == 'j' ? "${jobfs_task:+_$jobfs_task}" : "");
        else if (letter || *template ++ != '\'')
            g_string_append_c(word, template[-1]);
        else
            g_string_append(word, "'\\''");
    }
    return g_string_free(g_string_append_c(word, '\''), false);
}

char *path_fill(const char *template, gint64 job, gint64 task, const char *host, const char *directory)
{
    g_autoptr(GString) path = g_string_new(NULL);
    gint64 index = task >= 0 ? task : g_ascii_strtoll(NO_TASK, NULL, 10);
    while (*template) {
        int width = 0;
        char letter = take_pattern(&template, &width);
        if (letter == 'N' && !host)
            return NULL;
        if (letter == 'N')
            g_string_append_len(path, host, (gssize)strcspn(host, ".,"));
        else if (letter && letter != '%')
            g_string_append_printf(path, "%0*" G_GINT64_FORMAT, width,
                                   letter == 'a'   ? index
                                   : letter == 'b' ? index % 10
                                                   : job);
        else
            g_string_append_c(path, letter ?: *template ++);
        if (letter == 'j' && task >= 0)
            g_string_append_printf(path, "_%" G_GINT64_FORMAT, task);
    }
    if (*path->str == '/')
        return g_strdup(path->str);
    return directory ? g_build_filename(directory, path->str, NULL) : NULL;
}

char *path_from_lsf(const char *name, gboolean is_array)
{
    GString *template = g_string_new(NULL);
    append_escaped(template, name);
    g_string_replace(template, "%%J", "%A", 0);
    g_string_replace(template, "%%I", is_array ? "%a" : "0", 0);
    if (g_str_has_suffix(name, "/"))
        g_string_append(template, "%A.out");
    return g_string_free(template, false);
}
