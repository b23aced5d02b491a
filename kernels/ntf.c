/* HALS (Cichocki and Phan, 2009) with inner passes (Gillis and Glineur, 2012), and the
 * extrapolation with restarts of Ang, Cohen, Gillis and Hien (2021). */
#include "kernels/ntf.h"

#include "shapes.h"

#include <float.h>

/* Neighbouring columns that one item takes. */
enum { SPAN = TEAMS_SHARE_WORK ? 2 : 8 };

#define EACH_OF_SPAN(l)                                                                            \
    LANE_LOOP                                                                                      \
    for (int l = 0; l < SPAN; l++)

/* ---- Starts and results ---- */

BODY uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

BODY bool is_live(const ph_factor_step *step, int row) {
    return !step->live || step->live[row] > 0;
}

BODY uint64_t random_bits(const ph_factor_step *step, int64_t draw, uint64_t global_row, int r) {
    const uint64_t place =
        (global_row * PARHELION_MAX_AXES + step->axis) * PARHELION_MAX_COMPONENTS + r;
    return mixed(mixed(step->seed + draw) + (place + 1) * UINT64_C(0x9E3779B97F4A7C15));
}

BODY double random_entry(const ph_factor_step *step, int row, int r) {
    const uint64_t bits = random_bits(step, 0, (uint64_t)step->first_row + row, r);
    return is_live(step, row) ? step->size * (double)((bits >> 40) + 1) * 0x1p-24 : 0;
}

/* One row of each factor picks a fibre of the residual. Its positive part always helps, whereas a
 * dense column can meet more of the negative. */
BODY double reviving_entry(const ph_factor_step *step, int row, int r) {
    const uint64_t chosen =
        random_bits(step, step->state->sweeps + 1, 0, r) % (uint64_t)step->all_rows;
    return chosen == (uint64_t)step->first_row + row && is_live(step, row) ? 0.1 : 0;
}

BODY void randomise(const ph_factor_step *step, int row, int r) {
    ph_set_real(step->plain, step->single, (int64_t)row * step->columns + r,
                r < step->rank ? random_entry(step, row, r) : 0);
}

BODY double copied(const ph_copy_args *args, int row, int r) {
    const int64_t column = args->order ? args->order[r] : r;
    return ph_real_at(args->from, args->from_single,
                      row * args->from_strides[0] + column * args->from_strides[1]);
}

BODY void adopt(const ph_copy_args *args, int row) {
    bool is_known = true;
    for (int r = 0; r < args->rank; r++) {
        const double value = copied(args, row, r);
        is_known &= !isnan(value);
        if (value < 0 || value > DBL_MAX)
            atomic_max_u64(args->fault, ~((uint64_t)row * args->rank + r));
    }
    if (args->live && !is_known)
        args->live[row] = 0;
    for (int r = 0; args->to && is_known && r < args->rank; r++)
        ph_set_real(args->to, args->to_single, row * args->to_stride + r,
                    copied(args, row, r) * (args->scales ? args->scales[r] : 1));
}

BODY void emit(const ph_copy_args *args, int row, int r) {
    const double scale = args->scales ? args->scales[r] : 1;
    double value = scale > 0 ? copied(args, row, r) * scale : args->filler;
    if (args->live && !(args->live[row] > 0))
        value = args->scales ? 0 : args->filler;
    ph_set_real(args->to, args->to_single, row * args->to_stride + r,
                args->rounds ? (float)value : value);
}

MAP_KERNEL(randomise, ph_factor_step)
LINE_KERNEL(adopt, ph_copy_args)
MAP_KERNEL(emit, ph_copy_args)

/* ---- Sums ---- */

/* `count` terms along the last of the other axes. */
BODY void reduce_run(const ph_reduce_args *args, bool single, int64_t row, int first, int count,
                     int column, double *sums) {
    const ph_other_axis *last = &args->others[args->count - 1];
    const int64_t step = last->stride * args->columns;
    const int64_t start = (row + first * last->stride) * args->columns + column;
    if (!last->factor) {
        UNROLL_FOR_LOADS
        for (int i = 0; i < count; i++)
            EACH_OF_SPAN (l)
                sums[l] += ph_real_at(args->contracted, single, start + i * step + l);
        return;
    }
    UNROLL_FOR_LOADS
    for (int i = 0; i < count; i++)
        EACH_OF_SPAN (l)
            sums[l] +=
                ph_real_at(args->contracted, single, start + i * step + l) *
                ph_real_at(last->factor, single, (int64_t)(first + i) * args->columns + column + l);
}

