/* The materials' spectra: from the caller or from pure pixels, and back to the caller. */
#include "kernels/unmix.h"
#include "solvers/unmix/plan.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

static parhelion_status sum_on_host(const ph_workshop *w, double *values, int64_t count) {
    parhelion_communicator *ranks = ph_partition_communicator(&w->ranks);
    return ph_communicated(w->context, ranks->all_reduce(ranks, values, count, PARHELION_SUM));
}

parhelion_status ph_find_used_bands(parhelion_unmix_plan *plan) {
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->cube;
    memset(plan->used, 1, (size_t)t->bands);
    if (t->totals.missing == 0)
        return PARHELION_OK;
    ph_presence_args args = {.single = t->single, .bands = t->bands};
    int32_t *present = ph_arena_take(&w->host, t->bands, sizeof *present);
    double *holders = ph_arena_take(&w->host, t->bands, sizeof *holders);
    const int64_t bytes = t->bands * (int64_t)sizeof *present;
    PH_BORROW(w, args.present, t->bands);
    PH_TRY(ph_ready(w));
    w->backend->fill(w->queue, args.present, 0, bytes);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_tensor_fetch(t, index);
        args.values = block.values;
        args.pixels = block.pixels;
        w->backend->unmix->find_bands(w->queue, &args);
    }
    PH_TRY(ph_fetch(w, present, args.present, bytes));
    PH_TRY(ph_partition_agree(&w->ranks, t->status));
    for (int band = 0; band < t->bands; band++)
        holders[band] = present[band];
    PH_TRY(sum_on_host(w, holders, t->bands));
    for (int band = 0; band < t->bands; band++)
        plan->used[band] = holders[band] > 0;
    return PARHELION_OK;
}

/* Returns whether a band is left. */
static bool blank_unused_bands(const parhelion_unmix_plan *plan) {
    const int count = plan->options.materials;
    bool any = false;
    for (int64_t band = 0; band < plan->cube.bands; band++) {
        double *row = plan->spectra + band * count;
        bool is_used = plan->used[band];
        for (int j = 0; j < count; j++)
            is_used &= !isnan(row[j]);
        for (int j = 0; j < count && !is_used; j++)
            row[j] = NAN;
        any |= is_used;
    }
    return any;
}

static parhelion_status read_given(const parhelion_unmix_plan *plan, const parhelion_array *given,
                                   const void *data) {
    ph_error *error = &plan->w.context->error;
    const int count = plan->options.materials;
    for (int64_t band = 0; band < plan->cube.bands; band++)
        for (int j = 0; j < count; j++) {
            const double value = ph_real_at(data, given->type == PARHELION_FLOAT32,
                                            band * given->strides[0] + j * given->strides[1]);
            if (fabs(value) > 1e150)
                return PH_FAIL(error, PARHELION_ERROR_DATA,
                               "spectra[%" PRId64 ", %d] is infinite, or beyond 1e150", band, j);
            plan->spectra[band * count + j] = value;
        }
    return blank_unused_bands(plan) ? PARHELION_OK
                                    : PH_FAIL(error, PARHELION_ERROR_DATA,
                                              "no band is both in the cube and in all the spectra");
}

parhelion_status ph_take_given_spectra(parhelion_unmix_plan *plan, const parhelion_array *given) {
    ph_workshop *w = &plan->w;
    const bool is_far = given->space == PARHELION_DEVICE && w->backend->own_memory;
    const int64_t size = parhelion_type_size(given->type);
    int64_t before = 0, bytes = size;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t reach = (given->shape[axis] - 1) * given->strides[axis] * size;
        bytes += llabs(reach);
        before += PH_MAX(0, -reach);
    }
    char *span = ph_arena_take(&w->host, is_far ? bytes : 0, 1);
    PH_TRY(ph_ready(w));
    parhelion_status status =
        is_far ? ph_copy_now(w->context, span, (const char *)given->data - before, bytes)
               : PARHELION_OK;
    if (status == PARHELION_OK)
        status = read_given(plan, given, is_far ? span + before : given->data);
    return ph_partition_agree(&w->ranks, status);
}

/* The pixels rise, so each block is fetched at most once. */
static parhelion_status read_own_pixels(parhelion_unmix_plan *plan, void *values) {
    ph_tensor *t = &plan->cube;
    const int count = plan->options.materials;
    ph_tensor_block block = {0};
    for (int j = 0; j < count; j++) {
        const int64_t pixel = plan->pure_pixels[j] - ph_tensor_first_pixel(t);
        if (pixel < 0 || pixel >= t->pixels)
            continue;
        if (pixel >= block.first_pixel + block.pixels)
            block = ph_tensor_fetch(t, ph_tensor_block_of(t, (int32_t)pixel));
        PH_TRY(t->status);
        PH_TRY(ph_copy_now(
            plan->w.context, values,
            ph_reals_from(block.values, t->single, (pixel - block.first_pixel) * t->bands),
            t->bands * ph_real_size(t->single)));
        for (int64_t band = 0; band < t->bands; band++)
            plan->spectra[band * count + j] = ph_real_at(values, t->single, band);
    }
    return PARHELION_OK;
}

parhelion_status ph_take_pure_spectra(parhelion_unmix_plan *plan) {
    ph_workshop *w = &plan->w;
    const int64_t size = (int64_t)plan->cube.bands * plan->options.materials;
    void *values = ph_arena_take(&w->host, plan->cube.bands, sizeof(double));
    PH_TRY(ph_ready(w));
    memset(plan->spectra, 0, sizeof *plan->spectra * (size_t)size);
    PH_TRY(ph_partition_agree(&w->ranks, read_own_pixels(plan, values)));
    return sum_on_host(w, plan->spectra, size);
}

static parhelion_status write_reals(const parhelion_unmix_plan *plan,
                                    const parhelion_array *spectra, void *reals) {
    const bool single = spectra->type == PARHELION_FLOAT32;
    const int64_t size = spectra->shape[0] * spectra->shape[1];
    for (int64_t i = 0; i < size; i++) {
        if (single && fabs(plan->spectra[i]) > FLT_MAX)
            return PH_FAIL(&plan->w.context->error, PARHELION_ERROR_DATA,
                           "the spectra overflow float32: scale them, or use precision float64");
        ph_set_real(reals, single, i, plan->spectra[i]);
    }
    return ph_copy_now(plan->w.context, spectra->data, reals, size * ph_real_size(single));
}

parhelion_status ph_write_spectra(parhelion_unmix_plan *plan, const parhelion_array *spectra) {
    ph_workshop *w = &plan->w;
    void *reals = ph_arena_take(&w->host, spectra->shape[0] * spectra->shape[1], sizeof(double));
    PH_TRY(ph_ready(w));
    return ph_partition_agree(&w->ranks, write_reals(plan, spectra, reals));
}
