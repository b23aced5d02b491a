/* Compiled without fused multiply-add: both ends of an edge must round its flow alike. */
#include "kernels/image.h"

#include "kernels/exact_sum.h"

enum { SIDES = 4 }; /* east, south, west, north */

BODY int64_t place_of(const ph_view *view, int y, int x, int channel) {
    return y * view->strides[0] + x * view->strides[1] + channel * view->strides[2];
}

BODY double load(const ph_view *view, int y, int x, int channel) {
    if (view->type == PARHELION_ABSENT)
        return view->number;
    const int64_t place = place_of(view, y, x, channel);
    if (view->type == PARHELION_FLOAT64)
        return ((const double *)view->data)[place];
    if (view->type == PARHELION_FLOAT32)
        return ((const float *)view->data)[place];
    if (view->type == PARHELION_UINT8)
        return ((const uint8_t *)view->data)[place];
    return ((const uint16_t *)view->data)[place];
}

BODY void save(const ph_view *view, int y, int x, int channel, double value) {
    if (view->type == PARHELION_FLOAT64)
        ((double *)view->data)[place_of(view, y, x, channel)] = value;
    else
        ((float *)view->data)[place_of(view, y, x, channel)] = (float)value;
}

BODY bool covers(const ph_view *view, int y, int x) {
    return y >= 0 && x >= 0 && y < view->height && x < view->width;
}

BODY int64_t pixel_at(const ph_image_args *args, int y, int x) {
    return (int64_t)y * args->stencil.width + x;
}

/* d, or -1 if the pixel is held. */
BODY double data_weight(const ph_image_args *args, int y, int x, int channel) {
    if (isnan(load(&args->inputs[PH_DATA], y, x, channel)))
        return 0;
    const ph_view *weights = &args->inputs[PH_DATA_WEIGHT];
    const double weight = load(weights, y, x, channel);
    return args->keep_data && (weight > 0 || weights->type == PARHELION_ABSENT) ? -1 : weight;
}

BODY bool is_held(const ph_image_args *args, int y, int x) {
    return args->keep_data && data_weight(args, y, x, args->first_channel) < 0;
}

/* ---- Inspection ---- */

BODY ph_fault fault_of(const ph_image_args *args, int input, double value) {
    const bool is_edge = input == PH_WEIGHT_X || input == PH_WEIGHT_Y;
    if (isnan(value))
        return input == PH_DATA || input == PH_GUESS ? PH_SOUND : PH_NAN;
    if (isinf(value))
        return PH_INFINITE;
    if (value < 0 && (is_edge || input == PH_DATA_WEIGHT || input == PH_GUIDE))
        return PH_NEGATIVE;
    const double size = is_edge ? value * PH_MAX(1, args->smoothness) : fabs(value);
    return size > PH_LARGEST_INPUT ? PH_TOO_LARGE : PH_SOUND;
}

BODY void inspect_input(const ph_image_args *args, int input, int y, int x) {
    const ph_view *view = &args->inputs[input];
    if (view->type == PARHELION_ABSENT || !covers(view, y, x))
        return;
    for (int c = 0; c < view->channels; c++) {
        const double value = load(view, y, x, c);
        const ph_fault fault = fault_of(args, input, value);
        if (fault != PH_SOUND) {
            const uint64_t element = (uint64_t)pixel_at(args, y, x) * view->channels + c;
            atomic_max_u64(&args->inspection->faults[input], ~(element * PH_FAULTS + fault));
        }
        if ((input == PH_WEIGHT_X || input == PH_WEIGHT_Y) && c > 0 && value != load(view, y, x, 0))
            atomic_max_u64(&args->inspection->channels_differ, 1);
    }
}

BODY void inspect_pixel(const ph_image_args *args, int y, int x) {
    UNROLL
    for (int input = 0; input < PH_IMAGE_INPUTS; input++)
        inspect_input(args, input, y, x);
    const double first = data_weight(args, y, x, 0);
    for (int c = 1; c < args->result.channels; c++)
        if (data_weight(args, y, x, c) != first)
            atomic_max_u64(&args->inspection->channels_differ, 1);
}

/* ---- Weights from a guide ---- */

