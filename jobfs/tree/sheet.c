/* The three forms of a sheet. */
#include "jobfs/tree/sheet.h"

#include <string.h>

#include "jobfs/base/text.h"

Sheet sheet_for(GString *out, const char *file)
{
    bool json = g_str_equal(file, "info.json");
    return (Sheet){.out = out, .json = json, .only = json || g_str_equal(file, "info") ? NULL : file};
}

void sheet_end(Sheet *sheet)
{
    if (sheet->json)
        g_string_append(sheet->out, "}\n");
}

/* Writes what comes before a value, and returns whether the value is to follow. */
static bool begin(Sheet *sheet, const char *key, bool known)
{
    if (sheet->only)
        return known && g_str_equal(key, sheet->only);
    if (!sheet->json) {
        if (known)
            g_string_append_c(g_string_append(sheet->out, key), ' ');
        return known;
    }
    size_t length = strlen(key);
    char *at = text_extend(sheet->out, length + (known ? 4 : 8));
    *at++ = sheet->begun ? ',' : '{';
    *at++ = '"';
    memcpy(mempcpy(at, key, length), "\":null", known ? 2 : 6);
    sheet->begun = true;
    return known;
}

static void end(Sheet *sheet)
{
    if (!sheet->json)
        g_string_append_c(sheet->out, '\n');
}

void sheet_text(Sheet *sheet, const char *key, const char *text)
{
    if (!begin(sheet, key, text != NULL))
        return;
    (sheet->json ? text_json : text_escaped)(sheet->out, text);
    end(sheet);
}

void sheet_list(Sheet *sheet, const char *key, const char *items)
{
    if (!begin(sheet, key, sheet->json || items))
        return;
    g_autofree char *copy = g_strdup(items);
    g_string_append(sheet->out, sheet->json ? "[" : "");
    for (char *rest = copy; rest;) {
        (sheet->json ? text_json : text_escaped)(sheet->out, strsep(&rest, ","));
        if (rest)
            g_string_append_c(sheet->out, sheet->only ? '\n' : ',');
    }
    g_string_append_c(sheet->out, sheet->json ? ']' : '\n');
}

void sheet_number(Sheet *sheet, const char *key, gint64 number)
{
    if (!begin(sheet, key, number >= 0))
        return;
    text_number(sheet->out, number);
    end(sheet);
}

void sheet_seconds(Sheet *sheet, const char *key, gint64 milliseconds)
{
    if (!begin(sheet, key, milliseconds >= 0))
        return;
    text_number(sheet->out, milliseconds / 1000);
    text_number(sheet->out, 1000 + milliseconds % 1000);
    sheet->out->str[sheet->out->len - 4] = '.';
    end(sheet);
}

void sheet_time(Sheet *sheet, const char *key, gint64 when)
{
    if (!begin(sheet, key, when > 0))
        return;
    if (sheet->json)
        g_string_append_c(sheet->out, '"');
    text_time(sheet->out, when);
    g_string_append_c(sheet->out, sheet->json ? '"' : '\n');
}
