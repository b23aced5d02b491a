/* The kernels that fit pixels by non-negative sums of spectra, in float64. */
#ifndef PH_NONNEGATIVE_H
#define PH_NONNEGATIVE_H

#include "kernels/reals.h"

/* The pixels that one team correlates or measures. */
enum { PH_PIXEL_GROUP = 8 };

/* Spectra in the forms that the kernels read, with zeros in unused bands and spare lanes. Unit
 * spectra are divided by their lengths. To sum to one, they first get one more band, in which all
 * are `level`: on the constraint that adds a constant to the cost, and it makes spectra independent
 * if they are so as points. */
typedef struct ph_spectra {
    int32_t bands, used_bands, count;
    double level;            /* or 0 without the constraint */
    const uint8_t *used;     /* for each band, then zeros to a multiple of PH_LANES */
    const ph_lanes *unit;    /* [spectrum / PH_LANES][band] */
    const ph_lanes *negated; /* [band / PH_LANES][spectrum] */
    const double *gram;      /* of the unit spectra: count x count */
    const double *lengths;
    const double *levels; /* the unit spectra's extra band */
} ph_spectra;

typedef struct ph_fit_totals {
    double residual_squares, squares, missing_pixels, overflows;
} ph_fit_totals;

typedef struct ph_fit_args {
    ph_spectra spectra;
    const void *values; /* pixels x bands */
    int32_t pixels;
    bool single, may_miss;
    double *correlations; /* pixels x count, with the unit spectra */
    int32_t *gaps;        /* how many used bands each pixel misses */
    double *factors;      /* ph_factor_size() for each of `teams`, unless the factor is near */
    int32_t teams;
    void *coordinates, *residual; /* the residual may be NULL */
    bool single_coordinates, single_residual;
    ph_fit_totals *totals; /* added to: one for each group of pixels */
} ph_fit_args;

/* A CPU works on whole vectors of rows, and a GPU wants an odd stride. */
enum { PH_ROW_VECTOR = 8 };

PH_ANYWHERE int ph_most_chosen(const ph_spectra *spectra) {
    return PH_MIN(spectra->count, spectra->used_bands + 1);
}

/* In doubles, on any back end. */
PH_ANYWHERE int ph_factor_size(const ph_spectra *spectra) {
    return (PH_ROUND_UP(spectra->count, PH_ROW_VECTOR) + 1) * (ph_most_chosen(spectra) + 1);
}

/* Whether it fits in a team's scratch memory. */
PH_ANYWHERE bool ph_factor_is_near(const ph_spectra *spectra) {
    return spectra->count <= 40;
}

typedef struct ph_nonnegative_kernels {
    /* Gives only the correlations, and the gaps if pixels may miss bands. */
    void (*correlate)(ph_queue *queue, const ph_fit_args *args);
    /* Gives the coordinates and residuals too. */
    void (*fit)(ph_queue *queue, const ph_fit_args *args);
    void (*total)(ph_queue *queue, const ph_fit_totals *groups, int count, ph_fit_totals *totals);
} ph_nonnegative_kernels;

PH_DECLARE_TABLE ph_nonnegative_kernels ph_nonnegative_table;

#endif
