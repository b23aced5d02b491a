#include "kernels/pattern.h"

#include "kernels/stencil.h"
#include "shapes.h"

/* ---- The pattern as it is given ---- */

BODY int64_t given(const ph_given_indices *array, int64_t i) {
    return array->wide ? ((const int64_t *)array->data)[i * array->stride]
                       : ((const int32_t *)array->data)[i * array->stride];
}

BODY void take_start(const ph_intake_args *args, int line) {
    const int64_t start = given(&args->given_starts, line);
    const bool is_bad = line == 0 ? start != 0 : start < given(&args->given_starts, line - 1);
    if (is_bad || start > args->entries || (line == args->lines && start != args->entries))
        atomic_max_u64(&args->findings->bad_start, ~(uint64_t)line);
    args->starts[line] = (int32_t)start;
}

BODY void expand_line(const ph_intake_args *args, int line) {
    for (int entry = args->starts[line], end = args->starts[line + 1]; entry < end; entry++)
        args->line_of[entry] = line;
}

BODY void take_index(const ph_intake_args *args, int entry) {
    const int64_t index = given(&args->given_indices, entry);
    if (index < 0 || index >= args->span)
        atomic_max_u64(&args->findings->bad_index, ~(uint64_t)entry);
    if (entry > 0 && args->line_of[entry - 1] == args->line_of[entry] &&
        given(&args->given_indices, entry - 1) >= index &&
        !atomic_load_i32(&args->findings->unsorted))
        atomic_store_i32(&args->findings->unsorted, 1);
    args->indices[entry] = (int32_t)index;
}

BODY void key_entry(const ph_intake_args *args, int entry) {
    const uint64_t line = (uint64_t)args->first_line + args->line_of[entry];
    const uint64_t index = (uint64_t)args->indices[entry];
    const uint64_t i = args->by_columns ? index : line, j = args->by_columns ? line : index;
    args->keys[entry] = (i * args->columns + j) << args->mirrors;
    if (args->mirrors)
        args->keys[args->entries + entry] = 2 * (j * args->columns + i) + 1;
}

BODY void measure_line(const ph_lines *lines, int line, double *totals) {
    totals[0] = PH_MAX(totals[0], (double)(lines->starts[line + 1] - lines->starts[line]));
}

LINE_KERNEL(take_start, ph_intake_args)
LINE_KERNEL(expand_line, ph_intake_args)
LINE_KERNEL(take_index, ph_intake_args)
LINE_KERNEL(key_entry, ph_intake_args)
LINE_REDUCE_KERNEL(measure_line, ph_lines, 0, 1)

/* ---- Pairs ---- */

BODY uint64_t column_of(const ph_pair_args *args, int entry) {
    return (uint64_t)ph_global_index(&args->columns, args->rows.indices[entry]);
}

BODY void count_row_pairs(const ph_pair_args *args, int row, double *totals) {
    const int first = args->rows.starts[row], end = args->rows.starts[row + 1];
    int count = args->normal ? 0 : (end - first) * (end - first - 1) / 2;
    for (int entry = first; args->normal && entry < end; entry++)
        count += column_of(args, entry) > (uint64_t)args->columns.first + row;
    args->starts[row] = count;
    totals[0] += count;
}

BODY void list_row_pairs(const ph_pair_args *args, int row) {
    const int end = args->rows.starts[row + 1];
    uint64_t *key = args->keys + args->starts[row];
    if (args->normal)
        for (int entry = end - (args->starts[row + 1] - args->starts[row]); entry < end; entry++)
            *key++ = ((uint64_t)args->columns.first + row) << 32 | column_of(args, entry);
    else
        for (int entry = args->rows.starts[row]; entry < end; entry++)
            for (int other = entry + 1; other < end; other++)
                *key++ = column_of(args, entry) << 32 | column_of(args, other);
}

BODY void try_pair_channels(const ph_pair_args *args, int pair, double *totals) {
    const uint32_t low = (uint32_t)(args->keys[pair] >> 32), high = (uint32_t)args->keys[pair];
    double *not_planar = totals + PH_MOST_CHANNELS - 1;
    double *distance = not_planar + PH_MOST_CHANNELS - 1;
    UNROLL
    for (uint32_t channels = 2; channels <= PH_MOST_CHANNELS; channels++) {
        const uint32_t plane = (uint32_t)args->layout.nodes / channels;
        if ((high - low) % channels != 0)
            totals[channels - 2] = 1;
        for (uint32_t border = 1; border < channels; border++)
            if (low < border * plane && high >= border * plane)
                not_planar[channels - 2] = 1;
    }
    *distance = PH_MAX(*distance, (double)(high - low));
}

