#include "kernels/tensor.h"

#include "shapes.h"

/* An item is a run of elements. A GPU's are one band of a few pixels, to have their loads in
 * flight, and a CPU's are many bands of one pixel, to fill its vectors. */
enum {
    RUN_PIXELS = TEAMS_SHARE_WORK ? 4 : 1,
    RUN_BANDS = TEAMS_SHARE_WORK ? 1 : 128,
    RUN = RUN_PIXELS * RUN_BANDS
};

#define EACH_IN_RUN(i, run)                                                                        \
    LANE_LOOP                                                                                      \
    for (int i = 0; i < (run).length; i++)

BODY int64_t place_of(const ph_convert_args *args, const ph_strided *array, int pixel, int size) {
    if (array->is_dense)
        return (int64_t)pixel * size;
    int64_t place = 0;
    for (int axis = args->pixel_axes - 1; axis > 0; axis--) {
        place += pixel % args->shape[axis] * array->strides[axis];
        pixel /= args->shape[axis];
    }
    return place + pixel * array->strides[0];
}

typedef struct conversion {
    ph_convert_args tensor;
    int pixels;
} conversion;

/* A run of pixels that passes the end repeats the last one. */
typedef struct element_run {
    int pixel, band, length, last_pixel;
} element_run;

BODY int pixel_of(element_run run, int i) {
    return RUN_PIXELS > 1 ? PH_MIN(run.pixel + i, run.last_pixel) : run.pixel;
}

BODY int64_t element_of(const ph_convert_args *args, element_run run, int i) {
    return (int64_t)pixel_of(run, i) * args->bands + run.band + (RUN_BANDS > 1 ? i : 0);
}

// NOLINTBEGIN(bugprone-branch-clone): it does not look inside loops with a pragma
#define LOAD_RUN(type)                                                                             \
    if (args->stored.is_dense)                                                                     \
        EACH_IN_RUN (i, run)                                                                       \
            stored[i] = ((const type *)args->stored.data)[element_of(args, run, i)];               \
    else                                                                                           \
        EACH_IN_RUN (i, run)                                                                       \
        stored[i] = ((const type *)args->stored.data)[strided_place(args, run, i)]

BODY int64_t strided_place(const ph_convert_args *args, element_run run, int i) {
    return place_of(args, &args->stored, pixel_of(run, i), args->bands) +
           (run.band + (RUN_BANDS > 1 ? i : 0)) * args->stored.band_stride;
}

BODY void load_run(const ph_convert_args *args, element_run run, double *stored) {
    if (args->type == PARHELION_FLOAT32) {
        LOAD_RUN(float);
    } else if (args->type == PARHELION_FLOAT64) {
        LOAD_RUN(double);
    } else if (args->type == PARHELION_UINT16) {
        LOAD_RUN(uint16_t);
    } else if (args->type == PARHELION_INT16) {
        LOAD_RUN(int16_t);
    } else {
        LOAD_RUN(uint8_t);
    }
    const uint8_t *mask = (const uint8_t *)args->mask.data;
    if (mask)
        EACH_IN_RUN (i, run)
            stored[i] = mask[place_of(args, &args->mask, pixel_of(run, i), 1)] ? NAN : stored[i];
}

BODY void convert_run(const conversion *all, int y, int x, double *totals) {
    const ph_convert_args *args = &all->tensor;
    const element_run run = {y * RUN_PIXELS, x * RUN_BANDS,
                             RUN_BANDS > 1 ? PH_MIN(RUN_BANDS, args->bands - x * RUN_BANDS) : RUN,
                             all->pixels - 1};
    double values[RUN], sizes[RUN], squares[RUN], missing[RUN];
    load_run(args, run, values);
    EACH_IN_RUN (i, run) {
        const bool is_missing = isnan(values[i]) || values[i] == args->nodata;
        const bool repeats = RUN_PIXELS > 1 && run.pixel + i > run.last_pixel;
        const double value = values[i] * args->scale + args->offset;
        const double held = args->single ? (float)value : value;
        sizes[i] = is_missing ? 0 : fabs(value);
        squares[i] = is_missing || repeats ? 0 : held * held;
        missing[i] = is_missing && !repeats ? 1.0 : 0.0;
        values[i] = is_missing ? NAN : held;
    }
    const double largest = serial_largest(sizes, run.length);
    totals[0] += serial_sum(squares, run.length);
    totals[1] += serial_sum(missing, run.length);
    totals[2] = PH_MAX(totals[2], largest);
    if (largest > args->limit) {
        UNROLL
        for (int i = 0; i < run.length; i++)
            if (sizes[i] > args->limit)
                atomic_max_u64(args->fault, ~(uint64_t)element_of(args, run, i));
    }
    if (args->out && args->single)
        EACH_IN_RUN (i, run)
            ((float *)args->out)[element_of(args, run, i)] = (float)values[i];
    else if (args->out)
        EACH_IN_RUN (i, run)
            ((double *)args->out)[element_of(args, run, i)] = values[i];
}

// NOLINTEND(bugprone-branch-clone)

REDUCE_KERNEL(convert_run, conversion, 2, 1)

static void convert(ph_queue *queue, const ph_convert_args *args, int pixels,
                    ph_tensor_totals *totals) {
    const conversion all = {*args, pixels};
    launch_convert_run(queue, &all, PH_CEIL_DIVIDE(pixels, RUN_PIXELS),
                       PH_CEIL_DIVIDE(args->bands, RUN_BANDS), (double *)totals);
}

PH_TABLE ph_tensor_kernels ph_tensor_table = {.convert = convert};
