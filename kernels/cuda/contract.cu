/* The contraction on the tensor cores, at the speed of reading the tensor.
 *
 * Each warp copies just the values that it will multiply into slots of its own, some stages ahead
 * of their use. Which row or k a lane holds is free as long as the matrix agrees, so each lane
 * takes neighbours in memory. A float32 product is one in TF32 of the operands' leading bits, and
 * one in bfloat16 of each operand with the other's remainder. The tensor cores round toward zero,
 * so each stage's sum starts afresh. */
#include "kernels/contract.h"

#include "shapes.h"

enum { WARPS = 4, THREADS = WARPS * WARP, WARP_ROWS = 32, BLOCK_ROWS = WARPS * WARP_ROWS };
enum { QUAD = 4, MOST_GROUPS = 7 };

/* How the tensor is copied: along rows or along k, in pieces of 16 bytes or, where those would not
 * be aligned, in single numbers. */
enum load_form { ALONG_ROWS, ALONG_ROWS_SINGLY, ALONG_K, ALONG_K_SINGLY };

template <typename real> constexpr int IN_PIECE = sizeof(uint4) / sizeof(real);

/* The k of a stage; a lane holds a quarter of them, for each of its four rows. */
template <typename real> constexpr int DEPTH = 128 / sizeof(real);

template <typename real> struct lane_stage {
    real value[QUAD][DEPTH<real> / QUAD];
};

/* A float32 as the tensor cores take it: its leading bits, and in bfloat16 its remainder and
 * itself. */
struct split_float {
    unsigned leading, halves;
};

/* What a lane needs of the matrix for 8 k and 8 columns. */
union alignas(16) fragment_pair {
    split_float splits[2];
    double values[2];
};

BODY bool is_by_rows(int form) {
    return form == ALONG_ROWS || form == ALONG_ROWS_SINGLY;
}

/* The q-th k and the j-th row of a lane. */
template <typename real> BODY int k_of(int t, int q) {
    return (q / IN_PIECE<real> * 4 + t) * IN_PIECE<real> + q % IN_PIECE<real>;
}

template <typename real> BODY int row_of(int g, int j) {
    return (j / IN_PIECE<real> * 8 + g) * IN_PIECE<real> + j % IN_PIECE<real>;
}

/* The two operands of a product have their halves in opposite orders. */
BODY split_float split(float value, bool remainder_first) {
    split_float result = {__float_as_uint(value), 0};
#if __CUDA_ARCH__ >= 800
    result.leading = (result.leading + 0x1000) & 0xFFFFE000U;
    const float remainder = value - __uint_as_float(result.leading);
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;"
        : "=r"(result.halves)
        : "f"(remainder_first ? remainder : value), "f"(remainder_first ? value : remainder));
#else
    (void)remainder_first;
#endif
    return result;
}

#define MULTIPLY(shape_and_types, field)                                                           \
    asm("mma.sync.aligned." shape_and_types                                                        \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                     \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
        : "r"(left[0].field), "r"(left[1].field), "r"(left[2].field), "r"(left[3].field),          \
          "r"(b.splits[0].field), "r"(b.splits[1].field))

/* C += A B for 16 x 8 x 8. */
BODY void multiply_step(float *c, const float *a, const fragment_pair &b) {
#if __CUDA_ARCH__ >= 800
    const split_float left[] = {split(a[0], true), split(a[1], true), split(a[2], true),
                                split(a[3], true)};
    MULTIPLY("m16n8k16.row.col.f32.bf16.bf16", halves);
    MULTIPLY("m16n8k8.row.col.f32.tf32.tf32", leading);
#else
    for (int i = 0; i < 32; i++) {
        const int k = i / 8, side = i / 4 % 2,
                  source = 8 * ((int)threadIdx.x & 3) + 4 * (i % 2) + k;
        c[i % 4] += __shfl_sync(WHOLE_WARP, a[2 * side + i % 4 / 2], k, 4) *
                    __uint_as_float(__shfl_sync(WHOLE_WARP, b.splits[side].leading, source));
    }
#endif
}

