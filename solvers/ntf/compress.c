/* Spectra vary in few directions, so sweeps can read the tensor's coordinates in its leading
 * principal bands instead of the tensor. That fits the tensor's projection exactly, with whole
 * factors. */
#include "solvers/ntf/plan.h"
#include "solvers/spectral/principal.h"

enum {
    /* Smaller tensors lie in a cache, and their sweeps cost less than finding the bands. */
    FEWEST_ON_GPU = 1 << 25,
    FEWEST_ON_CPU = 1 << 21,
    MOST_BANDS = 64,
    LEAST_SHRINKING = 3
};

/* The shares of a model's squared error that the projection may lack: at first, and at most. */
static const double wanted_tail = 0.06, allowed_tail = 0.3;

static int most_bands(const ph_tensor *t) {
    return PH_MIN(MOST_BANDS, t->bands / LEAST_SHRINKING / PH_COLUMN_GROUP * PH_COLUMN_GROUP);
}

bool ph_may_compress(const parhelion_ntf_plan *plan) {
    const ph_tensor *t = &plan->tensor;
    return plan->options.compress && most_bands(t) > 0 && !plan->is_zero &&
           !(plan->has_holes && t->streamed_bytes > 0) &&
           ph_tensor_entries(t) >= (plan->w.backend->own_memory ? FEWEST_ON_GPU : FEWEST_ON_CPU);
}

double ph_least_compressed_error(const ph_compression *compression) {
    return sqrt(compression->tail / allowed_tail);
}

void ph_release_compression(parhelion_ntf_plan *plan) {
    ph_pool_release(&plan->compression.pool);
    plan->compression = (ph_compression){0};
}

/* Returns 0 if no number will do. */
static int choose_bands(const ph_principal *found, double error, double *tail) {
    double lacking = found->trace;
    for (int bands = 1; bands <= found->count; bands++) {
        lacking -= found->values[bands - 1];
        *tail = fmax(0, lacking / found->trace);
        const double share = bands < found->count ? wanted_tail : allowed_tail / 3;
        if (bands % PH_COLUMN_GROUP == 0 && *tail <= share * error * error)
            return bands;
    }
    return 0;
}

/* Without the memory, the fit only takes longer. */
static bool take_memory(parhelion_ntf_plan *plan, int bands) {
    const ph_tensor *t = &plan->tensor;
    ph_compression *c = &plan->compression;
    const int64_t row_bytes = bands * ph_real_size(t->single);
    if (t->pixels * row_bytes > ph_bytes_free(plan->w.context, PARHELION_DEVICE) / 8 * 7)
        return false;
    c->pool = (ph_pool){.context = plan->w.context, .own_memory = plan->w.backend->own_memory};
    const int64_t small = MOST_BANDS * (int64_t)PH_MAX(t->bands, PARHELION_MAX_COMPONENTS);
    c->products = ph_pool_take(&c->pool, PARHELION_DEVICE, 3 * small, sizeof(double));
    c->tensor = ph_pool_take(&c->pool, PARHELION_DEVICE, t->pixels, row_bytes);
    if (c->pool.status != PARHELION_OK)
        return false;
    c->basis = c->products + small;
    c->factor = c->products + 2 * small;
    return true;
}

/* `vectors` has `stride` numbers in a row. */
static parhelion_status project(const ph_fit *fit, const double *vectors, int stride) {
    parhelion_ntf_plan *plan = fit->plan;
    const ph_workshop *w = &plan->w;
    const ph_tensor *t = &plan->tensor;
    const ph_compression *c = &plan->compression;
    const int64_t count = (int64_t)t->bands * stride;
    PH_TRY(ph_copy_now(w->context, c->products, vectors, count * (int64_t)sizeof *vectors));
    const ph_copy_args narrowing = {.from = c->products,
                                    .to = c->basis,
                                    .to_single = t->single,
                                    .from_strides = {stride, 1},
                                    .to_stride = c->bands};
    w->backend->ntf->emit(w->queue, &narrowing, t->bands, c->bands);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_filled_block(fit, index);
        w->backend->contract->contract(
            w->queue,
            &(ph_contract_args){
                .tensor = block.values,
                .matrix = c->basis,
                .out = ph_reals_from(c->tensor, t->single, (int64_t)block.first_pixel * c->bands),
                .single = t->single,
                .outer = block.pixels,
                .inner = 1,
                .length = t->bands,
                .columns = c->bands,
                .parts = 1});
    }
    return t->status;
}

static parhelion_status compress(const ph_fit *fit, ph_principal *found, double error) {
    parhelion_ntf_plan *plan = fit->plan;
    double tail = 0;
    PH_TRY(ph_find_principal(&plan->tensor, found));
    const int bands = found->trace > 0 ? choose_bands(found, error, &tail) : 0;
    double declines = bands == 0 || !take_memory(plan, bands);
    PH_TRY(ph_partition_total_up(&plan->w.ranks, PARHELION_OK, &declines, 1, 0));
    if (declines > 0) {
        ph_release_compression(plan);
        return PARHELION_OK;
    }
    plan->compression.bands = bands;
    plan->compression.tail = tail;
    return ph_partition_agree(&plan->w.ranks, project(fit, found->vectors, found->count));
}

parhelion_status ph_compress(const ph_fit *fit, double error) {
    parhelion_ntf_plan *plan = fit->plan;
    double values[MOST_BANDS];
    ph_principal found = {.count = most_bands(&plan->tensor), .values = values};
    ph_release_compression(plan);
    parhelion_status status =
        ph_partition_agree(&plan->w.ranks, PH_ALLOCATE(&plan->w.context->error, found.vectors,
                                                       (int64_t)plan->tensor.bands * found.count));
    if (status == PARHELION_OK)
        status = compress(fit, &found, error);
    free(found.vectors);
    return status;
}
