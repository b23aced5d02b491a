#include "kernels/tensor.h"

#include "shapes.h"

/* A GPU's thread takes this many elements that lie far apart, to have their loads in flight. */
enum { RUN = TEAMS_SHARE_WORK ? 4 : 1 };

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

BODY double stored_at(const void *data, parhelion_type type, int64_t place) {
    switch (type) {
    case PARHELION_UINT8:
        return ((const uint8_t *)data)[place];
    case PARHELION_UINT16:
        return ((const uint16_t *)data)[place];
    case PARHELION_INT16:
        return ((const int16_t *)data)[place];
    default:
        return ph_real_at(data, type == PARHELION_FLOAT32, place);
    }
}

BODY void take_element(const ph_convert_args *args, int pixel, int band, double stored,
                       double *totals) {
    double value = stored * args->scale + args->offset;
    const uint8_t *mask = (const uint8_t *)args->mask.data;
    const bool is_missing = isnan(stored) || stored == args->nodata ||
                            (mask && mask[place_of(args, &args->mask, pixel, 1)]);
    const int64_t element = (int64_t)pixel * args->bands + band;
    value = is_missing ? 0 : value;
    if (!(fabs(value) <= args->limit))
        atomic_max_u64(args->fault, ~(uint64_t)element);
    totals[2] = PH_MAX(totals[2], fabs(value));
    value = args->single ? (float)value : value;
    totals[0] += value * value;
    totals[1] += is_missing;
    if (args->out)
        ph_set_real(args->out, args->single, element, is_missing ? NAN : value);
}

typedef struct conversion {
    ph_convert_args tensor;
    int pixels;
} conversion;

BODY void convert_run(const conversion *all, int run, int band, parhelion_type type,
                      double *totals) {
    const ph_convert_args *args = &all->tensor;
    double stored[RUN];
    UNROLL
    for (int i = 0; i < RUN; i++) {
        const int pixel = PH_MIN(run * RUN + i, all->pixels - 1);
        stored[i] = stored_at(args->stored.data, type,
                              place_of(args, &args->stored, pixel, args->bands) +
                                  band * args->stored.band_stride);
    }
    UNROLL
    for (int i = 0; i < RUN; i++)
        if (run * RUN + i < all->pixels)
            take_element(args, run * RUN + i, band, stored[i], totals);
}

BODY void convert_floats(const conversion *all, int run, int band, double *totals) {
    convert_run(all, run, band, PARHELION_FLOAT32, totals);
}

BODY void convert_any(const conversion *all, int run, int band, double *totals) {
    convert_run(all, run, band, all->tensor.type, totals);
}

REDUCE_KERNEL(convert_floats, conversion, 2, 1)
REDUCE_KERNEL(convert_any, conversion, 2, 1)

static void convert(ph_queue *queue, const ph_convert_args *args, int pixels,
                    ph_tensor_totals *totals) {
    const conversion all = {*args, pixels};
    (args->type == PARHELION_FLOAT32 ? launch_convert_floats : launch_convert_any)(
        queue, &all, PH_CEIL_DIVIDE(pixels, RUN), args->bands, (double *)totals);
}

PH_TABLE ph_tensor_kernels ph_tensor_table = {.convert = convert};
