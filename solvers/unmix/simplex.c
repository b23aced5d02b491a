/* N-FINDR (Winter 1999). Putting a point in the place of a corner multiplies the volume by the
 * point's barycentric coordinate for that corner, so each search is for an affine function's
 * largest magnitude. */
#include "solvers/unmix/simplex.h"

#include "solvers/spectral/eigen.h"

#include <inttypes.h>
#include <string.h>

/* Of the volume, and of the first edge's squared length: less is rounding. */
static const double least_gain = 1e-5, least_distance = 1e-13;
enum { MOST_SWEEPS = 100 };

typedef struct simplex {
    ph_cloud cloud;
    int64_t size; /* the cloud's dimensions and one: the most corners, and the length of a row */
    int corners;
    int64_t *pixels;
    double *points; /* a row for each corner, which ends in 1 */
    double *planes; /* at first the edges' orthonormal basis, then each corner's coordinate */
} simplex;

static void set_corner(simplex *s, int corner, const ph_found *found) {
    double *point = s->points + corner * s->size;
    memcpy(point, found->point, sizeof *point * (size_t)(s->size - 1));
    point[s->size - 1] = 1;
    s->pixels[corner] = found->pixel;
}

static void clear_plane(const ph_cloud *cloud, double height) {
    const int held = cloud->search.points.dimensions;
    memset(cloud->plane, 0, sizeof *cloud->plane * (size_t)held);
    cloud->plane[held] = height;
}

/* Makes the plane through the earlier corners that faces the newest one. */
static void face_newest_corner(const simplex *s) {
    const int64_t dimensions = s->size - 1, edges = s->corners - 2;
    double *normal = s->planes + edges * s->size;
    for (int64_t d = 0; d < dimensions; d++)
        normal[d] = s->points[(s->corners - 1) * s->size + d] - s->points[d];
    for (int64_t twice = 0; twice < 2 * edges; twice++) {
        const double *edge = s->planes + twice % edges * s->size;
        ph_add_multiple(normal, -ph_dot(normal, edge, dimensions), edge, dimensions);
    }
    const double length = sqrt(ph_dot(normal, normal, dimensions));
    for (int64_t d = 0; d < dimensions; d++)
        s->cloud.plane[d] = normal[d] /= length;
    s->cloud.plane[dimensions] = -ph_dot(normal, s->points, dimensions);
}

/* Each corner is the point farthest from the span of those before it. */
static parhelion_status grow(simplex *s) {
    memcpy(s->cloud.plane, s->points, sizeof *s->points * (size_t)(s->size - 1));
    double least = 0;
    while (s->corners < s->size) {
        const bool is_second = s->corners == 1;
        if (!is_second)
            face_newest_corner(s);
        ph_found found;
        PH_TRY(ph_search_cloud(&s->cloud, is_second ? PH_SCORE_DISTANCE : PH_SCORE_REMAINDER, 0,
                               &found));
        least = is_second ? fmax(1e-100, least_distance * found.score) : least;
        if (found.score <= least)
            break;
        set_corner(s, s->corners++, &found);
    }
    return PARHELION_OK;
}

/* Updates the planes for a corner that has moved. */
static void pivot(const simplex *s, int64_t corner) {
    const double *point = s->points + corner * s->size;
    double *own = s->planes + corner * s->size;
    const double height = ph_dot(own, point, s->size);
    for (int64_t d = 0; d < s->size; d++)
        own[d] /= height;
    for (int64_t other = 0; other < s->size; other++) {
        double *plane = s->planes + other * s->size;
        if (other != corner)
            ph_add_multiple(plane, -ph_dot(plane, point, s->size), own, s->size);
    }
}

