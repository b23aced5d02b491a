/* Writes a dissection out as the tables that the kernels read. */
#include "kernels/stencil.h"
#include "solvers/grid/dissection.h"

/* A pixel's row in a front, or -1 if it is eliminated earlier or lies beyond the ring. */
static int64_t row_of(const ph_kind *kind, int64_t y, int64_t x) {
    const ph_rectangle *cut = &kind->cut;
    if (y >= cut->y && y < cut->y + cut->height && x >= cut->x && x < cut->x + cut->width)
        return (y - cut->y) * cut->width + x - cut->x;
    const int64_t place = ph_ring_place(&kind->box, y, x);
    return place < 0 ? -1 : kind->ring_start + place;
}

/* `children` is the next depth's kinds, or NULL for a leaf. */
static void fill_rows_of(const ph_dissection *tree, const ph_kind *kind, const ph_kind *children,
                         ph_rectangle pixels, ph_row *rows) {
    for (int64_t y = pixels.y; y < pixels.y + pixels.height; y++)
        for (int64_t x = pixels.x; x < pixels.x + pixels.width; x++) {
            const int64_t row = row_of(kind, y, x);
            if (row < 0)
                continue;
            rows[row].pixel = (int32_t)(y * tree->width + x);
            for (int c = 0; children && c < 2; c++) {
                const int64_t place = ph_ring_place(&children[kind->child[c]].box,
                                                    y - kind->half[c].y, x - kind->half[c].x);
                rows[row].from[c] = place < 0 ? PH_NOT_INHERITED : (uint16_t)place;
            }
        }
}

static void fill_rows(const ph_dissection *tree, const ph_kind *kind, const ph_kind *children,
                      ph_row *rows) {
    for (int64_t row = 0; row < kind->stride; row++)
        rows[row] = (ph_row){.from = {PH_NOT_INHERITED, PH_NOT_INHERITED}};
    const int64_t height = kind->box.height, width = kind->box.width;
    const ph_rectangle parts[] = {kind->cut,
                                  {-1, -1, 1, width + 2},
                                  {0, -1, height, 1},
                                  {0, width, height, 1},
                                  {height, -1, 1, width + 2}};
    for (unsigned part = 0; part < sizeof parts / sizeof *parts; part++)
        fill_rows_of(tree, kind, children, parts[part], rows);
    ph_row *ground = &rows[kind->ring_start + kind->ring - 1];
    for (int c = 0; children && c < 2; c++)
        ground->from[c] = (uint16_t)(children[kind->child[c]].ring - 1);
}

static void fill_links(const ph_dissection *tree, const ph_kind *kind, ph_link *links) {
    for (int64_t pivot = 0; pivot < kind->pivots; pivot++) {
        const int64_t y = kind->cut.y + pivot / kind->cut.width;
        const int64_t x = kind->cut.x + pivot % kind->cut.width;
        *links++ = (ph_link){y * tree->width + x, (int32_t)(kind->ring_start + kind->ring - 1),
                             (int32_t)pivot};
        for (int plane = PH_EAST; plane < tree->planes; plane++)
            for (int64_t way = -1; way <= 1; way += 2) {
                const int64_t other_y = y + way * ph_plane_dy(plane);
                const int64_t other_x = x + way * ph_plane_dx(plane);
                const int64_t row = row_of(kind, other_y, other_x);
                const int64_t owner =
                    way > 0 ? y * tree->width + x : other_y * tree->width + other_x;
                *links++ = (ph_link){plane * tree->height * tree->width + owner,
                                     row > pivot ? (int32_t)row : -1, (int32_t)pivot};
            }
    }
}

static void fill_shapes(const ph_dissection *tree, const ph_front_tables *tables) {
    ph_shape *shape = tables->shapes;
    int32_t first_row = 0, first_link = 0;
    for (int d = 0; d < tree->depths; d++) {
        const ph_kind *children = d + 1 < tree->depths ? tree->depth[d + 1].kind : NULL;
        for (int k = 0; k < tree->depth[d].kinds; k++, shape++) {
            const ph_kind *kind = &tree->depth[d].kind[k];
            *shape = (ph_shape){.pivots = (int32_t)kind->pivots,
                                .ring_start = (int32_t)kind->ring_start,
                                .ring = (int32_t)kind->ring,
                                .stride = (int32_t)kind->stride,
                                .first_row = first_row,
                                .first_link = first_link};
            for (int c = 0; children && c < 2; c++)
                shape->child_ring[c] = (int32_t)children[kind->child[c]].ring;
            fill_rows(tree, kind, children, tables->rows + first_row);
            fill_links(tree, kind, tables->links + first_link);
            first_row += shape->stride;
            first_link += shape->pivots * tree->links_per_pivot;
        }
    }
}

/* The fronts are a binary heap. Aligned panels come first, so they stay aligned. */
static void fill_fronts(const ph_dissection *tree, ph_front *fronts) {
    int64_t panel = 0, index = 0;
    int32_t first_pivot = 0, first_shape = 0;
    fronts[0] = (ph_front){0};
    for (int d = 0; d < tree->depths; d++) {
        const ph_depth *depth = &tree->depth[d];
        for (const int64_t end = index + depth->count; index < end; index++) {
            ph_front *front = &fronts[index];
            const ph_kind *kind = &depth->kind[front->shape - first_shape];
            front->panel = panel;
            front->first_pivot = first_pivot;
            panel += ph_panel_size(kind->stride, kind->pivots);
            first_pivot += (int32_t)kind->pivots;
            for (int c = 0; d + 1 < tree->depths && c < 2; c++)
                fronts[2 * index + 1 + c] =
                    (ph_front){.origin = front->origin +
                                         (int32_t)(kind->half[c].y * tree->width + kind->half[c].x),
                               .shape = first_shape + depth->kinds + kind->child[c]};
        }
        first_shape += depth->kinds;
    }
}

int64_t ph_table_bytes(const ph_dissection *tree) {
    return (int64_t)(tree->shapes * sizeof(ph_shape) + tree->links * sizeof(ph_link) +
                     tree->rows * sizeof(ph_row) + tree->fronts * sizeof(ph_front));
}

/* In order of falling alignment. */
ph_front_tables ph_tables_in(const ph_dissection *tree, void *memory) {
    ph_front_tables tables = {.shapes = memory};
    tables.links = (void *)(tables.shapes + tree->shapes);
    tables.rows = (void *)(tables.links + tree->links);
    tables.fronts = (void *)(tables.rows + tree->rows);
    return tables;
}

void ph_tabulate(const ph_dissection *tree, void *host_memory) {
    const ph_front_tables tables = ph_tables_in(tree, host_memory);
    fill_shapes(tree, &tables);
    fill_fronts(tree, tables.fronts);
}
