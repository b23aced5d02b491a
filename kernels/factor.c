/* Multifrontal Cholesky without a stored diagonal, after Grassmann, Taksar and Heyman (1985).
 * front.h describes the layout. */
#include "kernels/factor.h"

#include "kernels/eliminate.h"
#include "kernels/inherit.h"

typedef struct front {
    ph_shape shape;
    const ph_row *rows;
    const ph_link *links;
    const double *weights;
    const double *child[2];
    double *panel, *update, *work;
} front;

/* A run of rows or columns. */
typedef struct span {
    int first, count;
} span;

BODY front open_front(const ph_factor_args *args, int index) {
    const ph_level *level = &args->level;
    const ph_front place = level->fronts[index];
    front f;
    f.shape = level->shapes[place.shape];
    f.rows = level->rows + f.shape.first_row;
    f.links = level->links + f.shape.first_link;
    f.weights = args->weights + place.origin;
    f.child[0] = args->inherited + 2 * ph_update_size(level->child_ring) * index;
    f.child[1] = f.child[0] + ph_update_size(level->child_ring);
    f.panel = level->panels + place.panel;
    f.update = args->updates + ph_update_size(level->ring) * index;
    f.work = args->updates + ph_work_size(level->pivots, level->ring, TILE) * index;
    return f;
}

BODY span span_of(int first, int count) {
    const span result = {first, count};
    return result;
}

/* What the children add to the weight between two different rows. */
BODY double inherited(const front *f, ph_row a, ph_row b) {
    return from_child(f->child[0], f->shape.child_ring[0], a.from[0], b.from[0]) +
           from_child(f->child[1], f->shape.child_ring[1], a.from[1], b.from[1]);
}

/* Adds that to the lower entries of a tile. A lone thread is faster with whole runs of rows. */
BODY void inherit(ph_team *team, const front *f, span rows, span columns, double *tile,
                  int stride) {
    const ph_row *down = f->rows + rows.first, *across = f->rows + columns.first;
    const int shift = rows.first - columns.first;
    if (TEAMS_SHARE_WORK)
        TEAM_SET_LOWER(team, i, rows.count, j, columns.count, shift, tile[i + j * stride],
                       tile[i + j * stride] + inherited(f, down[i], across[j]));
    for (int c = 0; !TEAMS_SHARE_WORK && c < 2; c++)
        for (run b = next_run(across, columns.count, c, 0); b.first < b.end;
             b = next_run(across, columns.count, c, b.end))
            for (run a = next_run(down, rows.count, c, PH_MAX(0, b.first + 1 - shift));
                 a.first < a.end; a = next_run(down, rows.count, c, a.end))
                add_block(team, f->child[c], f->shape.child_ring[c], a, b, shift, tile, stride);
}

/* Sums part of the panel from the stencil and the children. Ends with a barrier. */
BODY void gather_panel(ph_team *team, const ph_level *level, const front *f, span rows,
                       span columns, double *tile, int stride) {
    TEAM_FOR_2D (team, i, rows.count, j, columns.count)
        tile[i + j * stride] = 0;
    team_barrier(team);
    const ph_link *links = f->links + columns.first * level->links_per_pivot;
    TEAM_FOR (team, slot, columns.count * level->links_per_pivot) {
        const ph_link link = links[slot];
        const int i = link.row - rows.first;
        if (i >= 0 && i < rows.count)
            tile[i + (link.column - columns.first) * stride] = f->weights[link.weight];
    }
    team_staged(team);
    if (level->child_ring == 0)
        return;
    inherit(team, f, rows, columns, tile, stride);
    team_barrier(team);
}

/* ---- Fronts whose panel fits in scratch memory ---- */

PH_ANYWHERE int panel_scratch(const ph_level *level) {
    return scratch_stride(level->stride, level->pivots) * level->pivots;
}

