/* Reads the command line and the mount options. */
#include "jobfs/base/config.h"

#include <gio/gio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/options/values.h"
#include "backends/protocol/program.h"

Config config = {.notify = true,
                 .poll = 2 * G_TIME_SPAN_SECOND,
                 .keep = 7L * 24 * 3600,
                 .boot_timeout = 1800,
                 .quota = -1};

static char *scope, *notify;

typedef struct MountOption MountOption;
struct MountOption {
    const char *name;
    bool (*read)(const MountOption *option, const char *value, GError **error);
    void *target;        /* NULL for one of the backend's */
    const char *choices; /* `a|b`, if it has few */
    const char *backend; /* the only one that it applies to */
    const char *usage;
};

static bool read_text(const MountOption *option, const char *value, GError **error G_GNUC_UNUSED)
{
    if (option->target) {
        g_free(*(char **)option->target);
        *(char **)option->target = g_strdup(value);
    } else {
        config.settings = g_environ_setenv(config.settings, option->name, value, true);
    }
    return true;
}

static bool read_choice(const MountOption *option, const char *value, GError **error)
{
    g_auto(GStrv) choices = g_strsplit(option->choices, "|", -1);
    g_autofree char *word = g_ascii_strdown(value, -1);
    if (!g_strv_contains((const char *const *)choices, word))
        return fail(error, EINVAL, "is not one of %s", option->choices);
    return read_text(option, word, error);
}

static bool read_path(const MountOption *option, const char *value, GError **error)
{
    /* The shell leaves the tilde in `state=~/records` alone. */
    g_autofree char *expanded =
        g_str_has_prefix(value, "~/") ? g_build_filename(g_get_home_dir(), value + 1, NULL) : g_strdup(value);
    g_autofree char *path = g_canonicalize_filename(expanded, NULL);
    return read_text(option, path, error);
}

static bool read_count(const MountOption *option, const char *value, GError **error)
{
    gint64 count;
    return value_count(value, 1, &count, error) && read_text(option, value, error);
}

static bool read_duration(const MountOption *option, const char *value, GError **error)
{
    return value_duration(value, option->target, NULL) ||
           fail(error, EINVAL, "is not a time; use one such as 30s, 5m, 2h or 7d, or `unlimited`");
}

static bool read_size(const MountOption *option, const char *value, GError **error)
{
    return value_memory(value, option->target, error);
}

static bool read_seconds(const MountOption *option, const char *value, GError **error)
{
    char *end;
    double seconds = g_ascii_strtod(value, &end);
    if (*end || !(seconds >= 0.1 && seconds <= 3600))
        return fail(error, EINVAL, "is not a number of seconds from 0.1 to 3600");
    *(gint64 *)option->target = (gint64)(seconds * G_TIME_SPAN_SECOND);
    return true;
}

static const MountOption options[] = {
    {"backend", read_choice, &config.backend, "local|slurm|lsf|prrte", NULL, "what runs the jobs"},
    {"state", read_path, &config.state, NULL, NULL, "the directory for records"},
    {"scope", read_choice, &scope, "mine|all", NULL, "whose jobs to follow"},
    {"poll", read_seconds, &config.poll, NULL, NULL, "seconds between questions to the scheduler (2)"},
    {"keep", read_duration, &config.keep, NULL, NULL, "how long an ended job stays (7d)"},
    {"quota", read_size, &config.quota, NULL, NULL, "how much of scripts a user may keep (4G if shared)"},
    {"slots", read_count, NULL, NULL, "local", "how many CPUs to hand out"},
    {"submit", read_choice, NULL, "auto|api|sbatch", "slurm", "how to submit"},
    {"push", read_choice, NULL, "auto|off", "slurm", "let the controller report ends at once"},
    {"dvm", read_path, NULL, NULL, "prrte", "the URI file of the runtime"},
    {"images", read_path, &config.images, NULL, NULL, "the directory of boot images"},
    {"boot_timeout", read_duration, &config.boot_timeout, NULL, NULL, "how long an image may run (30m)"},
    {"notify", read_choice, &notify, "on|off", NULL, "raise inotify events"},
    {"log", read_path, &config.log, NULL, NULL, "the file for messages"},
};