typedef struct node_pair {
    uint32_t low, high, channel;
} node_pair;

BODY node_pair nodes_of(const ph_pair_args *args, int pair) {
    const uint32_t low = (uint32_t)(args->keys[pair] >> 32), high = (uint32_t)args->keys[pair];
    const uint32_t channels = (uint32_t)args->layout.channels, nodes = (uint32_t)args->layout.nodes;
    if (args->layout.interleaved) {
        const node_pair interleaved = {low / channels, high / channels, low % channels};
        return interleaved;
    }
    const node_pair planar = {low % nodes, low % nodes + high - low, low / nodes};
    return planar;
}

/* The stencil's plane that holds the pair, or PH_MASS if none does. */
BODY int plane_of(node_pair pair, uint32_t width) {
    const uint32_t distance = pair.high - pair.low, x = pair.low % width;
    if (distance == width)
        return PH_SOUTH;
    if (x + 1 < width && (distance == 1 || distance == width + 1))
        return distance == 1 ? PH_EAST : PH_SOUTH_EAST;
    return x > 0 && distance == width - 1 ? PH_SOUTH_WEST : PH_MASS;
}

BODY void try_pair_widths(const ph_pair_args *args, int pair, double *totals) {
    const node_pair nodes = nodes_of(args, pair);
    UNROLL
    for (int i = 0; i < PH_WIDTHS_TRIED; i++) {
        const int plane = plane_of(nodes, (uint32_t)args->layout.width + i);
        if (plane == PH_MASS)
            totals[i] = 1;
        if (plane > PH_SOUTH)
            totals[PH_WIDTHS_TRIED + i] = 1;
    }
}

BODY uint64_t key_of(const ph_layout *layout, uint64_t line, uint64_t index, uint64_t channel) {
    return (line * layout->nodes + index) * layout->channels + channel;
}

BODY void key_pair_for_stencil(const ph_pair_args *args, int pair) {
    const node_pair nodes = nodes_of(args, pair);
    const int plane = plane_of(nodes, (uint32_t)args->layout.width);
    args->keys[pair] = key_of(&args->layout, plane - PH_EAST, nodes.low, nodes.channel);
}

BODY void key_pair_for_graph(const ph_pair_args *args, int pair) {
    const node_pair nodes = nodes_of(args, pair);
    args->keys[pair] = key_of(&args->layout, nodes.low, nodes.high, nodes.channel);
    args->keys[args->count + pair] = key_of(&args->layout, nodes.high, nodes.low, nodes.channel);
}

BODY void list_column(const ph_pair_args *args, int node, int channel) {
    const ph_layout *layout = &args->layout;
    const int32_t global = args->first_node + node;
    args->node_columns[node * layout->channels + channel] =
        layout->interleaved ? global * layout->channels + channel
                            : channel * layout->nodes + global;
}

LINE_REDUCE_KERNEL(count_row_pairs, ph_pair_args, 1, 0)
LINE_KERNEL(list_row_pairs, ph_pair_args)
LINE_REDUCE_KERNEL(try_pair_channels, ph_pair_args, 0, 2 * PH_MOST_CHANNELS - 1)
LINE_REDUCE_KERNEL(try_pair_widths, ph_pair_args, 0, 2 * PH_WIDTHS_TRIED)
LINE_KERNEL(key_pair_for_stencil, ph_pair_args)
LINE_KERNEL(key_pair_for_graph, ph_pair_args)
MAP_KERNEL(list_column, ph_pair_args)

PH_TABLE ph_pattern_kernels ph_pattern_table = {.take_starts = launch_take_start,
                                                .expand = launch_expand_line,
                                                .take_indices = launch_take_index,
                                                .key_entries = launch_key_entry,
                                                .find_longest = launch_measure_line,
                                                .count_pairs = launch_count_row_pairs,
                                                .list_pairs = launch_list_row_pairs,
                                                .try_channels = launch_try_pair_channels,
                                                .try_widths = launch_try_pair_widths,
                                                .key_for_stencil = launch_key_pair_for_stencil,
                                                .key_for_graph = launch_key_pair_for_graph,
                                                .list_columns = launch_list_column};
