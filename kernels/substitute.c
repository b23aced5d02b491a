/* With W the inverse of a front's pivot block and X the ring's rows of its panel, substitution is
 * four products, none of which has a chain of dependent steps. */
#include "kernels/substitute.h"

#include "shapes.h"

typedef enum phase {
    FORWARD_PIVOTS, /* y = W (b + inherited) */
    FORWARD_RING,   /* passed = inherited + X y */
    BACKWARD_RING,  /* y += X' x[ring] */
    BACKWARD_PIVOTS /* x = W' y */
} phase;

/* A team of a large front makes OUTPUTS sums, from INPUTS terms at a time. */
enum { OUTPUTS = TILE / 2, INPUTS = TILE * TILE / 8, LARGE_MEMBERS = 4 * OUTPUTS };

typedef struct front {
    ph_shape shape;
    const ph_row *rows;
    const double *panel;
    const ph_lanes *child[2];
    ph_lanes *x, *y, *passed;
} front;

BODY front open_front(const ph_substitute_args *args, int index) {
    const ph_level *level = &args->level;
    const ph_front place = level->fronts[index];
    front f;
    f.shape = level->shapes[place.shape];
    f.rows = level->rows + f.shape.first_row;
    f.panel = level->panels + place.panel;
    f.child[0] = args->inherited + (int64_t)2 * level->child_ring * index;
    f.child[1] = f.child[0] + level->child_ring;
    f.x = args->x + place.origin;
    f.y = args->y + place.first_pivot;
    f.passed = args->passed + (int64_t)level->ring * index;
    return f;
}

BODY ph_lanes plus_inherited(const front *f, ph_row row, ph_lanes sum) {
    for (int c = 0; c < 2; c++)
        if (row.from[c] != PH_NOT_INHERITED) {
            const ph_lanes term = f->child[c][row.from[c]];
            for (int l = 0; l < PH_LANES; l++)
                sum.lane[l] += term.lane[l];
        }
    return sum;
}

BODY ph_lanes starting_sum(const front *f, phase now, int i) {
    const ph_lanes zero = {{0}};
    if (now == FORWARD_RING)
        return plus_inherited(f, f->rows[f->shape.ring_start + i], zero);
    return now == BACKWARD_RING ? f->y[i] : zero;
}

BODY ph_lanes input(const front *f, phase now, int k) {
    if (now == FORWARD_PIVOTS)
        return plus_inherited(f, f->rows[k], f->x[f->rows[k].pixel]);
    return now == BACKWARD_RING ? f->x[f->rows[f->shape.ring_start + k].pixel] : f->y[k];
}

BODY ph_lanes *output(const front *f, phase now, int i) {
    if (now == FORWARD_RING)
        return f->passed + i;
    return now == BACKWARD_PIVOTS ? f->x + f->rows[i].pixel : f->y + i;
}

/* Makes up to `outputs` of a phase's sums, from `first` on. If they are pivots, they lie within one
 * block. The ground has no unknown, so it takes no part. */
BODY void multiply(ph_team *team, const front *f, phase now, int first, int outputs, int inputs) {
    const int pivots = f->shape.pivots, ring = f->shape.ring - 1;
    const int count = PH_MIN(outputs, (now == FORWARD_RING ? ring : pivots) - first);
    if (count <= 0)
        return;
    int begin = now == BACKWARD_PIVOTS ? first : 0;
    int end = now == BACKWARD_RING ? ring : pivots;
    if (now == FORWARD_PIVOTS)
        end = first + count;
    const bool transposed = now == FORWARD_PIVOTS || now == BACKWARD_RING;
    const int64_t i_stride = transposed ? f->shape.stride : 1;
    const int64_t k_stride = transposed ? 1 : f->shape.stride;
    const double *matrix = f->panel + first * i_stride +
                           (now == FORWARD_RING || now == BACKWARD_RING ? f->shape.ring_start : 0);

    ph_lanes *sums = (ph_lanes *)team->scratch, *terms = sums + outputs;
    TEAM_FOR (team, i, count)
        sums[i] = starting_sum(f, now, first + i);
    do {
        const int length = PH_MIN(inputs, end - begin);
        TEAM_FOR (team, k, length)
            terms[k] = input(f, now, begin + k);
        team_staged(team);
        team_apply(team, sums, count, length, matrix + begin * k_stride, (int)i_stride,
                   (int)k_stride, terms);
        team_barrier(team);
        begin += inputs;
    } while (begin < end);
    TEAM_FOR (team, i, count)
        *output(f, now, first + i) = sums[i];
}

