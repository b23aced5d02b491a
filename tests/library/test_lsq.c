/* The `lsq` task on one rank: the cases of any number of ranks, the plan's contract, and sizes
 * beyond a dense SVD. */
#include "lsq_support.h"

#include <math.h>
#include <string.h>

static parhelion_array moved_to_device(parhelion_array array) {
    const int64_t bytes = array.shape[0] * parhelion_type_size(array.type);
    const void *from = array.data;
    assert_ok(parhelion_allocate(context, PARHELION_DEVICE, bytes, &array.data));
    assert_ok(parhelion_copy(context, array.data, from, bytes));
    array.space = PARHELION_DEVICE;
    return array;
}

/* The same pattern is an M-matrix, then definite with positive entries, then singular. */
static void a_plan_takes_new_values_on_the_device(void **state) {
    (void)state;
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        seed(is_grid);
        sparse_problem problem =
            grid_problem((grid_recipe){6, 5, 2, .data_share = 1, .edge_share = 1, .decades = 1});
        if (!is_grid)
            shuffle_columns(&problem);
        give_sides(&problem, 1, false);
        parhelion_lsq_options options = lsq_options_of(&problem, (lsq_form){0});
        parhelion_array *arrays[] = {&options.pattern.starts, &options.pattern.indices,
                                     &options.layout.values, &options.layout.rhs,
                                     &options.layout.x};
        for (int i = 0; i < COUNT(arrays); i++)
            *arrays[i] = moved_to_device(*arrays[i]);
        parhelion_lsq_plan *plan = NULL;
        assert_ok(parhelion_lsq_create(context, &options, &plan));
        const parhelion_method fast =
            is_grid ? PARHELION_METHOD_CHOLESKY : PARHELION_METHOD_MULTIGRID;
        const parhelion_method methods[] = {fast, is_grid ? fast : PARHELION_METHOD_LSMR,
                                            PARHELION_METHOD_LSMR};
        const entry *original = problem.entries;
        problem.entries = empty_problem(0, 0, problem.count).entries;
        double *values = doubles(problem.count), *first[3];
        for (int call = 0; call < 6; call++) {
            for (int i = 0; i < problem.count; i++) {
                const entry e = original[i];
                const double changed[] = {e.value, fabs(e.value),
                                          e.row % 5 == 1 ? fabs(e.value) : 0};
                problem.entries[i] = (entry){e.row, e.column, values[i] = changed[call % 3]};
            }
            lsq_result result = {.x = doubles(problem.columns)};
            assert_ok(parhelion_copy(context, options.layout.values.data, values,
                                     problem.count * (int64_t)sizeof *values));
            result.status = parhelion_lsq_execute(plan, &options.layout, &result.report);
            assert_ok(parhelion_copy(context, result.x, options.layout.x.data,
                                     problem.columns * (int64_t)sizeof *values));
            assert_solved(&problem, result, dense_solution(&problem), 1e-6);
            assert_int_equal(result.report.method, methods[call % 3]);
            if (call < 3)
                first[call] = result.x;
            else
                assert_near(result.x, first[call - 3], problem.columns, 0);
        }
        parhelion_lsq_destroy(plan);
        for (int i = 0; i < COUNT(arrays); i++)
            parhelion_free(context, PARHELION_DEVICE, arrays[i]->data);
    }
}

/* In float32, column-major and with the rows backwards. */
static parhelion_array awkward(parhelion_array array) {
    const int64_t rows = array.shape[0], columns = array.axes == 2 ? array.shape[1] : 1;
    float *numbers = temporary(rows * columns * (int64_t)sizeof *numbers);
    for (int64_t i = 0; i < rows * columns; i++) {
        float *place = &numbers[i % columns * rows + rows - 1 - i / columns];
        ((double *)array.data)[i] = *place = (float)((double *)array.data)[i];
    }
    array.data = numbers + rows - 1;
    array.type = PARHELION_FLOAT32;
    array.strides[0] = -1;
    array.strides[1] = rows;
    return array;
}

static void arrays_have_any_strides_and_precision(void **state) {
    (void)state;
    for (int method = 0; method <= PARHELION_METHOD_LSMR; method++) {
        seed(method);
        sparse_problem problem = grid_problem((grid_recipe){4, 5, 1, .edge_share = 0.7});
        give_sides(&problem, 5, true);
        parhelion_lsq_options options = lsq_options_of(&problem, any_form());
        parhelion_lsq_arrays *arrays = &options.layout;
        *arrays = (parhelion_lsq_arrays){awkward(arrays->values), awkward(arrays->rhs),
                                         awkward(arrays->guess), awkward(arrays->x)};
        options.method = (parhelion_method)method;
        parhelion_lsq_plan *plan = NULL;
        parhelion_lsq_report report;
        assert_ok(parhelion_lsq_create(context, &options, &plan));
        assert_ok(parhelion_lsq_execute(plan, arrays, &report));
        parhelion_lsq_destroy(plan);
        double x[100];
        for (int i = 0; i < COUNT(x); i++)
            x[i] = ((const float *)arrays->x.data)[i % 5 * 20 - i / 5];
        assert_near(x, dense_solution(&problem), COUNT(x), 1e-5);
    }
}

