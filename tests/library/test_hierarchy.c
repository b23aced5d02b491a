/* The multigrid cycle on graphs that are not images, as the preconditioner of a plain CG. */
#include "solvers/multigrid/hierarchy.h"
#include "support.h"

#include <math.h>

enum { MOST_BATCHES = 8 };

/* Every node has MOST_BATCHES, filled up as the kernels expect. */
typedef struct graph {
    int nodes;
    int32_t *starts, *degrees;
    ph_batch *batches;
    float *masses, *diagonal;
} graph;

static ph_edge *edge_of(const graph *g, int node, int index) {
    return &g->batches[g->starts[node] + index / PH_BATCH].edge[index % PH_BATCH];
}

static graph unconnected(int nodes) {
    const graph g = {nodes,
                     temporary((nodes + 1) * (int64_t)sizeof(int32_t)),
                     temporary(nodes * (int64_t)sizeof(int32_t)),
                     temporary((int64_t)nodes * MOST_BATCHES * (int64_t)sizeof(ph_batch)),
                     temporary(nodes * (int64_t)sizeof(float)),
                     temporary(nodes * (int64_t)sizeof(float))};
    for (int node = 0; node < nodes; node++) {
        g.starts[node + 1] = (node + 1) * MOST_BATCHES;
        g.masses[node] = g.diagonal[node] = node == 0 || chance(0.01) ? 0.01F : 0;
        for (int i = 0; i < MOST_BATCHES * PH_BATCH; i++)
            edge_of(&g, node, i)->node = node;
    }
    return g;
}

static void connect(const graph *g, int a, int b) {
    const float weight = (float)pow(10, uniform(-4, -1));
    const int ends[] = {a, b};
    for (int i = 0; i < 2; i++) {
        assert_true(g->degrees[ends[i]] < MOST_BATCHES * PH_BATCH);
        *edge_of(g, ends[i], g->degrees[ends[i]]++) = (ph_edge){ends[1 - i], weight};
        g->diagonal[ends[i]] += weight;
    }
}

static void apply(const graph *g, const double *x, double *y) {
    for (int node = 0; node < g->nodes; node++) {
        y[node] = g->masses[node] * x[node];
        for (int i = 0; i < g->degrees[node]; i++)
            y[node] += edge_of(g, node, i)->weight * (x[node] - x[edge_of(g, node, i)->node]);
    }
}

static double dot(const graph *g, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < g->nodes; i++)
        sum += a[i] * b[i];
    return sum;
}

static void *upload(ph_pool *pool, const void *from, int64_t count, int64_t size) {
    void *copy = ph_pool_take(pool, PARHELION_DEVICE, count, size);
    assert_ok(pool->status);
    assert_ok(ph_copy_now(context, copy, from, count * size));
    return copy;
}

static void precondition(const graph *g, const ph_hierarchy *hierarchy, ph_floats *out,
                         const double *r, double *z) {
    const int64_t bytes = g->nodes * (int64_t)sizeof(ph_floats);
    ph_floats *values = temporary(bytes);
    for (int i = 0; i < g->nodes; i++)
        values[i].lane[2] = (float)(r[i] / g->diagonal[i]);
    assert_ok(ph_copy_now(context, hierarchy->levels[0].rhs, values, bytes));
    ph_cycle(hierarchy, out);
    assert_ok(ph_copy_now(context, values, out, bytes));
    for (int i = 0; i < g->nodes; i++)
        z[i] = values[i].lane[2];
}

static void assert_cg_recovers(const graph *g, const ph_hierarchy *hierarchy, ph_floats *out) {
    const int n = g->nodes;
    const double *planted = random_doubles(n, 1, 2);
    double *x = doubles(n), *r = doubles(n), *z = doubles(n), *p = doubles(n), *a_p = doubles(n);
    apply(g, planted, r);
    for (int step = 0; step < 22; step++) {
        precondition(g, hierarchy, out, r, z);
        const double keep = step ? -dot(g, z, a_p) / dot(g, p, a_p) : 0;
        for (int i = 0; i < n; i++)
            p[i] = z[i] + keep * p[i];
        apply(g, p, a_p);
        const double along = dot(g, p, r) / dot(g, p, a_p);
        for (int i = 0; i < n; i++) {
            x[i] += along * p[i];
            r[i] -= along * a_p[i];
        }
    }
    assert_near(x, planted, n, 1e-6);
}

/* Nothing is reserved for the nodes, so the arenas must grow too. */
static void assert_solved(const graph *g) {
    const int n = g->nodes;
    ph_pool pool = {.context = context, .own_memory = context->backend->own_memory};
    ph_hierarchy *hierarchy = temporary(sizeof *hierarchy);
    const ph_floats *zeros = temporary(n * (int64_t)sizeof(ph_floats));
    context->backend->enter(context->queue);
    ph_hierarchy_reserve(hierarchy, &pool, 0, n, 0);
    const ph_graph_level finest = {
        .graph = {.nodes = n,
                  .end = n,
                  .starts = upload(&pool, g->starts, n + 1, sizeof(int32_t)),
                  .batches = upload(&pool, g->batches, g->starts[n], sizeof(ph_batch)),
                  .masses = upload(&pool, g->masses, n, sizeof(float)),
                  .diagonal = upload(&pool, g->diagonal, n, sizeof(float))},
        .all_nodes = n,
        .batches = g->starts[n],
        .rhs = upload(&pool, zeros, n, sizeof *zeros),
        .temporary = upload(&pool, zeros, n, sizeof *zeros)};
    assert_ok(ph_hierarchy_prepare(hierarchy, context, false));
    assert_ok(ph_hierarchy_build(hierarchy, &finest));
    assert_true(hierarchy->count > 2 && !hierarchy->may_float && hierarchy->weakness == PH_FIRM);
    assert_cg_recovers(g, hierarchy, upload(&pool, zeros, n, sizeof *zeros));
    ph_hierarchy_release(hierarchy);
    ph_pool_release(&pool);
    context->backend->leave(context->queue);
}

static void a_volume(void **state) {
    (void)state;
    enum { SIDE = 15, NODES = SIDE * SIDE * SIDE };
    seed(1);
    const graph g = unconnected(NODES);
    for (int node = 0; node < NODES; node++)
        for (int step = 1; step < NODES; step *= SIDE)
            if (node / step % SIDE > 0)
                connect(&g, node, node - step);
    assert_solved(&g);
}

static void a_random_network(void **state) {
    (void)state;
    seed(2);
    const graph g = unconnected(3000);
    for (int node = 1; node < g.nodes; node++)
        for (int edges = pick(1, 3); edges > 0; edges--)
            connect(&g, node, pick(PH_MAX(0, node - 200), node - 1));
    assert_solved(&g);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_volume),
                                       cmocka_unit_test(a_random_network)};
    return run_on_device(argc, argv, tests, COUNT(tests));
}