BODY scratch_panel factor_in_scratch(ph_team *team, const ph_factor_args *args, const front *f,
                                     int strip) {
    const int pivots = f->shape.pivots, rows = f->shape.ring_start + f->shape.ring;
    const scratch_panel panel = {team->scratch, scratch_stride(rows, pivots), rows, pivots};
    gather_panel(team, &args->level, f, span_of(0, rows), span_of(0, pivots), panel.entries,
                 panel.stride);
    eliminate(team, &panel, strip, args->dropped);
    TEAM_SET(team, i, rows, j, pivots, f->panel[i + j * f->shape.stride],
             factored_entry(&panel, i, j));
    return panel;
}

BODY void factor_panel(ph_team *team, const ph_factor_args *args, int index, int part) {
    (void)part;
    const front f = open_front(args, index);
    (void)factor_in_scratch(team, args, &f, WIDE_STRIP);
}

BODY void factor_whole(ph_team *team, const ph_factor_args *args, int index, int part) {
    (void)part;
    front f = open_front(args, index);
    double *room = team->scratch + panel_scratch(&args->level);
    for (int c = 0; c < 2; c++)
        f.child[c] = team_stage(team, room + c * ph_update_size(args->level.child_ring), f.child[c],
                                (int)ph_update_size(f.shape.child_ring[c]));
    const scratch_panel panel = factor_in_scratch(team, args, &f, NARROW_STRIP);
    const ph_row *ring = f.rows + f.shape.ring_start;
    const double *factor = panel.entries + f.shape.ring_start;
    const bool is_leaf = args->level.child_ring == 0;
    TEAM_PRODUCT(team, i, f.shape.ring, j, f.shape.ring - 1, true, sum, panel.pivots, factor,
                 factor, panel.stride,
                 f.update[packed(f.shape.ring, i, j)] =
                     is_leaf ? sum : sum + inherited(&f, ring[i], ring[j]));
}

/* ---- Large fronts, in tiles. The pivots' tiles of rows come first, then the ring's. ---- */

enum { TILE_STRIDE = PRODUCT_STRIDE(TILE) };

PH_ANYWHERE int tiles_of(int count) {
    return PH_CEIL_DIVIDE(count, TILE);
}

BODY span pivot_tile(const front *f, int tile) {
    return span_of(tile * TILE, PH_MIN(TILE, f->shape.pivots - tile * TILE));
}

BODY span row_tile(const front *f, int tile) {
    const int in_ring = (tile - tiles_of(f->shape.pivots)) * TILE;
    if (in_ring < 0)
        return pivot_tile(f, tile);
    return span_of(f->shape.ring_start + in_ring, PH_MIN(TILE, f->shape.ring - in_ring));
}

BODY double *panel_at(const front *f, int row, int column) {
    return f->panel + row + (int64_t)column * f->shape.stride;
}

BODY double *column_sums(const front *f, int tile) {
    return f->work + TILE * (TILE + tile);
}

BODY void store_tile(ph_team *team, const front *f, span rows, span columns) {
    double *corner = panel_at(f, rows.first, columns.first);
    TEAM_SET(team, i, rows.count, j, columns.count, corner[i + j * f->shape.stride],
             team->scratch[i + j * TILE_STRIDE]);
}

/* A pivot is the sum of its whole column, so a diagonal block needs the sums of the tiles below. */
BODY void store_column_sums(ph_team *team, const front *f, int tile, span rows, span columns) {
    TEAM_FOR (team, j, columns.count)
        column_sums(f, tile)[j] = serial_sum(team->scratch + j * TILE_STRIDE, rows.count);
}

BODY void assemble_tile(ph_team *team, const ph_factor_args *args, int index, int part) {
    const int blocks = tiles_of(args->level.pivots), tile = part / blocks, block = part % blocks;
    if (tile < block)
        return;
    const front f = open_front(args, index);
    const span rows = row_tile(&f, tile), columns = pivot_tile(&f, block);
    if (rows.count <= 0 || columns.count <= 0)
        return;
    gather_panel(team, &args->level, &f, rows, columns, team->scratch, TILE_STRIDE);
    store_tile(team, &f, rows, columns);
    if (block == 0)
        store_column_sums(team, &f, tile, rows, columns);
}

