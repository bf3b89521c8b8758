/* Gathers options in tests, and shows them as text. */
#pragma once

#include "backends/options/options.h"
#include "tests/unit/unit.h"

/* `environment` has `|` between its entries. NULL on failure. */
static inline Spec *gather(const char *script, const char *environment, const char *command, GError **error)
{
    g_autoptr(Spec) spec = spec_new();
    g_autoptr(GBytes) written = bytes_of(script);
    spec->name = g_strdup("named");
    spec->workdir = g_strdup("/home/user1");
    spec->environment = g_strsplit(environment ?: "", "|", -1);
    return options_gather(spec, written, command, error) ? g_steal_pointer(&spec) : NULL;
}

/* Each option's word, after its component if that is not the first, with `|` between. */
static inline char *show_options(const GPtrArray *options)
{
    GString *text = g_string_new(NULL);
    EACH(const Option, option, options) {
        g_autofree char *word = option_word(option);
        g_string_append(text, text->len ? "|" : "");
        if (option->component > 0)
            g_string_append_printf(text, "%d:", (int)option->component);
        g_string_append(text, word);
    }
    return g_string_free(text, FALSE);
}

/* The options as show_options() gives them, or the message of the failure. */
static inline char *gathered(const char *script, const char *environment, const char *command)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Spec) spec = gather(script, environment, command, &error);
    if (spec)
        return show_options(spec->options);
    g_assert_cmpint(error_number(error), ==, EINVAL);
    return g_strdup(error->message);
}