/* Gauss-Jordan elimination with partial pivoting: the corners replace the unit vectors. */
static void find_planes(const simplex *s) {
    for (int64_t i = 0; i < s->size * s->size; i++)
        s->planes[i] = i % (s->size + 1) == 0;
    for (int64_t corner = 0; corner < s->size; corner++) {
        double *own = s->planes + corner * s->size, *best = own, highest = 0;
        for (double *plane = own; plane < s->planes + s->size * s->size; plane += s->size) {
            const double height = fabs(ph_dot(plane, s->points + corner * s->size, s->size));
            best = height > highest ? plane : best;
            highest = fmax(highest, height);
        }
        for (int64_t d = 0; d < s->size; d++) {
            const double entry = own[d];
            own[d] = best[d];
            best[d] = entry;
        }
        pivot(s, corner);
    }
}

static parhelion_status replace_corners(simplex *s) {
    find_planes(s);
    for (int step = 0, settled = 0; settled < s->corners && step < MOST_SWEEPS * s->corners;
         step++, settled++) {
        const int corner = step % s->corners;
        memcpy(s->cloud.plane, s->planes + corner * s->size, sizeof(double) * (size_t)s->size);
        ph_found found;
        PH_TRY(ph_search_cloud(&s->cloud, PH_SCORE_HEIGHT, 0, &found));
        if (found.score > 1 + least_gain) {
            set_corner(s, corner, &found);
            pivot(s, corner);
            settled = 0;
        }
    }
    return PARHELION_OK;
}

static parhelion_status make_up_number(simplex *s, int count) {
    clear_plane(&s->cloud, 1);
    for (ph_found found = {.pixel = -1}; s->corners < count;) {
        PH_TRY(ph_search_cloud(&s->cloud, PH_SCORE_HEIGHT, found.pixel + 1, &found));
        bool is_new = true;
        for (int corner = 0; corner < s->corners; corner++)
            is_new &= s->pixels[corner] != found.pixel;
        if (is_new)
            s->pixels[s->corners++] = found.pixel;
    }
    return PARHELION_OK;
}

static int compare_pixels(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static parhelion_status find_farthest(ph_cloud *cloud, ph_found *farthest) {
    clear_plane(cloud, 0);
    return ph_search_cloud(cloud, PH_SCORE_DISTANCE, 0, farthest);
}

parhelion_status ph_find_pure_pixels(ph_tensor *t, ph_admission admission, int count,
                                     int64_t *pixels) {
    ph_workshop *w = t->w;
    simplex s = {.pixels = pixels};
    const ph_arena_mark mark = ph_arena_here(&w->scratch);
    ph_found farthest;
    ph_admission without_zeros = admission;
    without_zeros.takes_zeros = false;
    PH_TRY(ph_make_cloud(t, without_zeros, count - 1, &s.cloud));
    PH_TRY(find_farthest(&s.cloud, &farthest));
    if (farthest.candidates < count && admission.takes_zeros) {
        ph_arena_rewind(&w->scratch, mark);
        PH_TRY(ph_make_cloud(t, admission, count - 1, &s.cloud));
        PH_TRY(find_farthest(&s.cloud, &farthest));
    }
    s.size = s.cloud.dimensions + 1;
    s.points = ph_arena_take(&w->host, s.size * s.size, sizeof(double));
    s.planes = ph_arena_take(&w->host, s.size * s.size, sizeof(double));
    PH_TRY(ph_ready(w));
    if (farthest.candidates < count)
        return PH_FAIL(&w->context->error, PARHELION_ERROR_DATA,
                       "%d materials need as many complete pixels, but %s has %" PRId64
                       ": ask for fewer, leave out the bands with gaps, or give spectra",
                       count, t->name, farthest.candidates);
    /* What sets the farthest point of a cloud without dimensions apart is only rounding. */
    if (s.size > 1 || count == 1)
        set_corner(&s, s.corners++, &farthest);
    if (s.size > 1)
        PH_TRY(grow(&s));
    if (s.size > 1 && s.corners == s.size)
        PH_TRY(replace_corners(&s));
    PH_TRY(make_up_number(&s, count));
    qsort(pixels, (size_t)count, sizeof *pixels, compare_pixels);
    return PARHELION_OK;
}