BODY void invert_block(ph_team *team, const ph_factor_args *args, int index, int part) {
    (void)part;
    const front f = open_front(args, index);
    const span block = pivot_tile(&f, args->step);
    const int size = block.count, tiles = tiles_of(f.shape.pivots) + tiles_of(f.shape.ring);
    if (size <= 0)
        return;
    double *diagonal = panel_at(&f, block.first, block.first);
    const scratch_panel panel = {team->scratch, scratch_stride(TILE + 1, TILE), size + 1, size};
    TEAM_SET(team, i, size, j, size, panel.entries[i + j * panel.stride],
             diagonal[i + j * f.shape.stride]);
    TEAM_FOR (team, j, size) {
        double below = 0;
        for (int other = args->step + 1; other < tiles; other++)
            below += column_sums(&f, other)[j];
        panel.entries[size + j * panel.stride] = below;
    }
    team_barrier(team);
    eliminate(team, &panel, WIDE_STRIP, args->dropped);
    TEAM_SET(team, i, size, j, size, diagonal[i + j * f.shape.stride],
             factored_entry(&panel, i, j));
    TEAM_SET(team, i, size, j, size, f.work[i + j * TILE], factored_entry(&panel, j, i));
}

BODY void scale_tile(ph_team *team, const ph_factor_args *args, int index, int part) {
    const front f = open_front(args, index);
    const span rows = row_tile(&f, part + (part >= args->step)), block = pivot_tile(&f, args->step);
    if (rows.count <= 0 || block.count <= 0)
        return;
    team_product(team, TILE, rows.count, block.count, block.count,
                 panel_at(&f, rows.first, block.first), f.shape.stride, f.work, TILE);
    store_tile(team, &f, rows, block);
}

/* After a step, its last `reach` blocks update the next `reach`. This is the order of a recursive
 * factorisation: most products are long, and each tile is rewritten only a few times. */
PH_ANYWHERE int reach_of(int step) {
    return (step + 1) & ~step;
}

PH_ANYWHERE int trailing_blocks(const ph_factor_args *args) {
    return PH_MIN(reach_of(args->step), tiles_of(args->level.pivots) - args->step - 1);
}

BODY void trail_tile(ph_team *team, const ph_factor_args *args, int index, int part) {
    const int next = args->step + 1, source = next - reach_of(args->step);
    const int tile = part / trailing_blocks(args), block = next + part % trailing_blocks(args);
    if (tile >= next && tile < block)
        return;
    const front f = open_front(args, index);
    const span rows = row_tile(&f, tile), columns = pivot_tile(&f, block);
    if (rows.count <= 0 || columns.count <= 0)
        return;
    /* Rows of the inverse are zero before their own block, and hold nothing until it is done. */
    const bool fresh = tile >= source && tile < next;
    const int first = (fresh ? tile : source) * TILE;
    team_product(team, TILE, rows.count, columns.count, next * TILE - first,
                 panel_at(&f, rows.first, first), f.shape.stride,
                 panel_at(&f, columns.first, first), f.shape.stride);
    const double *corner = panel_at(&f, rows.first, columns.first);
    if (!fresh)
        TEAM_SET(team, i, rows.count, j, columns.count, team->scratch[i + j * TILE_STRIDE],
                 team->scratch[i + j * TILE_STRIDE] + corner[i + j * f.shape.stride]);
    team_barrier(team);
    store_tile(team, &f, rows, columns);
    if (block == next)
        store_column_sums(team, &f, tile, rows, columns);
}

/* `part` counts the tiles of the lower triangle, row by row. */
BODY void update_tile(ph_team *team, const ph_factor_args *args, int index, int part) {
    const int size = args->wide ? WIDE_TILE : TILE;
    const int row = (int)((sqrt(8.0 * part + 1) - 1) / 2), column = part - row * (row + 1) / 2;
    const front f = open_front(args, index);
    const span rows = span_of(row * size, PH_MIN(size, f.shape.ring - row * size));
    const span columns = span_of(column * size, PH_MIN(size, f.shape.ring - column * size));
    if (rows.count <= 0)
        return;
    const double *factor = f.panel + f.shape.ring_start;
    team_product(team, size, rows.count, columns.count, f.shape.pivots, factor + rows.first,
                 f.shape.stride, factor + columns.first, f.shape.stride);
    const span down = span_of(f.shape.ring_start + rows.first, rows.count);
    const span across = span_of(f.shape.ring_start + columns.first, columns.count);
    if (args->level.child_ring > 0)
        inherit(team, &f, down, across, team->scratch, PRODUCT_STRIDE(size));
    team_barrier(team);
    const int ring = f.shape.ring;
    TEAM_SET_LOWER(team, i, rows.count, j, columns.count, rows.first - columns.first,
                   f.update[(int64_t)packed(ring, rows.first + 1, columns.first + j) - 1 + i],
                   team->scratch[i + j * PRODUCT_STRIDE(size)]);
}

