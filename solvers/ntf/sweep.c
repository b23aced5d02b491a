/* A sweep reads the tensor twice. Each half contracts it with one long factor, which leaves a small
 * tensor that gives the products of all the other factors. No Khatri-Rao product is formed, and
 * nothing as large as the pixels times the rank. */
#include "solvers/ntf/plan.h"

/* Sums are cut into chunks until a device has this many items, or a chunk this few terms. */
enum { BUSY_ITEMS = 1 << 19, FEWEST_TERMS = 16, MOST_CHUNKS = 64 };
/* An item of a Gram matrix makes this many of its entries. */
enum { GRAM_ITEM = 16, MOST_GRAM_CHUNKS = 2048 };

/* ---- Sizes ---- */

static int64_t rows_of_half(const ph_tensor *t, int axis) {
    int64_t rows = 1;
    for (int other = 0; other < t->axes; other++)
        rows *= other == axis ? 1 : t->shape[other];
    return rows;
}

static int32_t chunks_for(int64_t terms, int64_t items, int most) {
    return (int32_t)PH_MAX(
        1, PH_MIN(PH_MIN(most, terms / FEWEST_TERMS), BUSY_ITEMS / PH_MAX(1, items)));
}

static int32_t gram_chunks(int64_t rows, int64_t columns) {
    const int most = (int)PH_MIN(MOST_GRAM_CHUNKS, sqrt((double)rows));
    return chunks_for(rows, 2 * columns * columns / GRAM_ITEM, most);
}

/* The order must not depend on the ranks. Along the last axis, a device reads less smoothly. */
static int longest_axis(const ph_tensor *t, int besides) {
    int longest = 0;
    double most = -1;
    for (int axis = 0; axis < t->axes; axis++) {
        const double length = (double)ph_tensor_length(t, axis) * (axis + 1 == t->axes ? 0.5 : 1);
        if (axis != besides && length > most) {
            longest = axis;
            most = length;
        }
    }
    return longest;
}

int64_t ph_reserve_sweep(parhelion_ntf_plan *plan, int columns) {
    ph_workshop *w = &plan->w;
    const ph_tensor *t = &plan->tensor;
    const int64_t row_bytes = columns * ph_real_size(t->single),
                  square = (int64_t)columns * columns;
    int64_t half_rows = 0, longest = 0;
    for (int half = 0; half < 2; half++) {
        const int axis = plan->contracted[half] = longest_axis(t, half ? plan->contracted[0] : -1);
        plan->parts[half] = ph_contract_parts(rows_of_half(t, axis), t->shape[axis]);
        half_rows = PH_MAX(half_rows, plan->parts[half] * rows_of_half(t, axis));
    }
    for (int axis = 0; axis < t->axes; axis++)
        longest = PH_MAX(longest, t->shape[axis]);
    for (int which = 0; which < (plan->options.restarts > 1 ? PH_MODELS : PH_WINNER); which++)
        plan->models[which] = ph_arena_take(&w->kept, plan->first_rows[t->axes], row_bytes);
    plan->half = ph_arena_take(&w->kept, half_rows, row_bytes);
    PH_KEEP(w, plan->products, longest * columns);
    PH_KEEP(w, plan->partial,
            PH_MAX(BUSY_ITEMS, PH_MIN((int64_t)GRAM_ITEM * BUSY_ITEMS,
                                      2 * square * gram_chunks(longest, PH_COLUMN_GROUP))));
    PH_KEEP(w, plan->grams, 2 * square * t->axes);
    PH_KEEP(w, plan->normal, square);
    return half_rows;
}

/* ---- Models ---- */

static void *factor_of(const ph_fit *fit, int which, int axis) {
    const parhelion_ntf_plan *plan = fit->plan;
    return ph_reals_from(plan->models[which], plan->tensor.single,
                         (int64_t)plan->first_rows[axis] * fit->columns);
}