BODY void reduce_chunk(const ph_reduce_args *args, bool single, int item, int span) {
    const int chunk = item / args->length, index = item % args->length, column = span * SPAN;
    const int last_length = args->others[args->count - 1].length;
    const int end = (int)((int64_t)args->terms * (chunk + 1) / args->chunks);
    double totals[SPAN] = {0};
    for (int term = (int)((int64_t)args->terms * chunk / args->chunks); term < end;) {
        const int first = term % last_length, count = PH_MIN(end - term, last_length - first);
        double weights[SPAN], sums[SPAN] = {0};
        EACH_OF_SPAN (l)
            weights[l] = args->scale;
        int64_t row = index * args->stride;
        for (int other = args->count - 2, rest = term / last_length; other >= 0; other--) {
            const ph_other_axis *axis = &args->others[other];
            const int64_t at = rest % axis->length;
            rest /= axis->length;
            row += at * axis->stride;
            if (axis->factor)
                EACH_OF_SPAN (l)
                    weights[l] *= ph_real_at(axis->factor, single, at * args->columns + column + l);
        }
        reduce_run(args, single, row, first, count, column, sums);
        EACH_OF_SPAN (l)
            totals[l] += weights[l] * sums[l];
        term += count;
    }
    EACH_OF_SPAN (l)
        args->out[(int64_t)item * args->columns + column + l] = totals[l];
}

BODY void reduce_any(const ph_reduce_args *args, int item, int span) {
    if (args->single)
        reduce_chunk(args, true, item, span);
    else
        reduce_chunk(args, false, item, span);
}

typedef struct totalling {
    double *out;
    const double *partial;
    int chunks, count;
} totalling;

BODY void total_item(const totalling *args, int i) {
    double sum = 0;
    UNROLL_FOR_LOADS
    for (int64_t chunk = 0; chunk < args->chunks; chunk++)
        sum += args->partial[chunk * args->count + i];
    args->out[i] = sum;
}

BODY void expand(const ph_expand_args *args, int i, int r) {
    double sum = 0;
    UNROLL_FOR_LOADS
    for (int64_t j = 0; j < args->terms; j++)
        sum += ph_real_at(args->basis, args->single, (int64_t)i * args->terms + j) *
               args->in[j * args->columns + r];
    args->out[(int64_t)i * args->columns + r] = sum;
}

/* Items are runs of rows in both matrices of every chunk. */
enum { GRAM_ROWS = 4, GRAM_SPAN = TEAMS_SHARE_WORK ? 4 : 8 };

BODY void gram_chunk(const ph_factor_step *step, bool single, int item, int span) {
    const int columns = step->columns, r = item * GRAM_ROWS % columns,
              matrix = item * GRAM_ROWS / columns;
    const void *factor = matrix % 2 ? step->plain : step->ahead;
    const int64_t end = (int64_t)step->length * (matrix / 2 + 1) / step->chunks * columns;
    double sums[GRAM_ROWS][GRAM_SPAN] = {{0}};
    UNROLL_FOR_LOADS
    for (int64_t row = (int64_t)step->length * (matrix / 2) / step->chunks * columns; row < end;
         row += columns) {
        UNROLL
        for (int i = 0; i < GRAM_ROWS; i++) {
            LANE_LOOP
            for (int l = 0; l < GRAM_SPAN; l++)
                sums[i][l] += ph_real_at(factor, single, row + r + i) *
                              ph_real_at(factor, single, row + span * GRAM_SPAN + l);
        }
    }
    UNROLL
    for (int i = 0; i < GRAM_ROWS; i++) {
        LANE_LOOP
        for (int l = 0; l < GRAM_SPAN; l++)
            step->partial_grams[((int64_t)item * GRAM_ROWS + i) * columns + span * GRAM_SPAN + l] =
                sums[i][l];
    }
}

BODY void gram_any(const ph_factor_step *step, int item, int span) {
    if (step->single)
        gram_chunk(step, true, item, span);
    else
        gram_chunk(step, false, item, span);
}

