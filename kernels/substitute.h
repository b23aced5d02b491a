/* Kernels that take PH_LANES right-hand sides through one level of factored fronts. */
#ifndef PH_SUBSTITUTE_H
#define PH_SUBSTITUTE_H

#include "kernels/front.h"

typedef struct ph_substitute_args {
    ph_level level;
    ph_lanes *x; /* by pixel: forward reads the right-hand side, backward writes the solution */
    ph_lanes *y; /* in the order of elimination: what lies between the two */
    const ph_lanes *inherited; /* what the children pass to their rings, level.child_ring apart */
    ph_lanes *passed;          /* level.ring apart */
} ph_substitute_args;

typedef struct ph_substitute_kernels {
    void (*forward)(ph_queue *queue, const ph_substitute_args *args);
    void (*backward)(ph_queue *queue, const ph_substitute_args *args);
} ph_substitute_kernels;

PH_DECLARE_TABLE ph_substitute_kernels ph_substitute_table;

#endif
