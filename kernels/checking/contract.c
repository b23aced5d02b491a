/* The contraction as its definition says. */
#include "kernels/contract.h"

#include "shapes.h"

BODY void contract_row(const ph_contract_args *args, int part, int row) {
    const int64_t first = (int64_t)part * ph_part_length(args);
    const int64_t end = PH_MIN(args->length, first + ph_part_length(args));
    const int64_t start = row / args->inner * args->length * args->inner + row % args->inner;
    for (int r = 0; r < args->columns; r++) {
        const int64_t place = (part * args->part_rows + row) * args->columns + r;
        double sum = args->adds ? ph_real_at(args->out, args->single, place) : 0;
        for (int64_t k = first; k < end; k++)
            sum += ph_real_at(args->tensor, args->single, start + k * args->inner) *
                   ph_real_at(args->matrix, args->single, k * args->columns + r);
        ph_set_real(args->out, args->single, place, sum);
    }
}

MAP_KERNEL(contract_row, ph_contract_args)

static void contract(ph_queue *queue, const ph_contract_args *args) {
    launch_contract_row(queue, args, args->parts, (int)(args->outer * args->inner));
}

const ph_contract_kernels ph_contract_table = {contract};