static void a_broken_contract_is_refused(void **state) {
    (void)state;
    seed(1);
    sparse_problem problem = grid_problem((grid_recipe){3, 3, 1, .data_share = 1, .edge_share = 1});
    give_sides(&problem, 1, false);
    const parhelion_lsq_options good = lsq_options_of(&problem, (lsq_form){0});
    int32_t *starts = good.pattern.starts.data;
    starts[3] = 2;
    assert_refused(try_lsq(&good).status, PARHELION_ERROR_DATA,
                   "go backwards: row 2 starts at 3 and ends at 2");
    starts[3] = 99;
    assert_refused(try_lsq(&good).status, PARHELION_ERROR_DATA,
                   "its 33 entries, but row 2 ends at 99");
    starts[3] = 5;
    starts[0] = 1;
    assert_refused(try_lsq(&good).status, PARHELION_ERROR_DATA, "row 0 starts at 1");
    starts[0] = 0;

    parhelion_lsq_options options = good;
    options.normal = true;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA, "21x9, and not square");
    options = good;
    options.damping = -1;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_ARGUMENT, "damping is -1");
    options = good;
    options.pattern.columns = (int64_t)1 << 31;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA, "each side must be");
    options = good;
    options.layout.values.shape[0]--;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA, "has 33 indices");
    options = good;
    options.layout.x = awkward(good.layout.x);
    problem.rhs[0] = 1e300;
    parhelion_lsq_plan *plan = NULL;
    parhelion_lsq_report report;
    assert_ok(parhelion_lsq_create(context, &options, &plan));
    assert_refused(parhelion_lsq_execute(plan, &options.layout, &report), PARHELION_ERROR_DATA,
                   "x[0] is too large for float32");
    assert_refused(parhelion_lsq_execute(plan, &good.layout, &report), PARHELION_ERROR_ARGUMENT,
                   "x differs from the plan's layout");
    parhelion_lsq_destroy(plan);

    shuffle_columns(&problem);
    options = lsq_options_of(&problem, any_form());
    options.method = PARHELION_METHOD_CHOLESKY;
    assert_refused(try_lsq(&options).status, PARHELION_ERROR_DATA, "5- or 9-point grid");
}

/* Gives the problem a random solution, which it returns. */
static double *plant_solution(sparse_problem *problem) {
    double *x = random_doubles(problem->columns, -1, 1);
    problem->sides = 1;
    problem->rhs = doubles(problem->rows);
    for (const entry *e = problem->entries; e < problem->entries + problem->count; e++)
        problem->rhs[e->row] += e->value * x[e->column];
    return x;
}

static bool is_checking(void) {
    return parhelion_context_device(context) == PARHELION_DEVICE_CHECKING;
}

static void a_volume_takes_multigrid(void **state) {
    (void)state;
    const int side = is_checking() ? 11 : 41, voxels = side * side * side;
    seed(2);
    sparse_problem problem = empty_problem(0, voxels, 7 * voxels);
    for (int voxel = 0; voxel < voxels; voxel++) {
        if (chance(0.01))
            add_entry(&problem, problem.rows++, voxel, 1);
        for (int step = 1; step < voxels; step *= side)
            if (voxel / step % side + 1 < side)
                add_difference(&problem, voxel, voxel + step, pow(10, uniform(0, 1)));
    }
    const double *x = plant_solution(&problem);
    const parhelion_lsq_options options = lsq_options_of(&problem, any_form());
    const lsq_result result = try_lsq(&options);
    assert_solved(&problem, result, x, 1e-5);
    assert_string_equal(result.report.description, "M-matrix");
    assert_in_range(result.report.iterations, 5, 30);
}

/* On a GPU, these are the shapes that go to its library. */
static void long_lines_take_lsmr(void **state) {
    (void)state;
    for (int trial = 0; trial < 4; trial++) {
        const int columns = 300, rows = 3 * columns;
        seed(trial);
        sparse_problem problem = empty_problem(rows, columns, 60 * rows);
        for (int row = 0; row < rows; row++) {
            add_entry(&problem, row, row % columns, 30);
            if (trial == 1)
                add_entry(&problem, row, 0, 1);
            for (int left = trial > 1                ? 40
                            : row == 0 && trial == 0 ? 5 * columns
                                                     : 1;
                 left > 0; left--) {
                const int column = pick(0, columns - 1);
                add_entry(&problem, row, column, uniform(0.1, 1));
            }
        }
        const double *x = plant_solution(&problem);
        const sparse_problem given = trial == 3 ? normal_equations(&problem, true, false) : problem;
        const parhelion_lsq_options options = lsq_options_of(&given, any_form());
        const lsq_result result = try_lsq(&options);
        assert_solved(&given, result, x, 1e-9);
        assert_string_equal(result.report.description, "general");
        assert_near(try_lsq(&options).x, result.x, columns, 0);
    }
}

int main(int argc, char **argv) {
    struct CMUnitTest tests[32] = {cmocka_unit_test(a_plan_takes_new_values_on_the_device),
                                   cmocka_unit_test(arrays_have_any_strides_and_precision),
                                   cmocka_unit_test(a_broken_contract_is_refused),
                                   cmocka_unit_test(a_volume_takes_multigrid),
                                   cmocka_unit_test(long_lines_take_lsmr)};
    int count = 0;
    while (tests[count].name)
        count++;
    memcpy(tests + count, lsq_cases, sizeof *tests * (size_t)lsq_case_count);
    return run_on_device(argc, argv, tests, count + lsq_case_count);
}