BODY void multiply_step(double *c, const double *a, const fragment_pair &b) {
    multiply_16x8(c, a[0], a[1], b.values[0]);
    multiply_16x8(c, a[2], a[3], b.values[1]);
}

BODY fragment_pair pair_of(float first, float second) {
    const fragment_pair pair = {{split(first, false), split(second, false)}};
    return pair;
}

BODY fragment_pair pair_of(double first, double second) {
    fragment_pair pair;
    pair.values[0] = first;
    pair.values[1] = second;
    return pair;
}

/* A stage is this many copies of 16 bytes for each lane. */
enum { PIECES = 8, AHEAD = 2 };
typedef uint4 stage_slots[PIECES][THREADS];

/* Slots hold a lane's values by k and then row if they come along rows, and otherwise the other
 * way. */
template <typename real, int form> BODY int slot_of(int j, int q) {
    return is_by_rows(form) ? q * QUAD + j : j * (DEPTH<real> / QUAD) + q;
}

/* Eight lanes in a row must copy neighbours in memory, or the copies run at two thirds of the
 * speed. Along rows, a lane therefore copies for another. The slots are permuted to avoid bank
 * conflicts. */
typedef struct lane_role {
    int g, t;
} lane_role;

BODY lane_role role_of(bool copies_for_another) {
    const int lane = (int)threadIdx.x % WARP;
    return copies_for_another ? lane_role{lane % 8, lane / 8} : lane_role{lane / 4, lane % 4};
}

BODY int place_of(lane_role role, int form) {
    const int lane = is_by_rows(form) ? 8 * role.t + (role.g ^ 2 * role.t) : 4 * role.g + role.t;
    return (int)threadIdx.x / WARP * WARP + lane;
}

/* The j-th of the warp's rows that this lane copies. */
template <typename real, int form> BODY int copied_row(int j) {
    return form == ALONG_ROWS_SINGLY ? (int)threadIdx.x % WARP
                                     : row_of<real>(role_of(form == ALONG_ROWS).g, j);
}

/* Past `end`, the matrix is zero, so the tensor only repeats its last k. */
template <typename real, int form>
BODY void fetch_stage(stage_slots slots, const real *const rows[QUAD], int64_t k_stride, int first,
                      int end) {
    constexpr int PIECE = IN_PIECE<real>,
                  IN_COPY = form == ALONG_ROWS || form == ALONG_K ? PIECE : 1;
    const int lane = (int)threadIdx.x % WARP;
    UNROLL
    for (int i = 0; i < DEPTH<real> && first < end; i++) {
        const bool has_one_row = form == ALONG_ROWS_SINGLY;
        const lane_role role =
            has_one_row ? lane_role{lane / PIECE % 8, i % QUAD} : role_of(form == ALONG_ROWS);
        const int j = has_one_row ? lane / (8 * PIECE) * PIECE + lane % PIECE : i % QUAD;
        const int slot = slot_of<real, form>(j, i / QUAD), k = first + k_of<real>(role.t, i / QUAD);
        if (slot % IN_COPY != 0)
            continue;
        const real *from = rows[i % QUAD] +
                           (is_by_rows(form) ? min(k, end - 1) * k_stride : min(k, end - IN_COPY));
        __pipeline_memcpy_async((real *)&slots[slot / PIECE][place_of(role, form)] + slot % PIECE,
                                from, IN_COPY * sizeof(real));
    }
    __pipeline_commit();
}

template <typename real, int form> BODY lane_stage<real> take_stage(const stage_slots slots) {
    union {
        uint4 pieces[PIECES];
        real values[DEPTH<real>];
    } taken;
    __pipeline_wait_prior(AHEAD - 1);
    __syncwarp();
    UNROLL
    for (int piece = 0; piece < PIECES; piece++)
        taken.pieces[piece] = slots[piece][place_of(role_of(false), form)];
    lane_stage<real> stage;
    UNROLL
    for (int i = 0; i < DEPTH<real>; i++)
        stage.value[i % QUAD][i / QUAD] = taken.values[slot_of<real, form>(i % QUAD, i / QUAD)];
    return stage;
}

