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

static int compare_counts(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Bands that far more pixels lack than the fullest would keep those pixels out, so they are not
 * searched. The fullest are a quarter of the used bands, and one for each material at least. */
static void choose_searched_bands(parhelion_unmix_plan *plan, const double *lacking,
                                  double *sorted) {
    const int bands = plan->cube.bands, materials = plan->options.materials;
    const double live = lacking[bands];
    int used = 0;
    for (int band = 0; band < bands; band++)
        if (plan->used[band])
            sorted[used++] = lacking[band];
    qsort(sorted, (size_t)used, sizeof *sorted, compare_counts);
    const int fullest = PH_MIN(used, PH_MAX(materials, used / 4));
    const double usual = sorted[PH_MAX(0, fullest - 1)];
    /* The margin is above what chance gives when gaps are scattered over all bands. */
    const double most = usual + 6 * sqrt(usual) + fmax(2, live / 1000);
    int searched = 0;
    double gaps = 0;
    for (int band = 0; band < bands; band++) {
        const bool is_searched = plan->used[band] && lacking[band] <= most;
        plan->admission.searched[band] = is_searched;
        searched += is_searched;
        gaps += is_searched ? lacking[band] : 0;
    }
    /* Measured values are better than filled ones, while nearly all pixels are complete. */
    plan->admission.most_gaps = gaps > fmax(2, live / 10) ? searched / 5 : 0;
    /* Zeros must not stand in for pixels that only their gaps keep out. */
    plan->admission.takes_zeros = live < materials;
}

parhelion_status ph_find_used_bands(parhelion_unmix_plan *plan) {
    ph_workshop *w = &plan->w;
    ph_tensor *t = &plan->cube;
    memset(plan->used, 1, (size_t)t->bands);
    memset(plan->admission.searched, 1, (size_t)t->bands);
    plan->admission.most_gaps = 0;
    plan->admission.takes_zeros = true;
    if (t->totals.missing == 0)
        return PARHELION_OK;
    ph_presence_args args = {.single = t->single, .bands = t->bands};
    const int64_t size = 2 * (int64_t)t->bands + 1, bytes = size * (int64_t)sizeof(int32_t);
    int32_t *counts = ph_arena_take(&w->host, size, sizeof *counts);
    double *totals = ph_arena_take(&w->host, size, sizeof *totals);
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    PH_BORROW(w, args.present, size);
    PH_BORROW(w, args.live, t->pixels);
    PH_TRY(ph_ready(w));
    args.lacking = args.present + t->bands;
    w->backend->fill(w->queue, args.present, 0, bytes);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_tensor_fetch(t, index);
        args.values = block.values;
        args.pixels = block.pixels;
        w->backend->unmix->find_bands(w->queue, &args);
    }
    PH_TRY(ph_fetch(w, counts, args.present, bytes));
    ph_arena_rewind(&w->scratch, mark);
    PH_TRY(ph_partition_agree(&w->ranks, t->status));
    for (int64_t i = 0; i < size; i++)
        totals[i] = counts[i];
    PH_TRY(sum_on_host(w, totals, size));
    for (int band = 0; band < t->bands; band++)
        plan->used[band] = totals[band] > 0;
    choose_searched_bands(plan, totals + t->bands, totals);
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
    const uint8_t *searched = plan->admission.searched;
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
            plan->spectra[band * count + j] =
                searched[band]
                    ? ph_interpolate_band(values, t->single, 0, searched, t->bands, (int)band)
                    : ph_real_at(values, t->single, band);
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
    PH_TRY(sum_on_host(w, plan->spectra, size));
    (void)blank_unused_bands(plan); /* the searched bands are always left */
    return PARHELION_OK;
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
