/* The way from each older format of the store to the newest. */
#include "jobfs/store/schema.h"

#include "jobfs/store/rows.h"
#include "tests/unit/unit.h"

#define MAX_STEPS 16

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

static sqlite3 *open_empty(void)
{
    sqlite3 *database = NULL;
    g_assert_cmpint(sqlite3_open(":memory:", &database), ==, SQLITE_OK);
    return database;
}

static int add_row(void *text, int count, char **values, char **names G_GNUC_UNUSED)
{
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s%c", values[i] ?: "-", i + 1 < count ? ' ' : '\n');
    return 0;
}

static char *run(sqlite3 *database, const char *sql)
{
    GString *text = g_string_new(NULL);
    if (sqlite3_exec(database, sql, add_row, text, NULL) != SQLITE_OK)
        g_error("%s: %s", sql, sqlite3_errmsg(database));
    return g_string_free(text, false);
}

static char *dump(sqlite3 *database)
{
    return run(database,
               "PRAGMA user_version; SELECT sql FROM sqlite_master ORDER BY name; SELECT * FROM names");
}

/* With the first `count` of the steps, as an older jobfs would. */
static bool migrate_to(sqlite3 *database, const GPtrArray *steps, guint count, GError **error)
{
    const char *known[MAX_STEPS + 1] = {0};
    memcpy(known, steps->pdata, count * sizeof *known);
    return schema_migrate(database, known, error);
}

/* The real steps, and some that later releases might add. None may run twice, or out of order. */
static GPtrArray *roll_steps(void)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *step = schema_steps; *step; step++)
        g_ptr_array_add(steps, g_strdup(*step));
    for (int more = roll(1, 5); more > 0; more--)
        g_ptr_array_add(
            steps,
            g_strdup_printf("ALTER TABLE names ADD c%d; UPDATE names SET job = job * 3 + %d;", more, more));
    return steps;
}

static sqlite3 *open_oldest(const GPtrArray *steps)
{
    sqlite3 *database = open_empty();
    g_assert_true(migrate_to(database, steps, 1, NULL));
    g_free(run(database, "INSERT INTO names (holder, name, job) VALUES (1, 'kept', 2)"));
    return database;
}

TEST(every_path_of_upgrades_ends_in_the_same_store)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        g_autoptr(GPtrArray) steps = roll_steps();
        g_autoptr(sqlite3) direct = open_oldest(steps);
        g_autoptr(sqlite3) gradual = open_oldest(steps);
        g_assert_true(migrate_to(direct, steps, steps->len, NULL));
        for (guint format = 1; format < steps->len;)
            g_assert_true(migrate_to(gradual, steps, format = roll((int)format, (int)steps->len), NULL));
        g_autofree char *expected = dump(direct);
        assert_made(dump(gradual), expected);
        g_assert_cmpint(g_ascii_strtoll(expected, NULL, 10), ==, steps->len);
        g_assert_nonnull(strstr(expected, "1 kept "));
    }
}

TEST(a_step_that_fails_undoes_those_before_it)
{
    for (int round = 0; round < ROUNDS / 10; round++) {
        g_autoptr(GPtrArray) steps = roll_steps();
        g_autoptr(sqlite3) database = open_oldest(steps);
        g_autofree char *before = dump(database);
        g_autoptr(GError) error = NULL;
        int broken = roll(1, (int)steps->len);
        g_ptr_array_insert(steps, broken, g_strdup("DELETE FROM names; DROP TABLE absent;"));
        g_assert_false(migrate_to(database, steps, steps->len, &error));
        g_assert_nonnull(strstr(error->message, "absent"));
        assert_made(dump(database), before);

        g_ptr_array_remove_index(steps, broken);
        g_assert_true(migrate_to(database, steps, steps->len, NULL));
    }
}

TEST(a_newer_store_is_refused_and_left_alone)
{
    g_autoptr(GPtrArray) steps = roll_steps();
    g_autoptr(sqlite3) database = open_oldest(steps);
    g_assert_true(migrate_to(database, steps, steps->len, NULL));
    g_autofree char *before = dump(database);
    g_autoptr(GError) error = NULL;
    g_assert_false(schema_migrate(database, schema_steps, &error));
    g_assert_nonnull(strstr(error->message, "needs a newer jobfs"));
    assert_made(dump(database), before);
}

TEST(the_database_of_another_program_is_refused_and_left_alone)
{
    g_autoptr(sqlite3) database = open_empty();
    g_free(run(database, "CREATE TABLE names (theirs)"));
    g_autofree char *before = dump(database);
    g_autoptr(GError) error = NULL;
    g_assert_false(schema_migrate(database, schema_steps, &error));
    g_assert_nonnull(strstr(error->message, "is not a jobfs store"));
    assert_made(dump(database), before);
}

/* SQLite takes a quoted name that is no column for a text, so the store would not notice one that is missing.
 */
TEST(the_newest_format_has_a_column_for_each_field)
{
    g_autoptr(sqlite3) database = open_empty();
    g_assert_true(schema_migrate(database, schema_steps, NULL));
    for (const Table *table = tables; table < tables + TABLE_COUNT; table++) {
        for (size_t i = 0; i < table->shape->count; i++) {
            g_autofree char *sql =
                g_strdup_printf("SELECT count([%s]) FROM %s", table->shape->fields[i].name, table->name);
            assert_made(run(database, sql), "0\n");
        }
    }
}
