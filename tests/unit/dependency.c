/* The value of --dependency. */
#include "backends/options/dependency.h"

#include "tests/unit/unit.h"

static char *rewritten(const char *text)
{
    g_autoptr(Dependency) dependency = dependency_parse(text, NULL);
    g_assert_nonnull(dependency);
    return dependency_format(dependency);
}

TEST(each_job_gets_a_condition_of_its_own)
{
    assert_made(rewritten("afterok:1:2,AfterNotOK:r3,singleton"),
                "afterok:1,afterok:2,afternotok:r3,singleton");
    assert_made(rewritten("after:1+10?aftercorr:2"), "after:1+10?aftercorr:2");
    assert_made(rewritten("7,8"), "afterany:7,afterany:8");
    assert_made(rewritten("afterok:7_*(unfulfilled):8_0:9_[1-2]"),
                "afterok:7,afterok:8_0,afterok:9_1,afterok:9_2");
}

TEST(nothing_and_zero_mean_no_dependency)
{
    assert_made(rewritten(NULL), NULL);
    assert_made(rewritten(" "), NULL);
    assert_made(rewritten("0"), NULL);
}

TEST(a_malformed_dependency_is_refused)
{
    static const char *const texts[] = {"afterok",
                                        "afterok:",
                                        "afterok:1:",
                                        "afterok:1,",
                                        "afterok:0",
                                        "afterok:a",
                                        "before:1",
                                        "after:1+",
                                        "afterok:1_",
                                        "afterok:1_[1",
                                        "afterok:1_[0-4000000]"};
    EACH_ROW(text, texts) {
        g_autoptr(GError) error = NULL;
        g_assert_null(dependency_parse(*text, &error));
        assert_failure(&error, EINVAL, "is not a dependency");
    }
}

TEST(any_dependency_comes_back_from_its_text)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Dependency) made = dependency_new();
        made->conditions = shape_list();
        for (int count = roll(1, 5); count > 0; count--) {
            Condition *condition = condition_new();
            condition->kind = roll(0, AFTER_COUNT - 1);
            if (condition->kind != AFTER_SINGLETON)
                condition->id =
                    roll(0, 1) ? g_strdup_printf("%d", roll(1, 99999)) : g_strdup_printf("7_%d", roll(0, 99));
            condition->minutes = condition->kind == AFTER_START ? roll(0, 3) : 0;
            g_ptr_array_add(made->conditions, condition);
        }
        made->any = made->conditions->len > 1 && roll(0, 1);

        g_autofree char *text = dependency_format(made);
        g_autoptr(Dependency) read = dependency_parse(text, NULL);
        g_assert_true(read && shape_equal(made, read));
    }
}
