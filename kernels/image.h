/* Kernels between the arrays of the `image` task and its normal equations. */
#ifndef PH_IMAGE_H
#define PH_IMAGE_H

#include "kernels/stencil.h"

/* The largest magnitude of an input: products of two, and their squares, stay finite. */
#define PH_LARGEST_INPUT 1e70

/* The equations are multiplied by this, so that even subnormal weights factor in full precision. */
#define PH_BOOST 0x1p256

/* An array in device memory, or one number. A shared channel has a stride of zero. */
typedef struct ph_view {
    void *data;
    parhelion_type type; /* PARHELION_ABSENT for `number` */
    int height, width, channels;
    int64_t strides[3];
    double number;
} ph_view;

enum {
    PH_DATA,
    PH_DATA_WEIGHT,
    PH_WEIGHT_X,
    PH_WEIGHT_Y,
    PH_GUIDE,
    PH_GRADIENT_X,
    PH_GRADIENT_Y,
    PH_GUESS,
    PH_IMAGE_INPUTS
};

typedef enum ph_fault {
    PH_SOUND,
    PH_NAN,
    PH_INFINITE,
    PH_NEGATIVE,
    PH_TOO_LARGE,
    PH_FAULTS
} ph_fault;

/* `inspect` starts from zeros. */
typedef struct ph_inspection {
    /* For each input, zero or the complement of: first bad element * PH_FAULTS + its fault. */
    uint64_t faults[PH_IMAGE_INPUTS];
    uint64_t channels_differ; /* they need a matrix each */
} ph_inspection;

/* Over the pixels that are not held. Only `rhs_squared` is not boosted. */
typedef struct ph_assembly {
    double rhs_squared[PH_LANES];
    double mass_times_data[PH_LANES], mass;
} ph_assembly;

/* Rows are counted from the first that the rank holds, which may be a ghost; but `result` and the
 * kernels `measure` and `store` have only the rank's own rows. */
typedef struct ph_image_args {
    int first_own_row, own_rows;
    ph_view inputs[PH_IMAGE_INPUTS], result;
    double smoothness, alpha, epsilon;
    bool keep_data;
    int first_channel, lanes; /* the channels being solved, which share a matrix */
    bool guessed[PH_LANES];
    ph_lanes unguessed;
    ph_stencil stencil;
    ph_lanes *x;
    ph_lanes *correction; /* NULL unless the solve iterates */
    ph_inspection *inspection;
} ph_image_args;

typedef void ph_image_map(ph_queue *queue, const ph_image_args *args, int height, int width);
typedef void ph_image_reduce(ph_queue *queue, const ph_image_args *args, int height, int width,
                             double *totals);

typedef struct ph_image_kernels {
    ph_image_map *inspect;
    ph_image_map *weigh; /* fills the float64 views of weight_x and weight_y from the guide */
    ph_image_reduce
        *assemble;       /* the stencil, and the right-hand side b in `x`; totals ph_assembly */
    ph_image_map *start; /* x = the data if held, the guess if `guessed`, or `unguessed` */
    ph_image_reduce *measure; /* the residual into `correction`; totals ph_measures, unboosted */
    ph_image_reduce *correct; /* x += correction; totals the largest change */
    ph_image_map *store;
} ph_image_kernels;

PH_DECLARE_TABLE ph_image_kernels ph_image_table;

#endif
