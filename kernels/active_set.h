/* One pixel's non-negative least squares, by the active-set method of Lawson and Hanson (1974) on
 * the Gram matrix G of the unit spectra.
 *
 * Triangular solves would be chains of dependent steps. So the factor holds an inverse Cholesky
 * factor W, with W'GW = I, in the rows of the chosen spectra, and -GW in the other rows. A spectrum
 * joins by adding a column, and leaves by a reflection that frees one. Each member of the team has
 * its own rows. */
#ifndef PH_ACTIVE_SET_H
#define PH_ACTIVE_SET_H

#include "kernels/nonnegative.h"
#include "kernels/ranking.h"

#include "shapes.h"

enum { ROW_VECTOR = TEAMS_SHARE_WORK ? 1 : PH_ROW_VECTOR, INDEX_BITS = 9, NOT_CHOSEN = -1 };

/* The least squared distance of a unit spectrum from the span of the chosen ones, and the least
 * slope relative to the pixel, that are more than rounding. */
#define LEAST_DISTANCE 2e-15
#define LEAST_SLOPE 2e-15

typedef struct active_set {
    const ph_spectra *spectra;
    const void *gappy_pixel; /* NULL if it has all the used bands */
    bool single;
    int count, rows, stride, chosen;
    double *factor;
    /* Of a chosen spectrum, its coordinate in the fit by the chosen ones, whatever its sign. Of any
     * other, the cost's downward slope there. */
    double *target;
    double *response; /* of the target to the constraint's multiplier */
    double *point;    /* the coordinates so far, never negative */
    double *column;
    int32_t *list, *place; /* the chosen spectra, and where each is in the list */
} active_set;

PH_ANYWHERE int padded_rows(int count) {
    return PH_ROUND_UP(count, ROW_VECTOR);
}

PH_ANYWHERE int factor_stride(int count) {
    return padded_rows(count) | TEAMS_SHARE_WORK;
}

/* In doubles, without the factor and the response. */
PH_ANYWHERE int vectors_size(int count) {
    return 4 * padded_rows(count);
}

BODY active_set active_set_in(const ph_spectra *spectra, double *vectors, double *factor) {
    active_set set;
    set.spectra = spectra;
    set.gappy_pixel = NULL;
    set.single = false;
    set.count = spectra->count;
    set.rows = padded_rows(set.count);
    set.stride = factor_stride(set.count);
    set.chosen = 0;
    set.response = factor;
    set.factor = factor + set.stride;
    set.target = vectors;
    set.point = vectors + set.rows;
    set.column = vectors + 2 * set.rows;
    set.list = (int32_t *)(vectors + 3 * set.rows);
    set.place = set.list + set.rows;
    return set;
}

BODY bool sums_to_one(const active_set *set) {
    return set->spectra->level > 0;
}

/* Puts column j of the pixel's own Gram matrix in `column`. */
BODY const double *gappy_gram_column(ph_team *team, const active_set *set, int j) {
    const ph_spectra *spectra = set->spectra;
    const ph_lanes *other = spectra->unit + j / PH_LANES * spectra->bands;
    enum { WIDTH = TEAMS_SHARE_WORK ? 1 : PH_LANES };
    TEAM_FOR (team, piece, PH_CEIL_DIVIDE(set->count, WIDTH)) {
        const int i = piece * WIDTH;
        const ph_lanes *own = spectra->unit + i / PH_LANES * spectra->bands;
        double sums[WIDTH] = {0};
        for (int band = 0; band < spectra->bands; band++) {
            const bool misses = isnan(ph_real_at(set->gappy_pixel, set->single, band));
            const double weight = misses ? 0 : other[band].lane[j % PH_LANES];
            LANE_LOOP
            for (int l = 0; l < WIDTH; l++)
                sums[l] += own[band].lane[i % PH_LANES + l] * weight;
        }
        for (int l = 0; l < WIDTH && i + l < set->count; l++)
            set->column[i + l] = sums[l] + spectra->levels[i + l] * spectra->levels[j];
    }
    team_barrier(team);
    return set->column;
}

BODY const double *gram_column(ph_team *team, const active_set *set, int j) {
    return set->gappy_pixel ? gappy_gram_column(team, set, j) : set->spectra->gram + j * set->count;
}

/* column = factor * (its row j), less `gram` in the rows that are not chosen, if that is given.
 * Returns the member's part of the sum of squares in the chosen rows. */
