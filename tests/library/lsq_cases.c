/* Properties of the `lsq` task that hold on any number of ranks, against a dense SVD. */
#include "lsq_support.h"

#include <math.h>

static lsq_result solve(const sparse_problem *problem, parhelion_method method) {
    parhelion_lsq_options options = lsq_options_of(problem, any_form());
    options.method = method;
    return try_lsq(&options);
}

static void give_any_sides(sparse_problem *problem) {
    const int sides = chance(0.6) ? 1 : pick(2, 5);
    give_sides(problem, sides, chance(0.4));
    problem->damping = chance(0.3) ? uniform(0.01, 2) : 0;
}

static sparse_problem any_normal_form(const sparse_problem *problem) {
    const int triangles = pick(1, 3);
    return normal_equations(problem, triangles & 1, triangles & 2);
}

static grid_recipe any_grid(void) {
    grid_recipe recipe = {.height = pick(1, 6), .decades = 1};
    recipe.width = pick(1, 5);
    recipe.channels = pick(1, 4);
    recipe.interleaved = chance(0.5);
    recipe.diagonals = chance(0.3);
    recipe.channels_differ = chance(0.3);
    recipe.data_share = pick(0, 2) * pick(0, 2) / 4.0;
    recipe.edge_share = chance(0.5) ? 1 : 0.6;
    return recipe;
}

static void any_matrix_gets_the_solution_nearest_the_guess(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(150); trial++) {
        seed(trial);
        const int rows = pick(0, 24), columns = pick(0, chance(0.3) ? 6 : 20);
        sparse_problem problem = random_problem(rows, columns, pick(1, 12));
        give_any_sides(&problem);
        const double *expected = dense_solution(&problem);
        assert_solved(&problem, solve(&problem, PARHELION_METHOD_AUTO), expected, 1e-6);
        const sparse_problem normal = any_normal_form(&problem);
        assert_solved(&normal, solve(&normal, PARHELION_METHOD_AUTO), expected, 1e-6);
    }
}

static void every_method_solves_every_grid(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(60); trial++) {
        seed(trial);
        sparse_problem problem = grid_problem(any_grid());
        shuffle_rows(&problem);
        give_any_sides(&problem);
        const double *expected = dense_solution(&problem);
        const sparse_problem given = chance(0.3) ? any_normal_form(&problem) : problem;
        for (int method = PARHELION_METHOD_MULTIGRID; method <= PARHELION_METHOD_LSMR; method++)
            assert_solved(&given, solve(&given, (parhelion_method)method), expected, 1e-5);
        assert_solved(&given, solve(&given, PARHELION_METHOD_AUTO), expected, 1e-5);
    }
}

/* Its first step leaves only rounding, along the same direction. */
static void multigrid_solves_any_pair_of_unknowns(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(200); trial++) {
        seed(trial);
        sparse_problem problem =
            grid_problem((grid_recipe){1, 2, 1, .edge_share = 1, .decades = 1});
        give_sides(&problem, 4, false);
        problem.damping = uniform(0.1, 1);
        assert_solved(&problem, solve(&problem, PARHELION_METHOD_MULTIGRID),
                      dense_solution(&problem), 1e-5);
    }
}

static void grids_are_recognised(void **state) {
    (void)state;
    const struct {
        grid_recipe recipe;
        const char *description;
    } cases[] = {
        {{7, 5, 1, false, false, false, 1, 1, 2}, "5-point grid, 7x5"},
        {{1, 13, 1, false, false, false, 0, 1, 2}, "5-point grid, 1x13"},
        {{5, 2, 1, false, true, false, 1, 1, 2}, "9-point grid, 5x2"},
        {{4, 7, 3, false, false, false, 0.3, 1, 2}, "5-point grid, 4x7, 3 planar channels"},
        {{7, 4, 3, true, true, true, 0, 1, 2}, "9-point grid, 7x4, 3 interleaved channels"},
        {{3, 5, 4, true, false, false, 1, 1, 2}, "5-point grid, 3x5, 4 interleaved channels"}};
    for (int i = 0; i < COUNT(cases); i++) {
        seed(i);
        sparse_problem problem = grid_problem(cases[i].recipe);
        shuffle_rows(&problem);
        give_sides(&problem, 1, false);
        const lsq_result result = solve(&problem, PARHELION_METHOD_AUTO);
        assert_solved(&problem, result, dense_solution(&problem), 1e-9);
        assert_string_equal(result.report.description, cases[i].description);
        assert_int_equal(result.report.method, PARHELION_METHOD_CHOLESKY);
        assert_int_equal(result.report.iterations, 0);
    }
}

