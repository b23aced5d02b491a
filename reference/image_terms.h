/* The terms of the `image` task's sum of squares, for one channel, read straight from the caller's
 * arrays. This shares no code with the library, so that the two cannot share a mistake. */
#ifndef PARHELION_REFERENCE_IMAGE_TERMS_H
#define PARHELION_REFERENCE_IMAGE_TERMS_H

#include "parhelion.h"

/* The rows that a rank sees: its own, and the one before and after them. Pixels are numbered row
 * by row, from the start of the window. */
typedef struct image_window {
    int64_t width, pixels;
    int64_t origin; /* the number of pixel 0 in the whole image */
    int64_t image_pixels;
    parhelion_range own;
} image_window;

typedef struct image_channel {
    const parhelion_image_options *options;
    const parhelion_image_arrays *arrays;
    image_window window;
    int64_t index;
} image_channel;

/* weight (x[pixel] - value)^2, or x[pixel] = value if `held`. */
typedef struct data_term {
    double weight, value;
    bool held;
} data_term;

/* weight (x[to] - x[from] - gradient)^2 */
typedef struct edge_term {
    int64_t from, to;
    double weight, gradient;
} edge_term;

/* Each pixel owns the edges to its right and below it. */
enum { EDGES_PER_PIXEL = 2 };

image_window image_window_of(const parhelion_image_options *options, const parhelion_array *x);
bool image_owns(const image_window *window, int64_t pixel);
int64_t image_channel_count(const parhelion_image_arrays *arrays);
bool image_has_gradients(const image_channel *channel);
/* What Parhelion found for this own pixel. */
double image_result(const image_channel *channel, int64_t pixel);
data_term image_data_term(const image_channel *channel, int64_t pixel);
/* An edge that would leave the image, or touches no own pixel, has weight 0. */
edge_term image_edge_term(const image_channel *channel, int64_t edge);

#endif