BODY double log_luminance(const ph_view *guide, int y, int x) {
    double light = load(guide, y, x, 0);
    if (guide->channels == 3)
        light = 0.299 * light + 0.587 * load(guide, y, x, 1) + 0.114 * load(guide, y, x, 2);
    if (guide->type == PARHELION_UINT8 || guide->type == PARHELION_UINT16)
        light /= guide->type == PARHELION_UINT8 ? UINT8_MAX : UINT16_MAX;
    return log(light + 1e-4);
}

BODY void weigh_pixel(const ph_image_args *args, int y, int x) {
    const ph_view *guide = &args->inputs[PH_GUIDE];
    const double here = log_luminance(guide, y, x);
    UNROLL
    for (int down = 0; down < 2; down++) {
        const ph_view *weights = &args->inputs[PH_WEIGHT_X + down];
        if (!covers(weights, y, x))
            continue;
        const double step = fabs(log_luminance(guide, y + down, x + 1 - down) - here);
        save(weights, y, x, 0, 1 / (pow(step, args->alpha) + args->epsilon));
    }
}

/* ---- The equations ---- */

typedef struct edge {
    bool exists;
    int y, x;           /* the other end */
    int from_y, from_x; /* the end that stores its weight and gradient */
    double weight;      /* boosted */
} edge;

BODY edge edge_at(const ph_image_args *args, int y, int x, int side) {
    const int down = side % 2, step = side < 2 ? 1 : -1;
    const ph_view *weights = &args->inputs[PH_WEIGHT_X + down];
    edge e;
    e.y = y + step * down;
    e.x = x + step * (1 - down);
    e.from_y = PH_MIN(y, e.y);
    e.from_x = PH_MIN(x, e.x);
    e.exists = covers(weights, e.from_y, e.from_x);
    e.weight = 0;
    if (e.exists)
        e.weight =
            PH_BOOST * load(weights, e.from_y, e.from_x, args->first_channel) * args->smoothness;
    return e;
}

/* The difference that the edge asks for: its other end minus this one. */
BODY double wanted_rise(const ph_image_args *args, const edge *e, int side, int lane) {
    const double gradient = load(&args->inputs[PH_GRADIENT_X + side % 2], e->from_y, e->from_x,
                                 args->first_channel + lane);
    return side < 2 ? gradient : -gradient;
}

BODY double datum(const ph_image_args *args, int y, int x, int lane) {
    return load(&args->inputs[PH_DATA], y, x, args->first_channel + lane);
}

BODY double unboosted_square(double value) {
    return (value * (1 / PH_BOOST)) * (value * (1 / PH_BOOST));
}

#define FOR_LANES(lane, args)                                                                      \
    UNROLL                                                                                         \
    for (int lane = 0; lane < PH_LANES; lane++)                                                    \
        if (lane < (args)->lanes)

/* A held pixel becomes an equation of its own, as heavy as its neighbours', and its edges become
 * their mass. */
BODY void assemble_pixel(const ph_image_args *args, int y, int x, double *totals) {
    const double d = data_weight(args, y, x, args->first_channel);
    const bool held = d < 0;
    double mass = held ? 0 : PH_BOOST * d;
    ph_lanes pull = {{0}}, b = {{0}};
    if (mass > 0)
        FOR_LANES (l, args)
            pull.lane[l] = mass * datum(args, y, x, l);
    const int64_t pixel = pixel_at(args, y, x);
    UNROLL
    for (int side = 0; side < SIDES; side++) {
        const edge e = edge_at(args, y, x, side);
        const bool pulls = e.exists && !held, anchors = pulls && is_held(args, e.y, e.x);
        if (side < 2)
            ph_plane(&args->stencil, PH_EAST + side)[pixel] = pulls && !anchors ? e.weight : 0;
        mass += anchors || held ? e.weight : 0;
        if (pulls)
            FOR_LANES (l, args) {
                pull.lane[l] += anchors ? e.weight * datum(args, e.y, e.x, l) : 0;
                b.lane[l] -= e.weight * wanted_rise(args, &e, side, l);
            }
    }
    mass = held && mass == 0 ? PH_BOOST : mass;
    FOR_LANES (l, args)
        b.lane[l] += held ? mass * datum(args, y, x, l) : pull.lane[l];
    ph_plane(&args->stencil, PH_MASS)[pixel] = mass;
    args->x[pixel] = b;
    if (held || y < args->first_own_row || y - args->first_own_row >= args->own_rows)
        return;
    FOR_LANES (l, args) {
        totals[l] += unboosted_square(b.lane[l]);
        totals[PH_LANES + l] += pull.lane[l];
    }
    totals[2 * PH_LANES] += mass;
}

