#include "solvers/sparse/structure.h"

#include "kernels/stencil.h"

#include <string.h>

enum { MOST_SIGNS = sizeof(ph_channel_signs) / sizeof(double) };

parhelion_status ph_list_pairs(ph_workshop *w, ph_pair_args *pairs, int lists) {
    PH_BORROW(w, pairs->keys, (int64_t)lists * pairs->count);
    PH_TRY(ph_ready(w));
    w->backend->pattern->list_pairs(w->queue, pairs, pairs->rows.count);
    return PARHELION_OK;
}

static parhelion_status fetch_signs(ph_workshop *w, void *signs, size_t bytes,
                                    const double *totals) {
    double values[MOST_SIGNS];
    PH_TRY(ph_fetch_totals(w, values, totals, (int)(bytes / sizeof *values), UINT64_MAX));
    memcpy(signs, values, bytes);
    return PARHELION_OK;
}

/* `*distance` gets the largest between the nodes of a pair. */
static parhelion_status find_channels(ph_workshop *w, ph_pair_args *pairs, double *totals,
                                      int32_t *distance) {
    ph_channel_signs signs;
    w->backend->pattern->try_channels(w->queue, pairs, pairs->count, totals);
    PH_TRY(fetch_signs(w, &signs, sizeof signs, totals));
    const int32_t columns = pairs->layout.nodes;
    *distance = (int32_t)fmax(0, signs.distance);
    for (int32_t channels = PH_MOST_CHANNELS; *distance > 0 && channels > 1; channels--) {
        const bool interleaved = !(signs.not_interleaved[channels - 2] > 0);
        if (columns % channels != 0 || (!interleaved && signs.not_planar[channels - 2] > 0))
            continue;
        pairs->layout = (ph_layout){columns / channels, channels, interleaved, 0};
        *distance /= interleaved ? channels : 1;
        break;
    }
    return PARHELION_OK;
}

/* The furthest pair lies a row apart, give or take a pixel. */
static parhelion_status find_grid(ph_workshop *w, ph_pair_args pairs, double *totals,
                                  int32_t distance, ph_structure *structure) {
    ph_layout *layout = &structure->layout;
    if (distance <= 1) {
        layout->width = layout->nodes;
        structure->planes = PH_FIVE_POINT_PLANES;
        return PARHELION_OK;
    }
    ph_grid_signs signs;
    pairs.layout.width = distance - 1;
    w->backend->pattern->try_widths(w->queue, &pairs, pairs.count, totals);
    PH_TRY(fetch_signs(w, &signs, sizeof signs, totals));
    for (int i = 0; i < PH_WIDTHS_TRIED && structure->planes != PH_FIVE_POINT_PLANES; i++)
        if (layout->nodes % (distance - 1 + i) == 0 && !(signs.too_far[i] > 0)) {
            layout->width = distance - 1 + i;
            structure->planes = signs.diagonal[i] > 0 ? PH_NINE_POINT_PLANES : PH_FIVE_POINT_PLANES;
        }
    return PARHELION_OK;
}

parhelion_status ph_find_structure(ph_workshop *w, const ph_matrix *matrix,
                                   ph_structure *structure) {
    const ph_layout plain = {.nodes = (int32_t)ph_partition_total(&matrix->columns), .channels = 1};
    *structure = (ph_structure){.layout = plain};
    if (plain.nodes == 0 || (!matrix->symmetric && matrix->longest_row > PH_LONGEST_EXAMINED_ROW))
        return PARHELION_OK;
    ph_pair_args pairs = {.rows = matrix->by_row,
                          .columns = matrix->ghosts.numbering,
                          .normal = matrix->symmetric,
                          .layout = plain};
    double *totals = NULL, most_pairs = 0;
    PH_KEEP(w, pairs.starts, pairs.rows.count + 1);
    PH_BORROW(w, totals, MOST_SIGNS);
    PH_TRY(ph_ready(w));
    w->backend->pattern->count_pairs(w->queue, &pairs, pairs.rows.count, totals);
    PH_TRY(ph_fetch_totals(w, &most_pairs, totals, 1, UINT64_MAX));
    if (2 * most_pairs > PARHELION_LSQ_LIMIT)
        return PARHELION_OK;
    PH_TRY(ph_scan_lengths(w, pairs.starts, pairs.rows.count, &pairs.count));
    PH_TRY(ph_list_pairs(w, &pairs, 1));
    int32_t distance = 0;
    PH_TRY(find_channels(w, &pairs, totals, &distance));
    *structure = (ph_structure){.examined = true, .layout = pairs.layout, .pairs = pairs};
    PH_TRY(find_grid(w, pairs, totals, distance, structure));
    structure->pairs.layout = structure->layout;
    structure->pairs.keys = NULL;
    ph_arena_reset(&w->scratch);
    return PARHELION_OK;
}
