/* A small symmetric eigenproblem on the host. */
#ifndef PH_EIGEN_H
#define PH_EIGEN_H

#include "core/error.h"

/* `matrix` is n x n and row-major, with entries whose squares are in range; only those on and above
 * its diagonal count, and they are overwritten. `values` gets the `count` largest eigenvalues, from
 * the largest down, and `vectors` their eigenvectors: n x count, row-major. */
parhelion_status ph_leading_eigenvectors(ph_error *error, double *matrix, int n, int count,
                                         double *values, double *vectors);

/* Four partial sums let a compiler use vectors. */
static inline double ph_dot(const double *a, const double *b, int64_t count) {
    double sums[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int l = 0; l < 4; l++)
            sums[l] += a[i + l] * b[i + l];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline void ph_add_multiple(double *restrict to, double factor, const double *restrict from,
                                   int64_t count) {
    for (int64_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

#endif
