/* Creates and migrates the tables. The format's number is SQLite's user_version. */
#include "jobfs/store/schema.h"

#define APPLICATION_ID 0x6a6f6273 /* "jobs" */

const char *const schema_steps[] = {
    "CREATE TABLE ledger (key INTEGER PRIMARY KEY, backend, last_key, last_event, last_id, last_own_id, "
    "horizon);"
    "CREATE TABLE users (key INTEGER PRIMARY KEY, uid, name, gid, groups);"
    "CREATE TABLE groups (key INTEGER PRIMARY KEY, uid, name, max_running);"
    "CREATE TABLE blocks (key INTEGER PRIMARY KEY, uid, name, phase, reason, nodes, units, users, image,"
    "  booted_image, time_limit, idle_limit, boot_asked, free_asked, \"foreign\", events);"
    "CREATE TABLE jobs (key INTEGER PRIMARY KEY, parent, kind, marks, image, changed, events, record,"
    "  stored_bytes);"
    "CREATE TABLE names (holder, name, job, PRIMARY KEY (holder, name)) WITHOUT ROWID;"
    "CREATE TABLE contents (key INTEGER PRIMARY KEY, digest UNIQUE, data);"
    "CREATE TABLE submitted (key INTEGER PRIMARY KEY, script INTEGER, environment INTEGER, spec, command);"
    "CREATE VIEW submissions AS SELECT submitted.key, s.data AS script, e.data AS environment, spec, command"
    "  FROM submitted JOIN contents s ON s.key = script JOIN contents e ON e.key = environment;"
    "CREATE TRIGGER forget_submission AFTER DELETE ON jobs BEGIN DELETE FROM submitted WHERE key = old.key; "
    "END;",
    NULL,
};

bool schema_fail(sqlite3 *database, GError **error)
{
    int system = sqlite3_system_errno(database);
    if (sqlite3_errcode(database) == SQLITE_FULL || system == ENOSPC || system == EDQUOT)
        return fail(error, ENOSPC, "%s cannot be written: the disk is full",
                    sqlite3_db_filename(database, NULL));
    bool damaged = sqlite3_errcode(database) == SQLITE_CORRUPT || sqlite3_errcode(database) == SQLITE_NOTADB;
    return fail(error, EIO, "%s%s: %s%s", sqlite3_db_filename(database, NULL), damaged ? " is damaged" : "",
                sqlite3_errmsg(database), damaged ? "; restore it, or move it away to start afresh" : "");
}

static int keep_first(void *text, int count G_GNUC_UNUSED, char **values, char **names G_GNUC_UNUSED)
{
    if (!*(char **)text)
        *(char **)text = g_strdup(values[0]);
    return 0;
}

static bool ask(sqlite3 *database, const char *sql, gint64 *number, GError **error)
{
    g_autofree char *text = NULL;
    if (sqlite3_exec(database, sql, keep_first, &text, NULL) != SQLITE_OK)
        return schema_fail(database, error);
    *number = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    return true;
}

bool schema_migrate(sqlite3 *database, const char *const *steps, GError **error)
{
    const char *path = sqlite3_db_filename(database, NULL);
    gint64 format = 0, application = 0, objects = 0, faults = 0, newest = g_strv_length((char **)steps);
    if (!ask(database, "PRAGMA user_version", &format, error) ||
        !ask(database, "PRAGMA application_id", &application, error) ||
        !ask(database, "SELECT count(*) FROM sqlite_master", &objects, error))
        return false;
    if (format > newest)
        return fail(error, EINVAL,
                    "%s has format %" G_GINT64_FORMAT
                    ", which needs a newer jobfs; this one reads up to %" G_GINT64_FORMAT,
                    path, format, newest);
    if (format < 0 || (objects && application != APPLICATION_ID))
        return fail(error, EINVAL, "%s is not a jobfs store; choose another directory with state=", path);
    if (!ask(database, "SELECT count(*) FROM pragma_quick_check(1) WHERE quick_check != 'ok'", &faults,
             error))
        return false;
    if (faults)
        return fail(error, EIO, "%s is damaged; restore it, or move it away to start afresh", path);
    if (format == newest)
        return true;

    g_autoptr(GString) sql = g_string_new("BEGIN;");
    for (; format < newest; format++)
        g_string_append(sql, steps[format]);
    g_string_append_printf(sql,
                           ";PRAGMA application_id = %d; PRAGMA user_version = %" G_GINT64_FORMAT "; COMMIT",
                           APPLICATION_ID, newest);
    if (sqlite3_exec(database, sql->str, NULL, NULL, NULL) == SQLITE_OK)
        return true;
    schema_fail(database, error);
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
