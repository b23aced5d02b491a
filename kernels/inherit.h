/* Reads a child's update in the order of its parent's rows. */
#ifndef PH_INHERIT_H
#define PH_INHERIT_H

#include "kernels/front.h"
#include "shapes.h"

/* Where an update keeps the entry at row > column. */
BODY uint32_t packed(uint32_t ring, uint32_t row, uint32_t column) {
    return column * (2 * ring - 3 - column) / 2 + row - 1;
}

/* The entry between two different places of a child's ring. */
BODY double from_child(const double *update, int ring, uint32_t a, uint32_t b) {
    const uint32_t row = PH_MAX(a, b), column = PH_MIN(a, b);
    return row == PH_NOT_INHERITED ? 0 : update[packed(ring, row, column)];
}

/* Rows that are neighbours in both the parent and the child. */
typedef struct run {
    int first, end, from;
} run;

/* The next run at or after row `first`; it is empty if there is none. */
BODY run next_run(const ph_row *rows, int count, int child, int first) {
    while (first < count && rows[first].from[child] == PH_NOT_INHERITED)
        first++;
    run found = {first, first, first < count ? rows[first].from[child] : 0};
    while (found.end < count && rows[found.end].from[child] == found.from + found.end - first)
        found.end++;
    return found;
}

/* Adds a block of the update to the entries of `tile` where j < i + shift, reading it in order. */
BODY void add_block(ph_team *team, const double *update, int ring, run down, run across, int shift,
                    double *tile, int stride) {
    const int rows = down.end - down.first, columns = across.end - across.first;
    tile += down.first + across.first * stride;
    shift += down.first - across.first;
    if (down.from + rows - 1 > across.from)
        for (int j = 0; j < columns; j++) {
            const int first = PH_MAX(0, j + 1 - shift);
            const uint32_t start = packed(ring, down.from + first, across.from + j);
            TEAM_FOR (team, i, rows - first)
                tile[first + i + j * stride] += update[(size_t)start + i];
        }
    else
        for (int i = 0; i < rows; i++) {
            const uint32_t start = packed(ring, across.from, down.from + i);
            TEAM_FOR (team, j, PH_MIN(columns, i + shift))
                tile[i + j * stride] += update[(size_t)start + j];
        }
}

#endif
