/* What the two back ends that run on the host share: scalar operations, and launchers that hand a
 * range of items, or one team, to the back end's own ph_host_*() functions. */
#ifndef PH_HOST_H
#define PH_HOST_H

#include "kernels/launch.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

#define BODY static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")
#define UNROLL_FOR_LOADS
#define LANE_LOOP _Pragma("omp simd")

BODY double inverse_sqrt_or_zero(double value) {
    return value >= DBL_MIN ? 1 / sqrt(value) : 0;
}

BODY double serial_sum(const double *values, int count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

BODY double serial_largest(const double *values, int count) {
    double largest = -HUGE_VAL;
#pragma omp simd reduction(max : largest)
    for (int i = 0; i < count; i++)
        largest = PH_MAX(largest, values[i]);
    return largest;
}

// NOLINTBEGIN(readability-non-const-parameter): the builtins do write
BODY void atomic_add_u64(uint64_t *place, uint64_t value) {
    __atomic_fetch_add(place, value, __ATOMIC_RELAXED);
}

BODY void atomic_max_u64(uint64_t *place, uint64_t value) {
    uint64_t seen = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (seen < value && !__atomic_compare_exchange_n(place, &seen, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED)) {
    }
}

BODY int32_t atomic_add_i32(int32_t *place, int32_t value) {
    return __atomic_fetch_add(place, value, __ATOMIC_RELAXED);
}

BODY int32_t atomic_load_i32(const int32_t *place) {
    return __atomic_load_n(place, __ATOMIC_RELAXED);
}

BODY void atomic_store_i32(int32_t *place, int32_t value) {
    __atomic_store_n(place, value, __ATOMIC_RELAXED);
}

BODY bool atomic_replace_i32(int32_t *place, int32_t expected, int32_t value) {
    return __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}
// NOLINTEND(readability-non-const-parameter)

typedef struct ph_team {
    double *scratch;
    int member;
    ph_queue *queue;
} ph_team;

/* Items [first, end) of a grid `width` wide, counted row by row. */
typedef void ph_range_work(const void *args, int width, int64_t first, int64_t end, double *totals);
typedef void ph_team_work(ph_team *team, const void *args, int item, int part);

typedef struct ph_range_job {
    ph_range_work *work;
    const void *args;
    int height, width, sums, maxes;
    double *totals;
} ph_range_job;

void ph_host_ranges(ph_queue *queue, ph_range_job job);
void ph_host_teams(ph_queue *queue, ph_team_work *work, const void *args, ph_teams teams);

static inline void ph_combine_totals(const ph_range_job *job, const double *partial) {
    for (int i = 0; i < job->sums + job->maxes; i++)
        job->totals[i] =
            i < job->sums ? job->totals[i] + partial[i] : fmax(job->totals[i], partial[i]);
}

#define RANGE_WORK(body, type, sums, loop)                                                         \
    ENTRY void body##_range(const void *shared, int width, int64_t first, int64_t end,             \
                            double *partial) {                                                     \
        const type args = *(const type *)shared;                                                   \
        double totals[PH_MOST_TOTALS];                                                             \
        ph_start_totals(totals, sums, PH_MOST_TOTALS);                                             \
        loop;                                                                                      \
        for (int i = 0; i < PH_MOST_TOTALS; i++)                                                   \
            partial[i] = totals[i];                                                                \
    }

#define OVER_GRID(call)                                                                            \
    for (int y = (int)(first / width), x = (int)(first % width); first < end;                      \
         first++, y += ++x == width, x = x == width ? 0 : x)                                       \
    call
#define OVER_LINE(call)                                                                            \
    (void)width;                                                                                   \
    for (int item = (int)first; item < (int)end; item++)                                           \
    call

#define MAP_KERNEL(body, type)                                                                     \
    RANGE_WORK(body, type, 0, OVER_GRID(body(&args, y, x)))                                        \
    static void launch_##body(ph_queue *queue, const type *args, int height, int width) {          \
        ph_host_ranges(queue, (ph_range_job){body##_range, args, height, width, 0, 0, NULL});      \
    }

#define REDUCE_KERNEL(body, type, sums, maxes)                                                     \
    RANGE_WORK(body, type, sums, OVER_GRID(body(&args, y, x, totals)))                             \
    static void launch_##body(ph_queue *queue, const type *args, int height, int width,            \
                              double *totals) {                                                    \
        ph_host_ranges(queue,                                                                      \
                       (ph_range_job){body##_range, args, height, width, sums, maxes, totals});    \
    }

#define LINE_KERNEL(body, type)                                                                    \
    RANGE_WORK(body, type, 0, OVER_LINE(body(&args, item)))                                        \
    static void launch_##body(ph_queue *queue, const type *args, int count) {                      \
        ph_host_ranges(queue, (ph_range_job){body##_range, args, count, 1, 0, 0, NULL});           \
    }

#define LINE_REDUCE_KERNEL(body, type, sums, maxes)                                                \
    RANGE_WORK(body, type, sums, OVER_LINE(body(&args, item, totals)))                             \
    static void launch_##body(ph_queue *queue, const type *args, int count, double *totals) {      \
        ph_host_ranges(queue, (ph_range_job){body##_range, args, count, 1, sums, maxes, totals});  \
    }

#define SIZED_TEAM_KERNEL(body, type)                                                              \
    ENTRY void body##_team(ph_team *team, const void *args, int item, int part) {                  \
        body(team, args, item, part);                                                              \
    }                                                                                              \
    static void launch_##body(ph_queue *queue, const type *args, ph_teams teams) {                 \
        ph_host_teams(queue, body##_team, args, teams);                                            \
    }

#define TEAM_KERNEL(body, type, members) SIZED_TEAM_KERNEL(body, type)

#define TEAM_SET(team, i, rows, j, columns, place, value)                                          \
    TEAM_FOR_2D (team, i, rows, j, columns)                                                        \
    (place) = (value)
#define TEAM_SET_LOWER(team, i, rows, j, columns, shift, place, value)                             \
    TEAM_FOR_LOWER (team, i, rows, j, columns, shift)                                              \
    (place) = (value)

#define TEAM_PRODUCT(team, i, m, j, n, lower, sum, k, a, b, stride, statement)                     \
    TEAM_FOR_LOWER (team, i, m, j, n, (lower) ? 0 : (n)) {                                         \
        double sum = -0.0;                                                                         \
        UNROLL                                                                                     \
        for (int p = 0; p < (k); p++)                                                              \
            sum += (a)[i + p * (stride)] * (b)[j + p * (stride)];                                  \
        statement;                                                                                 \
    }

#define team_takes_part(team, count) true

#define PRODUCT_STRIDE(tile) ((tile) + 8)
#define PRODUCT_SCRATCH(tile) ((tile) * PRODUCT_STRIDE(tile))

#endif