BODY void combine(const ph_factor_step *step, int r, int q) {
    const int size = step->columns * step->columns, place = r * step->columns + q;
    double product = 1;
    for (int axis = 0; axis < step->axes; axis++)
        product *= axis == step->axis ? 1 : step->grams[2 * axis * size + place];
    step->normal[place] = product;
}

MAP_KERNEL(reduce_any, ph_reduce_args)
LINE_KERNEL(total_item, totalling)
MAP_KERNEL(expand, ph_expand_args)
MAP_KERNEL(gram_any, ph_factor_step)
MAP_KERNEL(combine, ph_factor_step)

static void reduce(ph_queue *queue, const ph_reduce_args *args) {
    launch_reduce_any(queue, args, args->chunks * args->length, args->columns / SPAN);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes
static void total(ph_queue *queue, double *out, const double *partial, int chunks, int count) {
    const totalling args = {out, partial, chunks, count};
    launch_total_item(queue, &args, count);
}

static void gram(ph_queue *queue, const ph_factor_step *step) {
    launch_gram_any(queue, step, 2 * step->chunks * step->columns / GRAM_ROWS,
                    step->columns / GRAM_SPAN);
}

/* ---- A factor's update: each row is a small problem of its own ---- */

/* A team keeps its members' rows in so much scratch memory, side by side. */
enum { ROW_MEMBERS = TEAMS_SHARE_WORK ? 32 : 1, ROW_SCRATCH = 2048, GROUP = PH_COLUMN_GROUP };

typedef struct __attribute__((aligned(16))) column_group {
    double at[GROUP];
} column_group;

typedef struct row_problem {
    const ph_factor_step *step;
    const double *products, *inverses;
    double *entries;
    int stride;
} row_problem;

PH_ANYWHERE int rows_in_team(int columns) {
    return PH_MIN(ROW_MEMBERS, ROW_SCRATCH / columns);
}

BODY const column_group *normal_group(const row_problem *row, int r, int first) {
    return (const column_group *)(row->step->normal + r * row->step->columns + first);
}

/* The row's products, minus `normal` times the row. */
BODY column_group slopes_of(const row_problem *row, int first) {
    column_group slopes;
    UNROLL
    for (int l = 0; l < GROUP; l++)
        slopes.at[l] = ((const column_group *)(row->products + first))->at[l];
    UNROLL_FOR_LOADS
    for (int r = 0; r < row->step->rank; r++) {
        const column_group *normal = normal_group(row, r, first);
        const double entry = row->entries[r * row->stride];
        UNROLL
        for (int l = 0; l < GROUP; l++)
            slopes.at[l] -= entry * normal->at[l];
    }
    return slopes;
}

/* Minimises along each entry of a group in turn. Returns the sum of the squared changes. */
BODY double descend(const row_problem *row, int first) {
    const column_group *inverses = (const column_group *)(row->inverses + first);
    column_group slopes = slopes_of(row, first);
    double changes = 0;
    UNROLL
    for (int l = 0; l < GROUP; l++) {
        const column_group *normal = normal_group(row, first + l, first);
        double *entry = &row->entries[(first + l) * row->stride];
        const double change = PH_MAX(-*entry, slopes.at[l] * inverses->at[l]);
        UNROLL
        for (int later = l + 1; later < GROUP; later++)
            slopes.at[later] -= change * normal->at[later];
        *entry += change;
        changes += change * change;
    }
    return changes;
}

BODY void take_passes(const row_problem *row) {
    double first_changes = 0;
    for (int pass = 0; pass < row->step->passes; pass++) {
        double changes = 0;
        for (int first = 0; first < row->step->columns; first += GROUP)
            changes += descend(row, first);
        first_changes = pass == 0 ? changes : first_changes;
        if (changes <= 0.01 * first_changes)
            return;
    }
}

/* Lee and Seung's rule, into `plain`. Zeros are raised a little first, or they could never grow
 * again. */
BODY void multiply_row(const row_problem *row, int index) {
    const ph_factor_step *step = row->step;
    const double least = is_live(step, index) ? 1e-12 * step->size : 0;
    for (int r = 0; r < step->rank; r++)
        row->entries[r * row->stride] = PH_MAX(row->entries[r * row->stride], least);
    for (int first = 0; first < step->rank; first += GROUP) {
        const column_group slopes = slopes_of(row, first);
        UNROLL
        for (int l = 0; l < GROUP; l++) {
            const double product = row->products[first + l], fitted = product - slopes.at[l];
            const double ratio = product > 0 && fitted > 0 ? product / fitted : 0;
            if (first + l < step->rank)
                ph_set_real(step->plain, step->single, (int64_t)index * step->columns + first + l,
                            row->entries[(first + l) * row->stride] * ratio);
        }
    }
}

/* The inverse of a component's diagonal entry. It is 0 if the component has died in another factor,
 * and -0 if it should die in this one: it is too faint to matter, or it repeats an earlier one in
 * all the other factors, which can then take its part. */
BODY double inverse_of(const ph_factor_step *step, int q) {
    const int64_t columns = step->columns;
    const double own = step->normal[q * (columns + 1)], error = step->state->error;
    if (!(own > 1e-40))
        return 0;
    const double nearly_one = step->passes > 0 && error <= 1 ? 1 - 1e-4 * error * error : 2;
    const double weight = own * step->grams[(2 * step->axis * columns + q) * columns + q];
    bool is_idle = error <= 1 && weight > 0 && weight < step->faint * error * error;
    UNROLL_FOR_LOADS
    for (int r = 0; r < q; r++) {
        const double shared = step->normal[r * columns + q],
                     other = step->normal[r * (columns + 1)];
        is_idle |= other > 1e-40 && shared * shared > nearly_one * own * other;
    }
    return is_idle ? -0.0 : 1 / own;
}

BODY void extrapolate(const ph_factor_step *step, int index, int r, double value, double before,
                      double inverse) {
    const int64_t place = (int64_t)index * step->columns + r;
    value = step->passes > 0 ? value : before;
    /* The model does not change, but the dead factor gets a new direction to try. */
    if (inverse == 0)
        before = value = signbit(inverse) ? 0 : reviving_entry(step, index, r);
    ph_set_real(step->plain, step->single, place, value);
    ph_set_real(step->ahead, step->single, place,
                PH_MAX(0.0, value + step->state->beta * (value - before)));
}

BODY void update_rows(ph_team *team, const ph_factor_step *step, int item, int part) {
    (void)part;
    const int most = rows_in_team(step->columns), stride = TEAMS_SHARE_WORK ? most | 1 : 1;
    const int rows = PH_MIN(most, step->length - item * most), columns = step->columns;
    const int64_t first = (int64_t)item * most * columns;
    double *inverses = team->scratch, *entries = inverses + columns,
           *earlier = entries + columns * stride;
    TEAM_FOR (team, q, columns)
        inverses[q] = inverse_of(step, q);
    team_barrier(team);
    TEAM_SET(team, r, columns, i, rows, entries[r * stride + i],
             (inverses[r] > 0) * ph_real_at(step->ahead, step->single, first + i * columns + r));
    team_barrier(team);
    TEAM_FOR (team, i, rows) {
        const row_problem row = {step, step->products + first + i * columns, inverses, entries + i,
                                 stride};
        if (step->passes > 0)
            take_passes(&row);
        else
            multiply_row(&row, item * most + i);
    }
    team_barrier(team);
    TEAM_SET(team, r, columns, i, rows, earlier[r * stride + i],
             ph_real_at(step->plain, step->single, first + i * columns + r));
    team_barrier(team);
    TEAM_FOR_2D (team, r, step->rank, i, rows)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): no size is negative
        extrapolate(step, item * most + i, r, entries[r * stride + i], earlier[r * stride + i],
                    inverses[r]);
}

