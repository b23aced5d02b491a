/* Kernels of the multigrid cycle, in float32. A right-hand side is kept divided by the diagonal. */
#ifndef PH_CYCLE_H
#define PH_CYCLE_H

#include "kernels/graph.h"

/* Two flexible CG steps along the directions c and d, for each lane. */
typedef struct ph_inner_steps {
    double c_r[PH_LANES], c_a_c[PH_LANES];
    double d_r[PH_LANES], d_a_d[PH_LANES], d_a_c[PH_LANES];
    ph_floats along_c, along_d;
} ph_inner_steps;

enum { PH_FIRST_STEP_SUMS = 2 * PH_LANES, PH_SECOND_STEP_SUMS = 3 * PH_LANES };

typedef struct ph_sweep_args {
    ph_graph graph;
    ph_floats *rhs;
    const ph_floats *in, *earlier;
    ph_floats *out;
    float damping[2];
    ph_inner_steps *steps;
    int32_t first; /* the node at which a sweep starts */
} ph_sweep_args;

/* A level's solution: c, or with `steps` its combination with d, which may be NULL. */
typedef struct ph_solution {
    const ph_floats *c, *d;
    const ph_inner_steps *steps;
} ph_solution;

typedef struct ph_transfer_args {
    const int32_t *aggregate; /* of each fine node, or -1; NULL to copy the solution */
    const int32_t *member_starts, *members;
    const float *coarse_diagonal;
    ph_floats *fine, *coarse_rhs;
    ph_solution coarse;
    const ph_floats *smoothed; /* prolonging adds this times `damping`, unless it is NULL */
    float damping;
} ph_transfer_args;

typedef struct ph_dense_args {
    int nodes;
    const float *inverse; /* the factor's, in both triangles */
    const float *diagonal;
    const ph_floats *in;
    ph_floats *out;
} ph_dense_args;

typedef void ph_sweep(ph_queue *queue, const ph_sweep_args *args, int count);
typedef void ph_transfer_kernel(ph_queue *queue, const ph_transfer_args *args, int count);

typedef struct ph_cycle_kernels {
    ph_sweep *presmooth; /* two damped Jacobi steps from zero; `in` is the right-hand side */
    ph_sweep *smooth;    /* one, from `in` */
    ph_sweep *residual;  /* of `in` times the damping; not divided by the diagonal */
    ph_transfer_kernel *restrict_to_coarse, *prolong;

    /* `in` is the new direction. The first also puts A in / diagonal in `out`. */
    void (*first_sums)(ph_queue *queue, const ph_sweep_args *args);
    void (*second_sums)(ph_queue *queue, const ph_sweep_args *args); /* `earlier` is c */
    void (*weigh_steps)(ph_queue *queue, ph_inner_steps *steps, int count);
    void (*take_first_step)(ph_queue *queue, const ph_sweep_args *args); /* `in` is first's `out` */

    /* The coarsest level: `in` is its right-hand side. */
    void (*solve_dense)(ph_queue *queue, const ph_dense_args *args, ph_floats *work);
} ph_cycle_kernels;

PH_DECLARE_TABLE ph_cycle_kernels ph_cycle_table;

#endif