/* Each warp loads one step of 8 k, for all groups of columns. */
template <typename real, int groups>
BODY void load_matrix(real values[groups][2], const ph_contract_args &args, int first, int end,
                      int first_column) {
    const int step = (int)threadIdx.x / WARP, g = (int)threadIdx.x % WARP / 4,
              t = (int)threadIdx.x % 4;
    UNROLL
    for (int i = 0; i < 2 * groups; i++) {
        const int k = first + k_of<real>(t, 2 * step + i % 2),
                  column = first_column + i / 2 * PH_COLUMN_GROUP + g;
        values[i / 2][i % 2] = step < DEPTH<real> / 8 && k < end && column < args.columns
                                   ? ((const real *)args.matrix)[(int64_t)k * args.columns + column]
                                   : 0;
    }
}

template <typename real, int groups>
BODY void multiply_stage(real sums[groups][2][4], const lane_stage<real> &stage,
                         const fragment_pair (*pairs)[THREADS]) {
    UNROLL
    for (int group = 0; group < groups; group++) {
        real fresh[2][4] = {};
        UNROLL
        for (int step = 0; step < DEPTH<real> / 8; step++) {
            const fragment_pair b = pairs[group][step * WARP + threadIdx.x % WARP];
            UNROLL
            for (int half = 0; half < 2; half++) {
                const real *upper = stage.value[2 * half] + 2 * step,
                           *lower = stage.value[2 * half + 1] + 2 * step;
                const real a[] = {upper[0], lower[0], upper[1], lower[1]};
                multiply_step(sizeof(real) == sizeof(float) ? fresh[half] : sums[group][half], a,
                              b);
            }
        }
        UNROLL
        for (int i = 0; i < 8 && sizeof(real) == sizeof(float); i++)
            sums[group][i / 4][i % 4] += fresh[i / 4][i % 4];
    }
}

template <typename real, int groups, int form>
static __global__ void __launch_bounds__(THREADS, groups * sizeof(real) <= 16 ? 3 : 2)
    contract_rows(const __grid_constant__ ph_contract_args args, int passes) {
    extern __shared__ uint4 shared[];
    stage_slots *slots = (stage_slots *)shared;
    fragment_pair(*pairs)[groups][THREADS] = (fragment_pair(*)[groups][THREADS])(slots + AHEAD);
    await_earlier_kernels();
    const int64_t all_rows = args.outer * args.inner, tiles = PH_CEIL_DIVIDE(all_rows, BLOCK_ROWS);
    const int first_column = (int)(blockIdx.x % passes) * groups * PH_COLUMN_GROUP;
    const int part = (int)(blockIdx.x / passes / tiles);
    const int64_t warp_row =
        blockIdx.x / passes % tiles * BLOCK_ROWS + threadIdx.x / WARP * WARP_ROWS;
    const real *rows[QUAD];
    UNROLL
    for (int j = 0; j < QUAD; j++) {
        const int64_t wanted = warp_row + copied_row<real, form>(j);
        const int64_t row = wanted < all_rows ? wanted : 0;
        rows[j] = (const real *)args.tensor + row / args.inner * args.length * args.inner +
                  row % args.inner;
    }
    const int start = (int)min((int64_t)args.length, (int64_t)part * ph_part_length(&args));
    const int end = start + min(args.length - start, ph_part_length(&args));

    real sums[groups][2][4] = {}, values[groups][2];
    UNROLL
    for (int ahead = 0; ahead < AHEAD; ahead++)
        fetch_stage<real, form>(slots[ahead], rows, args.inner, start + ahead * DEPTH<real>, end);
    load_matrix<real, groups>(values, args, start, end, first_column);
    for (int first = start, turn = 0; first < end; first += DEPTH<real>, turn++) {
        UNROLL
        for (int group = 0; group < groups; group++)
            pairs[turn % 2][group][threadIdx.x] = pair_of(values[group][0], values[group][1]);
        load_matrix<real, groups>(values, args, first + DEPTH<real>, end, first_column);
        const lane_stage<real> stage = take_stage<real, form>(slots[turn % AHEAD]);
        __syncthreads();
        fetch_stage<real, form>(slots[turn % AHEAD], rows, args.inner, first + AHEAD * DEPTH<real>,
                                end);
        multiply_stage<real, groups>(sums, stage, pairs[turn % 2]);
    }

    struct alignas(2 * sizeof(real)) two {
        real value[2];
    };
    UNROLL
    for (int i = 0; i < groups * QUAD; i++) {
        const int group = i / QUAD, j = i % QUAD,
                  column = first_column + group * PH_COLUMN_GROUP + 2 * role_of(false).t;
        const int64_t row = warp_row + row_of<real>(role_of(false).g, j);
        if (row >= all_rows || column >= args.columns)
            continue;
        two *place =
            (two *)((real *)args.out + (part * args.part_rows + row) * args.columns + column);
        two result = args.adds ? *place : two{};
        result.value[0] += sums[group][j / 2][j % 2 * 2];
        result.value[1] += sums[group][j / 2][j % 2 * 2 + 1];
        *place = result;
    }
}