PH_ANYWHERE int longest_side(const ph_level *level) {
    return PH_MAX(level->pivots, level->ring);
}

BODY void substitute_small(ph_team *team, const ph_substitute_args *args, int index, phase first,
                           phase second) {
    const int side = longest_side(&args->level);
    front f = open_front(args, index);
    f.panel = team_stage(team, team->scratch + 2 * side * PH_LANES, f.panel,
                         (int)ph_panel_size(f.shape.stride, f.shape.pivots));
    multiply(team, &f, first, 0, side, side);
    team_barrier(team);
    multiply(team, &f, second, 0, side, side);
}

BODY void forward_small(ph_team *team, const ph_substitute_args *args, int index, int part) {
    (void)part;
    substitute_small(team, args, index, FORWARD_PIVOTS, FORWARD_RING);
}

BODY void backward_small(ph_team *team, const ph_substitute_args *args, int index, int part) {
    (void)part;
    substitute_small(team, args, index, BACKWARD_RING, BACKWARD_PIVOTS);
}

SIZED_TEAM_KERNEL(forward_small, ph_substitute_args)
SIZED_TEAM_KERNEL(backward_small, ph_substitute_args)

#define LARGE_KERNEL(name, now)                                                                    \
    BODY void name(ph_team *team, const ph_substitute_args *args, int index, int part) {           \
        const front f = open_front(args, index);                                                   \
        multiply(team, &f, now, OUTPUTS * part, OUTPUTS, INPUTS);                                  \
    }                                                                                              \
    TEAM_KERNEL(name, ph_substitute_args, LARGE_MEMBERS)

LARGE_KERNEL(forward_pivots, FORWARD_PIVOTS)
LARGE_KERNEL(forward_ring, FORWARD_RING)
LARGE_KERNEL(backward_ring, BACKWARD_RING)
LARGE_KERNEL(backward_pivots, BACKWARD_PIVOTS)

static bool is_small(const ph_level *level) {
    return level->pivots <= TILE / 4;
}

static ph_teams small_teams(const ph_level *level) {
    const int side = longest_side(level);
    const int scratch = 2 * side * PH_LANES + (int)ph_panel_size(level->stride, level->pivots);
    return ph_teams_of(level->count, 1, scratch, side);
}

static ph_teams large_teams(const ph_level *level, int outputs, int inputs) {
    return ph_teams_of(level->count, PH_CEIL_DIVIDE(outputs, OUTPUTS),
                       (OUTPUTS + PH_MIN(inputs, INPUTS)) * PH_LANES, 0);
}

static void forward(ph_queue *queue, const ph_substitute_args *args) {
    const ph_level *level = &args->level;
    if (is_small(level)) {
        launch_forward_small(queue, args, small_teams(level));
        return;
    }
    launch_forward_pivots(queue, args, large_teams(level, level->pivots, level->pivots));
    if (level->ring > 1)
        launch_forward_ring(queue, args, large_teams(level, level->ring - 1, level->pivots));
}

static void backward(ph_queue *queue, const ph_substitute_args *args) {
    const ph_level *level = &args->level;
    if (is_small(level)) {
        launch_backward_small(queue, args, small_teams(level));
        return;
    }
    if (level->ring > 1)
        launch_backward_ring(queue, args, large_teams(level, level->pivots, level->ring));
    launch_backward_pivots(queue, args, large_teams(level, level->pivots, level->pivots));
}

PH_TABLE ph_substitute_kernels ph_substitute_table = {.forward = forward, .backward = backward};