static void other_m_matrices_take_multigrid(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        grid_recipe recipe = any_grid();
        recipe.height = recipe.width = 5;
        sparse_problem problem = grid_problem(recipe);
        shuffle_columns(&problem);
        give_any_sides(&problem);
        const lsq_result result = solve(&problem, PARHELION_METHOD_AUTO);
        assert_solved(&problem, result, dense_solution(&problem), 1e-5);
        assert_int_equal(result.report.structure, PARHELION_STRUCTURE_M_MATRIX);
        assert_in_range(result.report.iterations, 0, 30);
    }
}

/* Rows over 2x2 pixels give a 9-point grid with entries of both signs. */
static sparse_problem cell_problem(int height, int width, int rows_in_cell) {
    sparse_problem problem = empty_problem(0, height * width, 4 * rows_in_cell * height * width);
    for (int pixel = 0; pixel < (height - 1) * width; pixel++)
        for (int row = 0; row < rows_in_cell && pixel % width + 1 < width; row++, problem.rows++)
            for (int corner = 0; corner < 4; corner++)
                add_entry(&problem, problem.rows, pixel + corner / 2 * width + corner % 2,
                          uniform(-1, 1));
    return problem;
}

static void a_singular_grid_moves_to_lsmr(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(16); trial++) {
        seed(trial);
        const bool is_singular = trial % 2;
        sparse_problem problem = cell_problem(5, 6, is_singular ? 1 : 5);
        give_sides(&problem, 1 + trial % 3, trial % 4 > 1);
        const lsq_result result = solve(&problem, PARHELION_METHOD_AUTO);
        assert_solved(&problem, result, dense_solution(&problem), 1e-8);
        assert_int_equal(result.report.structure, PARHELION_STRUCTURE_NINE_POINT);
        assert_int_equal(result.report.method,
                         is_singular ? PARHELION_METHOD_LSMR : PARHELION_METHOD_CHOLESKY);
        assert_refused(solve(&problem, PARHELION_METHOD_MULTIGRID).status, PARHELION_ERROR_DATA,
                       "not a diagonally dominant");
        if (is_singular)
            assert_refused(solve(&problem, PARHELION_METHOD_CHOLESKY).status, PARHELION_ERROR_DATA,
                           "singular");
    }
}

/* Scaled columns keep the grid's pattern, but its null vector is no longer constant. */
static void a_null_vector_that_is_not_constant_is_found(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        sparse_problem problem = grid_problem((grid_recipe){6, 5, 1, .edge_share = 1});
        const double *scales = random_doubles(problem.columns, 0.5, 2);
        for (entry *e = problem.entries; e < problem.entries + problem.count; e++)
            e->value *= trial % 3 ? scales[e->column] : 1 - 2 * (e->column % 2);
        give_sides(&problem, 1, false);
        const sparse_problem given = trial % 2 ? any_normal_form(&problem) : problem;
        assert_solved(&given, solve(&given, PARHELION_METHOD_AUTO), dense_solution(&problem), 1e-8);
    }
}

/* The normal equations alone would keep four digits. */
static void refinement_restores_what_squaring_loses(void **state) {
    (void)state;
    seed(1);
    sparse_problem problem = empty_problem(9, 2, 18);
    problem.sides = 1;
    problem.rhs = doubles(problem.rows);
    for (int row = 0; row < problem.rows; row++) {
        add_entry(&problem, row, 0, 1);
        add_entry(&problem, row, 1, 1 + row * 0x1p-21);
        problem.rhs[row] = 1 - 2 * row * 0x1p-21;
    }
    const lsq_result result = solve(&problem, PARHELION_METHOD_CHOLESKY);
    assert_solved(&problem, result, (double[]){3, -2}, 1e-8);
    assert_in_range(result.report.iterations, 2, 4);
}

/* Every test that weighs all rows together is blind to the light ones. */
static void penalty_rows_hide_nothing(void **state) {
    (void)state;
    enum { LENGTH = 24 };
    for (int trial = 0; trial < case_count(16); trial++) {
        seed(trial);
        sparse_problem problem = empty_problem(LENGTH - 2, LENGTH, 4 * LENGTH);
        for (int i = 0; i < 3 * problem.rows; i++)
            add_entry(&problem, i / 3, i / 3 + i % 3, i % 3 == 1 ? -2 : 1);
        const double penalty = pow(10, 10 - trial % 4 * 2);
        for (int column = 0; column < LENGTH; column += 7)
            add_entry(&problem, problem.rows++, column, penalty);
        give_sides(&problem, 1, false);
        for (int row = 0; row < problem.rows; row++)
            problem.rhs[row] *= row < LENGTH - 2 ? 0 : penalty;
        const sparse_problem given = trial % 3 == 1 ? problem : any_normal_form(&problem);
        const lsq_result result = solve(&given, PARHELION_METHOD_LSMR);
        assert_int_equal(result.report.stop_reason, PARHELION_CONVERGED);
        assert_near(result.x, dense_solution(&problem), LENGTH, 1e-6);
    }
}

