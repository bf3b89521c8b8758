/* Statements made from the tables' shapes. */
#include "jobfs/store/database.h"

#include <fcntl.h>
#include <unistd.h>

#include "jobfs/store/schema.h"

#define COLUMN(Type, row, field) (*(Type *)((char *)(row) + (field)->offset))

static sqlite3 *database;
static GHashTable *statements; /* SQL -> sqlite3_stmt */

/* The contents that were stored last, since a run of jobs mostly shares its script and environment. */
typedef struct {
    GBytes *data;
    gint64 key;
} Recent;
static Recent recent_script, recent_environment;

static void forget_recent(void)
{
    g_clear_pointer(&recent_script.data, g_bytes_unref);
    g_clear_pointer(&recent_environment.data, g_bytes_unref);
}

/* NULL on failure, which binding and stepping tolerate and report. */
static sqlite3_stmt *prepare(const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(statements, sql);
    if (!statement && sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(statements, g_strdup(sql), statement);
    return statement;
}

static bool finish(sqlite3_stmt *statement, int status, GError **error)
{
    bool good = status == SQLITE_DONE || status == SQLITE_ROW || schema_fail(database, error);
    sqlite3_reset(statement);
    return good;
}

static bool run(sqlite3_stmt *statement, GError **error)
{
    return finish(statement, sqlite3_step(statement), error);
}

static void bind_bytes(sqlite3_stmt *statement, int position, GBytes *bytes, sqlite3_destructor_type keep)
{
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    sqlite3_bind_blob64(statement, position, data ? data : "", size, keep);
}

static void bind_row(sqlite3_stmt *statement, const Shape *shape, const void *row, size_t count)
{
    for (int position = 1; position <= (int)count; position++) {
        const Field *field = &shape->fields[position - 1];
        if (field->kind == FIELD_NUMBER) {
            sqlite3_bind_int64(statement, position, COLUMN(gint64, row, field));
        } else if (field->kind == FIELD_FLAG) {
            sqlite3_bind_int(statement, position, COLUMN(bool, row, field));
        } else if (field->kind == FIELD_TEXT) {
            sqlite3_bind_text(statement, position, COLUMN(char *, row, field), -1, SQLITE_STATIC);
        } else if (field->kind == FIELD_BYTES) {
            bind_bytes(statement, position, COLUMN(GBytes *, row, field), SQLITE_STATIC);
        } else {
            g_autoptr(GBytes) joined = texts_join(COLUMN(GStrv, row, field));
            bind_bytes(statement, position, joined, SQLITE_TRANSIENT); // NOLINT(performance-no-int-to-ptr)
        }
    }
}

static void *read_row(sqlite3_stmt *statement, const Shape *shape)
{
    void *row = shape_new(shape);
    for (int column = 0; column < (int)shape->count; column++) {
        const Field *field = &shape->fields[column];
        if (field->kind == FIELD_NUMBER) {
            COLUMN(gint64, row, field) = sqlite3_column_int64(statement, column);
        } else if (field->kind == FIELD_FLAG) {
            COLUMN(bool, row, field) = sqlite3_column_int(statement, column);
        } else {
            const char *data = sqlite3_column_blob(statement, column);
            size_t size = sqlite3_column_bytes(statement, column);
            COLUMN(void *, row, field) = field->kind == FIELD_TEXT    ? (void *)g_strndup(data, size)
                                         : field->kind == FIELD_BYTES ? (void *)g_bytes_new(data, size)
                                                                      : (void *)texts_split(data, size);
        }
    }
    return row;
}

/* The first `count` columns, quoted, each followed by `suffix`. */
static char *list_columns(const Table *table, size_t count, const char *suffix, const char *separator)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(list, "%s\"%s\"%s", i ? separator : "", table->shape->fields[i].name, suffix);
    return g_string_free(list, false);
}

static bool intern(GBytes *data, Recent *recent, GError **error)
{
    if (recent->data && g_bytes_equal(recent->data, data))
        return true;
    g_clear_pointer(&recent->data, g_bytes_unref);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, data);
    sqlite3_stmt *add = prepare("INSERT OR IGNORE INTO contents (digest, data) VALUES (?, ?)");
    sqlite3_bind_text(add, 1, digest, -1, SQLITE_STATIC);
    bind_bytes(add, 2, data, SQLITE_STATIC);
    if (!run(add, error))
        return false;
    sqlite3_stmt *find = prepare("SELECT key FROM contents WHERE digest = ?");
    sqlite3_bind_text(find, 1, digest, -1, SQLITE_STATIC);
    int status = sqlite3_step(find);
    *recent = (Recent){g_bytes_ref(data), sqlite3_column_int64(find, 0)};
    return finish(find, status, error);
}

