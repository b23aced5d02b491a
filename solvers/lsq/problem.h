/* One set of values of the `lsq` task while it is solved. Calls that return a status are
 * collective.
 *
 * Very large or small inputs are scaled by powers of two, so that their squares stay in range. All
 * numbers here are those of the scaled problem. */
#ifndef PH_LSQ_PROBLEM_H
#define PH_LSQ_PROBLEM_H

#include "solvers/lsq/plan.h"

typedef struct ph_problem {
    parhelion_lsq_plan *plan;
    const ph_backend *backend;
    ph_queue *queue;
    ph_table tables[PH_LSQ_ARRAYS];
    int exponent; /* of the matrix */
    double largest_entry, damping, damping_squared;
    parhelion_lsq_report *report;
} ph_problem;

/* Up to PH_LANES right-hand sides, side by side in device memory. */
typedef struct ph_sides {
    int64_t first;
    int width, exponents[PH_LANES];
    double largest_b[PH_LANES], largest_guess[PH_LANES];
    const double *b, *guess;
} ph_sides;

/* ---- numbers.c ---- */

/* Checks all inputs, and gives the matrix its values. */
parhelion_status ph_take_inputs(ph_problem *p, const parhelion_lsq_arrays *arrays);
ph_sides ph_take_sides(const ph_problem *p, int64_t first, int most);
/* Stores the solutions, and adds their residuals to the report. */
void ph_give_sides(const ph_problem *p, const ph_sides *sides, double *x, const double *residuals,
                   const double *residual_norms);
/* Follows the last of those. */
parhelion_status ph_deliver(const ph_problem *p, const parhelion_array *x);

/* ---- execute.c ---- */

/* With the limits of the report's method. */
ph_iteration ph_start_iteration(const ph_problem *p);
void ph_report_iteration(const ph_problem *p, const ph_iteration *iteration);

/* ---- structured.c ---- */

/* Why a method cannot treat the values, as the end of a sentence; NULL if it can. */
typedef const char *ph_misfit;

/* The report names the method, which is cholesky or multigrid. */
parhelion_status ph_solve_structured(const ph_problem *p, ph_misfit *misfit);

#endif
