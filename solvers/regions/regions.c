/* Each rank labels and sums its own pieces of the regions. Sums are integers, so they do not depend
 * on where the seams between ranks lie. */
#include "solvers/regions/regions.h"

#include "core/exchange.h"
#include "solvers/regions/seams.h"

#include <float.h>
#include <math.h>

/* A power of two in which all pixels together count below 2^62. */
static double fixed_point_unit(double largest, double pixels) {
    int exponent = 0;
    (void)frexp(largest * pixels, &exponent);
    return fmax(ldexp(1, exponent - 62), DBL_MIN);
}

static int64_t pixels_of(const ph_region_args *args) {
    return (int64_t)args->stencil.height * args->stencil.width;
}

static parhelion_status find_pieces(parhelion_context *context, const ph_region_args *args,
                                    int64_t *count) {
    const ph_backend *backend = context->backend;
    const int64_t plane_bytes =
        PH_MAX(pixels_of(args), args->graph.end) * (int64_t)sizeof(uint64_t);
    *count = 0;
    if (plane_bytes == 0)
        return PARHELION_OK;
    backend->fill(context->queue, args->count, 0, sizeof *args->count);
    backend->region->label(context->queue, args);
    if (args->sums) {
        backend->fill(context->queue, args->sums, 0, PH_LANES * plane_bytes);
        backend->fill(context->queue, args->sizes, 0, plane_bytes);
        backend->region->sum(context->queue, args);
    }
    return ph_copy_now(context, count, args->count, sizeof *count);
}

static parhelion_status allocate_pieces(parhelion_context *context, ph_region_args *args,
                                        int64_t bytes) {
    args->pieces = context->backend->allocate(context->queue, PARHELION_DEVICE, bytes);
    return args->pieces ? PARHELION_OK
                        : PH_FAIL(&context->error, PARHELION_ERROR_MEMORY,
                                  "not enough memory to join regions across ranks");
}

static parhelion_status fetch_border(parhelion_context *context, ph_region_args *args,
                                     ph_seams *seams) {
    const int64_t count = seams->halo->sent_count + (int64_t)seams->ghosts;
    const int64_t bytes = count * (int64_t)sizeof(ph_piece);
    PH_TRY(PH_ALLOCATE(&context->error, seams->pieces, count + seams->ghosts));
    if (count == 0)
        return PARHELION_OK;
    PH_TRY(allocate_pieces(context, args, bytes));
    context->backend->region->list_border(context->queue, args, seams->halo->sent,
                                          seams->halo->sent_count);
    return ph_copy_now(context, seams->pieces, args->pieces, bytes);
}

static parhelion_status fetch_edges(parhelion_context *context, ph_region_args *args,
                                    ph_seams *seams) {
    const int64_t width = seams->width, piece_bytes = 2 * width * (int64_t)sizeof(ph_piece);
    PH_TRY(PH_ALLOCATE(&context->error, seams->pieces, 3 * width));
    PH_TRY(PH_ALLOCATE(&context->error, seams->weights, seams->planes * width));
    if (width == 0)
        return PARHELION_OK;
    PH_TRY(allocate_pieces(context, args, piece_bytes));
    context->backend->region->list_edges(context->queue, args);
    for (int plane = 0; plane < seams->planes; plane++)
        context->backend->copy(context->queue, seams->weights + plane * width,
                               ph_plane(&args->stencil, PH_SOUTH + plane) + pixels_of(args) - width,
                               width * (int64_t)sizeof(double));
    return ph_copy_now(context, seams->pieces, args->pieces, piece_bytes);
}

static parhelion_status adopt(parhelion_context *context, const ph_region_args *args,
                              const ph_piece *pieces, int count) {
    if (count == 0)
        return PARHELION_OK;
    context->backend->copy(context->queue, args->pieces, pieces, count * (int64_t)sizeof *pieces);
    context->backend->region->adopt(context->queue, args, count);
    return ph_wait(context);
}

static parhelion_status join_pieces(parhelion_context *context, ph_region_args *args,
                                    const ph_halo *halo, int64_t *count) {
    ph_seams seams = {
        .halo = halo, .ghosts = args->graph.end - args->graph.nodes, .own = args->graph.nodes};
    if (!halo && pixels_of(args) > 0)
        seams = (ph_seams){.width = args->stencil.width, .planes = args->stencil.planes - PH_SOUTH};
    int joined = 0;
    parhelion_status status =
        ph_agree(context, (halo ? fetch_border : fetch_edges)(context, args, &seams));
    if (status == PARHELION_OK)
        status = ph_join_seams(context, &seams, &joined, count);
    if (status == PARHELION_OK)
        status = ph_agree(context, adopt(context, args, seams.pieces, joined));
    if (args->pieces)
        context->backend->release(context->queue, PARHELION_DEVICE, args->pieces);
    free(seams.pieces);
    free(seams.weights);
    return status;
}

parhelion_status ph_settle_regions(const ph_regions *regions, int64_t *count) {
    parhelion_context *context = regions->context;
    ph_region_args args = {.stencil = regions->stencil,
                           .rank = context->communicator->rank,
                           .parents = regions->parents,
                           .count = regions->count,
                           .x = regions->x,
                           .guess = regions->guess,
                           .sums = regions->sums,
                           .sizes = regions->sizes};
    if (regions->graph) {
        args.graph = *regions->graph;
        args.stencil = (ph_stencil){
            .height = 1, .width = args.graph.nodes, .weights = (double *)args.graph.mass};
    }
    for (int l = 0; l < PH_LANES; l++)
        args.unit[l] = fixed_point_unit(regions->largest_x[l], (double)regions->all_pixels);
    if (regions->shared && context->communicator->size > 1) {
        PH_TRY(ph_agree(context, find_pieces(context, &args, count)));
        PH_TRY(join_pieces(context, &args, regions->halo, count));
    } else {
        PH_TRY(find_pieces(context, &args, count));
    }
    const ph_region_kernels *kernels = context->backend->region;
    if (*count > 0 && pixels_of(&args) > 0)
        (args.sums ? kernels->subtract : kernels->erase)(context->queue, &args);
    return PARHELION_OK;
}
