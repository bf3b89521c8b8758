/* Finds a tag in a command. */
#include "backends/common/tag.h"

#include <glib.h>
#include <string.h>

char *tag_in(const char *command)
{
    const char *mark = command ? strstr(command, TAG_MARK) : NULL;
    if (!mark)
        return NULL;
    const char *start = mark + strlen(TAG_MARK);
    size_t length = strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS);
    return length ? g_strndup(start, length) : NULL;
}
