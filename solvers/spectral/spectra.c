#include "solvers/spectral/spectra.h"

/* Where each form of the spectra starts in one array of doubles. */
typedef struct forms {
    int64_t negated, gram, lengths, levels, used, end;
} forms;

static forms forms_of(int64_t bands, int64_t count) {
    forms at = {.negated = PH_ROUND_UP(count, PH_LANES) * bands};
    at.gram = at.negated + PH_ROUND_UP(bands, PH_LANES) * count;
    at.lengths = at.gram + count * count;
    at.levels = at.lengths + count;
    at.used = at.levels + count;
    at.end = at.used + PH_CEIL_DIVIDE(bands, (int64_t)sizeof(double));
    return at;
}

static int64_t lane_place(int64_t across, int64_t along, int64_t length) {
    return (across / PH_LANES * length + along) * PH_LANES + across % PH_LANES;
}

static int32_t mark_used(const ph_coordinates_problem *problem, int32_t bands, uint8_t *used) {
    int32_t total = 0;
    for (int64_t band = 0; band < bands; band++) {
        used[band] = 1;
        for (int j = 0; j < problem->count; j++)
            used[band] &= !isnan(problem->spectra[band * problem->count + j]);
        total += used[band];
    }
    return total;
}

/* Returns the level. A spectrum of zeros gets a length of one, and stays zero. */
static double measure_lengths(const ph_coordinates_problem *problem, int32_t bands,
                              const uint8_t *used, double *lengths) {
    const int count = problem->count;
    double mean = 0;
    for (int j = 0; j < count; j++) {
        for (int64_t band = 0; band < bands; band++)
            lengths[j] = hypot(lengths[j], used[band] ? problem->spectra[band * count + j] : 0);
        mean += lengths[j] / count;
    }
    const double level = !problem->sum_to_one ? 0 : mean > 0 ? mean : 1;
    for (int j = 0; j < count; j++)
        lengths[j] = lengths[j] + level > 0 ? hypot(lengths[j], level) : 1;
    return level;
}

static void add_outer_product(double *gram, const double *vector, int64_t count) {
    for (int64_t j = 0; j < count; j++)
        for (int64_t i = 0; i < count; i++)
            gram[j * count + i] += vector[i] * vector[j];
}

/* Fills `host`, which is zero, and describes its copy at `device`. */
static ph_spectra prepare_spectra(const ph_coordinates_problem *problem, int32_t bands,
                                  double *host, const double *device) {
    const int count = problem->count;
    const forms at = forms_of(bands, count);
    uint8_t *used = (uint8_t *)(host + at.used);
    const int32_t used_bands = mark_used(problem, bands, used);
    const double level = measure_lengths(problem, bands, used, host + at.lengths);
    for (int64_t band = 0; band < bands; band++) {
        if (!used[band])
            continue;
        double unit[PARHELION_MAX_COMPONENTS];
        for (int j = 0; j < count; j++) {
            const double value = problem->spectra[band * count + j];
            host[lane_place(j, band, bands)] = unit[j] = value / host[at.lengths + j];
            host[at.negated + lane_place(band, j, count)] = -value;
        }
        add_outer_product(host + at.gram, unit, count);
    }
    for (int j = 0; j < count; j++)
        host[at.levels + j] = level / host[at.lengths + j];
    add_outer_product(host + at.gram, host + at.levels, count);
    return (ph_spectra){.bands = bands,
                        .used_bands = used_bands,
                        .count = count,
                        .level = level,
                        .used = (const uint8_t *)(device + at.used),
                        .unit = (const ph_lanes *)device,
                        .negated = (const ph_lanes *)(device + at.negated),
                        .gram = device + at.gram,
                        .lengths = device + at.lengths,
                        .levels = device + at.levels};
}

parhelion_status ph_send_spectra(const ph_tensor *t, const ph_coordinates_problem *problem,
                                 ph_spectra *spectra) {
    ph_workshop *w = t->w;
    const int64_t size = forms_of(t->bands, problem->count).end;
    double *host = NULL, *device = NULL;
    PH_BORROW(w, device, size);
    PH_TRY(ph_ready(w));
    parhelion_status status = PH_ALLOCATE(&w->context->error, host, size);
    if (status == PARHELION_OK) {
        *spectra = prepare_spectra(problem, t->bands, host, device);
        status = ph_copy_now(w->context, device, host, size * (int64_t)sizeof *host);
    }
    free(host);
    return ph_partition_agree(&w->ranks, status);
}

int64_t ph_spectra_bytes(const ph_tensor *t, int count) {
    return forms_of(t->bands, count).end * (int64_t)sizeof(double);
}

/* A CPU finds a short chunk's pixels still in its cache. */
int32_t ph_chunk_pixels(const ph_tensor *t, int count) {
    enum { CORRELATIONS = 1 << 22, GPU_PIXELS = 1 << 19, CPU_PIXELS = 1 << 14 };
    const int32_t most = t->w->backend->own_memory ? GPU_PIXELS : CPU_PIXELS;
    return PH_MIN(PH_MIN(most, CORRELATIONS / count), PH_MAX(1, t->pixels));
}
