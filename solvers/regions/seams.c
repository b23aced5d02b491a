/* Each rank finds the links between its pieces and other ranks'. All ranks get all links, which
 * are few, and each merges them for itself; so a region may wind through the ranks any number of
 * times at no further cost. */
#include "solvers/regions/seams.h"

#include "core/exchange.h"

#include <string.h>

typedef struct link {
    ph_piece above, below;
} link;

typedef struct census {
    int64_t links, floating;
} census;

typedef struct merger {
    parhelion_context *context;
    const ph_seams *seams;
    int *widths;      /* of each rank */
    census *censuses; /* of each rank */
    link *own_links, *links;
    int64_t link_count;
    ph_piece *pieces; /* those that links name, in order */
    int64_t piece_count;
    int64_t *parents; /* a forest of those */
} merger;

static int compare_pieces(const void *a, const void *b) {
    const ph_piece *p = a, *q = b;
    return p->rank != q->rank ? p->rank - q->rank : p->node - q->node;
}

static int compare_links(const void *a, const void *b) {
    const link *p = a, *q = b;
    const int order = compare_pieces(&p->above, &q->above);
    return order ? order : compare_pieces(&p->below, &q->below);
}

/* Sorts and drops repeats. Returns how many are left. */
static int64_t keep_distinct(void *items, int64_t count, size_t size,
                             int (*compare)(const void *, const void *)) {
    qsort(items, (size_t)count, size, compare);
    char *bytes = items;
    size_t kept = count > 0;
    for (size_t i = 1; i < (size_t)count; i++)
        if (compare(bytes + (kept - 1) * size, bytes + i * size) != 0)
            memmove(bytes + kept++ * size, bytes + i * size, size);
    return (int64_t)kept;
}

static parhelion_status gather(const merger *m, const void *mine, void *all, int64_t bytes) {
    parhelion_communicator *ranks = m->context->communicator;
    return ph_communicated(m->context, ranks->all_gather(ranks, mine, all, bytes));
}

/* The nearest rank in that direction that has rows, or -1. */
static int neighbour(const merger *m, int step) {
    const parhelion_communicator *ranks = m->context->communicator;
    for (int rank = ranks->rank + step; rank >= 0 && rank < ranks->size; rank += step)
        if (m->seams->width > 0 && m->widths[rank] > 0)
            return rank;
    return -1;
}

static parhelion_status pass_first_row_up(const merger *m) {
    parhelion_communicator *ranks = m->context->communicator;
    const int64_t width = m->seams->width, bytes = width * (int64_t)sizeof(ph_piece);
    const parhelion_transfer up = {neighbour(m, -1), m->seams->pieces, bytes};
    const parhelion_transfer from_below = {neighbour(m, 1), m->seams->pieces + 2 * width, bytes};
    PH_TRY(ranks->exchange_begin(ranks, &up, up.peer >= 0, &from_below, from_below.peer >= 0));
    return ranks->exchange_end(ranks);
}

static int64_t find_links(const merger *m) {
    const int64_t width = m->seams->width;
    const ph_piece *last_row = m->seams->pieces + width, *next_row = last_row + width;
    int64_t count = 0;
    for (int plane = 0; plane < m->seams->planes; plane++)
        for (int x = 0; x < width; x++) {
            const int other = x + ph_plane_dx(PH_SOUTH + plane);
            if (other >= 0 && other < width && m->seams->weights[plane * width + x] > 0 &&
                (last_row[x].node > 0 || next_row[other].node > 0))
                m->own_links[count++] = (link){last_row[x], next_row[other]};
        }
    return keep_distinct(m->own_links, count, sizeof(link), compare_links);
}

static parhelion_status link_rows(const merger *m, int64_t *count) {
    PH_TRY(gather(m, &m->seams->width, m->widths, sizeof *m->widths));
    PH_TRY(ph_communicated(m->context, pass_first_row_up(m)));
    *count = neighbour(m, 1) >= 0 ? find_links(m) : 0;
    return PARHELION_OK;
}

/* A ghost's piece is linked to that of its original. */
static parhelion_status link_ghosts(const merger *m, int64_t *count) {
    const ph_seams *seams = m->seams;
    ph_piece *ghosts = seams->pieces + seams->halo->sent_count, *originals = ghosts + seams->ghosts;
    PH_TRY(ph_halo_send_on_host(m->context, seams->halo, seams->pieces, originals, seams->own,
                                sizeof(ph_piece)));
    for (int32_t g = 0; g < seams->ghosts; g++)
        if (ghosts[g].node > 0 || originals[g].node > 0)
            m->own_links[(*count)++] = (link){ghosts[g], originals[g]};
    *count = keep_distinct(m->own_links, *count, sizeof(link), compare_links);
    return PARHELION_OK;
}

