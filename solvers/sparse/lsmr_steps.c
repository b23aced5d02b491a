/* The work of LSMR on the device: its memory, its products and the order of its kernels. */
#include "core/move.h"
#include "solvers/sparse/lsmr.h"

enum {
    /* A thread for each line outruns the library on short lines, since it also does the rest of the
     * stage, and on a small matrix, since it needs fewer launches. */
    LONGEST_OWN_LINE = 256,
    MOST_OWN_MEAN_LENGTH = 7,
    FEW_ENTRIES = 30000,
    /* A wait costs about as much as this many entries, and so may a batch's needless end. */
    ENTRIES_IN_BATCH = 50000000,
    LONGEST_BATCH = 32
};

/* ---- Steps ---- */

/* Lines may be few and long, or so few and short that one thread is fastest. */
static void weigh_lines(const ph_lsmr *solver, ph_queue *queue, int lines) {
    enum { NUMBERS_BESIDE_ENTRIES = 4 };
    if (solver->w->backend->weigh_items)
        solver->w->backend->weigh_items(
            queue, lines ? NUMBERS_BESIDE_ENTRIES + solver->matrix->entries / lines : 0);
}

static void multiply(const ph_lsmr *solver, ph_queue *queue, const ph_product *product,
                     ph_krylov_args *args) {
    args->lines = product->lines;
    args->product = NULL;
    if (product->library_product) {
        solver->library->multiply(queue, product->library_product, args->in);
    } else if (product->out) {
        ph_krylov_args plain = *args;
        plain.u = product->out;
        weigh_lines(solver, queue, product->lines.count);
        solver->w->backend->krylov->multiply(queue, &plain, product->lines.count);
        weigh_lines(solver, queue, 0);
    }
    args->product = product->out;
}

static void run_stage(const ph_lsmr *solver, ph_queue *queue, ph_krylov_stage *kernel,
                      const ph_krylov_args *args, int count, int stage) {
    weigh_lines(solver, queue, count);
    kernel(queue, args, count, args->state->sums[stage]);
    weigh_lines(solver, queue, 0);
    ph_workshop_reduce(solver->w, args->state->sums[stage], PH_STAGE_SUMS, PARHELION_SUM);
}

static ph_krylov_args multiply_forward(const ph_lsmr *solver, ph_queue *queue, double *in) {
    ph_krylov_args args = solver->args;
    ph_update_ghosts(solver->w->context, &solver->matrix->ghosts, in, 1);
    args.in = in;
    multiply(solver, queue, &solver->forward, &args);
    return args;
}

static void bidiagonalise(const ph_lsmr *solver, ph_queue *queue, double *in) {
    const ph_krylov_kernels *kernels = solver->w->backend->krylov;
    ph_krylov_args args = multiply_forward(solver, queue, in);
    run_stage(solver, queue, kernels->advance_u, &args,
              args.rows + (args.damping > 0 ? args.columns : 0), 0);
    args.in = args.u;
    multiply(solver, queue, &solver->backward, &args);
    ph_return_ghosts(solver->w->context, &solver->matrix->ghosts, solver->backward.out, 1, true);
    run_stage(solver, queue, kernels->advance_v, &args, args.columns, 1);
}

static void take_step(const ph_lsmr *solver, ph_queue *queue) {
    const ph_krylov_kernels *kernels = solver->w->backend->krylov;
    if (!solver->matrix->symmetric) {
        bidiagonalise(solver, queue, solver->args.v);
        kernels->rotate(queue, &solver->args, 1);
        return;
    }
    const ph_krylov_args args = multiply_forward(solver, queue, solver->args.v);
    run_stage(solver, queue, kernels->apply, &args, args.rows, 0);
    run_stage(solver, queue, kernels->turn, &args, args.rows, 1);
    run_stage(solver, queue, kernels->descend, &args, args.rows, 2);
    kernels->judge(queue, &args, 1);
}

static void take_steps(const void *user, ph_queue *queue, ph_queue *side) {
    (void)side;
    const ph_lsmr *solver = user;
    for (int step = 0; step < solver->batch; step++)
        take_step(solver, queue);
}

void ph_lsmr_take_batch(const ph_lsmr *solver) {
    ph_replay(solver->w->context, &solver->recording);
}

void ph_lsmr_find_residual(const ph_lsmr *solver, const double *b) {
    const ph_workshop *w = solver->w;
    const ph_krylov_args *args = &solver->args;
    const int64_t column_bytes = args->columns * (int64_t)sizeof *b;
    w->backend->fill(w->queue, args->h, 0, column_bytes);
    w->backend->fill(w->queue, args->h_bar, 0, column_bytes);
    if (solver->matrix->symmetric) {
        w->backend->copy(w->queue, args->v, b, column_bytes);
        const ph_krylov_args product = multiply_forward(solver, w->queue, solver->x);
        run_stage(solver, w->queue, w->backend->krylov->subtract, &product, args->rows, 1);
        return;
    }
    w->backend->copy(w->queue, args->u, b, args->rows * (int64_t)sizeof *b);
    w->backend->fill(w->queue, args->u + args->rows, 0, args->damping > 0 ? column_bytes : 0);
    w->backend->fill(w->queue, args->v, 0, column_bytes);
    bidiagonalise(solver, w->queue, solver->x);
}

/* ---- Set-up ---- */

