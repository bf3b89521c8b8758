/* Undoes what editors do to a script. */
#include "backends/options/script.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

GString *script_text(GBytes *written)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(written, &size);
    GString *text = g_string_new_len(data, (gssize)size);
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, (gssize)strlen(BYTE_ORDER_MARK));
    if (!memchr(text->str, '\r', text->len))
        return text;
    if (!memchr(text->str, '\n', text->len)) {
        g_strdelimit(text->str, "\r", '\n');
        return text;
    }

    size_t kept = 0;
    for (size_t i = 0; i <= text->len; i++) {
        char c = text->str[i];
        while ((c == '\n' || i == text->len) && kept > 0 && text->str[kept - 1] == '\r')
            kept--;
        text->str[kept++] = c;
    }
    return g_string_truncate(text, kept - 1);
}

GBytes *script_clean(GBytes *written, GError **error)
{
    if (g_bytes_get_size(written) > MAX_SCRIPT_BYTES) {
        fail(error, EFBIG, "the script is over %zu MiB; keep data in files of its own",
             MAX_SCRIPT_BYTES >> 20);
        return NULL;
    }
    g_autoptr(GString) text = script_text(written);
    if (strlen(text->str) < text->len) {
        fail(error, EINVAL, "the script has a NUL byte, so it is a binary or UTF-16; submit plain text");
        return NULL;
    }
    size_t blank = strspn(text->str, " \t\r\n\f\v");
    if (blank == text->len) {
        fail(error, EINVAL, "the script is empty");
        return NULL;
    }
    if (g_str_has_prefix(text->str + blank, "#!"))
        g_string_erase(text, 0, (gssize)blank);
    else
        g_string_prepend(text, "#!/bin/sh\n");
    return g_string_free_to_bytes(g_steal_pointer(&text));
}
