/* Kernels that factor one level of fronts. */
#ifndef PH_FACTOR_H
#define PH_FACTOR_H

#include "kernels/front.h"

/* The pivots that large fronts eliminate at a time, on the CPU and on a GPU. */
enum { PH_BLOCK = 64 };

typedef struct ph_factor_args {
    ph_level level;
    const double *weights;   /* the stencil's */
    const double *inherited; /* the children's updates, ph_update_size(level.child_ring) apart */
    double *updates;         /* ph_update_size(level.ring) apart; work space before that */
    uint64_t *dropped;       /* counts pivots that are not positive; their unknowns become zero */
    int step;                /* which block of pivots */
    bool wide;               /* `update` chooses this itself */
} ph_factor_args;

/* A large panel does not fit in a team's scratch memory. */
PH_ANYWHERE bool ph_is_large(int64_t pivots, int64_t block) {
    return pivots > block / 2;
}

/* The work space of one front, in doubles: a diagonal block, and each tile's column sums. */
PH_ANYWHERE int64_t ph_work_size(int64_t pivots, int64_t ring, int64_t block) {
    if (!ph_is_large(pivots, block))
        return 0;
    return block * (block + PH_CEIL_DIVIDE(pivots, block) + PH_CEIL_DIVIDE(ring, block));
}

typedef void ph_factor_kernel(ph_queue *queue, const ph_factor_args *args);

typedef struct ph_factor_kernels {
    int whole_pivots; /* the most that `whole` should get */
    int block;

    ph_factor_kernel *whole; /* panel and update at once */
    ph_factor_kernel *panel;
    /* A large panel is assembled, and then takes the next three for each step. */
    ph_factor_kernel *assemble;
    ph_factor_kernel *invert; /* the diagonal block */
    ph_factor_kernel *scale;  /* the rest of its columns */
    ph_factor_kernel *trail;  /* later columns */
    ph_factor_kernel *update;
} ph_factor_kernels;

PH_DECLARE_TABLE ph_factor_kernels ph_factor_table;

#endif