TEAM_KERNEL(update_rows, ph_factor_step, 4 * ROW_MEMBERS)

static void update(ph_queue *queue, const ph_factor_step *step) {
    const int most = rows_in_team(step->columns);
    if (step->length > 0)
        launch_update_rows(queue, step,
                           ph_teams_of(PH_CEIL_DIVIDE(step->length, most), 1,
                                       (2 * (most | 1) + 1) * step->columns, 0));
}

/* ---- The end of a sweep. Its model is the last factor's `plain`, and the others' `ahead`. ---- */

BODY void estimate_entry(const ph_factor_step *step, int row, int r, double *totals) {
    const int size = step->columns * step->columns,
              beyond = (row - step->length) * step->columns + r;
    const int64_t place = (int64_t)row * step->columns + r;
    if (row < step->length)
        totals[0] += step->products[place] * ph_real_at(step->plain, step->single, place);
    else
        totals[1] += step->normal[beyond] * step->grams[(2 * step->axis + 1) * size + beyond];
}

BODY void adapt_extrapolation(ph_fit_state *state) {
    if (state->restarts) {
        state->beta_limit = state->beta;
        state->beta /= 1.5;
    } else {
        state->beta_limit = fmin(1.0, 1.01 * state->beta_limit);
        state->beta = fmin(state->beta_limit, 1.05 * state->beta);
    }
}

