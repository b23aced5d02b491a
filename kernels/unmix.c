#include "kernels/unmix.h"
#include "kernels/ranking.h"

#include "shapes.h"

/* ---- Bands ---- */

enum { PRESENCE_RUN = 64 };

BODY void mark_live(const ph_presence_args *args, int pixel) {
    const int64_t first = (int64_t)pixel * args->bands;
    bool is_live = false;
    for (int band = 0; band < args->bands && !is_live; band++)
        is_live = fabs(ph_real_at(args->values, args->single, first + band)) > 0;
    args->live[pixel] = is_live;
}

/* Every live pixel lacks the band after the last, which so counts them. */
BODY void find_band(const ph_presence_args *args, int run, int band) {
    const int64_t first = (int64_t)run * PRESENCE_RUN;
    bool is_present = false;
    int32_t lacking = 0;
    for (int64_t pixel = first; pixel < PH_MIN(first + PRESENCE_RUN, args->pixels); pixel++)
        if (band == args->bands ||
            isnan(ph_real_at(args->values, args->single, pixel * args->bands + band)))
            lacking += args->live[pixel];
        else
            is_present = true;
    if (is_present && !atomic_load_i32(args->present + band))
        atomic_store_i32(args->present + band, 1);
    if (lacking > 0)
        atomic_add_i32(args->lacking + band, lacking);
}

LINE_KERNEL(mark_live, ph_presence_args)
MAP_KERNEL(find_band, ph_presence_args)

static void find_bands(ph_queue *queue, const ph_presence_args *args) {
    launch_mark_live(queue, args, args->pixels);
    launch_find_band(queue, args, PH_CEIL_DIVIDE(args->pixels, PRESENCE_RUN), args->bands + 1);
}

/* ---- Moments ---- */

/* A fixed place in each run could fall in step with the image's columns. */
BODY int64_t sampled_pixel(int64_t run, int64_t spacing) {
    const uint64_t hash = (uint64_t)run * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    return run * spacing + (int64_t)(hash * (uint64_t)spacing >> 32);
}

/* A pixel that lies in another block, has too many gaps or is skipped becomes a row of zeros. */
BODY void take_sample(ph_team *team, const ph_moments_args *args, int run, int part) {
    (void)part;
    const int64_t pixel = sampled_pixel(args->first_run + run, args->spacing) - args->first_pixel;
    double *row = args->sample + (int64_t)run * args->width;
    const bool is_here = pixel >= 0 && pixel < args->pixels;
    const int bands_here = is_here ? args->bands : 0;
    uint64_t is_live = 0;
    int gaps = 0;
    TEAM_FOR (team, band, bands_here) {
        const double value = ph_real_at(args->values, args->single, pixel * args->bands + band);
        row[band] = args->used[band] ? value * args->scale : 0;
        gaps += args->used[band] && isnan(value);
        is_live |= args->used[band] && fabs(value) > 0;
    }
    gaps = (int)team_sum(team, gaps);
    is_live = team_largest(team, is_live);
    const bool is_kept = is_here && gaps <= args->most_gaps && (is_live || !args->skips_zeros);
    const int kept = is_kept ? args->bands : 0, to_fill = gaps > 0 ? kept : 0;
    TEAM_FOR (team, band, to_fill)
        if (isnan(row[band]))
            row[band] =
                args->scale * ph_interpolate_band(args->values, args->single, pixel * args->bands,
                                                  args->used, args->bands, band);
    TEAM_FOR (team, i, args->width - kept)
        row[kept + i] = kept > 0 && i == 0;
}

BODY void multiply_sample(ph_team *team, const ph_moments_args *args, int tile, int part) {
    const int across = PH_CEIL_DIVIDE(args->width, TILE), width = args->width;
    const int row = tile % across * TILE, column = tile / across * TILE;
    const int length = PH_CEIL_DIVIDE(args->runs, args->parts);
    const int depth = PH_MIN(length, args->runs - part * length);
    if (row < column || depth <= 0)
        return;
    const int m = PH_MIN(TILE, width - row), n = PH_MIN(TILE, width - column);
    const double *sample = args->sample + (int64_t)part * length * width;
    double *moments = args->moments + ((int64_t)part * width + column) * width + row;
    team_product(team, TILE, m, n, depth, sample + row, width, sample + column, width);
    TEAM_FOR_LOWER (team, i, m, j, n, row - column + 1)
        moments[i + (int64_t)j * width] += team->scratch[i + j * PRODUCT_STRIDE(TILE)];
}

BODY void merge_moment(const ph_moments_args *args, int y, int x) {
    double *moment = args->moments + (int64_t)y * args->width + x, sum = 0;
    for (int64_t part = 0; part < args->parts; part++)
        sum += moment[part * args->width * args->width];
    *moment = sum;
}

TEAM_KERNEL(take_sample, ph_moments_args, 32)
TEAM_KERNEL(multiply_sample, ph_moments_args, PRODUCT_MEMBERS(TILE))
MAP_KERNEL(merge_moment, ph_moments_args)