static void floating_regions_do_not_drift(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(24); trial++) {
        seed(trial);
        sparse_problem problem =
            grid_problem((grid_recipe){9, 9, 1, .edge_share = 0.5, .decades = 4 + trial % 3});
        shuffle_columns(&problem);
        give_sides(&problem, 1, false);
        const lsq_result result = solve(&problem, PARHELION_METHOD_AUTO);
        /* Weights of A'A that span ten decades or more may end unconverged, but never wrong. */
        assert_ok(result.status);
        if (trial % 3 == 0 || result.report.stop_reason == PARHELION_CONVERGED)
            assert_solved(&problem, result, dense_solution(&problem), 1e-5);
    }
}

/* The mean is the sum of A'b over the damping's square, so flows must cancel exactly, across ranks
 * too. */
static void a_tiny_damping_gives_least_norm(void **state) {
    (void)state;
    seed(2);
    sparse_problem problem = grid_problem((grid_recipe){8, 7, 1, .edge_share = 1});
    shuffle_rows(&problem);
    give_sides(&problem, 1, false);
    const double *expected = dense_solution(&problem);
    problem.damping = 1e-9;
    assert_solved(&problem, solve(&problem, PARHELION_METHOD_AUTO), expected, 1e-8);
    const sparse_problem normal = normal_equations(&problem, true, false);
    assert_int_equal(solve(&normal, PARHELION_METHOD_AUTO).report.stop_reason, PARHELION_STALLED);
}

static void rounding_to_float32_is_not_data(void **state) {
    (void)state;
    for (int trial = 0; trial < case_count(16); trial++) {
        seed(trial);
        sparse_problem problem =
            grid_problem((grid_recipe){6, 7, 1, .edge_share = 1, .decades = 0.5});
        give_sides(&problem, 1, false);
        sparse_problem normal = normal_equations(&problem, true, true);
        for (int i = 0; i < normal.count; i++)
            normal.entries[i].value = nextafterf((float)normal.entries[i].value,
                                                 i == 1 ? 0 : (float)normal.entries[i].value);
        for (int row = 0; row < normal.rows; row++)
            normal.rhs[row] = (float)normal.rhs[row];
        assert_solved(&normal, solve(&normal, PARHELION_METHOD_AUTO), dense_solution(&problem),
                      1e-5);
    }
}

static void units_do_not_matter(void **state) {
    (void)state;
    const int exponents[][2] = {{-900, -900}, {900, 900}, {-400, 300}, {300, -300}, {0, -1000}};
    for (int trial = 0; trial < case_count(30); trial++) {
        seed(trial);
        const int of_matrix = exponents[trial % 5][0], of_rhs = exponents[trial % 5][1];
        sparse_problem problem =
            grid_problem((grid_recipe){4, 3, 1, .data_share = 0.1, .edge_share = 0.7});
        give_any_sides(&problem);
        problem.damping *= of_matrix < 400;
        const double *expected = dense_solution(&problem);
        problem.damping = ldexp(problem.damping, of_matrix);
        for (int i = 0; i < problem.count; i++)
            problem.entries[i].value = ldexp(problem.entries[i].value, of_matrix);
        for (int i = 0; i < problem.rows * problem.sides; i++)
            problem.rhs[i] = ldexp(problem.rhs[i], of_rhs);
        for (int i = 0; problem.guess && i < problem.columns * problem.sides; i++)
            problem.guess[i] = ldexp(problem.guess[i], of_rhs - of_matrix);
        const lsq_result result =
            solve(&problem, (parhelion_method)(trial % 4 == 1 ? 0 : trial % 4));
        assert_ok(result.status);
        assert_int_equal(result.report.stop_reason, PARHELION_CONVERGED);
        for (int i = 0; i < problem.columns * problem.sides; i++)
            result.x[i] = ldexp(result.x[i], of_matrix - of_rhs);
        assert_near(result.x, expected, (int64_t)problem.columns * problem.sides, 1e-5);
    }
}

