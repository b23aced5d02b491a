/* Dense products: BLAS for large ones, and registers for those that would not repay its set-up. */
#include "kernels/cpu/cpu.h"

#include <cblas.h>
#include <stddef.h>

typedef double quad __attribute__((vector_size(4 * sizeof(double)), aligned(8), may_alias));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < (count); i++)

enum { SHALLOW = 48, BLOCK_ROWS = 8, BLOCK_COLUMNS = 4 };

/* Works on whole blocks: it reads into the operands' slack, and writes into the result's margin. */
ENTRY void shallow_product(double *c, ptrdiff_t c_stride, int m, int n, int k, const double *a,
                           ptrdiff_t a_stride, const double *b, ptrdiff_t b_stride) {
    for (int j = 0; j < n; j += BLOCK_COLUMNS)
        for (int i = a == b ? j - j % BLOCK_ROWS : 0; i < m; i += BLOCK_ROWS) {
            quad sums[BLOCK_COLUMNS][2] = {0};
            for (int p = 0; p < k; p++) {
                const quad *column = (const quad *)(a + i + p * a_stride);
                UNROLLED_FOR (q, BLOCK_COLUMNS) {
                    sums[q][0] += column[0] * b[j + q + p * b_stride];
                    sums[q][1] += column[1] * b[j + q + p * b_stride];
                }
            }
            UNROLLED_FOR (q, BLOCK_COLUMNS) {
                quad *column = (quad *)(c + i + (j + q) * c_stride);
                column[0] = sums[q][0];
                column[1] = sums[q][1];
            }
        }
}

void ph_cpu_product(double *c, int c_stride, int m, int n, int k, const double *a, int a_stride,
                    const double *b, int b_stride) {
    if (k <= SHALLOW)
        shallow_product(c, c_stride, m, n, k, a, a_stride, b, b_stride);
    else if (a == b)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, m, k, 1, a, a_stride, 0, c, c_stride);
    else
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, a_stride, b, b_stride,
                    0, c, c_stride);
}

_Static_assert(sizeof(quad) == sizeof(ph_lanes), "a vector holds the lanes of one unknown");

/* Several rows at once hide the latency of each row's chain of additions. */
INLINE void apply_rows(quad *sums, int rows, int k, const double *a, ptrdiff_t m_stride,
                       ptrdiff_t k_stride, const quad *inputs) {
    quad kept[BLOCK_ROWS];
    UNROLLED_FOR (i, rows)
        kept[i] = sums[i];
    for (int p = 0; p < k; p++)
        UNROLLED_FOR (i, rows)
            kept[i] += inputs[p] * a[i * m_stride + p * k_stride];
    UNROLLED_FOR (i, rows)
        sums[i] = kept[i];
}

ENTRY void apply(quad *sums, int m, int k, const double *a, ptrdiff_t m_stride, ptrdiff_t k_stride,
                 const quad *inputs) {
    int i = 0;
    UNROLLED_FOR (halvings, 4) {
        const int rows = BLOCK_ROWS >> halvings;
        for (; i + rows <= m; i += rows)
            apply_rows(sums + i, rows, k, a + i * m_stride, m_stride, k_stride, inputs);
    }
}

void ph_cpu_apply(ph_lanes *sums, int m, int k, const double *a, int m_stride, int k_stride,
                  const ph_lanes *inputs) {
    apply((quad *)sums, m, k, a, m_stride, k_stride, (const quad *)inputs);
}
