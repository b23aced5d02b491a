/* A fit reads its pixels twice: to correlate them with the spectra, and to measure what is left.
 * Both are small dense products, of a group of pixels with a slab of bands and spectra. */
#include "kernels/active_set.h"

enum { GROUP = PH_PIXEL_GROUP, SLAB_BANDS = 64, SLAB_SPECTRA = 32 };
/* The margins avoid bank conflicts. */
enum { BANDS_STRIDE = SLAB_BANDS + 4, SPECTRA_STRIDE = SLAB_SPECTRA + 4, GROUP_STRIDE = GROUP + 1 };
enum { SLAB_SCRATCH = GROUP_STRIDE * (SLAB_BANDS + SLAB_SPECTRA) };

/* The bands that a member takes at once. */
enum { RUN = TEAMS_SHARE_WORK ? 1 : PH_LANES };

/* A short group repeats its last pixel. */
BODY int64_t pixel_of(const ph_fit_args *args, int group, int p) {
    return PH_MIN(group * GROUP + p, args->pixels - 1);
}

/* Past the last band it repeats that, and `used` is zero. */
BODY void read_run(const ph_fit_args *args, int group, int band, double values[GROUP][RUN]) {
    const int bands = args->spectra.bands;
    UNROLL
    for (int p = 0; p < GROUP; p++) {
        const int64_t place = pixel_of(args, group, p) * bands + band;
        const bool is_whole = RUN == 1 || band + RUN <= bands;
        if (is_whole && args->single)
            for (int l = 0; l < RUN; l++)
                values[p][l] = ((const float *)args->values)[place + l];
        else
            for (int l = 0; l < RUN; l++)
                values[p][l] = ph_real_at(args->values, args->single,
                                          place + (is_whole ? l : PH_MIN(l, bands - 1 - band)));
    }
}

/* Of an array with four columns of a group's pixels in each ph_lanes. */
BODY double *lane_at(ph_lanes *lanes, int p, int column) {
    return &lanes[column / PH_LANES * GROUP_STRIDE + p].lane[column % PH_LANES];
}

BODY void fill_slab(ph_team *team, const ph_fit_args *args, int group, int start, int bands,
                    int gaps[GROUP]) {
    TEAM_FOR (team, run, PH_CEIL_DIVIDE(bands, RUN)) {
        double values[GROUP][RUN];
        read_run(args, group, start + run * RUN, values);
        UNROLL
        for (int p = 0; p < GROUP; p++) {
            LANE_LOOP
            for (int l = 0; l < RUN; l++)
                team->scratch[p * BANDS_STRIDE + run * RUN + l] =
                    isnan(values[p][l]) ? 0 : values[p][l];
            for (int l = 0; l < RUN && args->may_miss; l++)
                gaps[p] += isnan(values[p][l]) ? args->spectra.used[start + run * RUN + l] : 0;
        }
    }
}

BODY void correlate(ph_team *team, const ph_fit_args *args, int group, int part) {
    const ph_spectra *spectra = &args->spectra;
    const int first = part * SLAB_SPECTRA, count = PH_MIN(SLAB_SPECTRA, spectra->count - first);
    double *slab = team->scratch;
    ph_lanes *sums = (ph_lanes *)(slab + GROUP * BANDS_STRIDE);
    int gaps[GROUP] = {0};
    TEAM_FOR (team, i, PH_ROUND_UP(count, PH_LANES) * GROUP_STRIDE)
        ((double *)sums)[i] = 0;
    for (int start = 0; start < spectra->bands; start += SLAB_BANDS) {
        const int bands = PH_MIN(SLAB_BANDS, spectra->bands - start);
        fill_slab(team, args, group, start, bands, gaps);
        team_barrier(team);
        for (int j = 0; j < count; j += PH_LANES)
            team_apply(team, sums + j / PH_LANES * GROUP_STRIDE, GROUP, bands, slab, BANDS_STRIDE,
                       1, spectra->unit + (first + j) / PH_LANES * spectra->bands + start);
        team_barrier(team);
    }
    const int pixels = PH_MIN(GROUP, args->pixels - group * GROUP);
    TEAM_FOR_2D (team, j, count, p, pixels)
        args->correlations[pixel_of(args, group, p) * spectra->count + first + j] =
            *lane_at(sums, p, j);
    if (part > 0 || !args->may_miss)
        return;
    UNROLL
    for (int p = 0; p < GROUP; p++) {
        const int32_t all = (int32_t)team_sum(team, gaps[p]);
        TEAM_FOR (team, once, p < pixels)
            args->gaps[group * GROUP + p] = all;
    }
}

BODY int gaps_of(const ph_fit_args *args, int64_t pixel) {
    return args->may_miss ? args->gaps[pixel] : 0;
}

