#include "kernels/region.h"

#include "kernels/edges.h"
#include "kernels/union_find.h"

/* Pixels that one thread sums, so that a large region does not serialise on its atomics. */
enum { RUN = 64 };

BODY int32_t pixel_at(const ph_region_args *args, int y, int x) {
    return y * args->stencil.width + x;
}

/* The first pixel of a pixel's floating region, or -1. */
BODY int32_t region_of(const ph_region_args *args, int32_t pixel) {
    return root_of(args->parents, pixel + 1) - 1;
}

BODY void plant(const ph_region_args *args, int y, int x) {
    const int32_t pixel = pixel_at(args, y, x);
    if (pixel == 0)
        args->parents[0] = 0;
    const bool has_mass = x < args->stencil.width && ph_plane(&args->stencil, PH_MASS)[pixel] != 0;
    args->parents[pixel + 1] = has_mass ? 0 : pixel + 1;
}

BODY void join_node(const ph_region_args *args, int node) {
    EACH_BATCH (index, &args->graph, SPARSE_NODE, node)
        EACH_SLOT (slot) {
            double weight = 0;
            const int other = exact_neighbour(&args->graph, SPARSE_NODE, index, slot, &weight);
            if (weight != 0)
                unite(args->parents, node + 1, other + 1);
        }
}

BODY void join(const ph_region_args *args, int y, int x) {
    const ph_stencil *stencil = &args->stencil;
    const int32_t pixel = pixel_at(args, y, x);
    for (int plane = PH_EAST; plane < stencil->planes; plane++) {
        const int other_y = y + ph_plane_dy(plane), other_x = x + ph_plane_dx(plane);
        if (other_y < stencil->height && other_x >= 0 && other_x < stencil->width &&
            ph_plane(stencil, plane)[pixel] != 0)
            unite(args->parents, pixel + 1, pixel_at(args, other_y, other_x) + 1);
    }
}

BODY void count_root(const ph_region_args *args, int y, int x) {
    const int32_t node = pixel_at(args, y, x) + 1;
    if (args->parents[node] == node)
        atomic_add_u64(args->count, 1);
}

BODY void erase_pixel(const ph_region_args *args, int y, int x) {
    const int32_t pixel = pixel_at(args, y, x);
    if (region_of(args, pixel) >= 0)
        for (int l = 0; l < PH_LANES; l++)
            args->x[pixel].lane[l] = NAN;
}

BODY void sum_run(const ph_region_args *args, int y, int run) {
    (void)y;
    int32_t pixel = run * RUN;
    const int32_t end = pixel + PH_MIN(RUN, pixel_at(args, args->stencil.height, 0) - pixel);
    while (pixel < end) {
        const int32_t first = pixel, region = region_of(args, pixel);
        uint64_t sums[PH_LANES] = {0};
        for (; pixel < end && region_of(args, pixel) == region; pixel++)
            for (int l = 0; l < PH_LANES; l++)
                sums[l] += (uint64_t)llrint(
                    (args->x[pixel].lane[l] - (args->guess ? args->guess[pixel].lane[l] : 0)) /
                    args->unit[l]);
        if (region < 0)
            continue;
        atomic_add_u64(&args->sizes[region], (uint64_t)(pixel - first));
        for (int l = 0; l < PH_LANES; l++)
            atomic_add_u64(&args->sums[(int64_t)region * PH_LANES + l], sums[l]);
    }
}

BODY void describe_piece(const ph_region_args *args, int32_t pixel, ph_piece *piece) {
    const int32_t region = region_of(args, pixel);
    const bool floats = region >= 0, summed = floats && args->sums;
    piece->rank = floats ? args->rank : 0;
    piece->node = region + 1;
    piece->size = summed ? args->sizes[region] : floats;
    for (int l = 0; l < PH_LANES; l++)
        piece->sums[l] = summed ? args->sums[(int64_t)region * PH_LANES + l] : 0;
}

