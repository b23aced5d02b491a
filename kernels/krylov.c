#include "kernels/krylov.h"

#include "shapes.h"

/* The estimates aim below the goal, so that the recomputed residual meets it. */
#define MARGIN 0.5

BODY double product_at(const ph_krylov_args *args, int line) {
    if (args->product)
        return args->product[line];
    const ph_lines *lines = &args->lines;
    double sum = 0;
    for (int entry = lines->starts[line], end = lines->starts[line + 1]; entry < end; entry++)
        sum += lines->values[entry] * args->in[lines->indices[entry]];
    return sum;
}

BODY bool is_done(const ph_krylov_args *args) {
    return args->state->phase == PH_DONE;
}

BODY double inverse_of(double value) {
    return value > 0 ? 1 / value : 0;
}

BODY double length_of(double a, double b) {
    return sqrt(a * a + b * b);
}

BODY void multiply(const ph_krylov_args *args, int line) {
    args->u[line] = product_at(args, line);
}

BODY void square(const ph_krylov_args *args, int i) {
    args->u[i] = args->in ? args->in[i] * args->in[i] : 1;
}

BODY void find_diagonal(const ph_krylov_args *args, int row) {
    args->u[row] = 0;
    for (int entry = args->lines.starts[row]; entry < args->lines.starts[row + 1]; entry++)
        if (args->lines.indices[entry] == row)
            args->u[row] = args->lines.values[entry];
}

BODY void test_column(const ph_column_test *test, int column, double *totals) {
    const double square = test->squares[column] + test->damping_squared;
    const double size = square * test->x + sqrt(square) * test->residual;
    if (square <= test->least_square || size == 0)
        return;
    const double ratio = test->gradient[column] / size;
    totals[0] += ratio * ratio;
    totals[1] += ratio * ratio / size;
}

/* Returns whether the estimates give no reason to go on. */
BODY bool ends(ph_krylov_state *state, double excess) {
    state->passed = excess <= MARGIN && state->gradient <= state->gradient_goal;
    return ++state->iterations >= state->max_iterations || state->passed || isnan(excess);
}

/* ---- LSMR. An iteration reads each form of A once, and moves 3 m + 9 n numbers besides. ---- */

BODY void advance_u(const ph_krylov_args *args, int row, double *totals) {
    if (args->state->phase != PH_RUNNING)
        return;
    const bool is_damping = row >= args->rows;
    const double earlier = args->u[row];
    const double product =
        is_damping ? args->damping * args->in[row - args->rows] : product_at(args, row);
    const double u = args->u[row] = args->state->along * product + args->state->keep * earlier;
    totals[0] += is_damping ? 0 : u * u;
    totals[1] += is_damping ? u * u : 0;
}

/* The new v is beta times the paper's, before that is normalised. */
BODY void advance_v(const ph_krylov_args *args, int column, double *totals) {
    const ph_krylov_state *state = args->state;
    if (is_done(args))
        return;
    const double earlier = args->v[column] * state->inverse_v, h = args->h[column];
    const double h_bar = h + state->keep_h_bar * args->h_bar[column];
    const double x = args->x[column] + state->step * h_bar;
    double v = product_at(args, column) - (state->sums[0][0] + state->sums[0][1]) * earlier;
    if (args->damping > 0)
        v += args->damping * args->u[args->rows + column];
    args->h[column] = earlier + state->keep_h * h;
    args->h_bar[column] = h_bar;
    args->x[column] = x;
    args->v[column] = v;
    totals[0] += v * v;
    totals[1] += x * x;
}

/* `now` has this iteration's rotations. Returns the estimate of |r|. */
BODY double follow_residual(const ph_lsmr_scalars *old, ph_lsmr_scalars *now, double c, double s,
                            double theta_bar) {
    const double rho_tilde = length_of(old->rho_d, theta_bar);
    const double c_tilde = old->rho_d / rho_tilde, s_tilde = theta_bar / rho_tilde;
    now->beta_dd = -s * old->beta_dd;
    now->beta_d = c_tilde * c * old->beta_dd - s_tilde * old->beta_d;
    now->theta_tilde = s_tilde * now->rho_bar;
    now->rho_d = c_tilde * now->rho_bar;
    now->tau_tilde = (old->zeta - old->theta_tilde * old->tau_tilde) / rho_tilde;
    const double tau_d = (now->zeta - now->theta_tilde * now->tau_tilde) / now->rho_d;
    return length_of(now->beta_d - tau_d, now->beta_dd);
}

