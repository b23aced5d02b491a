/* The levels of aggregation multigrid over any graph, and the cycle that runs through them. */
#ifndef PH_HIERARCHY_H
#define PH_HIERARCHY_H

#include "core/halo.h"
#include "kernels/coarsen.h"
#include "kernels/cycle.h"

enum { PH_MOST_LEVELS = 32 };

typedef struct ph_graph_level {
    ph_graph graph;
    int64_t all_nodes, all_batches; /* of all ranks */
    int32_t batches;                /* of this rank's edges */

    bool shared; /* by several ranks */
    ph_halo halo;
    int32_t rim[2]; /* how many nodes at each end of the numbering hold all next to a ghost */

    /* The first level that rank 0 has to itself. Each rank made `made_nodes` of them. */
    bool gathered;
    int32_t made_nodes;
    ph_halo inbound, outbound;

    /* To the next level, if there is one. */
    int32_t *aggregate, *member_starts, *members;

    ph_floats *rhs, *directions[2], *temporary;
    int step_count;
    ph_inner_steps *steps;
    float *inverse; /* only on a level that is solved directly */
} ph_graph_level;

/* What the host reads back during set-up. */
typedef struct ph_hierarchy_news {
    ph_coarsen_findings findings;
    int32_t count;
} ph_hierarchy_news;

/* It must not move once it is built. */
typedef struct ph_hierarchy {
    parhelion_context *context;
    ph_partition partition; /* work space: of the level being made */
    ph_arena kept, host;
    ph_arena scratch; /* for one level's set-up; its first block is free at all other times */
    ph_hierarchy_news *news;
    ph_coarsen_findings *findings;
    int32_t most_dense_nodes;

    int count; /* ranks other than 0 end with a gathered level, of which they have no nodes */
    ph_graph_level levels[PH_MOST_LEVELS];
    int recorded_level; /* or 0 */
    ph_recording recording;

    /* Equal on all ranks. */
    bool may_float; /* some region may have no mass */
    ph_weakness weakness;
} ph_hierarchy;

/* For `nodes` of the finest level's `all_nodes`, with at least `scratch_bytes` of scratch. */
void ph_hierarchy_reserve(ph_hierarchy *hierarchy, ph_pool *pool, int64_t nodes, int64_t all_nodes,
                          int64_t scratch_bytes);
/* Collective if `shared`, as building and cycling then are. */
parhelion_status ph_hierarchy_prepare(ph_hierarchy *hierarchy, parhelion_context *context,
                                      bool shared);
void ph_hierarchy_release(ph_hierarchy *hierarchy);

/* The caller gives the finest level's graph, counts, halo, rim, `rhs` and `temporary`. */
parhelion_status ph_hierarchy_build(ph_hierarchy *hierarchy, const ph_graph_level *finest);

/* Queues one cycle, from the finest level's `rhs` to the owned nodes of `out`. */
void ph_cycle(const ph_hierarchy *hierarchy, ph_floats *out);

/* ---- The parts of the set-up ---- */

static inline parhelion_status ph_hierarchy_memory_status(const ph_hierarchy *hierarchy) {
    PH_TRY(hierarchy->kept.extra.status);
    PH_TRY(hierarchy->scratch.extra.status);
    return hierarchy->host.extra.status;
}

/* Numbers the aggregates of a level's ghosts as the ghosts of the next level, and plans that one's
 * halo. If it will be gathered, `*ghost_numbers` gets their numbers among all ranks' nodes. */
parhelion_status ph_coarsen_ghosts(ph_hierarchy *hierarchy, ph_graph_level *fine,
                                   int32_t **ghost_numbers);
/* Moves a level, whose arrays on rank 0 have room for all of it, to that rank. The
 * hierarchy's partition must be that of its batches. */
parhelion_status ph_gather_level(ph_hierarchy *hierarchy, ph_graph_level *level,
                                 ph_renumber_args numbers);
parhelion_status ph_invert_level(ph_hierarchy *hierarchy, ph_graph_level *level);
/* Chooses each level's number of inner steps, and records the small levels' work. */
parhelion_status ph_plan_cycle(ph_hierarchy *hierarchy);

#endif
