/* Kernels that build the next level of multigrid from a graph. */
#ifndef PH_COARSEN_H
#define PH_COARSEN_H

#include "kernels/front.h"
#include "kernels/graph.h"

/* How weak the ties of some cluster of nodes are. Rounding in float32 blurs the error of a weak
 * one, and can hide that of a faint one. */
typedef enum ph_weakness { PH_FIRM, PH_WEAK, PH_FAINT } ph_weakness;

typedef struct ph_coarsen_findings {
    uint64_t weakness;
    uint64_t isolated; /* not zero if some cluster has neither mass nor ties */
    uint64_t dropped;  /* the coarsest level's zero pivots */
    /* How many coarse nodes at each end of the numbering hold all that have ghost neighbours. */
    uint64_t rim[2];
} ph_coarsen_findings;

/* Each kernel fills the fields on its line; those marked + are then scanned. */
typedef struct ph_coarsen_args {
    ph_graph graph, coarse;
    int32_t *aggregate, *parents, *numbers; /* pair: numbers+ */
    int32_t *member_starts, *slots;         /* number: member_starts+, from zeros; and aggregate */
    int32_t *members, *room_starts;         /* collect: room_starts+ */
    ph_edge *room; /* merge: and `numbers`, the coarse masses, diagonal and starts+ */
    uint32_t salt;
    ph_coarsen_findings *findings;
} ph_coarsen_args;

/* Gives a rank's part of a graph the numbers that it has in the whole. */
typedef struct ph_renumber_args {
    ph_graph graph;
    int32_t batches, first_node, first_batch;
    const int32_t *ghost_numbers;
} ph_renumber_args;

/* Hands a small graph to the kernels of factor.h, as the update of a lone front's only child. */
typedef struct ph_densify_args {
    ph_graph graph;
    ph_shape shape;
    ph_front *fronts;
    ph_shape *shapes;
    ph_row *rows;
    double *update; /* starts from zeros */
    const double *panel;
    float *inverse;
    ph_coarsen_findings *findings;
} ph_densify_args;

typedef void ph_coarsen_kernel(ph_queue *queue, const ph_coarsen_args *args);

typedef struct ph_coarsen_kernels {
    ph_coarsen_kernel *pair, *number, *collect, *merge, *compact;
    void (*renumber)(ph_queue *queue, const ph_renumber_args *args);
    void (*densify)(ph_queue *queue, const ph_densify_args *args);
    void (*mirror)(ph_queue *queue, const ph_densify_args *args); /* fills `inverse` */
} ph_coarsen_kernels;

PH_DECLARE_TABLE ph_coarsen_kernels ph_coarsen_table;

#endif
