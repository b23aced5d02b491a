/* The contraction on BLAS, with a thread for each tile of the result. */
#include "kernels/contract.h"

#include "shapes.h"

#include <cblas.h>

enum { TILE_ROWS = 512 };

static void multiply_tile(ph_team *team, const void *shared, int item, int part) {
    (void)team;
    const ph_contract_args *args = shared;
    const bool single = args->single, is_last_axis = args->inner == 1;
    const int64_t side = is_last_axis ? args->outer : args->inner,
                  tiles = PH_CEIL_DIVIDE(side, TILE_ROWS);
    const int64_t outer = item / tiles, first_row = item % tiles * TILE_ROWS;
    const int64_t first = PH_MIN(args->length, (int64_t)part * ph_part_length(args));
    const int rows = (int)PH_MIN(TILE_ROWS, side - first_row), n = args->columns;
    const int depth = (int)PH_MIN(ph_part_length(args), args->length - first);
    const int stride = is_last_axis ? PH_MAX(1, args->length) : (int)args->inner;
    const void *a =
        ph_reals_from(args->tensor, single,
                      is_last_axis ? first_row * args->length + first
                                   : (outer * args->length + first) * args->inner + first_row);
    const void *b = ph_reals_from(args->matrix, single, first * n);
    void *c = ph_reals_from(args->out, single,
                            (part * args->part_rows + outer * args->inner + first_row) * n);
    const enum CBLAS_TRANSPOSE form = is_last_axis ? CblasNoTrans : CblasTrans;
    if (single)
        cblas_sgemm(CblasRowMajor, form, CblasNoTrans, rows, n, depth, 1, a, stride, b, n,
                    args->adds, c, n);
    else
        cblas_dgemm(CblasRowMajor, form, CblasNoTrans, rows, n, depth, 1, a, stride, b, n,
                    args->adds, c, n);
}

static void contract(ph_queue *queue, const ph_contract_args *args) {
    const int64_t tiles = args->inner == 1 ? PH_CEIL_DIVIDE(args->outer, TILE_ROWS)
                                           : args->outer * PH_CEIL_DIVIDE(args->inner, TILE_ROWS);
    ph_host_teams(queue, multiply_tile, args, ph_teams_of((int)tiles, args->parts, 0, 1));
}

const ph_contract_kernels ph_contract_table = {contract};