/* What mount(8) and fstab pass along. */
static const char *const kernel_flags[] = {"rw", "ro", "nosuid", "nodev", "noexec", "exec", "noatime", NULL};
static const char *const idle_flags[] = {
    "defaults", "auto",     "noauto",      "user",       "users", "nouser",
    "owner",    "group",    "nofail",      "_netdev",    "dev",   "suid",
    "atime",    "relatime", "strictatime", "nodiratime", "async", "default_permissions",
    "",         NULL,
};

static bool read_option(char *word, GError **error)
{
    if (g_str_equal(word, "allow_other"))
        return config.shared = true;
    if (g_strv_contains(kernel_flags, word))
        g_string_append_printf(config.kernel, ",%s", word);
    if (g_strv_contains(kernel_flags, word) || g_strv_contains(idle_flags, word) ||
        g_str_has_prefix(word, "x-"))
        return true;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : "";
    for (const MountOption *option = options; option < options + G_N_ELEMENTS(options); option++) {
        if (strlen(option->name) != length || g_ascii_strncasecmp(word, option->name, length) != 0)
            continue;
        if (!*value)
            return fail(error, EINVAL, "the mount option %s needs a value: %s", option->name, option->usage);
        if (option->read(option, value, error))
            return true;
        g_prefix_error(error, "%s ", word);
        return false;
    }
    return fail(error, EINVAL, "%s is not a mount option; see jobfs --help", word);
}

static char *describe_options(void)
{
    GString *text = g_string_new("Mount options:\n");
    for (const MountOption *option = options; option < options + G_N_ELEMENTS(options); option++) {
        g_autofree char *form = g_strconcat(option->name, "=", option->choices, NULL);
        g_string_append_printf(text, "  %-30s %s%s%s\n", form, option->backend ? option->backend : "",
                               option->backend ? ": " : "", option->usage);
    }
    g_string_append_printf(text, "  %-30s as root: one mount for all users\n\n", "allow_other");
    g_string_append(text, "Unmount with fusermount3 -u MOUNTPOINT. See jobfs(1) and jobfs(7).");
    return g_string_free(text, false);
}

/* The name of the cluster that this host is configured for, or NULL with the backend's own words. */
static char *probe(const char *backend, GError **error)
{
    g_autofree char *program = program_path(backend);
    g_autofree char *cluster = NULL, *why = NULL;
    int status = 0;
    if (access(program, X_OK) != 0)
        fail(error, ENOTSUP, "this jobfs was built without the %s backend", backend);
    else if (g_spawn_sync(NULL, (char *[]){program, "--probe", NULL}, NULL, 0, NULL, NULL, &cluster, &why,
                          &status, error) &&
             status != 0)
        fail(error, ENODEV, "backend=%s cannot be used: %s", backend, g_strstrip(why));
    return *error ? NULL : g_strstrip(g_steal_pointer(&cluster));
}

/* Chooses the backend, unless the user has, and returns the name of its cluster. */
static char *choose_backend(GError **error)
{
    static const struct {
        const char *backend, *command;
    } schedulers[] = {{"slurm", "sbatch"}, {"lsf", "bsub"}};
    for (size_t i = 0; i < G_N_ELEMENTS(schedulers); i++) {
        const char *backend = schedulers[i].backend;
        if (config.backend && g_str_equal(config.backend, backend))
            return probe(backend, error);
        if (config.backend)
            continue;
        g_autoptr(GError) absent = NULL;
        char *cluster = probe(backend, &absent);
        g_autofree char *command = g_find_program_in_path(schedulers[i].command);
        if (cluster)
            config.backend = g_strdup(backend);
        else if (command && absent->code != ENODEV)
            fail(error, ENOTSUP, "this host has %s, but %s; use -o backend=local to run jobs here instead",
                 command, absent->message);
        if (cluster || *error)
            return cluster;
    }
    config.backend = config.backend ? config.backend : g_strdup("local");
    if (config.shared) {
        fail(error, EINVAL, "allow_other needs backend=slurm or backend=lsf, and this is %s", config.backend);
        return NULL;
    }
    return g_strdup("");
}

