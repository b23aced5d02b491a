/* Kernels that check the pattern of a sparse matrix A, and look for structure in that of A'A. */
#ifndef PH_PATTERN_H
#define PH_PATTERN_H

#include "kernels/keys.h"
#include "kernels/lines.h"

typedef struct ph_given_indices {
    const void *data;
    int64_t stride;
    bool wide;
} ph_given_indices;

typedef struct ph_pattern_findings {
    uint64_t bad_start, bad_index;
    int32_t unsorted; /* some line's indices do not rise */
} ph_pattern_findings;

typedef struct ph_intake_args {
    ph_given_indices given_starts, given_indices;
    int32_t lines, entries, first_line;
    int32_t span; /* of the indices */
    int32_t *starts, *indices, *line_of;
    ph_pattern_findings *findings;

    /* Entry (i, j) gets the key i * columns + j. If `mirrors`, that is doubled, and a second list
     * follows with the keys of (j, i), doubled and plus one. */
    uint64_t *keys, columns;
    bool by_columns, mirrors;
} ph_intake_args;

/* How unknowns make up the nodes of a graph, with a few channels each that no entry couples. */
typedef struct ph_layout {
    int32_t nodes, channels;
    bool interleaved;
    int32_t width; /* if the nodes form a grid; otherwise 0 */
} ph_layout;

enum { PH_MOST_CHANNELS = 4, PH_WIDTHS_TRIED = 3 };

/* Each field is above zero if some pair shows it. */
typedef struct ph_channel_signs {
    double not_interleaved[PH_MOST_CHANNELS - 1], not_planar[PH_MOST_CHANNELS - 1]; /* from 2 on */
    double distance; /* the largest between a pair's columns */
} ph_channel_signs;

typedef struct ph_grid_signs {
    double too_far[PH_WIDTHS_TRIED], diagonal[PH_WIDTHS_TRIED];
} ph_grid_signs;

/* A pair is two entries of a row of A, whose product is a term of A'A above its diagonal. If the
 * matrix is `normal`, each of its entries above the diagonal is one. Rows are sorted. */
typedef struct ph_pair_args {
    ph_lines rows;
    ph_numbering columns;
    bool normal;
    int32_t count, *starts;
    uint64_t *keys; /* the pair's two columns, the lower in the high half */
    ph_layout layout;
    int32_t *node_columns; /* the column of each channel of each node, from `first_node` on */
    int32_t first_node;
} ph_pair_args;

typedef struct ph_pattern_kernels {
    void (*take_starts)(ph_queue *queue, const ph_intake_args *args, int count);
    void (*expand)(ph_queue *queue, const ph_intake_args *args, int lines); /* fills `line_of` */
    void (*take_indices)(ph_queue *queue, const ph_intake_args *args, int entries);
    void (*key_entries)(ph_queue *queue, const ph_intake_args *args, int entries);
    void (*find_longest)(ph_queue *queue, const ph_lines *lines, int count, double *longest);

    void (*count_pairs)(ph_queue *queue, const ph_pair_args *args, int rows, double *pairs);
    void (*list_pairs)(ph_queue *queue, const ph_pair_args *args, int rows);
    /* Totals ph_channel_signs, for a layout of one channel. */
    void (*try_channels)(ph_queue *queue, const ph_pair_args *args, int pairs, double *signs);
    /* Totals ph_grid_signs, for the layout's width and the next two. */
    void (*try_widths)(ph_queue *queue, const ph_pair_args *args, int pairs, double *signs);
    /* Keys become ((plane - PH_EAST) * nodes + node) * channels + channel. */
    void (*key_for_stencil)(ph_queue *queue, const ph_pair_args *args, int pairs);
    /* Keys become (node * nodes + other) * channels + channel, and a second list the other way. */
    void (*key_for_graph)(ph_queue *queue, const ph_pair_args *args, int pairs);
    void (*list_columns)(ph_queue *queue, const ph_pair_args *args, int nodes, int channels);
} ph_pattern_kernels;

PH_DECLARE_TABLE ph_pattern_kernels ph_pattern_table;

#endif