static void a_right_hand_side_that_nothing_can_fit_gives_zero(void **state) {
    (void)state;
    seed(3);
    sparse_problem problem =
        grid_problem((grid_recipe){5, 4, 1, .data_share = 1, .edge_share = 1, .decades = 1});
    give_sides(&problem, 2, false);
    const double *x = dense_solution(&problem);
    for (const entry *e = problem.entries; e < problem.entries + problem.count; e++)
        problem.rhs[2 * (int64_t)e->row] -= e->value * x[2 * (int64_t)e->column];
    for (int64_t row = 0; row < problem.rows; row++)
        problem.rhs[2 * row + 1] = 0;
    for (int method = 0; method <= PARHELION_METHOD_LSMR; method++)
        for (int guessed = 0; guessed < 2; guessed++) {
            problem.guess = guessed ? random_doubles(40, -1, 1) : NULL;
            assert_solved(&problem, solve(&problem, (parhelion_method)method), doubles(40), 1e-6);
        }
}

static void the_limit_on_iterations_is_reported(void **state) {
    (void)state;
    seed(5);
    sparse_problem problem = grid_problem((grid_recipe){9, 8, 1, .edge_share = 1, .decades = 1});
    give_sides(&problem, 1, false);
    for (int method = PARHELION_METHOD_MULTIGRID; method <= PARHELION_METHOD_LSMR; method++)
        for (int limit = 0; limit <= 4; limit += 2) {
            parhelion_lsq_options options = lsq_options_of(&problem, any_form());
            options.method = (parhelion_method)method;
            options.max_iterations = limit;
            const lsq_result result = try_lsq(&options);
            const double norm = residual_norm_of(&problem, result.x);
            assert_int_equal(result.report.stop_reason, PARHELION_MAX_ITERATIONS);
            assert_int_equal(result.report.iterations, limit);
            assert_near(&result.report.residual_norm, &norm, 1, 1e-12);
        }
}

static void bad_input_is_named_on_every_rank(void **state) {
    (void)state;
    seed(7);
    sparse_problem problem = grid_problem((grid_recipe){3, 3, 1, .data_share = 1, .edge_share = 1});
    give_sides(&problem, 6, false);
    sparse_problem normal = normal_equations(&problem, true, true);
    normal.entries[1].value = 7;
    assert_refused(solve(&normal, 0).status, PARHELION_ERROR_DATA,
                   "entry (0, 1), counted from 0, is 7, but entry (1, 0) is -1");
    normal.entries[0].value = -2;
    assert_refused(solve(&normal, 0).status, PARHELION_ERROR_DATA,
                   "entry (0, 0), counted from 0, is -2");

    problem.rhs[17 * 6 + 5] = INFINITY;
    assert_refused(solve(&problem, 0).status, PARHELION_ERROR_DATA,
                   "rhs[17, 5] is NaN or infinite");
    problem.entries[20].value = NAN;
    parhelion_lsq_options options = lsq_options_of(&problem, (lsq_form){0});
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA, "values[20] is NaN");
    problem.entries[20].column = 9;
    options = lsq_options_of(&problem, (lsq_form){0});
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA,
                   "entry 20 of the matrix, in row 12, has the index 9, but there are 9 columns");
    options.pattern.rows++;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA,
                   "rhs has 21 rows, but the matrix has 22 rows");
}

const struct CMUnitTest lsq_cases[] = {
    cmocka_unit_test(any_matrix_gets_the_solution_nearest_the_guess),
    cmocka_unit_test(every_method_solves_every_grid),
    cmocka_unit_test(multigrid_solves_any_pair_of_unknowns),
    cmocka_unit_test(grids_are_recognised),
    cmocka_unit_test(other_m_matrices_take_multigrid),
    cmocka_unit_test(a_singular_grid_moves_to_lsmr),
    cmocka_unit_test(a_null_vector_that_is_not_constant_is_found),
    cmocka_unit_test(refinement_restores_what_squaring_loses),
    cmocka_unit_test(penalty_rows_hide_nothing),
    cmocka_unit_test(floating_regions_do_not_drift),
    cmocka_unit_test(a_tiny_damping_gives_least_norm),
    cmocka_unit_test(rounding_to_float32_is_not_data),
    cmocka_unit_test(units_do_not_matter),
    cmocka_unit_test(a_right_hand_side_that_nothing_can_fit_gives_zero),
    cmocka_unit_test(the_limit_on_iterations_is_reported),
    cmocka_unit_test(bad_input_is_named_on_every_rank)};
const int lsq_case_count = COUNT(lsq_cases);
