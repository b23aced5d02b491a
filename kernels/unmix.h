/* The kernels that find a tensor's principal directions, and its purest pixels. */
#ifndef PH_UNMIX_H
#define PH_UNMIX_H

#include "kernels/reals.h"

/* Fills a gap in the pixel that starts at `first`, linearly between the nearest used bands that it
 * has. The result lies between two of its values, so it makes no new extreme. */
PH_ANYWHERE double ph_interpolate_band(const void *values, bool single, int64_t first,
                                       const uint8_t *used, int bands, int band) {
    int below = band, above = band;
    while (below >= 0 && (!used[below] || isnan(ph_real_at(values, single, first + below))))
        below--;
    while (above < bands && (!used[above] || isnan(ph_real_at(values, single, first + above))))
        above++;
    if (below < 0 && above == bands)
        return 0;
    const double low = ph_real_at(values, single, first + (below < 0 ? above : below));
    const double high = ph_real_at(values, single, first + (above == bands ? below : above));
    return above == below ? low : low + (high - low) * (band - below) / (above - below);
}

typedef struct ph_presence_args {
    const void *values;
    bool single;
    int32_t pixels, bands;
    int32_t *present; /* set to 1 for each band that some pixel has */
    int32_t *lacking; /* added to: the live pixels that lack each band, and then all live pixels */
    uint8_t *live;    /* work space: whether each pixel has a value other than zero */
} ph_presence_args;

/* Sums the products of all pairs of bands over some of a sample, which has one pixel from each run
 * of `spacing`. One more band is all ones, to count the pixels and sum them. */
typedef struct ph_moments_args {
    const void *values;
    bool single;
    int32_t pixels, bands;
    int64_t first_pixel, first_run, spacing; /* among the pixels of all ranks */
    int32_t runs;
    const uint8_t *used;
    bool skips_zeros;
    int32_t most_gaps; /* that are filled */
    double scale;
    int32_t width, parts; /* the width is above `bands`, and a multiple of PH_PRODUCT_ALIGNMENT */
    double *sample;       /* work space: runs x width, and PH_PRODUCT_SLACK */
    double *moments;      /* added to: parts x width x width, on and above the diagonal */
} ph_moments_args;

/* Pixels in a few dimensions: [pixel / PH_POINT_GROUP][dimension][pixel % PH_POINT_GROUP]. Those
 * that are no candidates, or fill the last group, are NaN. */
enum { PH_POINT_GROUP = 32 };

typedef struct ph_points {
    float *values;
    int32_t count, dimensions;
} ph_points;

/* points[first + pixel] = (correlations[pixel] - centre) * scale */
typedef struct ph_place_args {
    ph_points points;
    int32_t first, pixels;
    double *correlations;              /* with gaps as zeros; what fills them is added */
    const double *centre, *components; /* the components are bands x dimensions */
    const int32_t *gaps;               /* or NULL */
    const void *values;
    bool single;
    int32_t bands, most_gaps;
    const uint8_t *used;
    bool skips_zeros;
    double scale;
} ph_place_args;

/* With a point's height = plane[0 .. dimensions) . point + plane[dimensions] */
typedef enum ph_score {
    PH_SCORE_DISTANCE,  /* squared, from the point that `plane` holds; it is kept */
    PH_SCORE_REMAINDER, /* the kept distance less the squared height; it is kept */
    PH_SCORE_HEIGHT     /* its magnitude */
} ph_score;

/* The coordinates of the best point follow. Scores have 21 bits, and the first point wins a tie. */
typedef struct ph_winner {
    double candidates, score, point; /* the score is negative if there is no candidate */
} ph_winner;

typedef struct ph_search_args {
    ph_points points;
    int32_t first; /* earlier points are left out */
    ph_score score;
    const double *plane;
    double *distances; /* one for each point of each group */
    ph_winner *winner;
} ph_search_args;

typedef struct ph_unmix_kernels {
    void (*find_bands)(ph_queue *queue, const ph_presence_args *args);
    void (*add_moments)(ph_queue *queue, const ph_moments_args *args);
    /* Adds the other parts to the first. */
    void (*merge_moments)(ph_queue *queue, const ph_moments_args *args);
    void (*place)(ph_queue *queue, const ph_place_args *args);
    void (*search)(ph_queue *queue, const ph_search_args *args);
} ph_unmix_kernels;

PH_DECLARE_TABLE ph_unmix_kernels ph_unmix_table;

#endif
