/* Which jobs a scheduler's answer lacks. */
#include "backends/common/census.h"

#include "backends/protocol/jobid.h"
#include "tests/unit/unit.h"

static GPtrArray *records_of(const char *ids)
{
    GPtrArray *records = shape_list();
    g_auto(GStrv) list = g_strsplit(ids, " ", -1);
    for (char **id = list; *id; id++) {
        Record *record = record_new();
        record->id = g_strdup(*id);
        g_ptr_array_add(records, record);
    }
    return records;
}

static char *missing(const char *asked, const char *answered)
{
    g_auto(GStrv) ids = g_strsplit(asked, " ", -1);
    g_autoptr(GPtrArray) records = records_of(answered);
    g_auto(GStrv) lacking = census_missing(ids, records);
    return g_strjoinv(" ", lacking);
}

TEST(a_job_is_accounted_for_by_any_of_its_parts_but_a_step)
{
    assert_made(missing("1 2 3 4 5", "1 2_0 3+1 4.0"), "4 5");
    assert_made(missing("1.0 1.1", "1 1.0"), "1.1");
}

TEST(the_missing_tasks_of_an_array_are_one_id)
{
    assert_made(missing("7_[1-6] 7_9", "7_1 7_[3-5]"), "7_[2,6,9]");
    assert_made(missing("7_[1-2]", "7_2 8_1"), "7_1");
}

TEST(what_is_missing_is_lost_and_never_done)
{
    g_autoptr(GPtrArray) records = records_of("1");
    census_add_lost((char *[]){"1", "2", NULL}, records, "purged");
    g_assert_cmpuint(records->len, ==, 2);
    const Record *lost = records->pdata[1];
    g_assert_cmpstr(lost->id, ==, "2");
    g_assert_cmpint(lost->state, ==, STATE_LOST);
    g_assert_cmpstr(lost->reason, ==, "purged");
}

TEST(exactly_the_unanswered_tasks_are_missing)
{
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Indices) expected = hwloc_bitmap_alloc();
        g_autoptr(GString) answered = g_string_new("8");
        for (int task = 0; task <= 20; task++) {
            if (task == 20 || roll(0, 1))
                hwloc_bitmap_set(expected, task);
            else
                g_string_append_printf(answered, " 7_%d", task);
        }
        g_autofree char *id = job_id_of_tasks("7", expected);
        assert_made(missing("7_[0-20]", answered->str), id);
    }
}