ph_model ph_model_of(const ph_fit *fit, int which) {
    const ph_tensor *t = &fit->plan->tensor;
    ph_model model = {
        .axes = t->axes, .rank = fit->rank, .columns = fit->columns, .single = t->single};
    for (int axis = 0; axis < t->axes; axis++) {
        model.lengths[axis] = t->shape[axis];
        model.factors[axis] = factor_of(fit, which, axis);
    }
    return model;
}

void ph_copy_model(const ph_fit *fit, int to, int from) {
    const parhelion_ntf_plan *plan = fit->plan;
    const int64_t reals = (int64_t)plan->first_rows[plan->tensor.axes] * fit->columns;
    plan->w.backend->copy(plan->w.queue, plan->models[to], plan->models[from],
                          reals * ph_real_size(plan->tensor.single));
}

/* Passes pay as long as they cost less than the contraction that they share. */
static int passes_for(const ph_fit *fit, int axis) {
    enum { MOST_PASSES = 10, COST_OF_A_STEP = 16 };
    const ph_tensor *t = &fit->plan->tensor;
    const double entries_in_slice = ph_tensor_entries(t) / (double)ph_tensor_length(t, axis);
    return (int)fmin(MOST_PASSES, 2 + entries_in_slice / (COST_OF_A_STEP * fit->rank));
}

ph_factor_step ph_step_of(const ph_fit *fit, int axis) {
    const parhelion_ntf_plan *plan = fit->plan;
    const ph_tensor *t = &plan->tensor;
    /* Random columns are nearly parallel, so these make a model of about unit norm. */
    const double size =
        sqrt(3.0 / (double)ph_tensor_length(t, axis)) * pow(fit->rank, -1.0 / t->axes);
    return (ph_factor_step){
        .axis = axis,
        .axes = t->axes,
        .rank = fit->rank,
        .columns = fit->columns,
        .single = t->single,
        .length = t->shape[axis],
        .first_row = axis == 0 ? (int32_t)t->rows.firsts[t->rows.rank] : 0,
        .all_rows = (int32_t)PH_MIN(INT32_MAX, ph_tensor_length(t, axis)),
        .plain = factor_of(fit, PH_PLAIN, axis),
        .ahead = factor_of(fit, PH_AHEAD, axis),
        .live = plan->has_holes ? plan->live + plan->first_rows[axis] : NULL,
        .seed = fit->seed,
        .size = size,
        .faint = 1e-3 / ph_tensor_entries(t),
        .grams = plan->grams,
        .partial_grams = plan->partial,
        .chunks = gram_chunks(t->shape[axis], fit->columns),
        .normal = plan->normal,
        .products = plan->products,
        .passes = plan->options.method == PARHELION_METHOD_MU ? 0 : passes_for(fit, axis),
        .state = plan->device_state};
}

static void find_gram(const ph_fit *fit, ph_queue *queue, int axis) {
    const ph_workshop *w = &fit->plan->w;
    ph_factor_step step = ph_step_of(fit, axis);
    const int count = 2 * fit->columns * fit->columns;
    double *grams = step.grams + (int64_t)axis * count;
    step.partial_grams = step.chunks > 1 ? step.partial_grams : grams;
    w->backend->ntf->gram(queue, &step);
    if (step.chunks > 1)
        w->backend->ntf->total(queue, grams, step.partial_grams, step.chunks, count);
    if (axis == 0)
        ph_workshop_reduce(w, grams, count, PARHELION_SUM);
}

void ph_find_grams(const ph_fit *fit) {
    for (int axis = 0; axis < fit->plan->tensor.axes; axis++)
        find_gram(fit, fit->plan->w.queue, axis);
}

/* ---- A sweep ---- */

typedef struct sweep {
    const ph_fit *fit;
    const ph_backend *backend;
    ph_queue *queue;
    ph_model seen; /* the factors that are ahead, on the bands that the sweep reads */
    int half;
} sweep;

static int64_t product_of(const int32_t *lengths, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= lengths[axis];
    return product;
}

