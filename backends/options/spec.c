/* A job's name, directory and environment. */
#include "backends/options/spec.h"

#include <string.h>

const char *spec_job_name(const Spec *spec)
{
    return options_value(spec->options, "job-name") ?: spec->name;
}

char *spec_workdir(const Spec *spec)
{
    const char *writers = spec->workdir ?: "/";
    const char *chosen = options_value(spec->options, "chdir");
    if (chosen && g_path_is_absolute(chosen))
        return g_strdup(chosen);
    /* `..` stays as it is: only the filesystem knows where it leads from a symlink. */
    return g_build_filename(writers, g_strcmp0(chosen, ".") == 0 ? NULL : chosen, NULL);
}

/* Variables in the order they were first set. */
typedef struct {
    GPtrArray *entries; /* of KEY=VALUE */
    GHashTable *places; /* from KEY to its index */
} Environment;

static Environment environment_new(void)
{
    return (Environment){g_ptr_array_new_with_free_func(g_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

static void environment_clear(Environment *environment)
{
    g_ptr_array_unref(environment->entries);
    g_hash_table_unref(environment->places);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Environment, environment_clear)

/* Where the variable's entry is kept, or NULL. */
static void **environment_slot(const Environment *environment, const char *key)
{
    void *place = NULL;
    if (!g_hash_table_lookup_extended(environment->places, key, NULL, &place))
        return NULL;
    return &environment->entries->pdata[GPOINTER_TO_UINT(place)];
}

static void environment_put(Environment *environment, const char *entry)
{
    const char *equals = entry ? strchr(entry, '=') : NULL;
    if (!equals || equals == entry)
        return;
    g_autofree char *key = g_strndup(entry, equals - entry);
    void **slot = environment_slot(environment, key);
    if (slot) {
        shape_set_text((char **)slot, entry);
        return;
    }
    g_hash_table_insert(environment->places, g_steal_pointer(&key),
                        GUINT_TO_POINTER(environment->entries->len));
    g_ptr_array_add(environment->entries, g_strdup(entry));
}

static void environment_put_all(Environment *environment, char **entries, const char *prefix)
{
    for (; entries && *entries; entries++)
        if (g_str_has_prefix(*entries, prefix))
            environment_put(environment, *entries);
}

/* The next item of an --export list. Quotes hide commas, and go only if they enclose the whole item. */
static char *take_export_item(const char **cursor)
{
    const char *start = *cursor, *end = start;
    bool in_single = false, in_double = false;

    for (; *end && (*end != ',' || in_single || in_double); end++) {
        in_single ^= *end == '\'';
        in_double ^= *end == '"';
    }
    *cursor = *end ? end + 1 : end;
    bool enclosed = end - start >= 2 && strchr("'\"", *start) && end[-1] == *start;
    return enclosed ? g_strndup(start + 1, end - start - 2) : g_strndup(start, end - start);
}

static void apply_export(Environment *job, char **environment, const char *list)
{
    g_auto(Environment) writer = environment_new();
    bool has_all = false;

    while (*list) {
        g_autofree char *item = take_export_item(&list);
        if (g_ascii_strcasecmp(item, "ALL") == 0) {
            if (!has_all)
                environment_put_all(job, environment, "");
            has_all = true;
        } else if (strchr(item, '=')) {
            environment_put(job, item);
        } else {
            if (writer.entries->len == 0)
                environment_put_all(&writer, environment, "");
            void **slot = environment_slot(&writer, item);
            environment_put(job, slot ? *slot : NULL);
        }
    }
    environment_put_all(job, environment, "SLURM_");
}

GStrv spec_environment(const Spec *spec)
{
    g_auto(Environment) job = environment_new();
    const Option *export = options_find(spec->options, "export");

    /* NONE and NIL need no case of their own: they name no variable. */
    apply_export(&job, spec->environment, export ? export->value ?: "" : "ALL");
    EACH(const Option, option, spec->options)
        if (g_strcmp0(option->name, "env") == 0)
            environment_put(&job, option->value);
    g_ptr_array_add(job.entries, NULL);
    return (GStrv)g_ptr_array_steal(job.entries, NULL);
}
