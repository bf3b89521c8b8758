/* Cleaning scripts. */
#include "backends/options/script.h"

#include "tests/unit/unit.h"

static char *cleaned(const char *text)
{
    g_autoptr(GBytes) written = bytes_of(text);
    g_autoptr(GBytes) script = script_clean(written, NULL);
    return script ? g_strndup(g_bytes_get_data(script, NULL), g_bytes_get_size(script)) : NULL;
}

TEST(a_script_from_any_editor_equals_its_clean_twin)
{
    static const char *const saved[] = {
        "#!/bin/bash\ndate\n",     "\xEF\xBB\xBF#!/bin/bash\r\ndate\r\n",
        "#!/bin/bash\rdate\r",     "#!/bin/bash\r\r\ndate\n",
        "\n  #!/bin/bash\ndate\n",
    };
    EACH_ROW(text, saved)
        assert_made(cleaned(*text), "#!/bin/bash\ndate\n");
}

TEST(a_carriage_return_within_a_line_stays)
{
    assert_made(cleaned("#!/bin/sh\r\nprintf 'a\rb'\r"), "#!/bin/sh\nprintf 'a\rb'");
}

TEST(a_script_without_an_interpreter_runs_under_sh)
{
    assert_made(cleaned("date"), "#!/bin/sh\ndate");
}

static void assert_refused(const void *data, size_t size, int code, const char *start)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) written = g_bytes_new(data, size);
    g_assert_null(script_clean(written, &error));
    assert_failure(&error, code, start);
}

TEST(what_is_no_script_is_refused)
{
    assert_refused(NULL, 0, EINVAL, "the script is empty");
    assert_refused("\xEF\xBB\xBF \r\n", 6, EINVAL, "the script is empty");
    assert_refused("d\0a\0", 4, EINVAL, "the script has a NUL byte");

    g_autofree char *long_text = g_strnfill(MAX_SCRIPT_BYTES + 1, '#');
    assert_refused(long_text, MAX_SCRIPT_BYTES + 1, EFBIG, "the script is over 4 MiB");
    g_autofree char *at_the_limit = cleaned(long_text + 1);
    g_assert_nonnull(at_the_limit);
}

TEST(cleaning_twice_changes_nothing)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = roll_text("#!a \r\n", 10);
        g_autofree char *once = cleaned(text);
        if (!once)
            continue;
        g_assert_true(g_str_has_prefix(once, "#!"));
        g_assert_null(strstr(once, "\r\n"));
        if (strchr(once, '\n'))
            assert_made(cleaned(once), once);
    }
}