BODY double multiply_by_row(ph_team *team, const active_set *set, int j, const double *gram) {
    double squares = 0;
    TEAM_FOR (team, piece, set->rows / ROW_VECTOR) {
        const int first = piece * ROW_VECTOR;
        double sums[ROW_VECTOR] = {0};
        for (int c = 0; c < set->chosen; c++) {
            const double *entries = set->factor + c * set->stride;
            LANE_LOOP
            for (int l = 0; l < ROW_VECTOR; l++)
                sums[l] += entries[first + l] * entries[j];
        }
        for (int l = 0; l < ROW_VECTOR; l++) {
            const int i = first + l;
            const bool is_chosen = set->place[i] != NOT_CHOSEN;
            squares += is_chosen ? sums[l] * sums[l] : 0;
            set->column[i] = sums[l] - (gram && !is_chosen && i < set->count ? gram[i] : 0);
        }
    }
    return squares;
}

/* Moves along `column` until spectrum j has no slope, if it joins, or no coordinate. */
BODY void exchange(ph_team *team, const active_set *set, double *vector, int j, double inverse,
                   double sign) {
    const double step = vector[j] * inverse;
    team_barrier(team);
    TEAM_FOR (team, i, set->count)
        vector[i] = i == j ? step : vector[i] + sign * step * set->column[i];
}

BODY void meet_constraint(ph_team *team, const active_set *set) {
    double sum = 0, rate = 0;
    TEAM_FOR (team, c, set->chosen) {
        const int i = set->list[c];
        sum += set->spectra->levels[i] * set->target[i];
        rate += set->spectra->levels[i] * set->response[i];
    }
    const double multiplier = (set->spectra->level - team_sum(team, sum)) / team_sum(team, rate);
    TEAM_FOR (team, i, set->count)
        set->target[i] += multiplier * set->response[i];
    team_barrier(team);
}

BODY void update_target(ph_team *team, const active_set *set, int j, double inverse, double sign) {
    exchange(team, set, set->target, j, inverse, sign);
    if (sums_to_one(set))
        exchange(team, set, set->response, j, inverse, sign);
    team_barrier(team);
    if (sums_to_one(set))
        meet_constraint(team, set);
}

/* A spectrum that depends on the chosen ones has only rounding for a slope, and loses that. */
BODY void join(ph_team *team, active_set *set, int j) {
    const double *gram = gram_column(team, set, j);
    const double growth = 1 + team_sum(team, multiply_by_row(team, set, j, gram));
    const double distance = -set->column[j];
    if (set->chosen == ph_most_chosen(set->spectra) || !(distance > LEAST_DISTANCE * growth)) {
        TEAM_FOR (team, once, 1)
            set->target[j] = 0;
        team_barrier(team);
        return;
    }
    const double scale = inverse_sqrt_or_zero(distance);
    TEAM_FOR (team, i, set->rows)
        set->factor[i + set->chosen * set->stride] = i == j ? scale : scale * set->column[i];
    TEAM_FOR (team, c, set->chosen)
        set->factor[j + c * set->stride] = 0;
    TEAM_FOR (team, once, 1) {
        set->list[set->chosen] = j;
        set->place[j] = set->chosen;
    }
    set->chosen++;
    update_target(team, set, j, scale * scale, 1);
}

/* Reflects row j into the last column, which is then dropped. */
BODY void reflect(ph_team *team, const active_set *set, int j, double length) {
    const int last = set->chosen - 1;
    const double *dropped = set->factor + last * set->stride;
    const double shift = copysign(length, dropped[j]), scale = 1 / (shift * (shift + dropped[j]));
    TEAM_FOR (team, piece, set->rows / ROW_VECTOR) {
        const int first = piece * ROW_VECTOR;
        if (ROW_VECTOR == 1 && first == j)
            continue;
        double weights[ROW_VECTOR];
        for (int l = 0; l < ROW_VECTOR; l++)
            weights[l] =
                first + l == j ? 0 : scale * (set->column[first + l] + shift * dropped[first + l]);
        for (int c = 0; c < last; c++) {
            double *entries = set->factor + c * set->stride;
            const double entry = entries[j];
            LANE_LOOP
            for (int l = 0; l < ROW_VECTOR; l++)
                entries[first + l] -= weights[l] * entry;
        }
    }
}

