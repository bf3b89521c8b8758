/* Writes facts as `key value` lines, as a JSON object, or picks out one for a one-value file. So each kind of
 * thing is described once. A fact that is not known is left out, or null. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GString *out;
    bool json;
    const char *only; /* the one key to give the value of, or NULL */
    bool begun;
} Sheet;

/* The sheet for a file of this name: `info`, `info.json`, or that of one fact. */
Sheet sheet_for(GString *out, const char *file);
void sheet_end(Sheet *sheet);

/* Not known: NULL. */
void sheet_text(Sheet *sheet, const char *key, const char *text);
/* Items with commas between. In a one-value file each has a line, and in JSON they are an array. */
void sheet_list(Sheet *sheet, const char *key, const char *items);
/* Not known: below 0. The second writes milliseconds as seconds. */
void sheet_number(Sheet *sheet, const char *key, gint64 number);
void sheet_seconds(Sheet *sheet, const char *key, gint64 milliseconds);
/* Unix seconds. Not known: 0. */
void sheet_time(Sheet *sheet, const char *key, gint64 when);
