/* Fills in file name patterns as Slurm's node daemon does. */
#include "backends/options/pattern.h"

#include <string.h>

#include "backends/options/values.h"

#define MAX_WIDTH 10
/* What Slurm puts for the task of a job that is no array. */
#define NO_TASK G_GINT64_CONSTANT(4294967294)

static bool append_number(GString *name, int width, gint64 number)
{
    g_string_append_printf(name, "%0*" G_GINT64_FORMAT, width, number);
    return true;
}

static bool append_text(GString *name, int width, const char *text)
{
    if (!text)
        return false;
    for (int length = (int)strlen(text); length < width; length++)
        g_string_append_c(name, '0');
    g_string_append(name, text);
    return true;
}

/* False if the letter's value is not known. */
static bool append_value(GString *name, char letter, int width, const PatternValues *values)
{
    gint64 task = values->task >= 0 ? values->task : NO_TASK;
    switch (letter) {
    case 'A':
        return append_text(name, width, values->array ? values->array : values->job);
    case 'a':
        return append_number(name, width, task);
    case 'b':
        return append_number(name, width, task % 10);
    case 'J':
        if (!append_text(name, width, values->job))
            return false;
        if (values->step)
            g_string_append_printf(name, ".%s", values->step);
        return true;
    case 'j':
        return append_text(name, width, values->job);
    case 'N':
        return append_text(name, 0, values->node);
    case 'n':
        return append_number(name, width, values->node_index);
    case 's':
        return values->step ? append_text(name, width, values->step) : append_text(name, 0, "batch");
    case 't':
        return append_number(name, width, values->rank);
    case 'u':
        return append_text(name, 0, values->user);
    default:
        return append_text(name, 0, values->name);
    }
}

/* A backslash anywhere turns all patterns off. */
static void append_literally(GString *name, const char *pattern)
{
    while (*pattern) {
        take_word(&pattern, "\\");
        if (*pattern)
            g_string_append_c(name, *pattern++);
    }
}

static bool append_expanded(GString *name, const char *pattern, const PatternValues *values)
{
    while (*pattern) {
        const char *letter = pattern + 1;
        gint64 width = 0;
        if (*pattern == '%')
            take_digits(&letter, 9, &width);
        if (*pattern == '%' && *letter && strchr("AabJjNnstux", *letter)) {
            if (!append_value(name, *letter, (int)MIN(width, MAX_WIDTH), values))
                return false;
            pattern = letter + 1;
        } else {
            g_string_append_c(name, *pattern);
            pattern += g_str_has_prefix(pattern, "%%") ? 2 : 1;
        }
    }
    return true;
}

char *pattern_expand(const char *pattern, const char *directory, const PatternValues *values)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (strchr(pattern, '\\'))
        append_literally(name, pattern);
    else if (!append_expanded(name, pattern, values))
        return NULL;
    return *pattern == '/' ? g_strdup(name->str) : g_build_filename(directory, name->str, NULL);
}
