/* A team's dense products, on the FP64 tensor cores.
 *
 * In a warp's fragments, lane 4 g + t holds A[g][t], B[g][t], and C[g][2t] and C[g][2t + 1]. */
#ifndef PH_CUDA_PRODUCT_CUH
#define PH_CUDA_PRODUCT_CUH

#include "kernels/cuda/team.cuh"

/* Tiles of 128 are slower: a processor holds only one, and cannot overlap its sums and its loads.
 */
enum { TILE = 64, WIDE_TILE = TILE };
enum { WARP_TILE = 32, STAGE_DEPTH = 16, STAGES = 3 };

/* The margins keep the fragments' loads and stores free of bank conflicts. */
#define STAGE_STRIDE(tile) ((tile) + 4)
#define PRODUCT_STRIDE(tile) ((tile) + 2)
#define PRODUCT_MEMBERS(tile) ((tile) * (tile) / WARP_TILE)
#define PRODUCT_SCRATCH(tile)                                                                      \
    PH_MAX((tile) * PRODUCT_STRIDE(tile), STAGES * 2 * STAGE_DEPTH * STAGE_STRIDE(tile))

#define teams_suffice(queue, teams) true

/* C += A B', for 8 x 4 operands. */
BODY void multiply_8x8(double *c, double a, double b) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[0]), "+d"(c[1])
                 : "d"(a), "d"(b));
#else
    const int t = (int)threadIdx.x & 3;
    for (int k = 0; k < 4; k++) {
        const double left = __shfl_sync(WHOLE_WARP, a, k, 4);
        c[0] += left * __shfl_sync(WHOLE_WARP, b, 8 * t + k);
        c[1] += left * __shfl_sync(WHOLE_WARP, b, 8 * t + 4 + k);
    }
#endif
}

/* Two of those, one above the other: Hopper needs this shape to reach its peak. */
BODY void multiply_16x8(double *c, double upper, double lower, double b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(upper), "d"(lower), "d"(b));
#else
    multiply_8x8(c, upper, b);
    multiply_8x8(c + 2, lower, b);
#endif
}

/* Starts to copy two doubles, or zeros. */
BODY void fetch_pair(double *to, const double *from, bool exists) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"((unsigned)__cvta_generic_to_shared(to)), "l"(from), "r"(exists ? 16 : 0)
                 : "memory");
#else
    *(double2 *)to = exists ? *(const double2 *)from : make_double2(0, 0);
#endif
}

BODY void fetch_operand(const ph_team *team, int tile, double *stage, const double *operand,
                        int stride, int rows, int first, int depth) {
    const int i = 2 * (int)((unsigned)team->member % (tile / 2));
    const int p = (int)((unsigned)team->member / (tile / 2)), step = team->members / (tile / 2);
    if (i >= rows)
        return;
    const double *from = operand + i + (int64_t)(first + p) * stride;
    UNROLL
    for (int q = 0; q < STAGE_DEPTH; q += step) {
        const bool exists = first + p + q < depth;
        fetch_pair(stage + i + (p + q) * STAGE_STRIDE(tile), exists ? from + q * stride : operand,
                   exists);
    }
}

BODY void multiply_stage(double sums[2][4][4], const double *a, const double *b, int stride) {
    UNROLL
    for (int p = 0; p < STAGE_DEPTH; p += 4) {
        double left[4], right[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            left[i] = a[8 * i + p * stride];
            right[i] = b[8 * i + p * stride];
        }
        UNROLL
        for (int i = 0; i < 8; i++)
            multiply_16x8(sums[i / 4][i % 4], left[i / 4 * 2], left[i / 4 * 2 + 1], right[i % 4]);
    }
}

/* Each warp owns a square of the result, while STAGES slices of the operands are in flight. */
BODY void team_product(const ph_team *team, int tile, int m, int n, int k, const double *a,
                       int a_stride, const double *b, int b_stride) {
    const unsigned warp = (unsigned)team->member / WARP, across = tile / WARP_TILE;
    const int row = (int)(warp % across) * WARP_TILE, column = (int)(warp / across) * WARP_TILE;
    const int g = (team->member & (WARP - 1)) >> 2, t = team->member & 3;
    const int stride = STAGE_STRIDE(tile), half = STAGE_DEPTH * stride;
    const bool wanted = row < m && column < n && (a != b || row >= column);
    double sums[2][4][4] = {};

    int filling = 0;
    team_barrier(team);
#pragma unroll 1
    for (int first = 0; first < k + (STAGES - 1) * STAGE_DEPTH; first += STAGE_DEPTH) {
        const bool primed = first >= (STAGES - 1) * STAGE_DEPTH;
        if (primed) {
            __pipeline_wait_prior(STAGES - 2);
            team_barrier(team);
        }
        if (first < k) {
            double *stage = team->scratch + filling * 2 * half;
            fetch_operand(team, tile, stage, a, a_stride, m, first, k);
            fetch_operand(team, tile, stage + half, b, b_stride, n, first, k);
        }
        __pipeline_commit();
        filling = filling + 1 == STAGES ? 0 : filling + 1;
        const double *oldest = team->scratch + filling * 2 * half + g + t * stride;
        if (primed && wanted)
            multiply_stage(sums, oldest + row, oldest + half + column, stride);
    }
    team_barrier(team);
    double *result = team->scratch + row + g + (column + 2 * t) * PRODUCT_STRIDE(tile);
    UNROLL
    for (int i = 0; i < 32; i++)
        result[i / 16 * 16 + i % 4 / 2 * 8 + (i / 4 % 4 * 8 + i % 2) * PRODUCT_STRIDE(tile)] =
            sums[i / 16][i / 4 % 4][i % 4];
    team_barrier(team);
}

