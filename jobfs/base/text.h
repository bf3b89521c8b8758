/* Writes values as text. These run for every cell of a listing, so none of them uses printf. */
#pragma once

#include <glib.h>

void text_number(GString *out, gint64 number);
/* `2027-01-02T17:58:50Z`, from Unix seconds. */
void text_time(GString *out, gint64 when);
/* Users' text for a line format: backslashes, control characters and bytes that are not UTF-8 are escaped.
 * NULL gives nothing. */
void text_escaped(GString *out, const char *text);
/* A JSON string. Bytes that are not UTF-8 become U+FFFD. */
void text_json(GString *out, const char *text);
