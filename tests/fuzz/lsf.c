/* Text as LSF's commands print it, and as a user gives it to the LSF backend. */
#include "backends/lsf/directives.h"
#include "backends/lsf/mark.h"
#include "backends/lsf/path.h"
#include "backends/lsf/record.h"
#include "backends/lsf/tables.h"
#include "backends/options/pattern.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1800000000

/* Filling a file name in two steps gives what one step would. */
static void check_path(const char *pattern)
{
    g_autofree char *template = path_template(pattern, "na%me", "user");
    g_autofree char *late = path_fill(template, 7, -1, "host", "/work");
    g_autofree char *direct = pattern_expand(
        pattern, "/work",
        &(PatternValues){.job = "7", .task = -1, .name = "na%me", .user = "user", .node = "host"});
    if (*pattern != '\\') /* which may hide a leading slash */
        g_assert_cmpstr(late, ==, direct);
    g_free(path_word(template));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autoptr(GPtrArray) reports = reports_parse(text, NOW);
    EACH(Report, report, reports)
        shape_unref(record_from(report));
    g_autoptr(GPtrArray) nodes = hosts_parse(text);
    g_autoptr(GPtrArray) reservations = reservations_parse(text, NOW);
    hosts_add_comments(nodes, text);
    g_strfreev(hosts_expand(text));

    g_autoptr(GBytes) script = g_bytes_new_static(text, strlen(text));
    g_auto(Directives) directives = {0};
    if (directives_read_bsub(&directives, script, size % 2, NULL))
        directives_find(&directives, "-J");
    g_auto(Mark) mark = mark_parse(text);
    check_path(text);
    return 0;
}