static void contract(const sweep *s) {
    const parhelion_ntf_plan *plan = s->fit->plan;
    const ph_model *seen = &s->seen;
    const int axis = plan->contracted[s->half];
    const int64_t middle = product_of(seen->lengths, 1, axis),
                  inner = product_of(seen->lengths, axis + 1, seen->axes);
    const int blocks =
        s->fit->is_compressed ? plan->tensor.pixels > 0 : ph_tensor_blocks(&plan->tensor);
    ph_contract_args args = {.single = seen->single,
                             .inner = inner,
                             .columns = seen->columns,
                             .parts = plan->parts[s->half],
                             .part_rows = product_of(seen->lengths, 0, axis) * inner};
    if (blocks == 0)
        s->backend->fill(s->queue, plan->half, 0,
                         args.parts * args.part_rows * args.columns * ph_real_size(args.single));
    for (int index = 0; index < blocks; index++) {
        const ph_tensor_block block =
            s->fit->is_compressed
                ? (ph_tensor_block){.values = plan->compression.tensor, .rows = seen->lengths[0]}
                : ph_filled_block(s->fit, index);
        const int64_t skipped = (int64_t)block.first_row * args.columns;
        args.tensor = block.values;
        args.adds = axis == 0 && index > 0;
        args.outer = axis == 0 ? 1 : block.rows * middle;
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it is one of the axes
        args.length = axis == 0 ? block.rows : seen->lengths[axis];
        args.matrix = ph_reals_from(seen->factors[axis], args.single, axis == 0 ? skipped : 0);
        args.out = ph_reals_from(plan->half, args.single, axis == 0 ? 0 : skipped * middle * inner);
        s->backend->contract->contract(s->queue, &args);
    }
}

static ph_reduce_args reduction_onto(const sweep *s, int target) {
    const parhelion_ntf_plan *plan = s->fit->plan;
    const ph_model *seen = &s->seen;
    const int contracted = plan->contracted[s->half];
    ph_reduce_args args = {.contracted = plan->half,
                           .single = seen->single,
                           .columns = seen->columns,
                           .count = seen->axes - 1,
                           .length = seen->lengths[target],
                           .terms = plan->parts[s->half],
                           .scale = 1 / plan->norm};
    int64_t stride = 1;
    for (int axis = seen->axes - 1, other = args.count - 1; axis >= 0; axis--) {
        if (axis == target) {
            args.stride = stride;
        } else if (axis != contracted) {
            args.others[other--] =
                (ph_other_axis){seen->lengths[axis], stride, seen->factors[axis]};
            args.terms *= seen->lengths[axis];
        }
        stride *= axis == contracted ? 1 : seen->lengths[axis];
    }
    args.others[0] = (ph_other_axis){plan->parts[s->half], stride, NULL};
    args.chunks = chunks_for(args.terms, (int64_t)args.length * args.columns, MOST_CHUNKS);
    return args;
}

/* The last factor, on the principal bands. */
static void compress_spectra(const sweep *s) {
    const parhelion_ntf_plan *plan = s->fit->plan;
    const ph_compression *c = &plan->compression;
    s->backend->contract->contract(
        s->queue, &(ph_contract_args){.tensor = c->basis,
                                      .matrix = factor_of(s->fit, PH_AHEAD, s->seen.axes - 1),
                                      .out = c->factor,
                                      .single = s->seen.single,
                                      .outer = 1,
                                      .inner = c->bands,
                                      .length = plan->tensor.bands,
                                      .columns = s->seen.columns,
                                      .parts = 1});
}

