/* Numbers, times and escapes. */
#include "jobfs/base/text.h"

#include <stdbool.h>
#include <string.h>
#include <time.h>

static void append(GString *out, const char *bytes, size_t length)
{
    memcpy(text_extend(out, length), bytes, length);
}

void text_number(GString *out, gint64 number)
{
    char digits[21], *end = digits + sizeof digits, *at = end;
    guint64 rest = number < 0 ? -(guint64)number : (guint64)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    append(out, at, end - at);
}

void text_time(GString *out, gint64 when)
{
    /* Times in a listing lie close together, so the calendar is consulted once for each hour. */
    static _Thread_local gint64 hour = -1;
    static _Thread_local char text[32];
    when = CLAMP(when, 0, G_GINT64_CONSTANT(253402300799));
    if (when / 3600 != hour) {
        hour = when / 3600;
        struct tm parts;
        (void)strftime(text, sizeof text, "%FT%TZ", gmtime_r(&(time_t){when}, &parts));
    }
    text[14] = (char)('0' + when % 3600 / 600);
    text[15] = (char)('0' + when % 600 / 60);
    text[17] = (char)('0' + when % 60 / 10);
    text[18] = (char)('0' + when % 10);
    append(out, text, 20);
}

/* Whether a terminal would act on the character, or reorder the line for it. */
static bool is_control(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static void escape(GString *out, const char *text, bool json)
{
    while (text && *text) {
        const char *plain = text;
        while (*text >= ' ' && *text < 0x7f && *text != '\\' && (*text != '"' || !json))
            text++;
        append(out, plain, text - plain);
        if (!*text)
            return;
        static const char special[] = "\\\"\n\t\r", letters[] = "\\\"ntr";
        const char *known = strchr(special, *text);
        gunichar character = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(character);
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (known)
            g_string_append_c(g_string_append_c(out, '\\'), letters[known - special]);
        else if (valid && !is_control(character))
            g_string_append_len(out, text, next - text);
        else if (json)
            g_string_append_printf(out, "\\u%04x", valid ? character : 0xfffd);
        else
            for (; text < next; text++)
                g_string_append_printf(out, "\\x%02x", (guchar)*text);
        text = next;
    }
}

void text_escaped(GString *out, const char *text)
{
    escape(out, text, false);
}

void text_listed(GString *out, const char *text)
{
    append(out, text, strlen(text) + 1);
}

void text_json(GString *out, const char *text)
{
    escape(g_string_append_c(out, '"'), text, true);
    g_string_append_c(out, '"');
}