BODY void solve_pixel(ph_team *team, const ph_fit_args *args, int64_t pixel, double *factor) {
    const ph_spectra *spectra = &args->spectra;
    const int gaps = gaps_of(args, pixel);
    const bool is_missing = gaps == spectra->used_bands;
    active_set set = active_set_in(spectra, team->scratch, factor);
    set.single = args->single;
    if (gaps > 0)
        set.gappy_pixel = ph_reals_from(args->values, args->single, pixel * spectra->bands);
    if (!is_missing)
        minimise(team, &set, args->correlations + pixel * set.count);
    double sum = 1;
    if (!is_missing && sums_to_one(&set)) {
        sum = 0;
        TEAM_FOR (team, i, set.count)
            sum += set.point[i] / spectra->lengths[i];
        sum = team_sum(team, sum);
    }
    TEAM_FOR (team, i, set.count)
        ph_set_real(args->coordinates, args->single_coordinates, pixel * set.count + i,
                    is_missing ? NAN : set.point[i] / (spectra->lengths[i] * sum));
}

BODY void solve_near(ph_team *team, const ph_fit_args *args, int pixel, int part) {
    (void)part;
    solve_pixel(team, args, pixel, team->scratch + vectors_size(args->spectra.count));
}

/* A few spectra would leave most of a warp idle, so each thread takes a pixel. */
BODY void solve_alone(ph_team *team, const ph_fit_args *args, int pixel, int part) {
    solve_near(team, args, pixel, part);
}

BODY void solve_far(ph_team *team, const ph_fit_args *args, int item, int part) {
    (void)part;
    double *factor = args->factors + (int64_t)item * ph_factor_size(&args->spectra);
    for (int pixel = item; pixel < args->pixels; pixel += args->teams) {
        solve_pixel(team, args, pixel, factor);
        team_barrier(team);
    }
}

BODY double square_or_zero(double value) {
    return isnan(value) ? 0 : value * value;
}

BODY double sum_of_run(ph_team *team, const double values[RUN]) {
    double sum = 0;
    for (int l = 0; l < RUN; l++)
        sum += values[l];
    return team_sum(team, sum);
}

/* Entries that do not count become NaN. Adds the squares of the others. */
BODY void start_differences(ph_team *team, const ph_fit_args *args, int group, int start, int bands,
                            double squares[RUN]) {
    TEAM_FOR (team, run, PH_CEIL_DIVIDE(bands, RUN)) {
        double values[GROUP][RUN], blanks[RUN];
        read_run(args, group, start + run * RUN, values);
        for (int l = 0; l < RUN; l++)
            blanks[l] = args->spectra.used[start + run * RUN + l] ? 0 : NAN;
        UNROLL
        for (int p = 0; p < GROUP; p++) {
            const double weight = group * GROUP + p < args->pixels;
            double *differences = lane_at((ph_lanes *)team->scratch, p, run * RUN);
            LANE_LOOP
            for (int l = 0; l < RUN; l++) {
                differences[l] = values[p][l] + blanks[l];
                squares[l] += weight * square_or_zero(differences[l]);
            }
        }
    }
}

/* Takes the model, with the coordinates as they were written, from a slab of bands. */
BODY void subtract_model(ph_team *team, const ph_fit_args *args, int group, int start, int bands,
                         ph_lanes *differences) {
    const ph_spectra *spectra = &args->spectra;
    double *slab = team->scratch + GROUP_STRIDE * SLAB_BANDS;
    for (int first = 0; first < spectra->count; first += SLAB_SPECTRA) {
        const int count = PH_MIN(SLAB_SPECTRA, spectra->count - first);
        if (start == 0 || spectra->count > SLAB_SPECTRA)
            TEAM_FOR_2D (team, j, count, p, GROUP)
                slab[p * SPECTRA_STRIDE + j] =
                    ph_real_at(args->coordinates, args->single_coordinates,
                               pixel_of(args, group, p) * spectra->count + first + j);
        team_barrier(team);
        for (int b = 0; b < bands; b += PH_LANES)
            team_apply(team, differences + b / PH_LANES * GROUP_STRIDE, GROUP, count, slab,
                       SPECTRA_STRIDE, 1,
                       spectra->negated + (start + b) / PH_LANES * spectra->count + first);
        team_barrier(team);
    }
}

BODY void record_residual(ph_team *team, const ph_fit_args *args, int pixel, double squares,
                          ph_fit_totals *totals) {
    const int present = args->spectra.used_bands - gaps_of(args, pixel);
    totals->residual_squares += squares;
    totals->missing_pixels += present == 0;
    TEAM_FOR (team, once, args->residual != NULL)
        ph_set_real(args->residual, args->single_residual, pixel,
                    present > 0 ? sqrt(squares / present) : NAN);
    const double limit = args->residual && args->single_residual ? FLT_MAX : HUGE_VAL;
    totals->overflows += present > 0 && !(squares < limit * limit * present);
}

