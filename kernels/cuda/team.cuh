/* A team on a GPU: a block, or one warp of it. */
#ifndef PH_CUDA_TEAM_CUH
#define PH_CUDA_TEAM_CUH

#include "kernels/cuda/queue.h"

#include <cuda_pipeline_primitives.h>
#include <float.h>

#define BODY static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_FOR_LOADS _Pragma("unroll 8")
#define LANE_LOOP UNROLL

enum { WARP = 32, MOST_IN_BATCH = 8, TEAMS_SHARE_WORK = 1 };
#define WHOLE_WARP 0xFFFFFFFFU

/* `members` and `batch` are constants once a body is inlined. */
typedef struct ph_team {
    double *scratch;
    int member, members, batch;
} ph_team;

/* How many members go down the rows of a 2-D loop. */
BODY int team_height(const ph_team *team) {
    return team->members == WARP ? WARP / 2 : WARP;
}

BODY int team_width(const ph_team *team) {
    return team->members / team_height(team);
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

#define TEAM_FOR_2D(team, i, rows, j, columns)                                                     \
    _Pragma("unroll 1") for (int i = team_row(team); i < (rows); i += team_height(team))           \
        _Pragma("unroll 1") for (int j = team_column(team); j < (columns); j += team_width(team))

#define TEAM_FOR_LOWER(team, i, rows, j, columns, shift)                                           \
    TEAM_FOR_2D (team, i, rows, j, PH_MIN(columns, i + (shift)))

/* Past its last column, a member repeats its first: a branch would keep the loads apart. */
#define TEAM_SET(team, i, rows, j, columns, place, value)                                          \
    _Pragma("unroll 1") for (int i = team_row(team); i < (rows); i += team_height(team))           \
        _Pragma("unroll 1") for (int j##_first = team_column(team); j##_first < (columns);         \
                                 j##_first += (team)->batch * team_width(team)) {                  \
        double values[MOST_IN_BATCH];                                                              \
        UNROLL                                                                                     \
        for (int u = 0; u < (team)->batch; u++) {                                                  \
            const int ahead = j##_first + u * team_width(team);                                    \
            const int j = ahead < (columns) ? ahead : j##_first;                                   \
            values[u] = (value);                                                                   \
        }                                                                                          \
        UNROLL                                                                                     \
        for (int u = 0; u < (team)->batch; u++) {                                                  \
            const int j = j##_first + u * team_width(team);                                        \
            if (j < (columns))                                                                     \
                place = values[u];                                                                 \
        }                                                                                          \
    }

#define TEAM_SET_LOWER(team, i, rows, j, columns, shift, place, value)                             \
    TEAM_SET(team, i, rows, j, PH_MIN(columns, i + (shift)), place, value)
// NOLINTEND(bugprone-macro-parentheses)

BODY void team_barrier(const ph_team *team) {
    if (team->members == WARP)
        __syncwarp();
    else if (team->members > 1)
        __syncthreads();
}

BODY double team_sum(const ph_team *team, double value) {
    team_barrier(team);
    UNROLL
    for (int distance = team->members / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
}

BODY uint64_t team_largest(const ph_team *team, uint64_t key) {
    team_barrier(team);
#if __CUDA_ARCH__ >= 800
    if (team->members == WARP) {
        const unsigned high = __reduce_max_sync(WHOLE_WARP, (unsigned)(key >> 32));
        return (uint64_t)high << 32 |
               __reduce_max_sync(WHOLE_WARP, key >> 32 == high ? (unsigned)key : 0);
    }
#endif
    for (int distance = team->members / 2; distance > 0; distance /= 2) {
        const uint64_t other = __shfl_xor_sync(WHOLE_WARP, key, distance);
        key = PH_MAX(key, other);
    }
    return key;
}

BODY bool team_takes_part(const ph_team *team, int count) {
    return team->members == WARP || (team->member & -WARP) < count;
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

/* As rsqrt(), without its branch for subnormal and infinite values: this is every pivot's delay. */
BODY double inverse_sqrt_or_zero(double value) {
    double guess = 0;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
    const double error = fma(-value * guess, guess, 1.0);
    const double result = fma(fma(error, 0.375, 0.5), error * guess, guess);
    return value >= DBL_MIN ? result : 0;
}

BODY double serial_sum(const double *values, int count) {
    double sums[4] = {0};
    int i = 0;
#pragma unroll 2
    for (; i + 4 <= count; i += 4) {
        UNROLL
        for (int u = 0; u < 4; u++)
            sums[u] += values[i + u];
    }
    UNROLL
    for (int u = 0; u < 3; u++)
        sums[u] += i + u < count ? values[i + u] : 0;
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

BODY double serial_largest(const double *values, int count) {
    double largest = -HUGE_VAL;
    for (int i = 0; i < count; i++)
        largest = PH_MAX(largest, values[i]);
    return largest;
}

BODY void atomic_add_u64(uint64_t *place, uint64_t value) {
    atomicAdd((unsigned long long *)place, value);
}

BODY void atomic_max_u64(uint64_t *place, uint64_t value) {
    if (*(volatile uint64_t *)place < value)
        atomicMax((unsigned long long *)place, value);
}

BODY int32_t atomic_add_i32(int32_t *place, int32_t value) {
    return atomicAdd(place, value);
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
