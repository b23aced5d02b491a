/* Kernels of the outer flexible CG. Its solution and residual are in float64. Directions
 * are in float32: any vector will do as one, as long as the residual follows it exactly. */
#ifndef PH_CONJUGATE_H
#define PH_CONJUGATE_H

#include "kernels/graph.h"

typedef struct ph_survey {
    double largest_r[PH_LANES], largest_diagonal;
} ph_survey;

/* With the matrix and the residual times the graph's scale. */
typedef struct ph_projection {
    double z_r[PH_LANES], z_a_z[PH_LANES], z_a_p[PH_LANES], p_r[PH_LANES];
    double largest_z[PH_LANES];
} ph_projection;

typedef struct ph_residual_size {
    double squared[PH_LANES]; /* of `unit` times r */
    double largest[PH_LANES];
} ph_residual_size;

typedef struct ph_conjugate_args {
    ph_graph graph;
    ph_lanes *x, *r;
    ph_floats *rhs; /* the cycle's: r times the graph's scale and `gain`, over the diagonal */
    ph_floats *z, *p;
    ph_lanes gain, along_p;
    ph_floats keep_p;
    double unit;
} ph_conjugate_args;

typedef void ph_conjugate_kernel(ph_queue *queue, const ph_conjugate_args *args, int count,
                                 double *totals);

typedef struct ph_conjugate_kernels {
    ph_conjugate_kernel *survey; /* totals a ph_survey */
    /* Gives a finest level that is not a grid its float32 weights, masses and diagonal. */
    void (*narrow)(ph_queue *queue, const ph_graph *graph, int count);
    /* p = z + keep_p p and x += along_p p, from the lowest ghost on; totals the ends of
     * ph_measures. */
    ph_conjugate_kernel *move;
    ph_conjugate_kernel *follow;  /* r -= along_p A p, and a new `rhs`; totals ph_residual_size */
    ph_conjugate_kernel *project; /* totals a ph_projection */
} ph_conjugate_kernels;

PH_DECLARE_TABLE ph_conjugate_kernels ph_conjugate_table;

#endif
