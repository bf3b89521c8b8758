/* An aligned table, in which only the last column may hold spaces. An empty cell is a dash. */
#pragma once

#include <glib.h>

typedef struct Grid Grid;

/* `header` has the columns' names with spaces between. */
Grid *grid_new(const char *header);

/* Each adds the next cell. NULL, a number below 0 and a time of 0 are empty. */
void grid_text(Grid *grid, const char *text);
void grid_number(Grid *grid, gint64 number);
void grid_time(Grid *grid, gint64 when);

/* Writes the table and frees it. */
void grid_finish(Grid *grid, GString *out);
