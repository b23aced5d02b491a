/* Householder's reduction to a tridiagonal matrix, then implicit QR steps with Wilkinson's shift
 * (Golub and Van Loan, section 8.3). The rotations are recorded, and undone on only the wanted
 * eigenvectors, which costs far less than accumulating them all. */
#include "solvers/spectral/eigen.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct rotation {
    double cosine, sine;
    int64_t row; /* and the next */
} rotation;

typedef struct eigenproblem {
    int64_t n;
    double *matrix, *diagonal, *beside, *work;
    rotation *rotations;
    int64_t rotated, room;
} eigenproblem;

/* Turns x into v, so that I - v v' reflects x to its first axis. Returns where it lands there. */
static double make_reflector(double *x, int64_t length) {
    const double squares = ph_dot(x, x, length), norm = copysign(sqrt(squares), x[0]);
    const double scale = squares > DBL_MIN / DBL_EPSILON ? 1 / sqrt(norm * (norm + x[0])) : 0;
    x[0] += norm;
    for (int64_t i = 0; i < length; i++)
        x[i] *= scale;
    return -norm;
}

/* Leaves reflector k in row k, to the right of the diagonal. */
static void tridiagonalise(const eigenproblem *e) {
    const int64_t n = e->n;
    double *w = e->work;
    for (int64_t k = 0; k + 1 < n; k++) {
        const int64_t m = n - k - 1;
        double *v = e->matrix + k * (n + 1) + 1, *corner = v + n;
        e->beside[k] = make_reflector(v, m);
        memset(w, 0, sizeof *w * (size_t)m);
        for (int64_t i = 0; i < m; i++) {
            const double *row = corner + i * (n + 1);
            w[i] += ph_dot(row, v + i, m - i);
            ph_add_multiple(w + i + 1, v[i], row + 1, m - i - 1);
        }
        ph_add_multiple(w, -ph_dot(w, v, m) / 2, v, m);
        for (int64_t i = 0; i < m; i++) {
            double *row = corner + i * (n + 1);
            const double v_i = v[i], w_i = w[i];
            for (int64_t j = i; j < m; j++)
                row[j - i] -= v_i * w[j] + w_i * v[j];
        }
    }
    for (int64_t k = 0; k < n; k++)
        e->diagonal[k] = e->matrix[k * (n + 1)];
}

/* Chases a bulge from row `first` down to row `last`. */
static void qr_step(eigenproblem *e, int64_t first, int64_t last) {
    double *d = e->diagonal, *b = e->beside;
    const double half = (d[last - 1] - d[last]) / 2, end = b[last - 1];
    const double shift = d[last] - end * end / (half + copysign(hypot(half, end), half));
    double x = d[first] - shift, bulge = b[first];
    for (int64_t k = first; k < last; k++) {
        const double length = sqrt(x * x + bulge * bulge);
        const double c = length > 0 ? x / length : 1, s = length > 0 ? bulge / length : 0;
        const double turn = s * (d[k + 1] - d[k]) + 2 * c * b[k];
        if (k > first)
            b[k - 1] = length;
        d[k] += s * turn;
        d[k + 1] -= s * turn;
        x = b[k] = c * turn - b[k];
        bulge = s * b[k + 1];
        b[k + 1] *= c;
        e->rotations[e->rotated++] = (rotation){c, s, k};
    }
}

static parhelion_status make_room(ph_error *error, eigenproblem *e) {
    enum { MOST_STEPS_FOR_EACH = 30 };
    if (e->rotated + e->n <= e->room)
        return PARHELION_OK;
    if (e->rotated > MOST_STEPS_FOR_EACH * e->n * e->n)
        return PH_FAIL(error, PARHELION_ERROR_INTERNAL, "the eigenvalues do not converge");
    e->room += e->n * e->n;
    rotation *more = realloc(e->rotations, sizeof *more * (size_t)e->room);
    if (!more)
        return PH_FAIL(error, PARHELION_ERROR_MEMORY, "not enough host memory for eigenvectors");
    e->rotations = more;
    return PARHELION_OK;
}

static parhelion_status diagonalise(ph_error *error, eigenproblem *e) {
    double negligible = 0;
    for (int64_t k = 0; k < e->n; k++)
        negligible = fmax(negligible, DBL_EPSILON * (fabs(e->diagonal[k]) + fabs(e->beside[k])));
    for (int64_t last = e->n - 1; last > 0;) {
        int64_t first = last;
        while (first > 0 && fabs(e->beside[first - 1]) > negligible)
            first--;
        if (first == last) {
            e->beside[--last] = 0;
            continue;
        }
        PH_TRY(make_room(error, e));
        qr_step(e, first, last);
    }
    return PARHELION_OK;
}

static void pick_largest(const eigenproblem *e, int count, double *values, double *vectors) {
    memset(vectors, 0, sizeof *vectors * (size_t)(e->n * count));
    for (int j = 0; j < count; j++) {
        int64_t best = 0;
        for (int64_t k = 1; k < e->n; k++)
            best = e->diagonal[k] > e->diagonal[best] ? k : best;
        values[j] = e->diagonal[best];
        e->diagonal[best] = -HUGE_VAL;
        vectors[best * count + j] = 1;
    }
}

static void transform_back(const eigenproblem *e, int count, double *vectors) {
    for (int64_t r = e->rotated - 1; r >= 0; r--) {
        const rotation turn = e->rotations[r];
        double *restrict upper = vectors + turn.row * count, *restrict lower = upper + count;
        for (int j = 0; j < count; j++) {
            const double above = upper[j];
            upper[j] = turn.cosine * above - turn.sine * lower[j];
            lower[j] = turn.sine * above + turn.cosine * lower[j];
        }
    }
    for (int64_t k = e->n - 2; k >= 0; k--) {
        const double *v = e->matrix + k * e->n;
        memset(e->work, 0, sizeof *e->work * (size_t)count);
        for (int64_t i = k + 1; i < e->n; i++)
            ph_add_multiple(e->work, v[i], vectors + i * count, count);
        for (int64_t i = k + 1; i < e->n; i++)
            ph_add_multiple(vectors + i * count, -v[i], e->work, count);
    }
}

parhelion_status ph_leading_eigenvectors(ph_error *error, double *matrix, int n, int count,
                                         double *values, double *vectors) {
    eigenproblem e = {.n = n};
    PH_TRY(PH_ALLOCATE(error, e.diagonal, 3 * e.n));
    e.matrix = matrix;
    e.beside = e.diagonal + n;
    e.work = e.beside + n;
    tridiagonalise(&e);
    const parhelion_status status = diagonalise(error, &e);
    if (status == PARHELION_OK) {
        pick_largest(&e, count, values, vectors);
        transform_back(&e, count, vectors);
    }
    free(e.diagonal);
    free(e.rotations);
    return status;
}
