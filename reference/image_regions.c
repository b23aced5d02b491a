#include "image_regions.h"

#include <math.h>

PetscErrorCode image_regions_allocate(image_regions *regions, image_window window) {
    regions->window = window;
    return PetscMalloc4(window.pixels, &regions->values, window.own.count, &regions->at_owner,
                        window.pixels, &regions->first, window.pixels, &regions->piece);
}

static PetscInt find_piece(PetscInt *piece, PetscInt pixel) {
    while (piece[pixel] != pixel) {
        piece[pixel] = piece[piece[pixel]];
        pixel = piece[pixel];
    }
    return pixel;
}

static void join_pieces(PetscInt *piece, PetscInt one, PetscInt other) {
    PetscInt a = find_piece(piece, one);
    PetscInt b = find_piece(piece, other);
    piece[a] = piece[b] = PetscMin(a, b);
}

static void label_pieces(const image_channel *channel, PetscInt *piece) {
    for (PetscInt p = 0; p < channel->window.pixels; p++)
        piece[p] = p;
    for (int64_t e = 0; e < EDGES_PER_PIXEL * channel->window.pixels; e++) {
        edge_term edge = image_edge_term(channel, e);
        if (edge.weight > 0)
            join_pieces(piece, (PetscInt)edge.from, (PetscInt)edge.to);
    }
    for (PetscInt p = 0; p < channel->window.pixels; p++)
        piece[p] = find_piece(piece, p);
}

/* Links each pixel to the pixel that `first` names now, whichever rank owns that. */
static PetscErrorCode link_to_first(image_regions *regions, MPI_Comm comm) {
    PetscLayout owners = NULL;
    PetscCall(PetscSFDestroy(&regions->to_first));
    PetscCall(PetscSFCreate(comm, &regions->to_first));
    PetscCall(PetscLayoutCreateFromSizes(comm, (PetscInt)regions->window.own.count, PETSC_DECIDE, 1,
                                         &owners));
    PetscErrorCode error =
        PetscSFSetGraphLayout(regions->to_first, owners, (PetscInt)regions->window.pixels, NULL,
                              PETSC_COPY_VALUES, regions->first);
    PetscCall(PetscLayoutDestroy(&owners));
    return error;
}

/* Gives the pixels that are linked to the same one the reduction of their values. */
static PetscErrorCode combine(image_regions *regions, MPI_Op reduction, double identity) {
    PetscSF links = regions->to_first;
    for (int64_t p = 0; p < regions->window.own.count; p++)
        regions->at_owner[p] = identity;
    PetscCall(PetscSFReduceBegin(links, MPI_DOUBLE, regions->values, regions->at_owner, reduction));
    PetscCall(PetscSFReduceEnd(links, MPI_DOUBLE, regions->values, regions->at_owner, reduction));
    PetscCall(
        PetscSFBcastBegin(links, MPI_DOUBLE, regions->at_owner, regions->values, MPI_REPLACE));
    return PetscSFBcastEnd(links, MPI_DOUBLE, regions->at_owner, regions->values, MPI_REPLACE);
}

/* Gives each piece the least of its values as its `first`. Returns whether any changed. */
static bool spread_least(image_regions *regions) {
    double *values = regions->values;
    const PetscInt *piece = regions->piece;
    bool changed = false;
    for (int64_t p = 0; p < regions->window.pixels; p++)
        values[piece[p]] = fmin(values[piece[p]], values[p]);
    for (int64_t p = 0; p < regions->window.pixels; p++) {
        values[p] = values[piece[p]];
        changed |= regions->first[p] != (PetscInt)values[p];
        regions->first[p] = (PetscInt)values[p];
    }
    return changed;
}

/* Each pixel starts as its own region, which links it to its copies in other ranks' windows. The
 * least number then spreads through pieces and copies in turn. */
PetscErrorCode image_regions_find(image_regions *regions, MPI_Comm comm,
                                  const image_channel *channel) {
    label_pieces(channel, regions->piece);
    for (int64_t p = 0; p < regions->window.pixels; p++)
        regions->values[p] = regions->first[p] = (PetscInt)(regions->window.origin + p);
    PetscCall(link_to_first(regions, comm));
    for (int changed = 1; changed;) {
        PetscCall(combine(regions, MPI_MIN, INFINITY));
        changed = spread_least(regions);
        MPI_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_INT, MPI_LOR, comm);
    }
    return link_to_first(regions, comm);
}

PetscErrorCode image_regions_add_up(image_regions *regions) {
    for (int64_t p = 0; p < regions->window.pixels; p++)
        if (!image_owns(&regions->window, p))
            regions->values[p] = 0;
    return combine(regions, MPI_SUM, 0);
}

void image_regions_destroy(image_regions *regions) {
    (void)PetscSFDestroy(&regions->to_first);
    (void)PetscFree4(regions->values, regions->at_owner, regions->first, regions->piece);
}