static parhelion_status allocate_for_census(merger *m) {
    ph_error *error = &m->context->error;
    PH_TRY(PH_ALLOCATE(error, m->widths, m->context->communicator->size));
    PH_TRY(PH_ALLOCATE(error, m->censuses, m->context->communicator->size));
    return PH_ALLOCATE(error, m->own_links,
                       (int64_t)m->seams->planes * m->seams->width + m->seams->ghosts);
}

static parhelion_status take_census(merger *m, int64_t floating) {
    PH_TRY(ph_agree(m->context, allocate_for_census(m)));
    census mine = {0, floating};
    PH_TRY((m->seams->halo ? link_ghosts : link_rows)(m, &mine.links));
    return gather(m, &mine, m->censuses, sizeof mine);
}

/* A gather takes the same number from each rank. */
static parhelion_status allocate_for_links(merger *m, int64_t most) {
    ph_error *error = &m->context->error;
    PH_TRY(PH_ALLOCATE(error, m->links, most * m->context->communicator->size));
    PH_TRY(PH_ALLOCATE(error, m->pieces, 2 * m->link_count));
    return PH_ALLOCATE(error, m->parents, 2 * m->link_count);
}

static parhelion_status gather_links(merger *m) {
    const parhelion_communicator *ranks = m->context->communicator;
    int64_t most = 0;
    for (int rank = 0; rank < ranks->size; rank++) {
        most = PH_MAX(most, m->censuses[rank].links);
        m->link_count += m->censuses[rank].links;
    }
    PH_TRY(ph_agree(m->context, allocate_for_links(m, most)));
    link *mine = m->links + ranks->rank * most;
    memcpy(mine, m->own_links, (size_t)m->censuses[ranks->rank].links * sizeof(link));
    PH_TRY(gather(m, mine, m->links, most * (int64_t)sizeof(link)));
    link *packed = m->links;
    for (int rank = 0; rank < ranks->size; packed += m->censuses[rank++].links)
        memmove(packed, m->links + rank * most, (size_t)m->censuses[rank].links * sizeof(link));
    return PARHELION_OK;
}

static int64_t leader_of(const merger *m, const ph_piece *piece) {
    const ph_piece *found =
        bsearch(piece, m->pieces, (size_t)m->piece_count, sizeof *piece, compare_pieces);
    int64_t at = found - m->pieces;
    while (m->parents[at] != at)
        at = m->parents[at] = m->parents[m->parents[at]];
    return at;
}

/* The earlier piece leads and takes the tally, so the ground leads all that reach it. */
static bool merge(const merger *m, const link *between) {
    const int64_t a = leader_of(m, &between->above), b = leader_of(m, &between->below);
    if (a == b)
        return false;
    m->parents[PH_MAX(a, b)] = PH_MIN(a, b);
    ph_piece *leader = &m->pieces[PH_MIN(a, b)];
    const ph_piece *follower = &m->pieces[PH_MAX(a, b)];
    leader->size += follower->size;
    for (int l = 0; l < PH_LANES; l++)
        leader->sums[l] += follower->sums[l];
    return true;
}

/* Returns the number of floating regions: each merge makes one fewer. */
static int64_t merge_all(merger *m) {
    for (int64_t i = 0; i < m->link_count; i++) {
        m->pieces[2 * i] = m->links[i].above;
        m->pieces[2 * i + 1] = m->links[i].below;
    }
    m->piece_count = keep_distinct(m->pieces, 2 * m->link_count, sizeof(ph_piece), compare_pieces);
    for (int64_t i = 0; i < m->piece_count; i++)
        m->parents[i] = i;
    int64_t floating = 0;
    for (int rank = 0; rank < m->context->communicator->size; rank++)
        floating += m->censuses[rank].floating;
    for (int64_t i = 0; i < m->link_count; i++)
        floating -= merge(m, &m->links[i]);
    return floating;
}

static int list_own_pieces(const merger *m) {
    int count = 0;
    for (const ph_piece *piece = m->pieces; piece < m->pieces + m->piece_count; piece++) {
        if (piece->node == 0 || piece->rank != m->context->communicator->rank)
            continue;
        ph_piece whole = m->pieces[leader_of(m, piece)];
        whole.size = whole.node > 0 ? whole.size : 0;
        whole.node = piece->node;
        m->seams->pieces[count++] = whole;
    }
    return count;
}

parhelion_status ph_join_seams(parhelion_context *context, const ph_seams *seams, int *joined,
                               int64_t *count) {
    merger m = {.context = context, .seams = seams};
    parhelion_status status = take_census(&m, *count);
    if (status == PARHELION_OK)
        status = gather_links(&m);
    if (status == PARHELION_OK) {
        *count = merge_all(&m);
        *joined = list_own_pieces(&m);
    }
    free(m.widths);
    free(m.censuses);
    free(m.own_links);
    free(m.links);
    free(m.pieces);
    free(m.parents);
    return status;
}