BODY void measure(ph_team *team, const ph_fit_args *args, int group, int part) {
    (void)part;
    const ph_spectra *spectra = &args->spectra;
    const int pixels = PH_MIN(GROUP, args->pixels - group * GROUP);
    ph_lanes *differences = (ph_lanes *)team->scratch;
    double left[GROUP][RUN] = {{0}}, squares[RUN] = {0};
    for (int start = 0; start < spectra->bands; start += SLAB_BANDS) {
        const int bands = PH_MIN(SLAB_BANDS, spectra->bands - start);
        start_differences(team, args, group, start, bands, squares);
        subtract_model(team, args, group, start, bands, differences);
        TEAM_FOR (team, run, PH_CEIL_DIVIDE(bands, RUN)) {
            UNROLL
            for (int p = 0; p < GROUP; p++) {
                LANE_LOOP
                for (int l = 0; l < RUN; l++)
                    left[p][l] += square_or_zero(lane_at(differences, p, run * RUN)[l]);
            }
        }
        team_barrier(team);
    }
    double overflows = 0;
    TEAM_FOR_2D (team, j, spectra->count, p, pixels) {
        const int64_t pixel = pixel_of(args, group, p);
        overflows += gaps_of(args, pixel) < spectra->used_bands &&
                     !isfinite(ph_real_at(args->coordinates, args->single_coordinates,
                                          pixel * spectra->count + j));
    }
    ph_fit_totals totals = args->totals[group];
    totals.squares += sum_of_run(team, squares);
    totals.overflows += team_sum(team, overflows);
    UNROLL
    for (int p = 0; p < GROUP; p++)
        if (p < pixels)
            record_residual(team, args, group * GROUP + p, sum_of_run(team, left[p]), &totals);
    TEAM_FOR (team, once, 1)
        args->totals[group] = totals;
}

typedef struct group_totals {
    const ph_fit_totals *groups;
} group_totals;

BODY void add_group(const group_totals *args, int group, double *totals) {
    totals[0] += args->groups[group].residual_squares;
    totals[1] += args->groups[group].squares;
    totals[2] += args->groups[group].missing_pixels;
    totals[3] += args->groups[group].overflows;
}

TEAM_KERNEL(correlate, ph_fit_args, 32)
TEAM_KERNEL(solve_alone, ph_fit_args, 1)
TEAM_KERNEL(solve_near, ph_fit_args, 32)
TEAM_KERNEL(solve_far, ph_fit_args, 32)
TEAM_KERNEL(measure, ph_fit_args, 32)
LINE_REDUCE_KERNEL(add_group, group_totals, 4, 0)

static void solve(ph_queue *queue, const ph_fit_args *args) {
    enum { MOST_ALONE = 12 };
    const int count = args->spectra.count, vectors = vectors_size(count);
    const int all = vectors + factor_stride(count) * (ph_most_chosen(&args->spectra) + 1);
    /* Twice an odd number keeps a warp's threads in different banks. */
    if (count <= MOST_ALONE)
        launch_solve_alone(queue, args, ph_teams_of(args->pixels, 1, PH_ROUND_UP(all, 2) | 2, 0));
    else if (ph_factor_is_near(&args->spectra))
        launch_solve_near(queue, args, ph_teams_of(args->pixels, 1, all, 0));
    else
        launch_solve_far(queue, args, ph_teams_of(args->teams, 1, vectors, 0));
}

static ph_teams group_teams(const ph_fit_args *args, int parts) {
    return ph_teams_of(PH_CEIL_DIVIDE(args->pixels, GROUP), parts, SLAB_SCRATCH, 0);
}

static void correlate_pixels(ph_queue *queue, const ph_fit_args *args) {
    launch_correlate(queue, args,
                     group_teams(args, PH_CEIL_DIVIDE(args->spectra.count, SLAB_SPECTRA)));
}

static void fit(ph_queue *queue, const ph_fit_args *args) {
    correlate_pixels(queue, args);
    solve(queue, args);
    launch_measure(queue, args, group_teams(args, 1));
}

static void total(ph_queue *queue, const ph_fit_totals *groups, int count, ph_fit_totals *totals) {
    const group_totals args = {groups};
    launch_add_group(queue, &args, count, (double *)totals);
}

PH_TABLE ph_nonnegative_kernels ph_nonnegative_table = {
    .correlate = correlate_pixels, .fit = fit, .total = total};
