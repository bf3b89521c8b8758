/* Durations, signals, sizes, counts and start times. */
#include "backends/options/values.h"

#include <signal.h>

#include "tests/unit/unit.h"

#define REFUSED G_MININT64
#define MIB G_GINT64_CONSTANT(1048576)
/* Saturday 2027-01-02T12:30:15Z, and the start of that day. */
#define MIDNIGHT G_GINT64_CONSTANT(1798848000)
#define NOW (MIDNIGHT + 12 * HOUR + 30 * 60 + 15)
#define HOUR 3600
#define DAY 86400

typedef struct {
    const char *text;
    gint64 value;
} Case;

static void check(bool (*read)(const char *, gint64 *, GError **), const Case *row)
{
    g_autoptr(GError) error = NULL;
    gint64 value = REFUSED;
    g_test_message("reading `%s`", row->text ?: "");
    if (!read(row->text, &value, &error))
        assert_failure(&error, EINVAL, "is not ");
    g_assert_cmpint(value, ==, row->value);
}

TEST(durations_are_read_as_sbatch_reads_them)
{
    static const Case cases[] = {
        {"90", 5400},
        {"1:30", 90},
        {"1:02:03", 3723},
        {"2-12", 60 * HOUR},
        {"1-1:30", DAY + 5400},
        {"1-0:0:1", DAY + 1},
        {"3-", 3 * DAY},
        {"0", 0},
        {" 30S ", 30},
        {"5m", 300},
        {"2h", 2 * HOUR},
        {"7d", 7 * DAY},
        {"UNLIMITED", -1},
        {"infinite", -1},
        {"-1", -1},
        {NULL, REFUSED},
        {"soon", REFUSED},
        {"1:", REFUSED},
        {"1:2:3:4", REFUSED},
        {"1.5h", REFUSED},
        {"1-2-3", REFUSED},
        {"99999-0", REFUSED},
        {"99999999999999999999", REFUSED},
    };
    EACH_ROW(row, cases)
        check(value_duration, row);
}

TEST(any_duration_comes_back_from_its_spelling)
{
    for (int round = 0; round < ROUNDS; round++) {
        int seconds = roll(0, G_MAXINT32 - 1);
        g_autofree char *text = g_strdup_printf("%d-%02d:%02d:%02d", seconds / DAY, seconds / HOUR % 24,
                                                seconds / 60 % 60, seconds % 60);
        check(value_duration, &(Case){text, seconds});
    }
}

TEST(signals_have_names_and_numbers)
{
    static const Case cases[] = {
        {"USR1", SIGUSR1}, {"sigterm", SIGTERM}, {" 10 ", 10},      {"0", REFUSED},
        {"65", REFUSED},   {"SIG", REFUSED},     {"USR3", REFUSED}, {NULL, REFUSED},
    };
    EACH_ROW(row, cases)
        check(value_signal, row);
}

TEST(a_warning_has_a_target_and_a_lead_time)
{
    Warning warning;
    g_assert_true(value_warning("BUS", &warning, NULL));
    g_assert_true(warning.signal == SIGBUS && warning.seconds == 60 && !warning.batch);
    g_assert_true(value_warning("br:USR1@5", &warning, NULL));
    g_assert_true(warning.signal == SIGUSR1 && warning.seconds == 5 && warning.batch && warning.reservation);
    g_assert_false(value_warning("USR1@65536", &warning, NULL));
    g_assert_false(value_warning("B:", &warning, NULL));
}

TEST(sizes_are_megabytes_unless_they_have_a_unit)
{
    static const Case cases[] = {
        {"100", 100 * MIB}, {"512k", MIB / 2}, {"8G", 8192 * MIB},       {"2gb", 2048 * MIB},
        {"1T", MIB * MIB},  {"0", 0},          {"1.5G", REFUSED},        {"-1", REFUSED},
        {"G", REFUSED},     {"1B", REFUSED},   {"9999999999T", REFUSED}, {NULL, REFUSED},
    };
    EACH_ROW(row, cases)
        check(value_memory, row);
}

static bool read_count(const char *text, gint64 *count, GError **error)
{
    gint64 read = 0;
    bool good = value_count(text, 1, &read, error);
    *count = good ? read : *count;
    return good;
}

TEST(counts_stay_in_range)
{
    static const Case cases[] = {{"1", 1},        {" 08", 8},     {"0", REFUSED}, {"2147483648", REFUSED},
                                 {"2x", REFUSED}, {NULL, REFUSED}};
    EACH_ROW(row, cases)
        check(read_count, row);
}

static bool read_begin(const char *text, gint64 *when, GError **error)
{
    return value_begin(text, "UTC", NOW, when, error);
}

TEST(start_times_are_the_next_that_fit)
{
    static const Case cases[] = {
        {"now", NOW},
        {"now+90", NOW + 90},
        {"NOW + 2 hours", NOW + 2 * HOUR},
        {"now-1day", NOW - DAY},
        {"16:00", MIDNIGHT + 16 * HOUR},
        {"4:00 pm", MIDNIGHT + 16 * HOUR},
        {"12:00am", MIDNIGHT + DAY},
        {"12:30:59", NOW + DAY + 44},
        {"noon", MIDNIGHT + 36 * HOUR},
        {"teatime", MIDNIGHT + 16 * HOUR},
        {"tomorrow", MIDNIGHT + DAY},
        {"tomorrow 9:00", MIDNIGHT + 33 * HOUR},
        {"today", MIDNIGHT},
        {"2027-01-03T01:00:05", MIDNIGHT + 25 * HOUR + 5},
        {"01/05", MIDNIGHT + 3 * DAY},
        {"0101", MIDNIGHT + 364 * DAY},
        {"01.03.27-01:00", MIDNIGHT + 25 * HOUR},
        {"2027-02-30", MIDNIGHT + 59 * DAY},
        {"uts1800000000", 1800000000},
        {"", REFUSED},
        {"later", REFUSED},
        {"24:00", REFUSED},
        {"13:00pm", REFUSED},
        {"2027-13-01", REFUSED},
        {"0000-01-01", REFUSED},
        {"now+", REFUSED},
        {"now+1month", REFUSED},
        {"now+9999999999weeks", REFUSED},
    };
    EACH_ROW(row, cases)
        check(read_begin, row);
}

TEST(start_times_are_in_the_writers_zone)
{
    gint64 when = 0;
    g_assert_true(value_begin("16:00", "EST5", NOW, &when, NULL));
    g_assert_cmpint(when, ==, MIDNIGHT + 21 * HOUR);
}
