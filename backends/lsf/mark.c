/* Writes and reads a line such as `# jobfs.tag.ab12 shifted output=log-^25a`. */
#include "backends/lsf/mark.h"

#include <string.h>

#include "backends/common/tag.h"

#define MAX_LINE 235 /* volclava keeps 255 bytes of a command */
#define MAX_NAME 128

static void add_text(GString *line, const char *key, const char *text)
{
    g_autofree char *escaped = text ? g_uri_escape_string(text, "/", false) : NULL;
    if (escaped && line->len + strlen(key) + strlen(escaped) <= MAX_LINE)
        g_string_append_printf(line, "%s%s", key, g_strdelimit(escaped, "%", '^'));
}

char *mark_format(const Mark *mark)
{
    GString *line = g_string_new(NULL);
    g_string_printf(line, "# " TAG_MARK "%s%s%s", mark->tag, mark->shifted ? " shifted" : "",
                    mark->reaps ? " reaps" : "");
    add_text(line, " output=", mark->output);
    add_text(line, " error=", mark->error);
    add_text(line, " name=", mark->name);
    return g_string_free(line, false);
}

static char *find_text(const char *line, const char *key)
{
    const char *start = strstr(line, key);
    if (!start)
        return NULL;
    g_autofree char *escaped = g_strndup(start + strlen(key), strcspn(start + strlen(key), " "));
    return g_uri_unescape_string(g_strdelimit(escaped, "^", '%'), NULL);
}

Mark mark_parse(const char *command)
{
    const char *start = command ? strstr(command, "# " TAG_MARK) : NULL;
    if (!start)
        return (Mark){0};
    g_autofree char *line = g_strndup(start, strcspn(start, ";"));
    return (Mark){tag_in(line),
                  strstr(line, " shifted") != NULL,
                  strstr(line, " reaps") != NULL,
                  find_text(line, " output="),
                  find_text(line, " error="),
                  find_text(line, " name=")};
}

void mark_clear(Mark *mark)
{
    g_free(mark->tag);
    g_free(mark->output);
    g_free(mark->error);
    g_free(mark->name);
}

char *mark_plain_name(const char *name)
{
    return g_strcanon(g_strndup(name, MAX_NAME), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " +-.:=@_", '_');
}
