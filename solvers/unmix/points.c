#include "solvers/unmix/points.h"

#include "solvers/spectral/principal.h"
#include "solvers/spectral/spectra.h"

/* Of the largest: a component with less variance is the rounding of float32 data. */
static const double least_variance = 1e-11;

enum { WINNER_DOUBLES = sizeof(ph_winner) / sizeof(double) };

static int held_dimensions(const ph_tensor *t, int dimensions) {
    return PH_MAX(1, PH_MIN(dimensions, t->bands));
}

static int64_t padded_points(const ph_tensor *t) {
    return PH_ROUND_UP((int64_t)t->pixels, PH_POINT_GROUP);
}

int64_t ph_cloud_bytes(const ph_tensor *t, int dimensions) {
    const int64_t held = held_dimensions(t, dimensions), size = sizeof(double);
    return ph_principal_bytes(t) + ph_spectra_bytes(t, (int)held) +
           (ph_chunk_pixels(t, (int)held) + t->bands) * (held + 1) * size +
           padded_points(t) * (held * (int64_t)sizeof(float) + size) / 4 * 5;
}

/* Drops the components in which nothing varies, marks the unused bands with NaN, and puts the mean
 * pixel's coordinates in the plane. */
static void trim_components(ph_cloud *cloud, ph_principal *p, int most) {
    const ph_tensor *t = cloud->t;
    while (cloud->dimensions < PH_MIN(most, p->count) &&
           p->values[cloud->dimensions] > least_variance * p->values[0])
        cloud->dimensions++;
    const int held = held_dimensions(t, cloud->dimensions);
    for (int d = 0; d < held; d++)
        cloud->plane[d] = 0;
    for (int64_t band = 0; band < t->bands; band++)
        for (int d = 0; d < held; d++) {
            const double entry = p->vectors[band * p->count + d];
            cloud->plane[d] += entry * p->mean[band];
            p->vectors[band * held + d] = p->used[band] ? entry : NAN;
        }
    p->count = held;
}

static void send_plane(const ph_cloud *cloud) {
    const ph_workshop *w = cloud->t->w;
    w->backend->copy(w->queue, cloud->device_plane, cloud->plane,
                     (cloud->search.points.dimensions + 1) * (int64_t)sizeof(double));
}

static parhelion_status project(ph_cloud *cloud, const ph_principal *p) {
    ph_tensor *t = cloud->t;
    ph_workshop *w = t->w;
    ph_search_args *search = &cloud->search;
    const ph_coordinates_problem components = {.spectra = p->vectors, .count = p->count};
    const int32_t chunk = ph_chunk_pixels(t, p->count);
    ph_fit_args fit = {.single = t->single, .may_miss = t->totals.missing > 0};
    PH_TRY(ph_send_spectra(t, &components, &fit.spectra));
    search->points = (ph_points){.count = t->pixels, .dimensions = p->count};
    search->plane = PH_BORROW(w, cloud->device_plane, p->count + 1);
    PH_BORROW(w, search->winner, 1 + p->count);
    PH_BORROW(w, fit.correlations, (int64_t)chunk * p->count);
    PH_BORROW(w, fit.gaps, chunk);
    uint8_t *used = NULL;
    PH_BORROW(w, used, t->bands);
    double *vectors = NULL;
    const int64_t entries = (int64_t)t->bands * p->count;
    PH_BORROW(w, vectors, entries);
    PH_BORROW(w, search->distances, padded_points(t));
    PH_BORROW(w, search->points.values, padded_points(t) * p->count);
    PH_TRY(ph_ready(w));
    const int64_t group = PH_POINT_GROUP * p->count, whole = t->pixels / PH_POINT_GROUP * group;
    if (t->pixels % PH_POINT_GROUP != 0)
        w->backend->fill(w->queue, search->points.values + whole, 0xFF,
                         group * (int64_t)sizeof(float));
    send_plane(cloud);
    w->backend->copy(w->queue, used, p->used, t->bands);
    w->backend->copy(w->queue, vectors, p->vectors, entries * (int64_t)sizeof *vectors);
    ph_place_args place = {.points = search->points,
                           .correlations = fit.correlations,
                           .centre = cloud->device_plane,
                           .gaps = fit.may_miss ? fit.gaps : NULL,
                           .single = t->single,
                           .bands = t->bands,
                           .most_gaps = p->most_gaps,
                           .used = used,
                           .skips_zeros = p->skips_zeros,
                           .components = vectors,
                           .scale = t->totals.largest > 0 ? 1 / t->totals.largest : 1};
    for (int index = 0; index < ph_tensor_blocks(t); index++) {
        const ph_tensor_block block = ph_tensor_fetch(t, index);
        for (int64_t done = 0; done < block.pixels; done += chunk) {
            fit.values = place.values = ph_reals_from(block.values, t->single, done * t->bands);
            fit.pixels = place.pixels = (int32_t)PH_MIN(chunk, block.pixels - done);
            place.first = (int32_t)(block.first_pixel + done);
            w->backend->nonnegative->correlate(w->queue, &fit);
            w->backend->unmix->place(w->queue, &place);
        }
    }
    PH_TRY(ph_partition_agree(&w->ranks, ph_wait(w->context)));
    return ph_partition_agree(&w->ranks, t->status);
}