/* The 8 x 8 piece of a small product that a warp is making. */
typedef struct fragment {
    int row, column;
    double sums[2];
} fragment;

/* Moves on by some fragments, down each column in turn. Returns whether one is left. */
BODY bool advance(fragment *piece, int count, int m, int n, bool lower) {
    for (piece->row += 8 * count; piece->row >= m && piece->column < n; piece->column += 8)
        piece->row += (lower ? piece->column + 8 : 0) - ((m + 7) & ~7);
    return piece->column < n;
}

BODY void multiply_fragment(fragment *piece, int m, int n, int k, const double *a, const double *b,
                            int stride) {
    const int g = ((int)threadIdx.x & (WARP - 1)) >> 2, t = (int)threadIdx.x & 3;
    a += PH_MIN(piece->row + g, m - 1) + t * stride;
    b += PH_MIN(piece->column + g, n - 1) + t * stride;
    piece->sums[0] = piece->sums[1] = 0;
#pragma unroll 2
    for (int p = 0; p < k; p += 4)
        multiply_8x8(piece->sums, p + t < k ? a[p * stride] : 0, p + t < k ? b[p * stride] : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the indices are declared here
#define TEAM_PRODUCT(team, i, m, j, n, lower, sum, k, a, b, stride, statement)                     \
    do {                                                                                           \
        fragment piece = {0, 0, {0, 0}};                                                           \
        for (int step = (team)->member / WARP; advance(&piece, step, m, n, lower);                 \
             step = (team)->members / WARP) {                                                      \
            multiply_fragment(&piece, m, n, k, a, b, stride);                                      \
            const int i = piece.row + (((team)->member & (WARP - 1)) >> 2);                        \
            UNROLL                                                                                 \
            for (int u = 0; u < 2; u++) {                                                          \
                const int j = piece.column + 2 * ((team)->member & 3) + u;                         \
                const double sum = piece.sums[u];                                                  \
                if (i < (m) && j < ((lower) ? i : (n)))                                            \
                    statement;                                                                     \
            }                                                                                      \
        }                                                                                          \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

/* Adds 4 * `batch` columns to a warp's eight rows, with all their loads in flight at once. */
BODY void apply_columns(double *sums, int batch, bool in_range, int columns, const double *a,
                        int k_stride, const ph_lanes *inputs, int g) {
    double entries[16];
    UNROLL
    for (int q = 0; q < batch; q++)
        entries[q] = in_range && 4 * q < columns ? a[4 * q * k_stride] : 0;
    UNROLL
    for (int q = 0; q < batch; q++)
        multiply_8x8(sums, entries[q], 4 * q < columns ? inputs[4 * q].lane[g % PH_LANES] : 0);
}

BODY void team_apply(const ph_team *team, ph_lanes *sums, int m, int k, const double *a,
                     int m_stride, int k_stride, const ph_lanes *inputs) {
    const int g = (team->member & (WARP - 1)) >> 2, t = team->member & 3;
    const bool in_scratch = __isShared(a);
#pragma unroll 1
    for (int first = team->member / WARP * 8; first < m; first += team->members / WARP * 8) {
        const int i = first + g, batch = in_scratch ? 1 : 16;
        const double *row = a + (int64_t)i * m_stride;
        double mine[2] = {0, 0};
#pragma unroll 1
        for (int p = 0; p < k; p += 4 * batch)
            apply_columns(mine, batch, i < m, k - p - t, row + (int64_t)(p + t) * k_stride,
                          k_stride, inputs + p + t, g);
        if (i < m && 2 * t < PH_LANES) {
            sums[i].lane[2 * t] += mine[0];
            sums[i].lane[2 * t + 1] += mine[1];
        }
    }
}

#endif
