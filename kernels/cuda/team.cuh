/* A team on a GPU: a block, or one warp of it. */
#ifndef PH_CUDA_TEAM_CUH
#define PH_CUDA_TEAM_CUH

#include "kernels/cuda/queue.h"

#include <cuda_pipeline_primitives.h>

#define BODY static __device__ __forceinline__
#define RESTRICT __restrict__
#define UNROLL _Pragma("unroll")

enum { WARP = 32, TEAMS_SHARE_WORK = 1 };
#define WHOLE_WARP 0xFFFFFFFFU

/* `members` is a constant once a body is inlined. */
typedef struct ph_team {
    double *scratch;
    int member, members;
} ph_team;

/* How many members go down the rows of a 2-D loop. */
BODY int team_height(const ph_team *team) {
    return team->members == WARP ? WARP / 2 : WARP;
}

BODY int team_row(const ph_team *team) {
    return (int)((unsigned)team->member % team_height(team));
}

BODY int team_column(const ph_team *team) {
    return (int)((unsigned)team->member / team_height(team));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the indices are declared here
#define TEAM_FOR(team, i, count)                                                                   \
    _Pragma("unroll 1") for (int i = (team)->member; i < (count); i += (team)->members)

/* A member stays in its row, so that it can have the loads of several columns in flight. */
#define TEAM_FOR_2D(team, i, rows, j, columns)                                                     \
    _Pragma("unroll 1") for (int i = team_row(team); i < (rows); i += team_height(team))           \
        _Pragma("unroll 4") for (int j = team_column(team); j < (columns);                         \
                                 j += (team)->members / team_height(team))

#define TEAM_FOR_LOWER(team, i, rows, j, columns, shift)                                           \
    TEAM_FOR_2D (team, i, rows, j, PH_MIN(columns, i + (shift)))
// NOLINTEND(bugprone-macro-parentheses)

BODY void team_barrier(const ph_team *team) {
    if (team->members == WARP)
        __syncwarp();
    else
        __syncthreads();
}

/* Every warp sums all the values, which is quicker than a barrier. */
BODY double team_sum(const ph_team *team, const double *values, int count) {
    double sum = 0;
#pragma unroll 1
    for (int i = team->member & (WARP - 1); i < count; i += WARP)
        sum += values[i];
    UNROLL
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(WHOLE_WARP, sum, distance);
    return sum;
}

BODY const double *team_stage(const ph_team *team, double *room, const double *from, int count) {
    TEAM_FOR (team, pair, count / 2)
        __pipeline_memcpy_async(room + 2 * pair, from + 2 * pair, sizeof(double2));
    __pipeline_commit();
    return room;
}

BODY void team_staged(const ph_team *team) {
    __pipeline_wait_prior(0);
    team_barrier(team);
}

BODY double inverse_sqrt(double value) {
    return rsqrt(value);
}

BODY double serial_sum(const double *values, int count) {
    double sum = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

BODY void atomic_add_u64(uint64_t *place, uint64_t value) {
    atomicAdd((unsigned long long *)place, value);
}

BODY void atomic_max_u64(uint64_t *place, uint64_t value) {
    if (*(volatile uint64_t *)place < value)
        atomicMax((unsigned long long *)place, value);
}

BODY int32_t atomic_load_i32(const int32_t *place) {
    return *(const volatile int32_t *)place;
}

BODY void atomic_store_i32(int32_t *place, int32_t value) {
    *(volatile int32_t *)place = value;
}

BODY bool atomic_replace_i32(int32_t *place, int32_t expected, int32_t value) {
    return atomicCAS(place, expected, value) == expected;
}

#endif