SIZED_TEAM_KERNEL(factor_whole, ph_factor_args)
TEAM_KERNEL(factor_panel, ph_factor_args, 128)
TEAM_KERNEL(assemble_tile, ph_factor_args, 256)
TEAM_KERNEL(invert_block, ph_factor_args, 256)
TEAM_KERNEL(scale_tile, ph_factor_args, PRODUCT_MEMBERS(TILE))
TEAM_KERNEL(trail_tile, ph_factor_args, PRODUCT_MEMBERS(TILE))
TEAM_KERNEL(update_tile, ph_factor_args, PRODUCT_MEMBERS(TILE))

static ph_teams per_front(const ph_factor_args *args, int parts, int scratch) {
    return ph_teams_of(args->level.count, parts, scratch, 0);
}

static int row_tiles(const ph_factor_args *args) {
    return tiles_of(args->level.pivots) + tiles_of(args->level.ring);
}

static void whole(ph_queue *queue, const ph_factor_args *args) {
    const ph_level *level = &args->level;
    const int scratch = panel_scratch(level) + 2 * (int)ph_update_size(level->child_ring);
    const int entries = (int)ph_update_size(level->ring) + panel_scratch(level);
    launch_factor_whole(queue, args, ph_teams_of(level->count, 1, scratch, entries / 32));
}

static void panel(ph_queue *queue, const ph_factor_args *args) {
    launch_factor_panel(queue, args, per_front(args, 1, panel_scratch(&args->level)));
}

static void assemble(ph_queue *queue, const ph_factor_args *args) {
    const int parts = row_tiles(args) * tiles_of(args->level.pivots);
    launch_assemble_tile(queue, args, per_front(args, parts, TILE * TILE_STRIDE));
}

static void invert(ph_queue *queue, const ph_factor_args *args) {
    launch_invert_block(queue, args, per_front(args, 1, scratch_stride(TILE + 1, TILE) * TILE));
}

static void scale(ph_queue *queue, const ph_factor_args *args) {
    launch_scale_tile(queue, args, per_front(args, row_tiles(args) - 1, PRODUCT_SCRATCH(TILE)));
}

static void trail(ph_queue *queue, const ph_factor_args *args) {
    const int parts = row_tiles(args) * trailing_blocks(args);
    launch_trail_tile(queue, args, per_front(args, parts, PRODUCT_SCRATCH(TILE)));
}

static ph_teams update_teams(const ph_factor_args *args, int size) {
    const int side = PH_CEIL_DIVIDE(args->level.ring, size);
    return per_front(args, side * (side + 1) / 2, PRODUCT_SCRATCH(size));
}

static void update(ph_queue *queue, const ph_factor_args *args) {
    ph_factor_args chosen = *args;
    chosen.wide = teams_suffice(queue, update_teams(args, WIDE_TILE));
    launch_update_tile(queue, &chosen, update_teams(args, chosen.wide ? WIDE_TILE : TILE));
}

/* A lone thread is faster with team_product() than with the plain sums of `whole`. */
PH_TABLE ph_factor_kernels ph_factor_table = {.whole_pivots = TEAMS_SHARE_WORK * TILE / 4,
                                              .block = TILE,
                                              .whole = whole,
                                              .panel = panel,
                                              .assemble = assemble,
                                              .invert = invert,
                                              .scale = scale,
                                              .trail = trail,
                                              .update = update};