static char *default_state(const char *cluster)
{
    const char *base = g_getenv("XDG_STATE_HOME");
    g_autofree char *leaf =
        g_strdup_printf("%s-%s%s%s", g_get_host_name(), config.backend, *cluster ? "-" : "", cluster);
    g_strdelimit(leaf, "/", '_');
    if (base && g_path_is_absolute(base))
        return g_build_filename(base, "jobfs", leaf, NULL);
    if (geteuid() == 0)
        return g_build_filename("/var/lib/jobfs", leaf, NULL);
    return g_build_filename(g_get_home_dir(), ".local/state/jobfs", leaf, NULL);
}

static bool fill_defaults(GError **error)
{
    if (config.shared && geteuid() != 0)
        return fail(error, EPERM, "allow_other needs root, which acts for each user as that user");
    g_autofree char *cluster = choose_backend(error);
    if (!cluster)
        return false;
    g_autofree char *program = program_path(config.backend);
    if (access(program, X_OK) != 0)
        return fail(error, ENOTSUP, "this jobfs was built without the %s backend", config.backend);
    for (const MountOption *option = options; option < options + G_N_ELEMENTS(options); option++)
        if (g_environ_getenv(config.settings, option->name) && !g_str_equal(option->backend, config.backend))
            return fail(error, EINVAL, "%s= is for backend=%s, and this is %s", option->name, option->backend,
                        config.backend);
    config.all_users = scope ? g_str_equal(scope, "all") : config.shared;
    config.quota = config.quota >= 0 ? config.quota : config.shared ? G_GINT64_CONSTANT(4) << 30 : 0;
    config.notify = g_strcmp0(notify, "off") != 0;
    config.state = config.state ? config.state : default_state(cluster);
    config.images = config.images ? config.images : g_strdup(JOBFS_IMAGES);
    return true;
}

bool config_is_in_mount(const char *path)
{
    size_t length = strlen(config.mountpoint);
    return strncmp(path, config.mountpoint, length) == 0 && (!path[length] || path[length] == '/');
}

bool config_load(char **arguments, GError **error)
{
    gboolean foreground = false, version = false;
    g_auto(GStrv) lists = NULL, rest = NULL, words = g_strdupv(arguments);
    const GOptionEntry entries[] = {
        {"foreground", 'f', 0, G_OPTION_ARG_NONE, &foreground, "Stay in the foreground", NULL},
        {"options", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &lists, "Mount options", "OPTION,..."},
        {"version", 'V', 0, G_OPTION_ARG_NONE, &version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, NULL, "MOUNTPOINT"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autofree char *description = describe_options();
    g_option_context_set_summary(context, "Mounts a batch system as a tree of files.");
    g_option_context_set_description(context, description);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse_strv(context, &words, error))
        return false;
    if (version) {
        g_print("jobfs %s\n", JOBFS_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (!rest || !rest[0] || rest[1])
        return fail(error, EINVAL, "give one mount point: jobfs [-f] [-o OPTION,...] MOUNTPOINT");
    config.foreground = foreground;
    config.mountpoint = g_canonicalize_filename(rest[0], NULL);
    config.kernel = g_string_new(NULL);
    for (char **list = lists; list && *list; list++) {
        g_auto(GStrv) split = g_strsplit(*list, ",", -1);
        for (char **word = split; *word; word++)
            if (!read_option(g_strstrip(*word), error))
                return false;
    }
    return fill_defaults(error);
}
