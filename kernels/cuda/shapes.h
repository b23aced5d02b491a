/* Launch shapes on a GPU. See kernels/launch.h. */
#ifndef PH_CUDA_SHAPES_H
#define PH_CUDA_SHAPES_H

#include "kernels/cuda/product.cuh"

#include <math.h>

enum { MAP_THREADS = 256, MOST_MAP_BLOCKS = 1 << 16 };
/* Teams of one warp share a block, since a processor holds only 32 blocks. */
enum { WARP_TEAMS = 4 };

/* A kernel is launched while the one before it runs, which hides most of the gap between them. */
BODY void await_earlier_kernels(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* ---- Maps and reductions ---- */

#define OVER_GRID(call)                                                                            \
    for (unsigned item = blockIdx.x * MAP_THREADS + threadIdx.x, step = gridDim.x * MAP_THREADS,   \
                  y = item / width, x = item % width;                                              \
         y < height;                                                                               \
         x += step % width, y += step / width + (x >= width), x -= x >= width ? width : 0)         \
    call
#define OVER_LINE(call)                                                                            \
    (void)width;                                                                                   \
    for (unsigned item = blockIdx.x * MAP_THREADS + threadIdx.x; item < height;                    \
         item += gridDim.x * MAP_THREADS)                                                          \
    call

static inline int map_blocks(int height, int width, int most) {
    const int64_t needed = PH_CEIL_DIVIDE((int64_t)height * width, MAP_THREADS);
    return (int)PH_MIN(most, PH_MAX(1, needed));
}

BODY double combined(double a, double b, bool is_sum) {
    return is_sum ? a + b : fmax(a, b);
}

/* Combines every thread's totals, and writes them `stride` apart. */
BODY void block_totals(const double *totals, int sums, int maxes, double *result, int stride) {
    __shared__ double of_warp[PH_MOST_TOTALS][MAP_THREADS / WARP];
    UNROLL
    for (int i = 0; i < sums + maxes; i++) {
        double total = totals[i];
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            total = combined(total, __shfl_xor_sync(WHOLE_WARP, total, distance), i < sums);
        if (threadIdx.x % WARP == 0)
            of_warp[i][threadIdx.x / WARP] = total;
    }
    __syncthreads();
    const int i = (int)threadIdx.x;
    if (i >= sums + maxes)
        return;
    double total = of_warp[i][0];
    for (int warp = 1; warp < MAP_THREADS / WARP; warp++)
        total = combined(total, of_warp[i][warp], i < sums);
    result[i * stride] = total;
}

#define MAP_ENTRY(body, type, loop)                                                                \
    static __global__ void body##_kernel(const __grid_constant__ type args, unsigned height,       \
                                         unsigned width) {                                         \
        await_earlier_kernels();                                                                   \
        loop;                                                                                      \
    }

#define REDUCE_ENTRY(body, type, sums, maxes, loop)                                                \
    static __global__ void body##_kernel(const __grid_constant__ type args, unsigned height,       \
                                         unsigned width, double *partial) {                        \
        await_earlier_kernels();                                                                   \
        double totals[(sums) + (maxes)];                                                           \
        ph_start_totals(totals, sums, (sums) + (maxes));                                           \
        loop;                                                                                      \
        block_totals(totals, sums, maxes, partial + blockIdx.x, PH_REDUCE_BLOCKS);                 \
    }

static inline void launch_map(ph_queue *queue, const void *kernel, const void *args, int height,
                              int width) {
    void *arguments[] = {(void *)args, &height, &width};
    ph_cuda_launch(queue, kernel, map_blocks(height, width, MOST_MAP_BLOCKS), MAP_THREADS, 0,
                   arguments);
}

static inline void launch_reduce(ph_queue *queue, const void *kernel, const void *args, int height,
                                 int width, int sums, int maxes, double *totals) {
    void *arguments[] = {(void *)args, &height, &width, (void *)&queue->gpu->partial_totals};
    const int blocks = map_blocks(height, width, PH_REDUCE_BLOCKS);
    ph_cuda_launch(queue, kernel, blocks, MAP_THREADS, 0, arguments);
    ph_cuda_combine(queue, blocks, sums, maxes, totals);
}

#define MAP_KERNEL(body, type)                                                                     \
    MAP_ENTRY(body, type, OVER_GRID(body(&args, (int)y, (int)x)))                                  \
    static void launch_##body(ph_queue *queue, const type *args, int height, int width) {          \
        launch_map(queue, (const void *)body##_kernel, args, height, width);                       \
    }

