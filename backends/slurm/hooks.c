/* Looks for wrappers and plugins around sbatch. What cannot be read counts as one. */
#include "backends/slurm/hooks.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "backends/slurm/site.h"

#define FRESH (5 * G_TIME_SPAN_SECOND)
#define MOST_INCLUDES 64

static bool is_wrapper(char **environment)
{
    static const char elf[] = "\177ELF", call[] = "slurm_submit_batch_job";
    g_autofree char *sbatch = site_program("sbatch", environment, NULL);
    if (!sbatch)
        return false;
    g_autoptr(GMappedFile) file = g_mapped_file_new(sbatch, FALSE, NULL);
    gsize size = file ? g_mapped_file_get_length(file) : 0;
    const char *bytes = size ? g_mapped_file_get_contents(file) : "";
    return size < strlen(elf) || memcmp(bytes, elf, strlen(elf)) != 0 ||
           !memmem(bytes, size, call, strlen(call));
}

/* Adds the files that this one includes to `files`. */
static bool names_plugin(const char *path, GPtrArray *files)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return access(path, F_OK) == 0;
    g_autofree char *directory = g_path_get_dirname(path);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        if (!*g_strstrip(*line))
            continue;
        if (!g_str_has_prefix(*line, "include"))
            return true;
        g_autofree char *pattern = g_canonicalize_filename(g_strchug(*line + strlen("include")), directory);
        glob_t matches = {0};
        if (glob(pattern, 0, NULL, &matches) == 0) // NOLINT(concurrency-mt-unsafe): there is no tilde
            for (size_t i = 0; i < matches.gl_pathc; i++)
                g_ptr_array_add(files, g_strdup(matches.gl_pathv[i]));
        globfree(&matches);
    }
    return false;
}

static bool has_spank_plugin(void)
{
    g_autofree char *directory = g_path_get_dirname(site.conf);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(files, g_canonicalize_filename(slurm_conf.plugstack ?: "plugstack.conf", directory));
    EACH(char, path, files)
        if (files->len > MOST_INCLUDES || names_plugin(path, files))
            return true;
    return false;
}

bool hooks_present(char **environment)
{
    static char *checked_path;
    static gint64 checked;
    static bool found;
    if (!site.conf || slurm_conf.cli_filter_plugins || site_controller().filters_submissions)
        return true;
    const char *path = g_environ_getenv(environment, "PATH");
    gint64 now = g_get_monotonic_time();
    if (!checked || now - checked > FRESH || g_strcmp0(path, checked_path) != 0) {
        shape_set_text(&checked_path, path);
        checked = now;
        found = is_wrapper(environment) || has_spank_plugin();
    }
    return found;
}
