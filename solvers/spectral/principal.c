#include "solvers/spectral/principal.h"

#include "kernels/unmix.h"
#include "solvers/spectral/eigen.h"

/* If missing pixels leave less of the sample than FEW_SAMPLED, all pixels are taken. */
enum { MOST_SAMPLED = 1 << 17, FEW_SAMPLED = 1 << 12 };
enum { SAMPLE_DOUBLES = 1 << 22, MOMENT_DOUBLES = 1 << 21, SHORTEST_PART = 128, MOST_PARTS = 64 };
/* Of the uncentred trace: a smaller eigenvalue is rounding. */
static const double least_eigenvalue = 1e-14;

/* The sizes of the work space, with the most runs that are taken at once. */
static ph_moments_args sizes_for(const ph_tensor *t) {
    ph_moments_args args = {.single = t->single,
                            .bands = t->bands,
                            .width = PH_ROUND_UP(t->bands + 1, PH_PRODUCT_ALIGNMENT)};
    args.runs = PH_MAX(1, PH_MIN(PH_MIN(t->pixels, MOST_SAMPLED), SAMPLE_DOUBLES / args.width));
    const int32_t fitting = PH_MIN(MOST_PARTS, MOMENT_DOUBLES / args.width / args.width);
    args.parts = PH_MAX(1, PH_MIN(fitting, args.runs / SHORTEST_PART));
    return args;
}

static int64_t sample_size(const ph_moments_args *args) {
    return (int64_t)args->runs * args->width + PH_PRODUCT_SLACK;
}

static int64_t square_size(const ph_moments_args *args) {
    return (int64_t)args->width * args->width;
}

int64_t ph_principal_bytes(const ph_tensor *t) {
    const ph_moments_args args = sizes_for(t);
    /* The arena's blocks leave gaps. */
    return (sample_size(&args) + args.parts * square_size(&args)) * (int64_t)sizeof(double) / 2 * 3;
}

static int64_t all_pixels(const ph_tensor *t) {
    return ph_tensor_length(t, 0) * t->row_pixels;
}

static parhelion_status sum_moments(ph_tensor *t, ph_moments_args args, double *moments) {
    ph_workshop *w = t->w;
    const int32_t most_runs = args.runs;
    const int64_t bytes = square_size(&args) * (int64_t)sizeof(double);
    w->backend->fill(w->queue, args.moments, 0, args.parts * bytes);
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_tensor_fetch(t, index);
        args.values = block.values;
        args.pixels = block.pixels;
        args.first_pixel = ph_tensor_first_pixel(t) + block.first_pixel;
        const int64_t end = PH_CEIL_DIVIDE(args.first_pixel + args.pixels, args.spacing);
        for (args.first_run = args.first_pixel / args.spacing; args.first_run < end;
             args.first_run += args.runs) {
            args.runs = (int32_t)PH_MIN(most_runs, end - args.first_run);
            w->backend->unmix->add_moments(w->queue, &args);
        }
    }
    w->backend->unmix->merge_moments(w->queue, &args);
    ph_workshop_reduce(w, args.moments, (int)square_size(&args), PARHELION_SUM);
    PH_TRY(ph_partition_agree(&w->ranks, ph_wait(w->context)));
    PH_TRY(ph_partition_agree(&w->ranks, t->status));
    return ph_fetch(w, moments, args.moments, bytes);
}

/* Packs the moments into bands x bands, centred if that is wanted. Returns the uncentred trace. */
static double pack_moments(const ph_moments_args *args, ph_principal *p, double *moments,
                           double *mean) {
    const int64_t bands = args->bands, width = args->width;
    double trace = 0;
    for (int64_t i = 0; i < bands; i++)
        mean[i] = moments[i * width + bands] / fmax(1, p->sampled);
    p->trace = 0;
    for (int64_t i = 0; i < bands; i++) {
        trace += moments[i * width + i];
        const double sum = p->centred ? p->sampled * mean[i] : 0;
        for (int64_t j = i; j < bands; j++)
            moments[i * bands + j] = moments[i * width + j] - sum * mean[j];
        p->trace += fmax(0, moments[i * bands + i]);
    }
    return trace;
}

static parhelion_status decompose(const ph_tensor *t, const ph_moments_args *args, ph_principal *p,
                                  double *moments) {
    double *mean = moments + square_size(args);
    const double floor = least_eigenvalue * pack_moments(args, p, moments, mean);
    PH_TRY(ph_leading_eigenvectors(&t->w->context->error, moments, t->bands, p->count, p->values,
                                   p->vectors));
    const double unit = 1 / args->scale;
    const double weight = args->spacing == 1 ? 1 : (double)all_pixels(t) / p->sampled;
    for (int j = 0; j < p->count; j++)
        p->values[j] = p->values[j] > floor ? p->values[j] * weight * unit * unit : 0;
    p->trace = p->trace * weight * unit * unit;
    for (int band = 0; p->mean && band < t->bands; band++)
        p->mean[band] = mean[band] * unit;
    return PARHELION_OK;
}

static parhelion_status find_principal(ph_tensor *t, ph_moments_args args, ph_principal *p,
                                       double *moments) {
    ph_workshop *w = t->w;
    uint8_t *used = NULL;
    args.used = PH_BORROW(w, used, t->bands);
    PH_BORROW(w, args.sample, sample_size(&args));
    PH_BORROW(w, args.moments, args.parts * square_size(&args));
    PH_TRY(ph_ready(w));
    if (p->used)
        w->backend->copy(w->queue, used, p->used, t->bands);
    else
        w->backend->fill(w->queue, used, 1, t->bands);
    args.skips_zeros = p->skips_zeros;
    args.most_gaps = p->most_gaps;
    args.scale = t->totals.largest > 0 ? ldexp(1, -ilogb(t->totals.largest)) : 1;
    args.spacing = PH_CEIL_DIVIDE(all_pixels(t), MOST_SAMPLED);
    const double *sampled = moments + (int64_t)t->bands * (args.width + 1);
    PH_TRY(sum_moments(t, args, moments));
    if (*sampled < FEW_SAMPLED && args.spacing > 1) {
        args.spacing = 1;
        PH_TRY(sum_moments(t, args, moments));
    }
    p->sampled = *sampled;
    return ph_partition_agree(&w->ranks, decompose(t, &args, p, moments));
}

parhelion_status ph_find_principal(ph_tensor *t, ph_principal *principal) {
    ph_workshop *w = t->w;
    if (t->bands > PH_MOST_PRINCIPAL_BANDS)
        return PH_FAIL(&w->context->error, PARHELION_ERROR_DATA,
                       "%s has %d bands, and principal components take at most %d", t->name,
                       t->bands, PH_MOST_PRINCIPAL_BANDS);
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    const ph_moments_args args = sizes_for(t);
    double *moments = NULL;
    parhelion_status status = ph_partition_agree(
        &w->ranks, PH_ALLOCATE(&w->context->error, moments, square_size(&args) + t->bands));
    if (status == PARHELION_OK)
        status = find_principal(t, args, principal, moments);
    free(moments);
    ph_arena_rewind(&w->scratch, mark);
    return status;
}
