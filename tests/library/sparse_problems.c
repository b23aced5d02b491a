#include "sparse_problems.h"

#include <math.h>

sparse_problem empty_problem(int rows, int columns, int most_entries) {
    return (sparse_problem){.rows = rows,
                            .columns = columns,
                            .entries = temporary(most_entries * (int64_t)sizeof(entry))};
}

void add_entry(sparse_problem *problem, int row, int column, double value) {
    problem->entries[problem->count++] = (entry){row, column, value};
}

void add_difference(sparse_problem *problem, int a, int b, double weight) {
    add_entry(problem, problem->rows, a, weight);
    add_entry(problem, problem->rows++, b, -weight);
}

void give_sides(sparse_problem *problem, int sides, bool with_guess) {
    problem->sides = sides;
    problem->rhs = random_doubles((int64_t)problem->rows * sides, -1, 1);
    problem->guess = with_guess ? random_doubles((int64_t)problem->columns * sides, -3, 3) : NULL;
}

sparse_problem random_problem(int rows, int columns, int length) {
    sparse_problem problem = empty_problem(rows, columns, rows * length);
    for (int row = 0; row < rows && columns > 0; row++)
        for (int left = pick(0, length); left > 0; left--) {
            const int column = pick(0, columns - 1);
            add_entry(&problem, row, column, pick(-4, 4) / 2.0);
        }
    return problem;
}

static void add_channel(sparse_problem *problem, grid_recipe recipe, int channel) {
    const int pixels = recipe.height * recipe.width;
    const int step = recipe.interleaved ? recipe.channels : 1;
    const int first = recipe.interleaved ? channel : channel * pixels;
    const int steps[][2] = {{0, 1}, {1, 0}, {1, 1}, {1, -1}};
    for (int pixel = 0; pixel < pixels; pixel++) {
        if (chance(recipe.data_share))
            add_entry(problem, problem->rows++, first + pixel * step, uniform(0.5, 2));
        for (int side = 0; side < (recipe.diagonals ? 4 : 2); side++) {
            const int y = pixel / recipe.width + steps[side][0],
                      x = pixel % recipe.width + steps[side][1];
            if (y < recipe.height && x >= 0 && x < recipe.width && chance(recipe.edge_share))
                add_difference(problem, first + pixel * step, first + (y * recipe.width + x) * step,
                               pow(10, uniform(0, recipe.decades)));
        }
    }
}

sparse_problem grid_problem(grid_recipe recipe) {
    const int columns = recipe.height * recipe.width * recipe.channels, start = pick(1, 1000000);
    sparse_problem problem = empty_problem(0, columns, 16 * columns);
    for (int channel = 0; channel < recipe.channels; channel++) {
        seed((uint64_t)start + (recipe.channels_differ ? channel : 0));
        add_channel(&problem, recipe, channel);
    }
    return problem;
}

