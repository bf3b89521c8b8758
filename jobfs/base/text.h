/* Writes values as text. These run for every cell of a listing, so none of them uses printf. */
#pragma once

#include <glib.h>

void text_number(GString *out, gint64 number);
/* `2027-01-02T17:58:50Z`, from Unix seconds. */
void text_time(GString *out, gint64 when);
/* Users' text for a line format: backslashes, control characters and bytes that are not UTF-8 are escaped.
 * NULL gives nothing. */
void text_escaped(GString *out, const char *text);
/* The text with its NUL, as one of several that lie end to end. */
void text_listed(GString *out, const char *text);
/* A JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_json(GString *out, const char *text);

/* Makes `out` longer by `length` bytes, and returns where they start, for the caller to fill. */
static inline char *text_extend(GString *out, size_t length)
{
    size_t start = out->len;
    if (start + length < out->allocated_len)
        out->str[out->len += length] = '\0';
    else
        g_string_set_size(out, start + length);
    return out->str + start;
}