parhelion_status ph_make_cloud(ph_tensor *t, ph_admission admission, int dimensions,
                               ph_cloud *cloud) {
    ph_workshop *w = t->w;
    ph_principal p = {.count = held_dimensions(t, dimensions),
                      .centred = true,
                      .skips_zeros = !admission.takes_zeros,
                      .most_gaps = admission.most_gaps,
                      .used = admission.searched};
    *cloud = (ph_cloud){.t = t};
    p.vectors = ph_arena_take(&w->host, (int64_t)t->bands * p.count, sizeof(double));
    p.values = ph_arena_take(&w->host, p.count, sizeof(double));
    p.mean = ph_arena_take(&w->host, t->bands, sizeof(double));
    cloud->plane = ph_arena_take(&w->host, p.count + 1, sizeof(double));
    cloud->offers =
        ph_arena_take(&w->host, (w->ranks.ranks + 1) * (WINNER_DOUBLES + p.count), sizeof(double));
    PH_TRY(ph_ready(w));
    PH_TRY(ph_find_principal(t, &p));
    trim_components(cloud, &p, dimensions);
    return project(cloud, &p);
}

parhelion_status ph_search_cloud(ph_cloud *cloud, ph_score score, int64_t first, ph_found *found) {
    const ph_tensor *t = cloud->t;
    ph_workshop *w = t->w;
    const int64_t size = WINNER_DOUBLES + cloud->search.points.dimensions;
    const int64_t bytes = size * (int64_t)sizeof(double);
    double *own = cloud->offers + w->ranks.ranks * size;
    cloud->search.score = score;
    cloud->search.first = (int32_t)PH_MIN(t->pixels, PH_MAX(0, first - ph_tensor_first_pixel(t)));
    send_plane(cloud);
    w->backend->unmix->search(w->queue, &cloud->search);
    PH_TRY(ph_fetch(w, own, cloud->search.winner, bytes));
    parhelion_communicator *ranks = ph_partition_communicator(&w->ranks);
    PH_TRY(ph_communicated(w->context, ranks->all_gather(ranks, own, cloud->offers, bytes)));
    *found = (ph_found){.pixel = -1, .score = -1};
    for (int rank = 0; rank < w->ranks.ranks; rank++) {
        const ph_winner *offer = (const ph_winner *)(cloud->offers + rank * size);
        found->candidates += (int64_t)offer->candidates;
        if (offer->score > found->score) {
            found->pixel = t->rows.firsts[rank] * t->row_pixels + (int64_t)offer->point;
            found->score = offer->score;
            found->point = (const double *)(offer + 1);
        }
    }
    return PARHELION_OK;
}
