/* Kernels of LSMR (Fong and Saunders, 2011), and of conjugate residuals, which takes the same steps
 * given only A'A. Their scalars stay on the device, and once they are done they change nothing. */
#ifndef PH_KRYLOV_H
#define PH_KRYLOV_H

#include "kernels/lines.h"

#include <float.h>

typedef enum ph_krylov_phase {
    PH_RUNNING,
    PH_FINISHING, /* LSMR moves x one iteration late */
    PH_DONE
} ph_krylov_phase;

enum { PH_KRYLOV_STAGES = 3, PH_STAGE_SUMS = 2 };

/* The recurrences of LSMR, by the paper's names. */
typedef struct ph_lsmr_scalars {
    double alpha_bar, zeta, zeta_bar, rho, rho_bar, c_bar, s_bar;
    double beta_dd, beta_d, rho_d, tau_tilde, theta_tilde; /* for |r| */
    double largest_rho_bar, smallest_rho_bar;
} ph_lsmr_scalars;

typedef struct ph_krylov_state {
    double sums[PH_KRYLOV_STAGES][PH_STAGE_SUMS];
    int32_t phase, passed; /* the estimates passed the test */
    int64_t iterations, max_iterations;
    double tolerance, rhs_norm;
    double norm;          /* a lower bound of the matrix's 2-norm */
    double gradient;      /* the estimate of |A'r| */
    double gradient_goal; /* what that must reach too */
    double condition;

    /* u = along A v + keep u. Neither u nor v is ever normalised. */
    double along, keep, inverse_v;
    double keep_h_bar, step, keep_h;
    ph_lsmr_scalars lsmr;

    double inverse_energy; /* of conjugate residuals' last r'Mr, or 0 */
} ph_krylov_state;

/* With damping, A has a row more for each column, and `u` continues with those. For conjugate
 * residuals, `v` is r, `u` is M r, `h` is the direction, and `h_bar` is M times that. */
typedef struct ph_krylov_args {
    ph_lines lines;        /* what the stage multiplies by */
    const double *in;      /* and what it multiplies */
    const double *product; /* if that has been done */
    int32_t rows, columns; /* this rank's own */
    double damping;        /* squared for conjugate residuals */
    double *u, *v, *h, *h_bar, *x;
    ph_krylov_state *state;
} ph_krylov_args;

/* Holds A'r against each column's own size: against d |x| + sqrt(d) |r|, where d is its square. */
typedef struct ph_column_test {
    const double *gradient, *squares;
    double damping_squared, x, residual;
    double least_square; /* smaller columns are rounding */
} ph_column_test;

typedef void ph_krylov_stage(ph_queue *queue, const ph_krylov_args *args, int count, double *sums);
typedef void ph_krylov_map(ph_queue *queue, const ph_krylov_args *args, int count);

typedef struct ph_krylov_kernels {
    ph_krylov_map *multiply;      /* into `u` */
    ph_krylov_map *square;        /* u = in^2, or ones if `in` is NULL */
    ph_krylov_map *find_diagonal; /* into `u` */
    /* Totals the squares of the ratios, and those over their limits. */
    void (*test_columns)(ph_queue *queue, const ph_column_test *test, int count, double *sums);

    ph_krylov_stage *advance_u; /* totals |u|^2 over A's rows, and over the damping's */
    ph_krylov_stage *advance_v; /* and h, h_bar and x; totals |v|^2 and |x|^2 */
    ph_krylov_map *rotate;      /* one item */

    ph_krylov_stage *subtract; /* v -= M x; totals |v|^2 and |x|^2 */
    ph_krylov_stage *apply;    /* totals r'Mr and |r|^2 */
    ph_krylov_stage *turn;     /* totals |M h|^2 */
    ph_krylov_stage *descend;  /* totals |r|^2 and |x|^2 */
    ph_krylov_map *judge;      /* one item */
} ph_krylov_kernels;

/* How many times too large the residual is. `roundings` of its terms are allowed in any case. */
PH_ANYWHERE double ph_lsmr_excess(const ph_krylov_state *state, double residual, double gradient,
                                  double x, double roundings) {
    const double size = state->rhs_norm + state->norm * x;
    const double limit = fmax(state->tolerance * residual, roundings * DBL_EPSILON * size);
    return fmin(ph_excess(gradient, state->norm * limit),
                ph_excess(residual, state->tolerance * size));
}

PH_ANYWHERE double ph_normal_excess(const ph_krylov_state *state, double residual, double x,
                                    double roundings) {
    return ph_excess(residual, fmax(state->tolerance * state->rhs_norm,
                                    roundings * DBL_EPSILON * state->norm * x));
}

/* Sparse products from the device's own library, for matrices with long lines. */
typedef struct ph_sparse_library {
    const char *version; /* of the library that it was built with */
    /* Products with `lines`, whose arrays stay where they are, go into `out`. `*product` must be
     * closed even after a failure. */
    parhelion_status (*open)(ph_queue *queue, const ph_lines *lines, int32_t span, int32_t entries,
                             const double *in, double *out, void **product);
    void (*multiply)(ph_queue *queue, void *product, const double *in);
    void (*close)(void *product);
} ph_sparse_library;

PH_DECLARE_TABLE ph_krylov_kernels ph_krylov_table;

#endif
