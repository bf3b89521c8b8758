/* Gathers cells, and then pads them. */
#include "jobfs/tree/grid.h"

#include <stdbool.h>
#include <string.h>

#include "jobfs/base/text.h"

#define MAX_COLUMNS 8
/* One long cell must not widen every row. It overflows its own instead. */
#define MAX_WIDTH 40

typedef guint32 Length;

struct Grid {
    GString *cells; /* each has its Length in front */
    size_t start;   /* of the text of the next */
    size_t rows, widths[MAX_COLUMNS];
    unsigned columns, column;
};

static void begin_cell(Grid *grid)
{
    text_extend(grid->cells, sizeof(Length));
    grid->start = grid->cells->len;
}

static void end_cell(Grid *grid)
{
    GString *cells = grid->cells;
    if (cells->len == grid->start)
        g_string_append_c(cells, '-');
    Length length = cells->len - grid->start;
    memcpy(cells->str + grid->start - sizeof length, &length, sizeof length);
    grid->widths[grid->column] = MAX(grid->widths[grid->column], MIN(length, MAX_WIDTH));
    if (++grid->column == grid->columns) {
        grid->column = 0;
        grid->rows++;
    }
    begin_cell(grid);
}

Grid *grid_new(const char *header)
{
    g_auto(GStrv) names = g_strsplit(header, " ", MAX_COLUMNS);
    Grid *grid = g_new0(Grid, 1);
    grid->cells = g_string_new(NULL);
    grid->columns = g_strv_length(names);
    begin_cell(grid);
    for (char **name = names; *name; name++)
        grid_text(grid, *name);
    return grid;
}

void grid_text(Grid *grid, const char *text)
{
    /* Nearly every cell is a short, plain word. */
    char *at = text_extend(grid->cells, MAX_WIDTH), *end = at + MAX_WIDTH;
    for (text = text ? text : ""; at<end && * text> ' ' && *text < 0x7f && *text != '\\';)
        *at++ = *text++;
    grid->cells->len -= end - at;
    if (*text) {
        text_escaped(grid->cells, text);
        if (grid->column + 1 < grid->columns)
            g_strdelimit(grid->cells->str + grid->start, " ", '_');
    }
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
            Length length;
            memcpy(&length, cell, sizeof length);
            cell += sizeof length;
            bool last = column + 1 == grid->columns;
            char *at = text_extend(out, (last ? length : MAX(length, grid->widths[column])) + 1);
            for (at = mempcpy(at, cell, length); at < out->str + out->len - 1;)
                *at++ = ' ';
            *at = last ? '\n' : ' ';
            cell += length;
        }
    }
    g_string_free(grid->cells, true);
    g_free(grid);
}
