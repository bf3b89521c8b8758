/* Gathers cells, and then pads them. */
#include "jobfs/tree/grid.h"

#include <stdbool.h>
#include <string.h>

#include "jobfs/base/text.h"

#define MAX_COLUMNS 8
/* One long cell must not widen every row. It overflows its own instead. */
#define MAX_WIDTH 40

struct Grid {
    GString *cells; /* each is followed by a NUL */
    size_t start;   /* of the next */
    size_t rows, widths[MAX_COLUMNS];
    unsigned columns, column;
};

static void end_cell(Grid *grid)
{
    GString *cells = grid->cells;
    if (cells->len == grid->start)
        g_string_append_c(cells, '-');
    size_t width = cells->len - grid->start;
    grid->widths[grid->column] = MAX(grid->widths[grid->column], MIN(width, MAX_WIDTH));
    grid->start = g_string_append_c(cells, '\0')->len;
    if (++grid->column == grid->columns) {
        grid->column = 0;
        grid->rows++;
    }
}

Grid *grid_new(const char *header)
{
    g_auto(GStrv) names = g_strsplit(header, " ", MAX_COLUMNS);
    Grid *grid = g_new0(Grid, 1);
    grid->cells = g_string_new(NULL);
    grid->columns = g_strv_length(names);
    for (char **name = names; *name; name++)
        grid_text(grid, *name);
    return grid;
}

void grid_text(Grid *grid, const char *text)
{
    text_escaped(grid->cells, text);
    for (char *at = grid->cells->str + grid->start; text && grid->column + 1 < grid->columns && *at; at++)
        if (*at == ' ')
            *at = '_';
    end_cell(grid);
}

void grid_number(Grid *grid, gint64 number)
{
    if (number >= 0)
        text_number(grid->cells, number);
    end_cell(grid);
}

void grid_time(Grid *grid, gint64 when)
{
    if (when > 0)
        text_time(grid->cells, when);
    end_cell(grid);
}

void grid_finish(Grid *grid, GString *out)
{
    const char *cell = grid->cells->str;
    for (size_t row = 0; row < grid->rows; row++) {
        for (unsigned column = 0; column < grid->columns; column++) {
            bool last = column + 1 == grid->columns;
            size_t length = strlen(cell), room = (last ? length : MAX(length, grid->widths[column])) + 1;
            memset(mempcpy(text_extend(out, room), cell, length), last ? '\n' : ' ', room - length);
            cell += length + 1;
        }
    }
    g_string_free(grid->cells, true);
    g_free(grid);
}