BODY void start_pixel(const ph_image_args *args, int y, int x) {
    const bool held = is_held(args, y, x);
    ph_lanes value = {{0}};
    FOR_LANES (l, args) {
        const double guess = load(&args->inputs[PH_GUESS], y, x, args->first_channel + l);
        const double unknown = args->guessed[l] && !isnan(guess) ? guess : args->unguessed.lane[l];
        value.lane[l] = held ? datum(args, y, x, l) : unknown;
    }
    args->x[pixel_at(args, y, x)] = value;
}

BODY void measure_pixel(const ph_image_args *args, int row, int x, double *totals) {
    const int y = args->first_own_row + row;
    const ph_lanes here = args->x[pixel_at(args, y, x)];
    const double d = data_weight(args, y, x, args->first_channel);
    ph_lanes residual = {{0}}, lost = {{0}}, magnitude = {{0}};
    if (d > 0)
        FOR_LANES (l, args) {
            residual.lane[l] = PH_BOOST * d * (datum(args, y, x, l) - here.lane[l]);
            magnitude.lane[l] = PH_BOOST * d * fabs(here.lane[l]);
        }
    UNROLL
    for (int side = 0; side < SIDES; side++) {
        const edge e = edge_at(args, y, x, side);
        if (!e.exists || d < 0)
            continue;
        const ph_lanes there = args->x[pixel_at(args, e.y, e.x)];
        FOR_LANES (l, args) {
            const double excess = there.lane[l] - here.lane[l] - wanted_rise(args, &e, side, l);
            add_exactly(&residual.lane[l], &lost.lane[l], e.weight * excess);
            magnitude.lane[l] += e.weight * (fabs(there.lane[l]) + fabs(here.lane[l]));
        }
    }
    FOR_LANES (l, args) {
        residual.lane[l] += lost.lane[l];
        totals[l] += unboosted_square(residual.lane[l]);
        totals[PH_LANES + l] += unboosted_square(magnitude.lane[l]);
        totals[2 * PH_LANES + l] = PH_MAX(totals[2 * PH_LANES + l], here.lane[l]);
        totals[3 * PH_LANES + l] = PH_MAX(totals[3 * PH_LANES + l], -here.lane[l]);
    }
    if (args->correction)
        args->correction[pixel_at(args, y, x)] = residual;
}

BODY void correct_pixel(const ph_image_args *args, int y, int x, double *totals) {
    const int64_t pixel = pixel_at(args, y, x);
    const ph_lanes change = args->correction[pixel];
    ph_lanes value = args->x[pixel];
    FOR_LANES (l, args) {
        value.lane[l] += change.lane[l];
        totals[l] = PH_MAX(totals[l], fabs(change.lane[l]));
    }
    args->x[pixel] = value;
}

BODY void store_pixel(const ph_image_args *args, int row, int x) {
    const int y = args->first_own_row + row;
    const bool held = is_held(args, y, x);
    const ph_lanes value = args->x[pixel_at(args, y, x)];
    FOR_LANES (l, args)
        save(&args->result, row, x, args->first_channel + l,
             held ? datum(args, y, x, l) : value.lane[l]);
}

MAP_KERNEL(inspect_pixel, ph_image_args)
MAP_KERNEL(weigh_pixel, ph_image_args)
REDUCE_KERNEL(assemble_pixel, ph_image_args, 2 * PH_LANES + 1, 0)
MAP_KERNEL(start_pixel, ph_image_args)
REDUCE_KERNEL(measure_pixel, ph_image_args, 2 * PH_LANES, 2 * PH_LANES)
REDUCE_KERNEL(correct_pixel, ph_image_args, 0, PH_LANES)
MAP_KERNEL(store_pixel, ph_image_args)

PH_TABLE ph_image_kernels ph_image_table = {.inspect = launch_inspect_pixel,
                                            .weigh = launch_weigh_pixel,
                                            .assemble = launch_assemble_pixel,
                                            .start = launch_start_pixel,
                                            .measure = launch_measure_pixel,
                                            .correct = launch_correct_pixel,
                                            .store = launch_store_pixel};
