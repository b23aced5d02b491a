/* Kernels between the arrays of the `image` task and its normal equations. */
#ifndef PH_IMAGE_H
#define PH_IMAGE_H

#include "kernels/stencil.h"

/* The largest magnitude of an input: products of two, and their squares, stay finite. */
#define PH_LARGEST_INPUT 1e70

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

/* For each lane, over the pixels that are not held; `largest_x` is over all. */
typedef struct ph_measures {
    double residual_squared[PH_LANES], rounding_squared[PH_LANES], largest_x[PH_LANES];
} ph_measures;

typedef struct ph_image_args {
    ph_view inputs[PH_IMAGE_INPUTS], result;
    double smoothness, alpha, epsilon;
    bool keep_data;
    int first_channel, lanes; /* the channels being solved, which share a matrix */
    ph_stencil stencil;
    ph_lanes *x;
    ph_lanes *correction; /* NULL unless the solve is refined */
    ph_inspection *inspection;
} ph_image_args;

typedef void ph_image_map(ph_queue *queue, const ph_image_args *args, int height, int width);
typedef void ph_image_reduce(ph_queue *queue, const ph_image_args *args, int height, int width,
                             double *totals);

typedef struct ph_image_kernels {
    ph_image_map *inspect;
    ph_image_map *weigh;       /* fills the float64 views of weight_x and weight_y from the guide */
    ph_image_reduce *assemble; /* the stencil, and the right-hand side b in `x`; totals |b|^2 */
    ph_image_reduce *measure;  /* the residual into `correction`; totals ph_measures */
    ph_image_reduce *correct;  /* x += correction; totals the largest change */
    ph_image_map *store;
} ph_image_kernels;

PH_DECLARE_TABLE ph_image_kernels ph_image_table;

#endif