static void add_moments(ph_queue *queue, const ph_moments_args *args) {
    const int across = PH_CEIL_DIVIDE(args->width, TILE);
    launch_take_sample(queue, args, ph_teams_of(args->runs, 1, 2, 0));
    launch_multiply_sample(queue, args,
                           ph_teams_of(across * across, args->parts, PRODUCT_SCRATCH(TILE), 0));
}

static void merge_moments(ph_queue *queue, const ph_moments_args *args) {
    launch_merge_moment(queue, args, args->width, args->width);
}

/* ---- Points ---- */

enum { POINT_BITS = 31, POINT_RUN = TEAMS_SHARE_WORK ? 1 : PH_POINT_GROUP };

BODY float *point_at(const ph_points *points, int point) {
    return points->values +
           (int64_t)(point / PH_POINT_GROUP) * points->dimensions * PH_POINT_GROUP +
           point % PH_POINT_GROUP;
}

BODY bool is_skipped(const ph_place_args *args, int64_t pixel) {
    if (!args->skips_zeros)
        return false;
    for (int band = 0; band < args->bands; band++)
        if (args->used[band] &&
            fabs(ph_real_at(args->values, args->single, pixel * args->bands + band)) > 0)
            return false;
    return true;
}

BODY void fill_gaps(const ph_place_args *args, int64_t pixel) {
    const int64_t dimensions = args->points.dimensions, first = pixel * args->bands;
    for (int band = 0; band < args->bands; band++) {
        if (!args->used[band] || !isnan(ph_real_at(args->values, args->single, first + band)))
            continue;
        const double value =
            ph_interpolate_band(args->values, args->single, first, args->used, args->bands, band);
        for (int d = 0; d < dimensions; d++)
            args->correlations[pixel * dimensions + d] +=
                value * args->components[band * dimensions + d];
    }
}

BODY void place_point(const ph_place_args *args, int pixel) {
    const int dimensions = args->points.dimensions;
    const double *correlations = args->correlations + (int64_t)pixel * dimensions;
    const int gaps = args->gaps ? args->gaps[pixel] : 0;
    const bool is_candidate = gaps <= args->most_gaps && !is_skipped(args, pixel);
    if (is_candidate && gaps > 0)
        fill_gaps(args, pixel);
    float *point = point_at(&args->points, args->first + pixel);
    for (int d = 0; d < dimensions; d++)
        point[d * PH_POINT_GROUP] =
            is_candidate ? (float)((correlations[d] - args->centre[d]) * args->scale) : NAN;
}

/* A ranking key of a positive number is one too, without its sign, and so suits a reduction. */
BODY double ranked_score(double score, int point) {
    const uint64_t key = ph_ranking_key(PH_MAX(score, DBL_MIN), point, POINT_BITS);
    memcpy(&score, &key, sizeof score);
    return fabs(score);
}

BODY void score_points(const ph_search_args *args, int run, double *totals) {
    const int first = run * POINT_RUN, dimensions = args->points.dimensions;
    const float *points = point_at(&args->points, first);
    const bool is_distance = args->score == PH_SCORE_DISTANCE;
    double sums[POINT_RUN] = {0};
    for (int d = 0; d < dimensions; d++) {
        const double weight = args->plane[d];
        LANE_LOOP
        for (int l = 0; l < POINT_RUN; l++) {
            const double value = points[d * PH_POINT_GROUP + l];
            sums[l] += is_distance ? (value - weight) * (value - weight) : value * weight;
        }
    }
    for (int l = 0; l < POINT_RUN; l++) {
        const double height = sums[l] + args->plane[dimensions];
        double score = fabs(height);
        if (args->score != PH_SCORE_HEIGHT)
            args->distances[first + l] = score =
                is_distance ? sums[l] : args->distances[first + l] - height * height;
        if (!isnan(score) && first + l >= args->first) {
            const double ranked = ranked_score(score, first + l);
            totals[0] += 1;
            totals[1] = PH_MAX(totals[1], ranked);
        }
    }
}

BODY void name_winner(const ph_search_args *args, int item) {
    (void)item;
    ph_winner *winner = args->winner;
    if (winner->candidates == 0)
        return;
    uint64_t key = 0;
    memcpy(&key, &winner->score, sizeof key);
    const int point = ph_ranked_index(key, POINT_BITS);
    winner->score = ranked_score(winner->score, 0);
    winner->point = point;
    for (int d = 0; d < args->points.dimensions; d++)
        ((double *)(winner + 1))[d] = point_at(&args->points, point)[d * PH_POINT_GROUP];
}

LINE_KERNEL(place_point, ph_place_args)
LINE_REDUCE_KERNEL(score_points, ph_search_args, 1, 1)
LINE_KERNEL(name_winner, ph_search_args)

static void place(ph_queue *queue, const ph_place_args *args) {
    launch_place_point(queue, args, args->pixels);
}

static void search(ph_queue *queue, const ph_search_args *args) {
    launch_score_points(queue, args, PH_CEIL_DIVIDE(args->points.count, POINT_RUN),
                        (double *)args->winner);
    launch_name_winner(queue, args, 1);
}

PH_TABLE ph_unmix_kernels ph_unmix_table = {.find_bands = find_bands,
                                            .add_moments = add_moments,
                                            .merge_moments = merge_moments,
                                            .place = place,
                                            .search = search};
