/* Job IDs and array indices. */
#include "backends/protocol/jobid.h"

#include "tests/unit/unit.h"

static char *rewritten(const char *text, gint64 expected_limit)
{
    gint64 limit = -1;
    g_autoptr(Indices) indices = indices_parse(text, &limit, NULL);
    g_assert_cmpint(limit, ==, expected_limit);
    return indices_format(indices);
}

TEST(indices_take_their_shortest_spelling)
{
    assert_made(rewritten("3,1,2,9", 0), "1-3,9");
    assert_made(rewritten("1-10:2%4", 4), "1-9:2");
    assert_made(rewritten("[0-4000000%2]", 2), "0-4000000");
}

TEST(malformed_indices_are_refused)
{
    static const char *const texts[] = {"",   "1-",      "5-1",  "1-9:0", "1,,2",
                                        "-1", "4000001", "[1-2", "1-2%3", "a"};
    EACH_ROW(text, texts) {
        g_autoptr(GError) error = NULL;
        g_assert_null(indices_parse(*text, NULL, &error));
        assert_failure(&error, EINVAL, "is not a range");
    }
}

TEST(any_tasks_come_back_from_their_id)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Indices) tasks = hwloc_bitmap_alloc();
        for (int count = roll(1, 40), most = roll(1, 200); count > 0; count--)
            hwloc_bitmap_set(tasks, roll(0, most));
        g_autofree char *text = job_id_of_tasks("7", tasks);
        g_auto(JobId) id = {0};
        g_assert_true(job_id_parse(text, &id));
        g_assert_cmpstr(id.base, ==, "7");
        if (hwloc_bitmap_weight(tasks) == 1)
            g_assert_true(id.part == PART_TASK && id.index == hwloc_bitmap_first(tasks));
        else
            g_assert_true(id.part == PART_BUNDLE && hwloc_bitmap_isequal(id.indices, tasks));
    }
}

TEST(an_id_splits_into_its_parts)
{
    g_auto(JobId) step = {0};
    g_assert_true(job_id_parse("12_3.batch", &step));
    g_assert_cmpstr(step.base, ==, "12");
    g_assert_true(step.part == PART_TASK && step.index == 3);
    g_assert_cmpstr(step.step, ==, "batch");

    g_auto(JobId) component = {0};
    g_assert_true(job_id_parse("12+1", &component));
    g_assert_true(component.part == PART_COMPONENT && component.index == 1 && !component.step);
}

TEST(an_id_has_one_spelling)
{
    static const char *const texts[] = {NULL, "",      "0",  "07", "7_03",      "7_",
                                        "7.", "7.a/b", "7 ", "r1", "7_[1-2].0", "1234567890123456789"};
    EACH_ROW(text, texts) {
        g_auto(JobId) id = {0};
        g_assert_false(job_id_parse(*text, &id));
    }
}