BODY void list_piece(const ph_region_args *args, int edge, int x) {
    describe_piece(args, pixel_at(args, edge * (args->stencil.height - 1), x),
                   &args->pieces[pixel_at(args, edge, x)]);
}

typedef struct border {
    ph_region_args regions;
    const int32_t *sent;
    int count;
} border;

BODY void list_node(const border *args, int i) {
    const int ghost = i - args->count;
    describe_piece(&args->regions, ghost < 0 ? args->sent[i] : args->regions.graph.nodes + ghost,
                   &args->regions.pieces[i]);
}

BODY void adopt_piece(const ph_region_args *args, int y, int index) {
    (void)y;
    const ph_piece *piece = &args->pieces[index];
    const int64_t region = piece->node - 1;
    if (piece->size == 0)
        args->parents[piece->node] = 0;
    if (!args->sums)
        return;
    args->sizes[region] = piece->size;
    for (int l = 0; l < PH_LANES; l++)
        args->sums[region * PH_LANES + l] = piece->sums[l];
}

BODY void subtract_mean(const ph_region_args *args, int y, int x) {
    const int32_t pixel = pixel_at(args, y, x), region = region_of(args, pixel);
    if (region < 0)
        return;
    for (int l = 0; l < PH_LANES; l++) {
        const int64_t sum = (int64_t)args->sums[(int64_t)region * PH_LANES + l];
        if (args->sizes[region] == 1) /* exactly, however large the other unknowns are */
            args->x[pixel].lane[l] = args->guess ? args->guess[pixel].lane[l] : 0;
        else
            args->x[pixel].lane[l] -= (double)sum / (double)args->sizes[region] * args->unit[l];
    }
}

MAP_KERNEL(plant, ph_region_args)
MAP_KERNEL(join, ph_region_args)
LINE_KERNEL(join_node, ph_region_args)
LINE_KERNEL(list_node, border)
MAP_KERNEL(count_root, ph_region_args)
MAP_KERNEL(erase_pixel, ph_region_args)
MAP_KERNEL(sum_run, ph_region_args)
MAP_KERNEL(list_piece, ph_region_args)
MAP_KERNEL(adopt_piece, ph_region_args)
MAP_KERNEL(subtract_mean, ph_region_args)

static void label(ph_queue *queue, const ph_region_args *args) {
    const int held_width = args->graph.starts ? args->graph.end : args->stencil.width;
    launch_plant(queue, args, args->stencil.height, held_width);
    if (args->graph.starts)
        launch_join_node(queue, args, args->graph.nodes);
    else
        launch_join(queue, args, args->stencil.height, args->stencil.width);
    launch_count_root(queue, args, args->stencil.height, held_width);
}

static void erase(ph_queue *queue, const ph_region_args *args) {
    launch_erase_pixel(queue, args, args->stencil.height, args->stencil.width);
}

static void sum(ph_queue *queue, const ph_region_args *args) {
    const int64_t pixels = (int64_t)args->stencil.height * args->stencil.width;
    launch_sum_run(queue, args, 1, (int)PH_CEIL_DIVIDE(pixels, RUN));
}

static void list_edges(ph_queue *queue, const ph_region_args *args) {
    launch_list_piece(queue, args, 2, args->stencil.width);
}

static void list_border(ph_queue *queue, const ph_region_args *args, const int32_t *sent,
                        int count) {
    const border listed = {*args, sent, count};
    launch_list_node(queue, &listed, count + args->graph.end - args->graph.nodes);
}

static void adopt(ph_queue *queue, const ph_region_args *args, int count) {
    launch_adopt_piece(queue, args, 1, count);
}

static void subtract(ph_queue *queue, const ph_region_args *args) {
    launch_subtract_mean(queue, args, args->stencil.height, args->stencil.width);
}

PH_TABLE ph_region_kernels ph_region_table = {.label = label,
                                              .sum = sum,
                                              .list_edges = list_edges,
                                              .list_border = list_border,
                                              .adopt = adopt,
                                              .erase = erase,
                                              .subtract = subtract};
