/* Reads and writes job IDs and ranges of array indices. */
#include "backends/protocol/jobid.h"

#include <string.h>

/* Reads digits at *at into a number up to `most`, and moves past them. */
static bool take_number(const char **at, int most, int *number)
{
    if (!g_ascii_isdigit(**at))
        return false;
    guint64 value = g_ascii_strtoull(*at, (char **)at, 10);
    *number = (int)MIN(value, (guint64)most);
    return value <= (guint64)most;
}

static bool take_char(const char **at, char expected)
{
    if (**at != expected)
        return false;
    (*at)++;
    return true;
}

static bool take_range(const char **at, Indices *indices, gint64 *budget)
{
    int first, last, step = 1;
    if (!take_number(at, MAX_ARRAY_INDEX, &first))
        return false;
    last = first;
    if (take_char(at, '-') && (!take_number(at, MAX_ARRAY_INDEX, &last) || last < first ||
                               (take_char(at, ':') && (!take_number(at, G_MAXINT / 2, &step) || step < 1))))
        return false;
    /* Ranges that overlap again and again would cost time without end. */
    if ((*budget -= (last - first) / step + 1) < 0)
        return false;
    if (step == 1)
        hwloc_bitmap_set_range(indices, first, last);
    else
        for (int index = first; index <= last; index += step)
            hwloc_bitmap_set(indices, index);
    return true;
}

Indices *indices_parse(const char *text, gint64 *limit, GError **error)
{
    g_autoptr(Indices) indices = hwloc_bitmap_alloc();
    const char *at = text ? text : "";
    gint64 budget = (gint64)2 * MAX_ARRAY_INDEX;
    bool bracket = take_char(&at, '['), good;
    do
        good = take_range(&at, indices, &budget);
    while (good && take_char(&at, ','));
    int most = 0;
    bool closed = bracket && take_char(&at, ']');
    if (good && limit && take_char(&at, '%'))
        good = take_number(&at, G_MAXINT, &most);
    if (!good || (bracket && !closed && !take_char(&at, ']')) || *at) {
        fail(error, EINVAL,
             "is not a range of indices from 0 to %d; use a form such as 1-100, 1,5,9 or 0-99:3%%4",
             MAX_ARRAY_INDEX);
        return NULL;
    }
    if (limit)
        *limit = most;
    return g_steal_pointer(&indices);
}

char *indices_format(const Indices *indices)
{
    GString *text = g_string_new(NULL);
    for (int first = hwloc_bitmap_first(indices); first >= 0;) {
        int last = first, next = hwloc_bitmap_next(indices, first), step = next - first;
        if (step == 1) {
            last = hwloc_bitmap_next_unset(indices, first) - 1;
        } else if (next >= 0 && hwloc_bitmap_next(indices, next) == next + step) {
            while (hwloc_bitmap_next(indices, last) == last + step)
                last += step;
        }
        g_string_append_printf(text, "%s%d", text->len ? "," : "", first);
        if (last > first)
            g_string_append_printf(text, "-%d", last);
        if (last > first && step > 1)
            g_string_append_printf(text, ":%d", step);
        first = hwloc_bitmap_next(indices, last);
    }
    return g_string_free(text, false);
}

/* As take_number(), but each number has one spelling. */
static bool take_plain_number(const char **at, int most, int *number)
{
    return !(**at == '0' && g_ascii_isdigit((*at)[1])) && take_number(at, most, number);
}

bool job_id_parse(const char *text, JobId *id)
{
    *id = (JobId){0};
    size_t digits = text ? strspn(text, "0123456789") : 0;
    if (digits == 0 || digits > 18 || *text == '0')
        return false;
    id->base = g_strndup(text, digits);
    const char *at = text + digits;
    if (g_str_has_prefix(at, "_[")) {
        id->part = PART_BUNDLE;
        id->indices = indices_parse(at + 1, NULL, NULL);
        return id->indices != NULL;
    }
    id->part = take_char(&at, '_') ? PART_TASK : take_char(&at, '+') ? PART_COMPONENT : PART_NONE;
    if (id->part != PART_NONE && !take_plain_number(&at, MAX_ARRAY_INDEX, &id->index))
        return false;
    if (!take_char(&at, '.'))
        return !*at;
    id->step = g_strdup(at);
    while (g_ascii_isalnum(*at))
        at++;
    return *id->step && !*at;
}

void job_id_clear(JobId *id)
{
    g_free(id->base);
    g_free(id->step);
    hwloc_bitmap_free(id->indices);
    *id = (JobId){0};
}

char *job_id_of_tasks(const char *base, const Indices *indices)
{
    g_autofree char *range = indices_format(indices);
    return g_strdup_printf(hwloc_bitmap_weight(indices) == 1 ? "%s_%s" : "%s_[%s]", base, range);
}
