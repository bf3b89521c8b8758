/* Durations, signals, sizes and counts. */
#include "backends/options/values.h"

#include <signal.h>
#include <string.h>

#define DEFAULT_WARNING_SECONDS 60

bool take_digits(const char **cursor, int most, gint64 *number)
{
    if (!g_ascii_isdigit(**cursor))
        return false;
    for (*number = 0; most > 0 && g_ascii_isdigit(**cursor); most--)
        *number = *number * 10 + (*(*cursor)++ - '0');
    return true;
}

bool take_word(const char **cursor, const char *word)
{
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(*cursor, word, length) != 0)
        return false;
    *cursor += length;
    return true;
}

static char *stripped(const char *text)
{
    return g_strstrip(g_strdup(text ? text : ""));
}

/* The seconds in `[DAYS-]A[:B[:C]]` or `NUMBER UNIT`, or -1. */
static gint64 read_duration(const char *text)
{
    static const struct {
        const char *name;
        gint64 seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
    gint64 days = -1, parts[3] = {0};
    int count = 1;

    if (!take_digits(&text, 12, &parts[0]))
        return -1;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(text, units[i].name) == 0)
            return parts[0] * units[i].seconds;
    if (take_word(&text, "-")) {
        days = parts[0];
        parts[0] = 0;
        if (*text && !take_digits(&text, 12, &parts[0]))
            return -1;
    }
    while (count < 3 && take_word(&text, ":"))
        if (!take_digits(&text, 12, &parts[count++]))
            return -1;
    if (*text)
        return -1;
    if (days < 0 && count < 3)
        return parts[0] * 60 + parts[1];
    return MAX(days, 0) * 86400 + parts[0] * 3600 + parts[1] * 60 + parts[2];
}

bool value_duration(const char *text, gint64 *seconds, GError **error)
{
    g_autofree char *word = stripped(text);
    if (g_str_equal(word, "-1") || g_ascii_strcasecmp(word, "unlimited") == 0 ||
        g_ascii_strcasecmp(word, "infinite") == 0) {
        *seconds = -1;
        return true;
    }
    gint64 read = read_duration(word);
    if (read < 0)
        return fail(error, EINVAL, "is not a time; use MINUTES or HH:MM:SS");
    if (read > G_MAXINT32)
        return fail(error, EINVAL, "is not a time under 68 years; use a shorter one, or `unlimited`");
    *seconds = read;
    return true;
}

bool value_signal(const char *text, gint64 *number, GError **error)
{
    g_autofree char *word = stripped(text);
    if (g_ascii_string_to_signed(word, 10, 1, SIGRTMAX, number, NULL))
        return true;
    const char *name = word;
    take_word(&name, "SIG");
    for (int i = 1; i < SIGRTMIN; i++) {
        const char *known = sigabbrev_np(i);
        if (known && g_ascii_strcasecmp(name, known) == 0) {
            *number = i;
            return true;
        }
    }
    return fail(error, EINVAL, "is not a signal; use a name such as USR1, or a number from 1 to %d",
                SIGRTMAX);
}

bool value_warning(const char *text, Warning *warning, GError **error)
{
    g_autofree char *word = stripped(text);
    char *at = strchr(word, '@');
    if (at)
        *at++ = '\0';

    *warning = (Warning){.seconds = DEFAULT_WARNING_SECONDS};
    const char *name = word;
    if (!value_signal(name, &warning->signal, NULL)) {
        warning->reservation = take_word(&name, "R");
        warning->batch = take_word(&name, "B");
        warning->reservation |= take_word(&name, "R");
        take_word(&name, ":");
    }
    if (at && !*at)
        warning->seconds = 0;
    if (!value_signal(name, &warning->signal, NULL) ||
        (at && *at && !g_ascii_string_to_signed(at, 10, 0, G_MAXUINT16, &warning->seconds, NULL)))
        return fail(error, EINVAL, "is not a warning signal; use [B:]SIGNAL[@SECONDS], such as B:USR1@60");
    return true;
}

bool value_memory(const char *text, gint64 *bytes, GError **error)
{
    static const char *const units[] = {"K", "M", "G", "T"};
    g_autofree char *word = stripped(text);
    const char *rest = word;
    gint64 number = 0;
    unsigned shift = 20;

    take_word(&rest, "+");
    bool has_number = take_digits(&rest, 18, &number);
    for (unsigned i = 0; i < G_N_ELEMENTS(units); i++) {
        if (take_word(&rest, units[i])) {
            shift = 10 * (i + 1);
            take_word(&rest, "B");
            break;
        }
    }
    if (!has_number || *rest || number > (G_MAXINT64 / 2) >> shift)
        return fail(error, EINVAL, "is not a size; use whole megabytes, or a whole number with K, M, G or T");
    *bytes = number << shift;
    return true;
}

bool value_count(const char *text, gint64 least, gint64 *count, GError **error)
{
    g_autofree char *word = stripped(text);
    return g_ascii_string_to_signed(word, 10, least, G_MAXINT32, count, NULL) ||
           fail(error, EINVAL, "is not a count; use a whole number from %" G_GINT64_FORMAT, least);
}