static bool put_submission(const SubmissionRow *row, GError **error)
{
    if (!intern(row->script, &recent_script, error) || !intern(row->environment, &recent_environment, error))
        return false;
    sqlite3_stmt *put = prepare("REPLACE INTO submitted VALUES (?, ?, ?, ?, ?)");
    bind_row(put, &submission_row_shape, row, submission_row_shape.count);
    sqlite3_bind_int64(put, 2, recent_script.key);
    sqlite3_bind_int64(put, 3, recent_environment.key);
    return run(put, error);
}

bool database_put(TableId id, const void *row, GError **error)
{
    static char *sql[TABLE_COUNT];
    const Table *table = &tables[id];
    if (id == TABLE_SUBMISSIONS)
        return put_submission(row, error);
    if (!sql[id]) {
        g_autofree char *columns = list_columns(table, table->shape->count, "", ", ");
        g_autoptr(GString) marks = g_string_new("?");
        for (size_t i = 1; i < table->shape->count; i++)
            g_string_append(marks, ", ?");
        sql[id] = g_strdup_printf("REPLACE INTO %s (%s) VALUES (%s)", table->name, columns, marks->str);
    }
    sqlite3_stmt *put = prepare(sql[id]);
    bind_row(put, table->shape, row, table->shape->count);
    return run(put, error);
}

bool database_delete(TableId id, const void *row, GError **error)
{
    const Table *table = &tables[id];
    g_autofree char *keys = list_columns(table, table->key_count, " = ?", " AND ");
    g_autofree char *sql = g_strdup_printf("DELETE FROM %s WHERE %s", table->name, keys);
    sqlite3_stmt *delete = prepare(sql);
    bind_row(delete, table->shape, row, table->key_count);
    return run(delete, error);
}

bool database_read(TableId id, gint64 key, void (*each)(void *row, void *data), void *data, GError **error)
{
    const Table *table = &tables[id];
    g_autofree char *columns = list_columns(table, table->shape->count, "", ", ");
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM %s %s", columns, table->name, key ? "WHERE key = ?" : "ORDER BY 1");
    sqlite3_stmt *select = prepare(sql);
    if (key)
        sqlite3_bind_int64(select, 1, key);
    int status;
    while ((status = sqlite3_step(select)) == SQLITE_ROW) {
        void *row = read_row(select, table->shape);
        each(row, data);
        shape_unref(row);
    }
    return finish(select, status, error);
}

bool database_begin(GError **error)
{
    return run(prepare("BEGIN"), error);
}

bool database_end(bool good, GError **error)
{
    if (good && run(prepare("COMMIT"), error))
        return true;
    run(prepare("ROLLBACK"), NULL);
    forget_recent();
    /* Emptying the log, if that can be done, lets the next attempt write over it. */
    database_sync();
    return false;
}

void database_sweep(void)
{
    forget_recent();
    sqlite3_exec(database,
                 "DELETE FROM contents WHERE key NOT IN (SELECT script FROM submitted UNION "
                 "SELECT environment FROM submitted); PRAGMA incremental_vacuum",
                 NULL, NULL, NULL);
}

void database_sync(void)
{
    sqlite3_wal_checkpoint(database, NULL);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

bool database_open(const char *path, GError **error)
{
    /* SQLite gives the log the mode of this file. */
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "%s", path);
    bool fresh = lseek(fd, 0, SEEK_END) == 0;
    close(fd);
    statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    /* An exclusive lock keeps the log's index in this process's memory, which is what makes it safe on NFS.
     */
    if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY", NULL, NULL,
                     NULL))
        return schema_fail(database, error);
    if (fresh && sqlite3_exec(database, "PRAGMA auto_vacuum = INCREMENTAL", NULL, NULL, NULL) != SQLITE_OK)
        return schema_fail(database, error);
    if (!schema_migrate(database, schema_steps, error))
        return false;
    const char *logging =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608";
    return sqlite3_exec(database, logging, NULL, NULL, NULL) == SQLITE_OK || schema_fail(database, error);
}

void database_close(void)
{
    forget_recent();
    g_clear_pointer(&statements, g_hash_table_unref);
    sqlite3_close(g_steal_pointer(&database));
}
