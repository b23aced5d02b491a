#include "app/lsq.h"

#define FIELD(name) offsetof(lsq_settings, name)

const char *const lsq_methods[] = {[PARHELION_METHOD_AUTO] = "auto",
                                   [PARHELION_METHOD_CHOLESKY] = "cholesky",
                                   [PARHELION_METHOD_MULTIGRID] = "multigrid",
                                   [PARHELION_METHOD_LSMR] = "lsmr",
                                   NULL};

const char *const lsq_input_names[LSQ_INPUTS] = {
    [LSQ_MATRIX] = "matrix", [LSQ_RHS] = "rhs", [LSQ_GUESS] = "guess"};

static const key keys[] = {
    {"matrix", &array_value, FIELD(inputs[LSQ_MATRIX]), .required = true,
     .meaning = "A, which is m x n: a CSR or CSC group in HDF5, a MATLAB 7.3 variable, a Matrix "
                "Market file, or a dense array."},
    {"rhs", &array_value, FIELD(inputs[LSQ_RHS]), .required = true,
     .meaning = "b, of length m, or m x k for k right-hand sides, in any of those formats."},
    {"damping", &non_negative_value, FIELD(damping), "0",
     .meaning = "Its square is the weight of `|x|^2`."},
    {"normal", &flag_value, FIELD(normal), "false",
     .meaning = "`matrix` and `rhs` are already A'A and A'b. One triangle of A'A is enough."},
    {"method", &choice_value, FIELD(method), "auto", .choices = lsq_methods,
     .meaning = "`cholesky` needs A'A to be a 5- or 9-point grid, and `multigrid` an M-matrix. "
                "`lsmr` takes any matrix. `auto` takes the fastest that fits."},
    {"tolerance", &optional_limit_value, FIELD(tolerance), .default_note = "1e-8; 1e-12 for lsmr",
     .meaning = "The relative residual to reach, as far as rounding allows."},
    {"max_iterations", &optional_count_value, FIELD(max_iterations),
     .default_note = "200; max(1000, 50 min(m, n)) for lsmr",
     .meaning = "The most steps of `multigrid` or `lsmr`, or of refinement after `cholesky`."},
    {"guess", &array_value, FIELD(inputs[LSQ_GUESS]),
     .meaning = "Where the iteration starts, shaped like the result. Among several solutions, the "
                "nearest to it is taken."},
    {0},
};

const task lsq_task = {
    .name = "lsq",
    .purpose = "least squares for any sparse matrix",
    .details = "For each column b of `rhs`, the result `/x` minimises `|A x - b|^2 + damping^2 "
               "|x|^2`. If several do, it is the one nearest the guess, or of least norm without "
               "one. A matrix that comes from a pixel grid, a mask, a volume or a mesh is "
               "recognised, and gets the solvers of `image`. The output is an `.h5` file.",
    .example = "task: lsq\n"
               "matrix: A.mtx\n"
               "rhs: b.mtx\n"
               "output: x.h5\n",
    .keys = keys,
    .settings_bytes = sizeof(lsq_settings),
    .run = lsq_run,
};
