#include "solvers/grid/dissection.h"

#include "kernels/stencil.h"

/* A box this small is eliminated whole. Any larger one has a side of 5, so no half is empty. */
enum { LEAF_PIXELS = 16 };

/* The ring runs above the box, down its left, down its right, and below it. */
static int64_t ring_row_length(const ph_box *box) {
    return box->width + (box->corners ? box->left + box->right : 0);
}

static int64_t ring_pixels(const ph_box *box) {
    return (box->above + box->below) * ring_row_length(box) +
           (box->left + box->right) * box->height;
}

int64_t ph_ring_place(const ph_box *box, int64_t y, int64_t x) {
    const int64_t length = ring_row_length(box), sides = box->above ? length : 0;
    if (y >= 0 && y < box->height) {
        if (x == -1 && box->left)
            return sides + y;
        return x == box->width && box->right ? sides + box->left * box->height + y : -1;
    }
    const int64_t along = x + (box->corners && box->left);
    if (along < 0 || along >= length)
        return -1;
    if (y == -1 && box->above)
        return along;
    return y == box->height && box->below ? ring_pixels(box) - length + along : -1;
}

static bool same_box(const ph_box *a, const ph_box *b) {
    return a->height == b->height && a->width == b->width && a->above == b->above &&
           a->below == b->below && a->left == b->left && a->right == b->right;
}

static int add_boxes(ph_depth *depth, ph_box box, int64_t count) {
    int index = 0;
    while (index < depth->kinds && !same_box(&depth->kind[index].box, &box))
        index++;
    if (index == depth->kinds)
        depth->kind[depth->kinds++] = (ph_kind){.box = box};
    depth->kind[index].count += count;
    depth->count += count;
    return index;
}

static void halve(ph_kind *kind, bool across_width, ph_depth *next) {
    const int64_t height = kind->box.height, width = kind->box.width;
    ph_box first = kind->box, second = kind->box;
    if (across_width) {
        first.width = (width - 1) / 2;
        second.width = width / 2;
        first.right = second.left = true;
        kind->cut = (ph_rectangle){0, first.width, height, 1};
    } else {
        first.height = (height - 1) / 2;
        second.height = height / 2;
        first.below = second.above = true;
        kind->cut = (ph_rectangle){first.height, 0, 1, width};
    }
    kind->half[0] = (ph_rectangle){0, 0, first.height, first.width};
    kind->half[1] =
        (ph_rectangle){height - second.height, width - second.width, second.height, second.width};
    kind->child[0] = add_boxes(next, first, kind->count);
    kind->child[1] = add_boxes(next, second, kind->count);
}

/* Chooses each kind's pivots. Returns whether that leaves boxes for the next depth. */
static bool cut_depth(ph_depth *depth, ph_depth *next) {
    int64_t height = 0, width = 0;
    for (int k = 0; k < depth->kinds; k++) {
        height = PH_MAX(height, depth->kind[k].box.height);
        width = PH_MAX(width, depth->kind[k].box.width);
    }
    const bool leaves = height * width <= LEAF_PIXELS;
    for (int k = 0; k < depth->kinds; k++) {
        ph_kind *kind = &depth->kind[k];
        if (leaves)
            kind->cut = (ph_rectangle){0, 0, kind->box.height, kind->box.width};
        else
            halve(kind, width >= height, next);
        kind->pivots = kind->cut.height * kind->cut.width;
        depth->pivots = PH_MAX(depth->pivots, kind->pivots);
    }
    return !leaves;
}

static void size_depth(ph_dissection *tree, ph_depth *depth) {
    const int64_t alignment = depth->pivots > PH_FEW_PIVOTS ? PH_PRODUCT_ALIGNMENT : 1;
    for (int k = 0; k < depth->kinds; k++) {
        ph_kind *kind = &depth->kind[k];
        kind->ring = ring_pixels(&kind->box) + 1;
        kind->ring_start = PH_ROUND_UP(kind->pivots, alignment);
        kind->stride = PH_ROUND_UP(kind->ring_start + kind->ring, alignment);
        depth->ring = PH_MAX(depth->ring, kind->ring);
        depth->stride = PH_MAX(depth->stride, kind->stride);
        tree->rows += kind->stride;
        tree->links += kind->pivots * tree->links_per_pivot;
        tree->panel_doubles += kind->count * ph_panel_size(kind->stride, kind->pivots);
    }
    tree->fronts += depth->count;
    tree->shapes += depth->kinds;
}

void ph_dissect(int64_t height, int64_t width, int planes, ph_dissection *tree) {
    *tree = (ph_dissection){
        .height = height, .width = width, .planes = planes, .links_per_pivot = 2 * planes - 1};
    const ph_box whole = {
        .height = height, .width = width, .corners = planes == PH_NINE_POINT_PLANES};
    (void)add_boxes(tree->depth, whole, 1);
    for (bool deeper = true; deeper; tree->depths++) {
        ph_depth *depth = &tree->depth[tree->depths];
        deeper = cut_depth(depth, depth + 1);
        size_depth(tree, depth);
    }
}
