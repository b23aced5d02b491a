/* How a kernel is written once. Each file of kernels is compiled for every back end, as C11 or as
 * CUDA, against that back end's "shapes.h", which defines the following.
 *
 * BODY marks a function that kernels inline. These macros turn a body into launch_BODY():
 *
 *   MAP_KERNEL(body, type)                 body(args, y, x), once for each item of a grid
 *   REDUCE_KERNEL(body, type, sums, maxes) body(args, y, x, totals) adds to the first `sums` totals
 *                                          and raises the `maxes` others, from -infinity;
 *                                          they are combined in an order that only the size decides
 *   LINE_KERNEL and LINE_REDUCE_KERNEL     the same two, with one index in place of y and x
 *   TEAM_KERNEL(body, type, members)       body(team, args, item, part), for a group of threads
 *                                          with scratch memory
 *   SIZED_TEAM_KERNEL(body, type)          the same, with the number of members from ph_teams
 *
 * UNROLL goes before a short loop, and LANE_LOOP before one that a CPU should do in one vector.
 * UNROLL_FOR_LOADS lets a GPU have the loads of a long loop in flight.
 *
 * A team writes memory only inside its loops, whose iterations are independent:
 *
 *   TEAM_FOR(team, i, count)
 *   TEAM_FOR_2D(team, i, rows, j, columns)           i should be the contiguous index
 *   TEAM_FOR_LOWER(team, i, rows, j, columns, shift) the same, where j < i + shift
 *   TEAM_SET(team, i, rows, j, columns, place, value)
 *   TEAM_SET_LOWER(team, i, rows, j, columns, shift, place, value)
 *                                         those two loops round `place = value`, which lets a GPU
 *                                         have the loads of several values in flight
 *   TEAM_PRODUCT(team, i, m, j, n, lower, sum, k, a, b, stride, statement)
 *                                         runs `statement` with sum = (A B')[i][j], for small
 *                                         column-major operands; if `lower`, only where j < i
 *
 * Locals outside the loops are equal in all members, and only they decide barriers and returns.
 *
 *   team_barrier(team)
 *   team_sum(team, value)                 barriers that return the sum of the members' doubles, and
 *   team_largest(team, key)               the largest of their uint64_t; for 1 or 32 members
 *   team_takes_part(team, count)          false only for members that get no iteration of a
 *                                         TEAM_FOR, and so may skip what only that loop needs
 *   team_stage(team, room, from, count)   starts to bring values near, into `room` if that helps,
 *                                         and returns where they will be after team_staged(team),
 *                                         a barrier; `count` and both addresses are even in doubles
 *   team_product(team, tile, m, n, k, a, a_stride, b, b_stride)
 *                                         puts A B' at the start of the scratch memory, between
 *                                         barriers; A is m x k and B is n x k, column-major, and m
 *                                         and n are at most `tile`; if a == b, only the lower
 *                                         triangle counts; see PH_PRODUCT_ALIGNMENT
 *   team_apply(team, sums, m, k, a, m_stride, k_stride, inputs)
 *                                         sums += A inputs, for all lanes; it is no barrier
 *
 * TILE and WIDE_TILE are the tiles that team_product() takes, with PRODUCT_MEMBERS(tile) members
 * and PRODUCT_SCRATCH(tile) doubles; the result's columns are PRODUCT_STRIDE(tile) apart.
 * teams_suffice(queue, teams) tells whether so many keep the device busy, and
 * TEAMS_SHARE_WORK whether a team has several members. Integer atomics are relaxed. */
#ifndef PH_LAUNCH_H
#define PH_LAUNCH_H

#include "core/backend.h"

#include <math.h>

/* A GPU's team_product() needs addresses and strides that are multiples of this many doubles. Any
 * back end may read up to PH_PRODUCT_SLACK doubles past an operand's end. */
enum { PH_PRODUCT_ALIGNMENT = 4, PH_PRODUCT_SLACK = 16 };

enum { PH_MOST_TOTALS = 20 };

/* The channels that are solved together. */
enum { PH_LANES = 4 };

typedef struct __attribute__((aligned(16))) ph_lanes {
    double lane[PH_LANES];
} ph_lanes;

typedef struct ph_teams {
    int items, parts; /* one team for each part of each item */
    int scratch;      /* doubles for each team */
    int members;      /* how many could be kept busy, for a SIZED_TEAM_KERNEL */
} ph_teams;

static inline ph_teams ph_teams_of(int items, int parts, int scratch, int members) {
    const ph_teams teams = {items, parts, scratch, members};
    return teams;
}

#define PH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PH_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PH_CEIL_DIVIDE(a, b) (((a) + (b) - 1) / (b))
#define PH_ROUND_UP(a, b) (PH_CEIL_DIVIDE(a, b) * (b))

#ifdef __cplusplus
#define PH_TABLE extern "C" const
#define PH_DECLARE_TABLE extern "C" const
#else
#define PH_TABLE const
#define PH_DECLARE_TABLE extern const
#endif

/* For small functions that both kernels and solvers call. */
#ifdef __CUDACC__
#define PH_ANYWHERE static __host__ __device__ __forceinline__
#else
#define PH_ANYWHERE static inline
#endif

/* How many times its limit a value is. Zero meets any limit. */
PH_ANYWHERE double ph_excess(double value, double limit) {
    return value == 0 ? 0 : value / limit;
}

PH_ANYWHERE void ph_start_totals(double *totals, int sums, int count) {
    for (int i = 0; i < count; i++)
        totals[i] = i < sums ? 0 : -HUGE_VAL;
}

#endif