static void update(const sweep *s, int axis) {
    const parhelion_ntf_plan *plan = s->fit->plan;
    const ph_ntf_kernels *kernels = s->backend->ntf;
    const bool is_mixed = s->fit->is_compressed && axis + 1 == s->seen.axes;
    double *products = is_mixed ? plan->compression.products : plan->products;
    ph_reduce_args reduction = reduction_onto(s, axis);
    const int64_t count = (int64_t)reduction.length * reduction.columns;
    reduction.out = reduction.chunks > 1 ? plan->partial : products;
    kernels->reduce(s->queue, &reduction);
    if (reduction.chunks > 1)
        kernels->total(s->queue, products, plan->partial, reduction.chunks, (int)count);
    for (int64_t first = 0; axis > 0 && first < count; first += INT32_MAX)
        ph_workshop_reduce(&plan->w, products + first, (int)PH_MIN(INT32_MAX, count - first),
                           PARHELION_SUM);
    if (is_mixed)
        kernels->expand(s->queue,
                        &(ph_expand_args){plan->compression.basis, s->seen.single, reduction.length,
                                          reduction.columns, products, plan->products},
                        plan->tensor.bands, reduction.columns);
    const ph_factor_step step = ph_step_of(s->fit, axis);
    kernels->combine(s->queue, &step, step.columns, step.columns);
    kernels->update(s->queue, &step);
    find_gram(s->fit, s->queue, axis);
    if (is_mixed)
        compress_spectra(s);
}

static void conclude(const sweep *s, int last) {
    const ph_fit *fit = s->fit;
    const parhelion_ntf_plan *plan = fit->plan;
    const ph_factor_step step = ph_step_of(fit, last);
    if (fit->is_explicit) {
        ph_model model = ph_model_of(fit, PH_AHEAD);
        model.factors[last] = step.plain;
        ph_queue_deviation(fit, s->queue, &model, NULL, plan->device_state->sums);
    } else {
        s->backend->ntf->estimate(s->queue, &step, plan->device_state->sums);
        if (last == 0)
            ph_workshop_reduce(&plan->w, plan->device_state->sums, 1, PARHELION_SUM);
    }
    const ph_settle_args args = {.plain = plan->models[PH_PLAIN],
                                 .ahead = plan->models[PH_AHEAD],
                                 .best = plan->models[PH_BEST],
                                 .single = step.single,
                                 .rows = plan->first_rows[step.axes],
                                 .columns = step.columns,
                                 .axes = step.axes,
                                 .rank = step.rank,
                                 .faint = step.faint,
                                 .last_first = plan->first_rows[last],
                                 .last_end = plan->first_rows[last + 1],
                                 .grams = plan->grams,
                                 .state = plan->device_state,
                                 .is_explicit = fit->is_explicit,
                                 .squares = !plan->is_zero,
                                 .inverse_squares = 1 / plan->norm / plan->norm};
    s->backend->ntf->judge(s->queue, &args, 1);
    s->backend->ntf->settle(s->queue, &args, args.rows + step.axes * step.columns, step.columns);
}

/* The first half updates all factors but its own, and the second half that one. */
static void take_sweep(const void *user, ph_queue *queue, ph_queue *side) {
    (void)side;
    const ph_fit *fit = user;
    const parhelion_ntf_plan *plan = fit->plan;
    sweep s = {fit, plan->w.backend, queue, ph_model_of(fit, PH_AHEAD), 0};
    if (s.seen.axes < 2 || s.seen.axes > PARHELION_MAX_AXES)
        __builtin_unreachable();
    if (fit->is_compressed) {
        s.seen.lengths[s.seen.axes - 1] = plan->compression.bands;
        s.seen.factors[s.seen.axes - 1] = plan->compression.factor;
        compress_spectra(&s);
    }
    int last = 0;
    for (; s.half < 2; s.half++) {
        bool is_contracted = false;
        for (int axis = 0; axis < s.seen.axes; axis++) {
            if (fit->held[axis] || (axis == plan->contracted[0]) != (s.half == 1))
                continue;
            if (!is_contracted)
                contract(&s);
            is_contracted = true;
            update(&s, last = axis);
        }
    }
    conclude(&s, last);
}

parhelion_status ph_record_sweep(ph_fit *fit) {
    const parhelion_ntf_plan *plan = fit->plan;
    ph_forget(plan->w.context, &fit->recording);
    fit->recording = (ph_recording){.sequence = take_sweep, .user = fit};
    if (plan->w.ranks.ranks > 1 || (plan->tensor.streamed_bytes > 0 && !fit->is_compressed))
        return PARHELION_OK;
    return ph_record(plan->w.context, take_sweep, fit, &fit->recording);
}