static bool needs_library(const ph_lsmr *solver, const ph_lines *lines, int32_t longest) {
    const int64_t entries = solver->matrix->entries;
    return solver->w->backend->sparse_module && entries > 0 &&
           (longest > LONGEST_OWN_LINE ||
            entries > FEW_ENTRIES + (int64_t)MOST_OWN_MEAN_LENGTH * lines->count);
}

static parhelion_status open_product(ph_lsmr *solver, ph_product *product, int32_t longest,
                                     const double *in, int32_t span) {
    ph_workshop *w = solver->w;
    if (!needs_library(solver, &product->lines, longest))
        return PARHELION_OK;
    if (!product->out)
        PH_KEEP(w, product->out, product->lines.count);
    PH_TRY(w->kept.extra.status);
    PH_TRY(
        ph_open_own_module(w->context, w->backend->sparse_module, (const void **)&solver->library));
    return solver->library->open(w->queue, &product->lines, span, solver->matrix->entries, in,
                                 product->out, &product->library_product);
}

static parhelion_status open_products(ph_lsmr *solver) {
    const ph_matrix *matrix = solver->matrix;
    PH_TRY(open_product(solver, &solver->forward, matrix->longest_row, solver->args.v,
                        ph_held_items(&matrix->ghosts)));
    return matrix->symmetric ? PARHELION_OK
                             : open_product(solver, &solver->backward, matrix->longest_column,
                                            solver->args.u, solver->args.rows);
}

parhelion_status ph_lsmr_prepare(ph_lsmr *solver, ph_workshop *w, const ph_matrix *matrix,
                                 bool damped) {
    const int32_t held = ph_held_items(&matrix->ghosts);
    const int64_t batch = ENTRIES_IN_BATCH / (1 + matrix->all_entries / w->ranks.ranks);
    *solver =
        (ph_lsmr){.w = w,
                  .matrix = matrix,
                  .forward.lines = matrix->by_row,
                  .backward.lines = matrix->by_column,
                  .args = {.rows = matrix->by_row.count, .columns = matrix->ghosts.numbering.own},
                  .state = ph_arena_take(&w->host, 1, sizeof *solver->state),
                  .batch = (int)PH_MIN(LONGEST_BATCH, PH_MAX(2, batch))};
    ph_krylov_args *args = &solver->args;
    const int64_t all_rows =
        (int64_t)args->rows + (damped && !matrix->symmetric ? args->columns : 0);
    PH_TRY(ph_check_count(w, all_rows, "rows, with those of the damping"));
    solver->x = PH_KEEP(w, args->x, held);
    PH_KEEP(w, args->v, held);
    PH_KEEP(w, args->u, all_rows);
    PH_KEEP(w, args->h, args->columns);
    PH_KEEP(w, args->h_bar, args->columns);
    PH_KEEP(w, args->state, 1);
    PH_KEEP(w, solver->squares, held);
    if (!matrix->symmetric)
        PH_KEEP(w, solver->backward.lines.values, matrix->entries);
    if (!matrix->symmetric && matrix->ghosts.halo.count > 0)
        PH_KEEP(w, solver->backward.out, held);
    PH_TRY(ph_ready(w));
    return ph_partition_agree(&w->ranks, open_products(solver));
}

/* The columns' squares are the product of the squared entries with ones. */
static void take_columns(const ph_lsmr *solver) {
    const ph_workshop *w = solver->w;
    const ph_matrix *matrix = solver->matrix;
    const ph_krylov_kernels *kernels = w->backend->krylov;
    double *values = (double *)solver->backward.lines.values;
    ph_product squaring = solver->backward;
    squaring.out = squaring.library_product ? squaring.out : solver->squares;
    w->backend->move->pack(w->queue, values, matrix->values, matrix->column_entries,
                           matrix->entries, sizeof *values);
    kernels->square(w->queue, &(ph_krylov_args){.in = values, .u = values}, matrix->entries);
    kernels->square(w->queue, &(ph_krylov_args){.u = solver->args.u}, solver->args.rows);
    multiply(solver, w->queue, &squaring, &(ph_krylov_args){.in = solver->args.u});
    if (squaring.library_product)
        w->backend->copy(w->queue, solver->squares, squaring.out,
                         squaring.lines.count * (int64_t)sizeof *values);
    ph_return_ghosts(w->context, &matrix->ghosts, solver->squares, 1, true);
    w->backend->move->pack(w->queue, values, matrix->values, matrix->column_entries,
                           matrix->entries, sizeof *values);
}

parhelion_status ph_lsmr_update(ph_lsmr *solver, double damping) {
    const ph_workshop *w = solver->w;
    const ph_lines *rows = &solver->matrix->by_row;
    if (solver->matrix->symmetric)
        w->backend->krylov->find_diagonal(
            w->queue, &(ph_krylov_args){.lines = *rows, .u = solver->squares}, rows->count);
    else
        take_columns(solver);
    if (solver->recording.graph && damping == solver->args.damping)
        return PARHELION_OK;
    ph_forget(w->context, &solver->recording);
    solver->args.damping = damping;
    solver->recording = (ph_recording){.sequence = take_steps, .user = solver};
    /* A recording cannot talk to other ranks. */
    return w->ranks.ranks > 1 ? PARHELION_OK
                              : ph_record(w->context, take_steps, solver, &solver->recording);
}

void ph_lsmr_release(ph_lsmr *solver) {
    if (solver->w)
        ph_forget(solver->w->context, &solver->recording);
    if (solver->forward.library_product)
        solver->library->close(solver->forward.library_product);
    if (solver->backward.library_product)
        solver->library->close(solver->backward.library_product);
    *solver = (ph_lsmr){0};
}