BODY void judge(const ph_settle_args *args, int item) {
    /* Rounding can keep the error from ever being calm, and a dead component may never find work.
     */
    enum { CALM_SWEEPS = 5, PATIENCE = 40 };
    (void)item;
    ph_fit_state *state = args->state;
    state->restarts = state->improves = false;
    if (state->verdict != PH_FIT_GOES_ON)
        return;
    bool has_dead = false;
    for (int64_t r = 0; r < args->rank && state->calm_sweeps + 1 >= CALM_SWEEPS; r++) {
        double weight = 1;
        for (int64_t axis = 0; axis < args->axes; axis++)
            weight *= args->grams[(2 * axis * args->columns + r) * args->columns + r];
        has_dead |= weight <= args->faint * state->error * state->error;
    }
    const double squares = args->is_explicit ? state->sums[0] * args->inverse_squares
                                             : args->squares - 2 * state->sums[0] + state->sums[1];
    const double error = sqrt(squares < 0 ? 0 : squares);
    state->calm_sweeps =
        fabs(error - state->error) < state->tolerance * error ? state->calm_sweeps + 1 : 0;
    state->restarts = !(error <= state->error);
    state->improves = error < state->best;
    state->error = error;
    state->best = fmin(state->best, error);
    state->history[state->recorded++] = state->best;
    state->sweeps++;
    if (state->tolerance == 0 || error < state->mark * (1 - state->tolerance)) {
        state->mark = error;
        state->marked_sweep = state->sweeps;
    }
    adapt_extrapolation(state);
    if (error < state->least)
        state->verdict = PH_FIT_TOO_FINE;
    else if (error <= state->target || (state->calm_sweeps >= CALM_SWEEPS && !has_dead) ||
             (state->sweeps - state->marked_sweep >= PATIENCE && error < 1.05 * state->best))
        state->verdict = PH_FIT_CONVERGED;
    else if (state->sweeps >= state->max_sweeps)
        state->verdict = PH_FIT_AT_LIMIT;
}

/* After the factors' rows come those of each axis's Gram matrix. */
BODY void settle(const ph_settle_args *args, int row, int r) {
    const int64_t place = (int64_t)row * args->columns + r;
    if (row >= args->rows) {
        const int size = args->columns * args->columns,
                  beyond = (int)(place - (int64_t)args->rows * args->columns);
        double *ahead = args->grams + beyond / size * 2 * size + beyond % size;
        if (args->state->restarts)
            *ahead = ahead[size];
        return;
    }
    const double plain = ph_real_at(args->plain, args->single, place);
    const bool is_last = row >= args->last_first && row < args->last_end;
    if (args->state->improves)
        ph_set_real(args->best, args->single, place,
                    is_last ? plain : ph_real_at(args->ahead, args->single, place));
    if (args->state->restarts)
        ph_set_real(args->ahead, args->single, place, plain);
}

REDUCE_KERNEL(estimate_entry, ph_factor_step, 2, 0)
LINE_KERNEL(judge, ph_settle_args)
MAP_KERNEL(settle, ph_settle_args)

static void estimate(ph_queue *queue, const ph_factor_step *step, double *sums) {
    launch_estimate_entry(queue, step, step->length + step->columns, step->columns, sums);
}

PH_TABLE ph_ntf_kernels ph_ntf_table = {.randomise = launch_randomise,
                                        .adopt = launch_adopt,
                                        .emit = launch_emit,
                                        .reduce = reduce,
                                        .total = total,
                                        .expand = launch_expand,
                                        .gram = gram,
                                        .combine = launch_combine,
                                        .update = update,
                                        .estimate = estimate,
                                        .judge = launch_judge,
                                        .settle = launch_settle};
