/* The kernel that turns a caller's tensor into dense reals, with NaN for all that is missing. */
#ifndef PH_TENSOR_KERNELS_H
#define PH_TENSOR_KERNELS_H

#include "kernels/reals.h"

/* An array over pixels, in device memory. `band_stride` leads from a pixel to its bands. */
typedef struct ph_strided {
    const void *data;
    bool is_dense;
    int64_t strides[PARHELION_MAX_AXES], band_stride;
} ph_strided;

typedef struct ph_convert_args {
    int pixel_axes;
    int32_t shape[PARHELION_MAX_AXES], bands;
    ph_strided stored, mask; /* the mask's data may be NULL */
    parhelion_type type;
    double scale, offset, nodata; /* NaN if there is no such value */
    double limit;                 /* of a value's magnitude */
    void *out;                    /* may be NULL */
    bool single;
    uint64_t *fault; /* the complement of the first element beyond the limit */
} ph_convert_args;

typedef struct ph_tensor_totals {
    double squares, missing, largest;
} ph_tensor_totals;

typedef struct ph_tensor_kernels {
    void (*convert)(ph_queue *queue, const ph_convert_args *args, int pixels,
                    ph_tensor_totals *totals);
} ph_tensor_kernels;

PH_DECLARE_TABLE ph_tensor_kernels ph_tensor_table;

#endif
