/* Eliminates the pivots of a panel in a team's scratch memory, a strip of columns at a time.
 *
 * A pivot is the sum of its column. So that no step needs a sum across the team, each strip gets a
 * tail: an extra row that is the sum of all rows below the strip's corner, and that stays so
 * because it is treated like any other row. Once used, a pivot's row restarts as a row of the
 * identity, and the later steps turn it into a row of the inverse. */
#ifndef PH_ELIMINATE_H
#define PH_ELIMINATE_H

#include "shapes.h"

/* Wide strips need fewer barriers, and narrow ones fewer registers. */
enum { NARROW_STRIP = 4, WIDE_STRIP = 8 };

typedef struct scratch_panel {
    double *entries; /* column-major; only the strict lower triangle is input */
    int stride, rows, pivots;
} scratch_panel;

/* Leaves room for the tails, and spreads four columns over different banks of shared memory. */
PH_ANYWHERE int scratch_stride(int rows, int pivots) {
    return PH_ROUND_UP(rows + PH_CEIL_DIVIDE(pivots, NARROW_STRIP) + 4, 8) - 4;
}

/* The last strip's tail comes first, so that used tails drop off the end. */
BODY int tail_row(const scratch_panel *panel, int first, int strip) {
    return panel->rows + (panel->pivots - 1 - first) / strip;
}

BODY void sum_tails(ph_team *team, const scratch_panel *panel, int strip) {
    TEAM_FOR (team, j, panel->pivots) {
        double *column = panel->entries + j * panel->stride, *tail = column + panel->rows;
        double below = serial_sum(column + panel->pivots, panel->rows - panel->pivots);
        for (int first = (panel->pivots - 1) / strip * strip; first > j; first -= strip) {
            *tail++ = below;
            UNROLL
            for (int i = 0; i < strip; i++)
                below += first + i < panel->pivots ? column[first + i] : 0;
        }
        *tail = below;
    }
}

/* Every member keeps its own copy of a strip's corner, in registers. */
typedef struct strip_corner {
    double lower[WIDE_STRIP][WIDE_STRIP], tail[WIDE_STRIP], scale[WIDE_STRIP];
    int dropped;
} strip_corner;

BODY void load_corner(strip_corner *c, const scratch_panel *panel, int first, int width,
                      int strip) {
    UNROLL
    for (int k = 0; k < strip; k++) {
        const double *column = panel->entries + (first + k) * panel->stride;
        c->tail[k] = k < width ? column[tail_row(panel, first, strip)] : 0;
        UNROLL
        for (int i = k + 1; i < strip; i++)
            c->lower[i][k] = i < width ? column[first + i] : 0;
    }
}

BODY void factor_corner(strip_corner *c, int width, int strip) {
    UNROLL
    for (int k = 0; k < strip; k++) {
        double halves[2] = {c->tail[k], -0.0};
        UNROLL
        for (int i = k + 1; i < strip; i++)
            halves[(i - k) % 2] += c->lower[i][k];
        const double pivot = halves[0] + halves[1];
        c->scale[k] = inverse_sqrt_or_zero(pivot);
        c->dropped += k < width && !(pivot >= DBL_MIN);
        c->tail[k] *= c->scale[k];
        UNROLL
        for (int i = k + 1; i < strip; i++) {
            c->lower[i][k] *= c->scale[k];
            c->tail[i] += c->tail[k] * c->lower[i][k];
            UNROLL
            for (int j = k + 1; j < i; j++)
                c->lower[i][j] += c->lower[i][k] * c->lower[j][k];
        }
    }
}

BODY void solve_rows(ph_team *team, const strip_corner *c, double *columns, int stride, int rows,
                     int first, int width, int strip) {
    TEAM_FOR (team, i, rows) {
        const bool restarts = i >= first && i < first + width;
        double row[WIDE_STRIP];
        UNROLL
        for (int k = 0; k < strip; k++) {
            const double entry = k < width ? columns[i + k * stride] : 0;
            row[k] = restarts ? (double)(i - first == k) : entry;
        }
        UNROLL
        for (int k = 0; k < strip; k++) {
            UNROLL
            for (int j = 0; j < k; j++)
                row[k] += row[j] * c->lower[k][j];
            row[k] *= c->scale[k];
            if (k < width)
                columns[i + k * stride] = row[k];
        }
    }
}

/* Returns the number of pivots that were dropped. Ends with a barrier. */
BODY int eliminate_strip(ph_team *team, const scratch_panel *panel, int first, int width,
                         int strip) {
    const int stride = panel->stride, rows = tail_row(panel, first, strip);
    double *columns = panel->entries + first * stride, *later = columns + width * stride;
    strip_corner c = {{{0}}, {0}, {0}, 0};
    if (team_takes_part(team, rows))
        load_corner(&c, panel, first, width, strip);
    team_barrier(team);
    if (team_takes_part(team, rows)) {
        factor_corner(&c, width, strip);
        solve_rows(team, &c, columns, stride, rows, first, width, strip);
    }
    const int remaining = panel->pivots - first - width;
    TEAM_FOR (team, e, remaining * strip)
        later[first + e % strip + e / strip * stride] = 0;
    team_barrier(team);
    if (remaining > 0) {
        TEAM_PRODUCT(team, i, rows, j, remaining, false, sum, strip, columns,
                     columns + first + strip, stride, later[i + j * stride] += sum);
        team_barrier(team);
    }
    return c.dropped;
}

/* `strip` is a constant. The rows of the pivots keep scraps left of the diagonal: read them
 * with factored_entry(). Starts after a barrier, and ends with one. */
BODY void eliminate(ph_team *team, const scratch_panel *panel, int strip, uint64_t *dropped) {
    sum_tails(team, panel, strip);
    team_barrier(team);
    int count = 0;
    for (int first = 0; first < panel->pivots; first += strip) {
        const int width = PH_MIN(strip, panel->pivots - first);
        /* A lone thread needs the full width as a constant, to use vectors. */
        if (!TEAMS_SHARE_WORK && width == strip)
            count += eliminate_strip(team, panel, first, strip, strip);
        else
            count += eliminate_strip(team, panel, first, width, strip);
    }
    TEAM_FOR (team, once, 1)
        if (count > 0)
            atomic_add_u64(dropped, count);
}

BODY double factored_entry(const scratch_panel *panel, int i, int j) {
    const double entry = panel->entries[i + j * panel->stride];
    return i > j && i < panel->pivots ? 0 : entry;
}

#endif