BODY void leave(ph_team *team, active_set *set, int j) {
    const int place = set->place[j], moved = set->list[set->chosen - 1];
    (void)multiply_by_row(team, set, j, NULL);
    team_barrier(team);
    const double scale = inverse_sqrt_or_zero(set->column[j]);
    reflect(team, set, j, scale * set->column[j]);
    TEAM_FOR (team, once, 1) {
        set->list[place] = moved;
        set->place[moved] = place;
        set->place[j] = NOT_CHOSEN;
    }
    set->chosen--;
    update_target(team, set, j, scale * scale, -1);
    const double *gram = gram_column(team, set, j);
    TEAM_FOR (team, c, set->chosen) {
        double *entries = set->factor + c * set->stride, sum = 0;
        for (int k = 0; k < set->chosen; k++)
            sum += gram[set->list[k]] * entries[set->list[k]];
        entries[j] = -sum;
    }
    team_barrier(team);
}

/* The share of the way to the target at which a coordinate reaches zero. */
BODY double reach_of(const active_set *set, int i) {
    return set->point[i] / (set->point[i] - set->target[i]);
}

/* Moves the point towards the target. Returns the spectrum that stops it, or NOT_CHOSEN. */
BODY int advance_point(ph_team *team, const active_set *set) {
    uint64_t key = 0;
    TEAM_FOR (team, c, set->chosen) {
        const int i = set->list[c];
        if (set->target[i] < 0) {
            const uint64_t own = ph_ranking_key(-reach_of(set, i), i, INDEX_BITS);
            key = PH_MAX(key, own);
        }
    }
    key = team_largest(team, key);
    if (!key) {
        TEAM_FOR (team, c, set->chosen)
            set->point[set->list[c]] = set->target[set->list[c]];
        return NOT_CHOSEN;
    }
    const int stop = ph_ranked_index(key, INDEX_BITS);
    const double reach = reach_of(set, stop);
    team_barrier(team);
    TEAM_FOR (team, c, set->chosen) {
        const int i = set->list[c];
        const double moved = (1 - reach) * set->point[i] + reach * set->target[i];
        set->point[i] = i != stop && moved > 0 ? moved : 0;
    }
    return stop;
}

BODY int steepest(ph_team *team, const active_set *set, double least) {
    uint64_t key = 0;
    TEAM_FOR (team, i, set->count) {
        const uint64_t own = ph_ranking_key(set->target[i], i, INDEX_BITS);
        const bool may_join = set->place[i] == NOT_CHOSEN && set->target[i] > least;
        key = may_join && own > key ? own : key;
    }
    key = team_largest(team, key);
    return key ? ph_ranked_index(key, INDEX_BITS) : NOT_CHOSEN;
}

/* Returns the spectrum that best fits alone, and takes the multiplier that levels its slope. That
 * keeps a pixel far brighter than the spectra from swamping their coordinates. */
BODY int start_at_corner(ph_team *team, const active_set *set, const double *correlations) {
    const double *lengths = set->spectra->lengths, *levels = set->spectra->levels;
    uint64_t key = 0;
    TEAM_FOR (team, i, set->count) {
        const double gain = lengths[i] * (correlations[i] - lengths[i] / 2);
        const uint64_t own = ph_ranking_key(gain, i, INDEX_BITS);
        key = PH_MAX(key, own);
    }
    const int j = ph_ranked_index(team_largest(team, key), INDEX_BITS);
    const double multiplier = correlations[j] / levels[j];
    TEAM_FOR (team, i, set->count) {
        set->target[i] = i == j ? 0 : correlations[i] - multiplier * levels[i];
        set->response[i] = levels[i];
    }
    team_barrier(team);
    return j;
}

/* Leaves the minimiser in `point`. Every step lowers the cost; the limit is for rounding. */
BODY void minimise(ph_team *team, active_set *set, const double *correlations) {
    uint64_t key = 0;
    set->chosen = 0;
    TEAM_FOR (team, i, set->rows) {
        set->point[i] = 0;
        set->place[i] = NOT_CHOSEN;
        set->target[i] = i < set->count ? correlations[i] : 0;
        const uint64_t own = ph_ranking_key(fabs(set->target[i]), i, INDEX_BITS);
        key = PH_MAX(key, own);
    }
    const double size = fabs(correlations[ph_ranked_index(team_largest(team, key), INDEX_BITS)]);
    const double least = LEAST_SLOPE * (size + set->spectra->level);
    int next =
        sums_to_one(set) ? start_at_corner(team, set, correlations) : steepest(team, set, least);
    for (int left = 100 + 20 * set->count; next != NOT_CHOSEN && left > 0; left--) {
        join(team, set, next);
        for (int stop = 0; (stop = advance_point(team, set)) != NOT_CHOSEN;)
            leave(team, set, stop);
        next = steepest(team, set, least);
    }
}

#endif
