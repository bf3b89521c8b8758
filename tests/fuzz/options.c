/* A script, then after a NUL the writer's environment. Each line is also tried as every kind of value. */
#include "backends/options/dependency.h"
#include "backends/options/pattern.h"
#include "backends/options/script.h"
#include "backends/options/spec.h"
#include "backends/options/table.h"
#include "backends/options/values.h"
#include "tests/fuzz/fuzz.h"

static void try_values(const char *text)
{
    gint64 number = 0;
    if (value_duration(text, &number, NULL))
        g_assert_cmpint(number, >=, -1);
    if (value_memory(text, &number, NULL))
        g_assert_cmpint(number, >=, 0);
    value_warning(text, &(Warning){0}, NULL);
    value_begin(text, "EST5EDT,M3.2.0,M11.1.0", 1800000000, &number, NULL);
    g_free(pattern_expand(text, "/", &(PatternValues){.job = "1", .name = "a", .user = "b", .node = "c"}));

    g_autoptr(Dependency) dependency = dependency_parse(text, NULL);
    if (dependency) {
        g_autofree char *rewritten = dependency_format(dependency);
        g_autoptr(Dependency) again = dependency_parse(rewritten, NULL);
        g_assert_true(again && shape_equal(dependency, again));
    }
}

/* What a backend would pass on must mean the same when it is read again. */
static void check_word(const Option *option)
{
    g_autofree char *word = option_word(option);
    g_autofree char *quoted = g_shell_quote(word);
    g_autoptr(GPtrArray) again = options_parse(quoted, NULL);
    g_assert_true(again && again->len == 1);
    g_assert_cmpstr(options_value(again, option->name), ==, option->value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(GBytes) written = g_bytes_new(text, strlen(text));
    g_autoptr(GBytes) script = script_clean(written, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Spec) spec = spec_new();

    spec->environment = texts_split((const char *)data + strlen(text), size - strlen(text));
    if (options_gather(spec, written, NULL, &error)) {
        g_strfreev(spec_environment(spec));
        g_free(spec_workdir(spec));
        EACH(const Option, option, spec->options)
            if (option_row(option->name))
                check_word(option);
    } else {
        g_assert_cmpint(error_number(error), ==, EINVAL);
    }

    g_auto(GStrv) lines = g_strsplit(text, "\n", 3);
    for (char **line = lines; *line; line++)
        try_values(*line);
    return 0;
}
