/* The directions in which a tensor's pixels vary most. */
#ifndef PH_PRINCIPAL_H
#define PH_PRINCIPAL_H

#include "solvers/spectral/tensor.h"

/* The work on the host grows with the cube of the bands. */
enum { PH_MOST_PRINCIPAL_BANDS = 8192 };

/* All arrays are the caller's, in host memory. X has a row for each pixel of a sample that depends
 * only on the tensor's shape, less those with too many gaps. Sums over the sample are scaled up
 * to the whole tensor. */
typedef struct ph_principal {
    int count;           /* at most the number of bands */
    bool centred;        /* X has its mean pixel taken away */
    int most_gaps;       /* in a pixel's used bands; they are interpolated */
    bool skips_zeros;    /* X lacks the pixels that are zero in all used bands */
    const uint8_t *used; /* for each band, or NULL for all; the others count as zero */

    double *vectors; /* bands x count, row-major: the leading eigenvectors of X'X, orthonormal */
    double *values;  /* count: their eigenvalues, largest first; 0 if lost in rounding */
    double *mean;    /* for each band; may be NULL */
    double trace;    /* of X'X */
    double sampled;  /* the rows of X */
} ph_principal;

/* The device memory that it takes from the workshop's scratch. */
int64_t ph_principal_bytes(const ph_tensor *t);
/* Collective. All ranks get the same bits. */
parhelion_status ph_find_principal(ph_tensor *t, ph_principal *principal);

#endif
