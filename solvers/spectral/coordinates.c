#include "solvers/spectral/coordinates.h"

#include "solvers/spectral/spectra.h"

/* For the factors that are too large for scratch memory. */
enum { FACTOR_BYTES = 128 << 20, GPU_TEAMS = 4096, CPU_TEAMS = 256 };

static int32_t far_teams(const ph_tensor *t, const ph_spectra *spectra) {
    const int32_t most = t->w->backend->own_memory ? GPU_TEAMS : CPU_TEAMS;
    const int32_t fitting = FACTOR_BYTES / (int)sizeof(double) / ph_factor_size(spectra);
    return ph_factor_is_near(spectra) ? 0 : PH_MIN(PH_MIN(most, fitting), t->pixels);
}

int64_t ph_coordinates_bytes(const ph_tensor *t, int count) {
    const ph_spectra spectra = {.bands = t->bands, .used_bands = t->bands, .count = count};
    const int64_t doubles = (int64_t)far_teams(t, &spectra) * ph_factor_size(&spectra) +
                            (int64_t)ph_chunk_pixels(t, count) * (2 * count + 2);
    /* The arena's blocks leave gaps. */
    return (ph_spectra_bytes(t, count) + doubles * (int64_t)sizeof(double)) / 2 * 3;
}

/* A result, which kernels write in place unless it has a buffer. */
typedef struct outlet {
    char *data, *buffer;
    int64_t pixel_bytes;
} outlet;

static outlet outlet_for(ph_workshop *w, const parhelion_array *array, int width, int32_t chunk) {
    outlet out = {.pixel_bytes = width * parhelion_type_size(array->type)};
    if (!ph_given(array))
        return out;
    out.data = array->data;
    if (w->backend->own_memory && array->space == PARHELION_HOST)
        PH_BORROW(w, out.buffer, chunk * out.pixel_bytes);
    return out;
}

static void *outlet_place(const outlet *out, int64_t pixel) {
    return out->buffer || !out->data ? out->buffer : out->data + pixel * out->pixel_bytes;
}

static void drain(const ph_workshop *w, const outlet *out, int64_t pixel, int64_t pixels) {
    if (out->buffer)
        w->backend->copy(w->queue, out->data + pixel * out->pixel_bytes, out->buffer,
                         pixels * out->pixel_bytes);
}

static parhelion_status fit_pixels(ph_tensor *t, const ph_coordinates_problem *problem,
                                   ph_fit_totals *totals) {
    ph_workshop *w = t->w;
    ph_fit_args args = {.single = t->single,
                        .may_miss = t->totals.missing > 0,
                        .single_coordinates = problem->coordinates.type == PARHELION_FLOAT32,
                        .single_residual = problem->residual.type == PARHELION_FLOAT32};
    PH_TRY(ph_send_spectra(t, problem, &args.spectra));
    const int32_t chunk = ph_chunk_pixels(t, problem->count), teams = far_teams(t, &args.spectra);
    const int32_t groups = PH_CEIL_DIVIDE(chunk, PH_PIXEL_GROUP);
    const outlet coordinates = outlet_for(w, &problem->coordinates, problem->count, chunk);
    const outlet residual = outlet_for(w, &problem->residual, 1, chunk);
    PH_BORROW(w, args.correlations, (int64_t)chunk * problem->count);
    PH_BORROW(w, args.gaps, chunk);
    PH_BORROW(w, args.totals, groups + 1);
    PH_BORROW(w, args.factors, (int64_t)teams * ph_factor_size(&args.spectra));
    PH_TRY(ph_ready(w));
    w->backend->fill(w->queue, args.totals, 0, groups * (int64_t)sizeof *args.totals);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_tensor_fetch(t, index);
        for (int64_t done = 0; done < block.pixels && t->status == PARHELION_OK; done += chunk) {
            const int64_t pixel = block.first_pixel + done;
            args.values = ph_reals_from(block.values, t->single, done * t->bands);
            args.pixels = (int32_t)PH_MIN(chunk, block.pixels - done);
            args.teams = PH_MIN(teams, args.pixels);
            args.coordinates = outlet_place(&coordinates, pixel);
            args.residual = outlet_place(&residual, pixel);
            w->backend->nonnegative->fit(w->queue, &args);
            drain(w, &coordinates, pixel, args.pixels);
            drain(w, &residual, pixel, args.pixels);
        }
    }
    w->backend->nonnegative->total(w->queue, args.totals, groups, args.totals + groups);
    PH_TRY(ph_fetch_totals(w, (double *)totals, (double *)(args.totals + groups), 4, 0));
    return ph_partition_agree(&w->ranks, t->status);
}

parhelion_status ph_find_coordinates(ph_tensor *t, const ph_coordinates_problem *problem,
                                     ph_coordinates_totals *totals) {
    const ph_arena_mark mark = ph_arena_here(&t->w->scratch);
    ph_fit_totals fit = {0};
    const parhelion_status status = fit_pixels(t, problem, &fit);
    ph_arena_rewind(&t->w->scratch, mark);
    PH_TRY(status);
    *totals = (ph_coordinates_totals){fit.residual_squares, fit.squares, fit.missing_pixels};
    if (fit.overflows == 0)
        return PARHELION_OK;
    const bool is_single = problem->coordinates.type == PARHELION_FLOAT32 ||
                           problem->residual.type == PARHELION_FLOAT32;
    return PH_FAIL(&t->w->context->error, PARHELION_ERROR_DATA,
                   "the fit of a pixel of %s overflows %s", t->name,
                   is_single ? "float32: scale it, or use precision float64" : "float64: scale it");
}
