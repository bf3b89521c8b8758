/* Looks at the files that `prte` leaves for tools. */
#include "backends/prrte/find.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_URI_FILE_BYTES 4096
#define START_ONE "start one with `prte --daemonize`"

static bool check_file(const char *path, GError **error)
{
    struct stat status;
    g_autofree char *text = NULL;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail_errno(error, "dvm=%s", path);
    return (S_ISREG(status.st_mode) && status.st_size <= MAX_URI_FILE_BYTES &&
            g_file_get_contents(path, &text, NULL, NULL) &&
            g_regex_match_simple("^[^;\\s]+\\.\\d+;tcp[46]://\\S+:\\d+\\n", text, G_REGEX_RAW, 0)) ||
           fail(error, EINVAL, "dvm=%s holds no URI; name the file of `prte --report-uri`", path);
}

/* The file's name ends with the runtime's pid. One that was killed leaves it behind. */
static bool is_of_live_runtime(const char *path)
{
    guint64 pid;
    struct stat status;
    if (!g_ascii_string_to_unsigned(strrchr(path, '.') + 1, 10, 1, G_MAXINT, &pid, NULL) ||
        stat(path, &status) != 0 || status.st_uid != getuid())
        return false;
    g_autofree char *process = g_strdup_printf("/proc/%d/stat", (int)pid);
    g_autofree char *text = NULL;
    return g_file_get_contents(process, &text, NULL, NULL) && strstr(text, "(prte) ") &&
           !strstr(text, "(prte) Z");
}

static char *find_only(GError **error)
{
    g_autofree char *here = g_strdup_printf("%s/prte.*/pmix.*.tool.*", g_get_tmp_dir());
    g_autofree char *deeper = g_strdup_printf("%s/prte.*/*/pmix.*.tool.*", g_get_tmp_dir());
    glob_t found = {0};
    glob(here, 0, NULL, &found);
    glob(deeper, GLOB_APPEND, NULL, &found);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (is_of_live_runtime(found.gl_pathv[i]))
            g_strv_builder_add(builder, found.gl_pathv[i]);
    globfree(&found);

    g_auto(GStrv) live = g_strv_builder_end(builder);
    if (live[0] && !live[1])
        return g_strdup(live[0]);
    g_autofree char *list = g_strjoinv(" or dvm=", live);
    if (live[0])
        fail(error, EINVAL, "you have several PRRTE runtimes; choose dvm=%s", list);
    else
        fail(error, EHOSTDOWN, "you have no PRRTE runtime in %s; " START_ONE ", or name it with dvm=URI_FILE",
             g_get_tmp_dir());
    return NULL;
}

char *find_uri_file(const char *setting, GError **error)
{
    if (!setting)
        return find_only(error);
    return check_file(setting, error) ? g_strdup(setting) : NULL;
}
