/* Kernels that hold a CP model against a block of its tensor. */
#ifndef PH_MODEL_H
#define PH_MODEL_H

#include "kernels/reals.h"

/* A factor's rows are `columns` long, with zeros after the rank. */
typedef struct ph_model {
    int axes, rank, columns;
    bool single;
    int32_t lengths[PARHELION_MAX_AXES]; /* with this rank's rows */
    void *factors[PARHELION_MAX_AXES];
} ph_model;

/* No back end's TILE is larger. */
enum { PH_MODEL_TILE = 64, PH_HOLES_IN_WORD = 32 };

typedef struct ph_model_args {
    ph_model model;
    void *values;
    int32_t first_pixel, pixels;
    uint32_t *holes;                  /* a bit for each value; NULL if none is missing */
    double *live[PARHELION_MAX_AXES]; /* for each row of each factor: 0 if its slice is left out */

    const double *weights; /* NULL for ones */
    double unit;           /* multiplies the model */
    double *spectra;       /* the last factor times those two, column-major, `band_stride` apart */
    int32_t band_stride, teams;
    double *work;    /* PH_MODEL_TILE * rank for each team */
    double *squares; /* PH_MODEL_TILE for each team */
    bool imputes;
} ph_model_args;

typedef struct ph_model_kernels {
    void (*weigh_spectra)(ph_queue *queue, const ph_model_args *args, int rank, int band_stride);
    /* Adds the squares of values minus model to `squares`, in float64, leaving out the holes. If
     * `imputes`, the holes get the model's values. */
    void (*deviate)(ph_queue *queue, const ph_model_args *args);
    void (*total_squares)(ph_queue *queue, const ph_model_args *args, int count, double *total);

    /* These take the number of words of holes. */
    void (*find_live)(ph_queue *queue, const ph_model_args *args, int words); /* sets ones */
    /* Makes a hole, with the value zero, of each NaN and all that is not live. Totals the squares
     * and the number of the other values. */
    void (*hide)(ph_queue *queue, const ph_model_args *args, int words, double *totals);
    void (*reveal)(ph_queue *queue, const ph_model_args *args, int words); /* holes become NaN */
} ph_model_kernels;

PH_DECLARE_TABLE ph_model_kernels ph_model_table;

#endif