#define REDUCE_KERNEL(body, type, sums, maxes)                                                     \
    REDUCE_ENTRY(body, type, sums, maxes, OVER_GRID(body(&args, (int)y, (int)x, totals)))          \
    static void launch_##body(ph_queue *queue, const type *args, int height, int width,            \
                              double *totals) {                                                    \
        launch_reduce(queue, (const void *)body##_kernel, args, height, width, sums, maxes,        \
                      totals);                                                                     \
    }

#define LINE_KERNEL(body, type)                                                                    \
    MAP_ENTRY(body, type, OVER_LINE(body(&args, (int)item)))                                       \
    static void launch_##body(ph_queue *queue, const type *args, int count) {                      \
        launch_map(queue, (const void *)body##_kernel, args, count, 1);                            \
    }

#define LINE_REDUCE_KERNEL(body, type, sums, maxes)                                                \
    REDUCE_ENTRY(body, type, sums, maxes, OVER_LINE(body(&args, (int)item, totals)))               \
    static void launch_##body(ph_queue *queue, const type *args, int count, double *totals) {      \
        launch_reduce(queue, (const void *)body##_kernel, args, count, 1, sums, maxes, totals);    \
    }

/* ---- Teams ---- */

#define TEAMS_IN_BLOCK(members) ((members) == 1 ? WARP : (members) == WARP ? WARP_TEAMS : 1)

static inline void launch_teams(ph_queue *queue, const void *kernel, const void *args,
                                ph_teams teams, int members) {
    const int together = TEAMS_IN_BLOCK(members);
    teams.scratch = PH_ROUND_UP(teams.scratch, 2);
    void *arguments[] = {(void *)args, &teams};
    ph_cuda_launch(queue, kernel, PH_CEIL_DIVIDE(teams.items * teams.parts, together),
                   members * together, sizeof(double) * teams.scratch * together, arguments);
}

/* `resident` threads on each processor set the limit on registers. */
#define TEAM_ENTRY(name, body, type, members, batch, resident)                                     \
    static __global__ void __launch_bounds__((members) * TEAMS_IN_BLOCK(members),                  \
                                             (resident) / (members) / TEAMS_IN_BLOCK(members))     \
        name(const __grid_constant__ type args, ph_teams teams) {                                  \
        extern __shared__ double2 shared[];                                                        \
        await_earlier_kernels();                                                                   \
        const unsigned slot = TEAMS_IN_BLOCK(members) > 1 ? threadIdx.x / (members) : 0;           \
        const unsigned index = blockIdx.x * TEAMS_IN_BLOCK(members) + slot;                        \
        const int item = (int)(teams.parts == 1 ? index : index / teams.parts);                    \
        ph_team team = {(double *)shared + slot * teams.scratch, (int)(threadIdx.x % (members)),   \
                        members, batch};                                                           \
        if (item < teams.items)                                                                    \
            body(&team, &args, item, (int)index - item * teams.parts);                             \
    }

/* A team of one warp spends its time waiting on its own chains, so more are kept resident. */
#define TEAM_KERNEL(body, type, members)                                                           \
    TEAM_ENTRY(body##_kernel, body, type, members, MOST_IN_BATCH, (members) == WARP ? 768 : 512)   \
    static void launch_##body(ph_queue *queue, const type *args, ph_teams teams) {                 \
        launch_teams(queue, (const void *)body##_kernel, args, teams, members);                    \
    }

/* Few teams take more members than they can keep busy, to finish sooner. */
static inline int size_class(const ph_queue *queue, ph_teams teams) {
    const int64_t spare = 1024 * (int64_t)queue->gpu->processors / teams.items / teams.parts;
    const int64_t wanted = PH_MAX(teams.members, PH_MIN(spare, 4 * teams.members));
    const bool packs =
        sizeof(double) * (teams.scratch + 1) * WARP_TEAMS <= queue->gpu->most_scratch;
    return (wanted > 48 || !packs) + (wanted > 96) + (wanted > 192);
}

#define SIZED_TEAM_KERNEL(body, type)                                                              \
    TEAM_ENTRY(body##_32, body, type, 32, 1, 1024)                                                 \
    TEAM_ENTRY(body##_64, body, type, 64, 1, 1024)                                                 \
    TEAM_ENTRY(body##_128, body, type, 128, 1, 1024)                                               \
    TEAM_ENTRY(body##_256, body, type, 256, 1, 1024)                                               \
    static void launch_##body(ph_queue *queue, const type *args, ph_teams teams) {                 \
        const void *kernels[] = {(const void *)body##_32, (const void *)body##_64,                 \
                                 (const void *)body##_128, (const void *)body##_256};              \
        const int size = size_class(queue, teams);                                                 \
        launch_teams(queue, kernels[size], args, teams, WARP << size);                             \
    }

#endif
