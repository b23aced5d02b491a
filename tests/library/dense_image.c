#include "dense_image.h"

#include "support.h"

#include <math.h>

typedef struct equations {
    const parhelion_image_options *options;
    int width, size, channel;
    long double *rows; /* each followed by its right-hand side */
    int *region;
    bool *anchored;
} equations;

static long double *entry(const equations *e, int row, int column) {
    return e->rows + (ptrdiff_t)row * (e->size + 1) + column;
}

static double value(const equations *e, const parhelion_array *array, double otherwise, int pixel) {
    if (array->type == PARHELION_ABSENT)
        return otherwise;
    const int channel = array->axes == 3 && array->shape[2] > 1 ? e->channel : 0;
    return ((const double *)
                array->data)[pixel / e->width * array->strides[0] +
                             pixel % e->width * array->strides[1] + channel * array->strides[2]];
}

static void add_edge(const equations *e, int p, int q, double weight, double gradient) {
    const long double w = weight * e->options->smoothness;
    *entry(e, p, p) += w;
    *entry(e, q, q) += w;
    *entry(e, p, q) -= w;
    *entry(e, q, p) -= w;
    *entry(e, p, e->size) -= w * gradient;
    *entry(e, q, e->size) += w * gradient;
    const int absorbed = e->region[q];
    for (int i = 0; w > 0 && i < e->size; i++)
        if (e->region[i] == absorbed)
            e->region[i] = e->region[p];
}

static void add_edges(const equations *e) {
    const parhelion_image_options *o = e->options;
    for (int p = 0; p < e->size; p++)
        e->region[p] = p;
    for (int p = 0; p < e->size; p++) {
        if (p % e->width + 1 < e->width)
            add_edge(e, p, p + 1, value(e, &o->layout.weight_x, o->weight_x, p),
                     value(e, &o->layout.gradient_x, o->gradient_x, p));
        if (p + e->width < e->size)
            add_edge(e, p, p + e->width, value(e, &o->layout.weight_y, o->weight_y, p),
                     value(e, &o->layout.gradient_y, o->gradient_y, p));
    }
}

static void add_data(const equations *e, int p) {
    const parhelion_image_options *o = e->options;
    const double datum = value(e, &o->layout.data, NAN, p);
    const double weight = value(e, &o->layout.data_weight, o->keep_data ? 1 : o->data_weight, p);
    if (isnan(datum) || weight == 0)
        return;
    for (int column = 0; o->keep_data && column <= e->size; column++)
        *entry(e, p, column) = 0;
    *entry(e, p, p) += weight;
    *entry(e, p, e->size) += (long double)weight * datum;
    e->anchored[e->region[p]] = true;
}

/* Adds the square of each floating region's sum to the energy. Returns how many there are. */
static int centre_floating_regions(const equations *e) {
    int count = 0;
    for (int p = 0; p < e->size; p++) {
        count += e->region[p] == p && !e->anchored[p];
        for (int q = 0; q < e->size; q++)
            *entry(e, p, q) += e->region[p] == e->region[q] && !e->anchored[e->region[p]];
    }
    return count;
}

static void eliminate(const equations *e) {
    for (int k = 0; k < e->size; k++)
        for (int row = 0; row < e->size; row++) {
            const long double factor = *entry(e, row, k) / *entry(e, k, k);
            for (int column = k; row != k && factor != 0 && column <= e->size; column++)
                *entry(e, row, column) -= factor * *entry(e, k, column);
        }
}

int solve_densely(const parhelion_image_options *options, double *x) {
    const parhelion_image_arrays *arrays = &options->layout;
    const int width = (int)arrays->x.shape[1], size = (int)arrays->x.shape[0] * width;
    const int channels = (int)arrays->x.shape[2];
    const bool has_gradient = arrays->gradient_x.type || arrays->gradient_y.type ||
                              options->gradient_x != 0 || options->gradient_y != 0;
    int most_floating = 0;
    for (int channel = 0; channel < channels; channel++) {
        const equations e = {options,
                             width,
                             size,
                             channel,
                             temporary((int64_t)sizeof(long double) * size * (size + 1)),
                             temporary((int64_t)sizeof(int) * size),
                             temporary(size)};
        add_edges(&e);
        for (int p = 0; p < size; p++)
            add_data(&e, p);
        const int floating = centre_floating_regions(&e);
        most_floating = floating > most_floating ? floating : most_floating;
        eliminate(&e);
        for (int p = 0; p < size; p++)
            x[p * channels + channel] = has_gradient || e.anchored[e.region[p]]
                                            ? (double)(*entry(&e, p, size) / *entry(&e, p, p))
                                            : NAN;
    }
    return most_floating;
}