static int *permutation(int count) {
    int *order = temporary(count * (int64_t)sizeof *order);
    for (int i = 0; i < count; i++) {
        const int other = pick(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

void shuffle_rows(sparse_problem *problem) {
    const int *order = permutation(problem->rows);
    for (int i = 0; i < problem->count; i++)
        problem->entries[i].row = order[problem->entries[i].row];
}

void shuffle_columns(sparse_problem *problem) {
    const int *order = permutation(problem->columns);
    for (int i = 0; i < problem->count; i++)
        problem->entries[i].column = order[problem->entries[i].column];
}

/* Column-major, with `extra_rows` of zeros below. */
static long double *dense_matrix(const sparse_problem *problem, int extra_rows) {
    const int64_t rows = problem->rows + extra_rows;
    long double *a = temporary(rows * problem->columns * (int64_t)sizeof *a);
    for (const entry *e = problem->entries; e < problem->entries + problem->count; e++)
        a[e->column * rows + e->row] += e->value;
    return a;
}

static long double dot(const long double *a, const long double *b, int64_t count) {
    long double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

sparse_problem normal_equations(const sparse_problem *problem, bool lower, bool upper) {
    const int64_t m = problem->rows, sides = problem->sides;
    const int n = problem->columns;
    const long double *a = dense_matrix(problem, 0);
    sparse_problem normal = *problem;
    normal.entries = empty_problem(n, n, n * n).entries;
    normal.rows = n;
    normal.count = 0;
    normal.normal = true;
    normal.rhs = doubles(n * sides);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            const double value = (double)dot(a + i * m, a + j * m, m);
            if (value != 0 && (i == j || (j < i ? lower : upper)))
                add_entry(&normal, i, j, value);
        }
    for (int64_t i = 0; i < n * sides; i++) {
        long double sum = 0;
        for (int64_t row = 0; row < m; row++)
            sum += a[i / sides * m + row] * problem->rhs[row * sides + i % sides];
        normal.rhs[i] = (double)sum;
    }
    return normal;
}

static void rotate(long double *a, long double *b, int64_t count, long double c, long double s) {
    for (int64_t i = 0; i < count; i++) {
        const long double first = a[i];
        a[i] = c * first - s * b[i];
        b[i] = s * first + c * b[i];
    }
}

/* One sweep of one-sided Jacobi. Returns whether it changed anything. */
static bool sweep(long double *a, long double *v, int64_t m, int64_t n, long double negligible) {
    bool changed = false;
    for (int64_t p = 0; p < n; p++)
        for (int64_t q = p + 1; q < n; q++) {
            const long double pq = dot(a + p * m, a + q * m, m);
            if (pq == 0)
                continue;
            const long double pp = dot(a + p * m, a + p * m, m), qq = dot(a + q * m, a + q * m, m);
            if (pq * pq <= 1e-34L * pp * qq || fminl(pp, qq) <= negligible)
                continue;
            const long double zeta = (qq - pp) / (2 * pq);
            const long double t = copysignl(1, zeta) / (fabsl(zeta) + sqrtl(1 + zeta * zeta));
            const long double c = 1 / sqrtl(1 + t * t);
            rotate(a + p * m, a + q * m, m, c, c * t);
            rotate(v + p * n, v + q * n, n, c, c * t);
            changed = true;
        }
    return changed;
}

/* b - A x for one side, with the damping's rows below. */
static long double *residual_of(const sparse_problem *problem, const double *x, int side) {
    const int64_t sides = problem->sides;
    long double *r = temporary((problem->rows + problem->columns) * (int64_t)sizeof *r);
    for (int row = 0; row < problem->rows; row++)
        r[row] = problem->rhs[row * sides + side];
    for (const entry *e = problem->entries; e < problem->entries + problem->count; e++)
        r[e->row] -= (long double)e->value * x[e->column * sides + side];
    for (int column = 0; column < problem->columns; column++)
        r[problem->rows + column] = -problem->damping * x[column * sides + side];
    return r;
}

double *dense_solution(const sparse_problem *problem) {
    const int64_t n = problem->columns, sides = problem->sides,
                  extra = problem->damping > 0 ? n : 0;
    const int64_t m = problem->rows + extra;
    long double *a = dense_matrix(problem, (int)extra), *v = temporary(n * n * (int64_t)sizeof *v);
    for (int64_t j = 0; j < n; j++) {
        v[j * n + j] = 1;
        if (extra)
            a[j * m + problem->rows + j] = problem->damping;
    }
    const long double cutoff = 1e-26L * dot(a, a, m * n);
    while (sweep(a, v, m, n, 1e-8L * cutoff)) {
    }
    double *x = doubles(n * sides);
    for (int64_t i = 0; problem->guess && i < n * sides; i++)
        x[i] = problem->guess[i];
    for (int side = 0; side < sides; side++) {
        const long double *r = residual_of(problem, x, side);
        for (int64_t j = 0; j < n; j++) {
            const long double square = dot(a + j * m, a + j * m, m);
            const long double along = square > cutoff ? dot(a + j * m, r, m) / square : 0;
            for (int64_t i = 0; i < n; i++)
                x[i * sides + side] += (double)(along * v[j * n + i]);
        }
    }
    return x;
}

double residual_norm_of(const sparse_problem *problem, const double *x) {
    long double sum = 0;
    for (int side = 0; side < problem->sides; side++) {
        const long double *r = residual_of(problem, x, side);
        sum += dot(r, r, problem->rows);
    }
    return (double)sqrtl(sum);
}