BODY void rotate(const ph_krylov_args *args, int item) {
    (void)item;
    ph_krylov_state state = *args->state;
    if (state.phase != PH_RUNNING) {
        args->state->phase = PH_DONE;
        return;
    }
    const ph_lsmr_scalars old = state.lsmr;
    ph_lsmr_scalars *now = &state.lsmr;
    const double beta = sqrt(state.sums[0][0] + state.sums[0][1]), v = sqrt(state.sums[1][0]);
    const double alpha = v * inverse_of(beta);

    now->rho = length_of(old.alpha_bar, beta);
    const double c = old.alpha_bar / now->rho, s = beta / now->rho, theta = s * alpha;
    now->alpha_bar = c * alpha;

    const double theta_bar = old.s_bar * now->rho, last_rho_bar = old.c_bar * now->rho;
    now->rho_bar = length_of(last_rho_bar, theta);
    now->c_bar = last_rho_bar / now->rho_bar;
    now->s_bar = theta / now->rho_bar;
    now->zeta = now->c_bar * old.zeta_bar;
    now->zeta_bar = -now->s_bar * old.zeta_bar;

    state.keep_h_bar = -theta_bar * now->rho / (old.rho * old.rho_bar);
    state.step = now->zeta / (now->rho * now->rho_bar);
    state.keep_h = -theta / now->rho;
    state.along = state.inverse_v = inverse_of(v);
    state.keep = -alpha * inverse_of(beta);

    const double residual = follow_residual(&old, now, c, s, theta_bar);
    state.condition = fmax(state.condition, fmax(old.largest_rho_bar, last_rho_bar) /
                                                fmin(old.smallest_rho_bar, last_rho_bar));
    now->largest_rho_bar = fmax(old.largest_rho_bar, now->rho_bar);
    now->smallest_rho_bar = fmin(old.smallest_rho_bar, now->rho_bar);
    state.norm = fmax(state.norm, length_of(alpha, beta));
    state.gradient = fabs(now->zeta_bar);
    const double excess =
        ph_lsmr_excess(&state, residual, state.gradient, sqrt(state.sums[1][1]), 0);
    if (ends(&state, excess))
        state.phase = PH_FINISHING;
    *args->state = state;
}

/* ---- Conjugate residuals ---- */

BODY double damped_product(const ph_krylov_args *args, int row) {
    return product_at(args, row) + args->damping * args->in[row];
}

BODY void subtract(const ph_krylov_args *args, int row, double *totals) {
    const double r = args->v[row] -= damped_product(args, row);
    totals[0] += r * r;
    totals[1] += args->x[row] * args->x[row];
}

BODY void apply(const ph_krylov_args *args, int row, double *totals) {
    if (is_done(args))
        return;
    const double r = args->v[row], product = args->u[row] = damped_product(args, row);
    totals[0] += r * product;
    totals[1] += r * r;
}

BODY void turn(const ph_krylov_args *args, int row, double *totals) {
    if (is_done(args))
        return;
    const double keep = args->state->sums[0][0] * args->state->inverse_energy;
    const double h = args->v[row] + keep * args->h[row];
    const double product = args->h_bar[row] = args->u[row] + keep * args->h_bar[row];
    args->h[row] = h;
    totals[0] += product * product;
}

BODY void descend(const ph_krylov_args *args, int row, double *totals) {
    if (is_done(args))
        return;
    const double step = args->state->sums[0][0] * inverse_of(args->state->sums[1][0]);
    const double r = args->v[row] - step * args->h_bar[row], x = args->x[row] + step * args->h[row];
    args->v[row] = r;
    args->x[row] = x;
    totals[0] += r * r;
    totals[1] += x * x;
}

BODY void judge(const ph_krylov_args *args, int item) {
    (void)item;
    ph_krylov_state *state = args->state;
    if (is_done(args))
        return;
    const double energy = state->sums[0][0];
    state->inverse_energy = inverse_of(energy);
    state->norm = fmax(state->norm, energy * inverse_of(state->sums[0][1]));
    state->gradient = sqrt(state->sums[2][0]);
    const double excess = ph_normal_excess(state, state->gradient, sqrt(state->sums[2][1]), 4);
    if (ends(state, excess) || !(energy > 0))
        state->phase = PH_DONE;
}

LINE_KERNEL(multiply, ph_krylov_args)
LINE_KERNEL(square, ph_krylov_args)
LINE_KERNEL(find_diagonal, ph_krylov_args)
LINE_REDUCE_KERNEL(test_column, ph_column_test, PH_STAGE_SUMS, 0)
LINE_REDUCE_KERNEL(advance_u, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_REDUCE_KERNEL(advance_v, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_KERNEL(rotate, ph_krylov_args)
LINE_REDUCE_KERNEL(subtract, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_REDUCE_KERNEL(apply, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_REDUCE_KERNEL(turn, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_REDUCE_KERNEL(descend, ph_krylov_args, PH_STAGE_SUMS, 0)
LINE_KERNEL(judge, ph_krylov_args)

PH_TABLE ph_krylov_kernels ph_krylov_table = {.multiply = launch_multiply,
                                              .square = launch_square,
                                              .find_diagonal = launch_find_diagonal,
                                              .test_columns = launch_test_column,
                                              .advance_u = launch_advance_u,
                                              .advance_v = launch_advance_v,
                                              .rotate = launch_rotate,
                                              .subtract = launch_subtract,
                                              .apply = launch_apply,
                                              .turn = launch_turn,
                                              .descend = launch_descend,
                                              .judge = launch_judge};