template <typename real, int groups> static const void *kernel_for(load_form form) {
    const void *kernels[] = {(const void *)contract_rows<real, groups, ALONG_ROWS>,
                             (const void *)contract_rows<real, groups, ALONG_ROWS_SINGLY>,
                             (const void *)contract_rows<real, groups, ALONG_K>,
                             (const void *)contract_rows<real, groups, ALONG_K_SINGLY>};
    return kernels[form];
}

template <typename real> static const void *kernel_for(int groups, load_form form) {
    if (groups <= 2)
        return groups == 1 ? kernel_for<real, 1>(form) : kernel_for<real, 2>(form);
    return groups == 4 ? kernel_for<real, 4>(form) : kernel_for<real, MOST_GROUPS>(form);
}

static load_form form_of(const ph_contract_args *args) {
    const int64_t run = args->inner == 1 ? args->length : args->inner;
    const bool is_aligned =
        ((uintptr_t)args->tensor | run * ph_real_size(args->single)) % sizeof(uint4) == 0;
    if (args->inner == 1)
        return is_aligned ? ALONG_K : ALONG_K_SINGLY;
    return is_aligned ? ALONG_ROWS : ALONG_ROWS_SINGLY;
}

/* Wide matrices take several passes, in neighbouring blocks that share the tensor through the
 * cache. */
static void contract(ph_queue *queue, const ph_contract_args *args) {
    const int all_groups = args->columns / PH_COLUMN_GROUP;
    int passes = PH_CEIL_DIVIDE(all_groups, MOST_GROUPS);
    const int needed = PH_CEIL_DIVIDE(all_groups, passes), groups = needed <= 2   ? needed
                                                                    : needed <= 4 ? 4
                                                                                  : MOST_GROUPS;
    const int64_t blocks =
        PH_CEIL_DIVIDE(args->outer * args->inner, BLOCK_ROWS) * args->parts * passes;
    void *arguments[] = {(void *)args, &passes};
    if (blocks > 0)
        ph_cuda_launch(queue,
                       (args->single ? kernel_for<float>(groups, form_of(args))
                                     : kernel_for<double>(groups, form_of(args))),
                       (unsigned)blocks, THREADS,
                       AHEAD * sizeof(stage_slots) + 2 * groups * THREADS * sizeof(fragment_pair),
                       arguments);
}

PH_TABLE ph_contract_kernels ph_contract_table = {contract};
