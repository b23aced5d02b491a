/* LSMR on a sparse matrix, or conjugate residuals on a symmetric one. Steps stay in the range of
 * A', so where several solutions exist, the result is the one nearest the start. */
#ifndef PH_LSMR_H
#define PH_LSMR_H

#include "kernels/krylov.h"
#include "solvers/iterate.h"
#include "solvers/sparse/matrix.h"

/* One of the matrix's two forms. */
typedef struct ph_product {
    ph_lines lines;
    void *library_product; /* NULL if kernels multiply by themselves */
    double *out;           /* NULL if each sum is used as it is made */
} ph_product;

/* It must not move between prepare and release. */
typedef struct ph_lsmr {
    double *x; /* device memory: the result, for this rank's own columns */

    ph_workshop *w;
    const ph_matrix *matrix;
    const ph_sparse_library *library;
    ph_product forward, backward;
    ph_krylov_args args;
    double *squares;        /* of each column of A: the diagonal of A'A */
    ph_krylov_state *state; /* the host's copy */
    int batch;              /* the iterations between two waits */
    ph_recording recording;
} ph_lsmr;

typedef struct ph_lsmr_problem {
    const double *b;      /* device memory, for this rank's rows */
    const double *start;  /* the same, for its columns; NULL for zeros */
    double largest_entry; /* of the matrix */
} ph_lsmr_problem;

typedef struct ph_lsmr_outcome {
    double residual_norm; /* without the damping's rows */
    double condition;
} ph_lsmr_outcome;

parhelion_status ph_lsmr_prepare(ph_lsmr *solver, ph_workshop *w, const ph_matrix *matrix,
                                 bool damped);
/* Follows a change of the matrix's values. The damping is squared for a symmetric matrix. */
parhelion_status ph_lsmr_update(ph_lsmr *solver, double damping);
/* `iteration` brings the limits. */
parhelion_status ph_lsmr_solve(ph_lsmr *solver, const ph_lsmr_problem *problem,
                               ph_iteration *iteration, ph_lsmr_outcome *outcome);
void ph_lsmr_release(ph_lsmr *solver);

/* ---- In lsmr_steps.c ---- */

/* These queue their work. The residual b - A x leaves its norms in the state's first two sums. */
void ph_lsmr_find_residual(const ph_lsmr *solver, const double *b);
void ph_lsmr_take_batch(const ph_lsmr *solver);

#endif
