/* Times CHOLMOD's factorisation and solve of a grid system. Set-up is its analysis. */
#include "normal_equations.h"

#include <cholmod.h>
#include <stdlib.h>

typedef struct cholmod_solver {
    normal_equations equations;
    cholmod_common common;
    cholmod_sparse matrix;
    cholmod_dense rhs;
    cholmod_factor *factor;
    cholmod_dense *x, *scratch[2]; /* kept, so that only the first solve allocates */
} cholmod_solver;

static void stop_on_error(int status, const char *file, int line, const char *message) {
    (void)status, (void)file, (void)line;
    timer_fail("CHOLMOD", message);
}

static void start(cholmod_common *common) {
    cholmod_start(common);
    common->print = 0;
    common->error_handler = stop_on_error;
    /* The analysis is not charged, so it tries each ordering and keeps the best. */
    common->nmethods = 3;
    common->method[0].ordering = CHOLMOD_AMD;
    common->method[1].ordering = CHOLMOD_METIS;
    common->method[2].ordering = CHOLMOD_NESDIS;
}

static void describe_system(cholmod_solver *solver, size_t channels) {
    const normal_equations *equations = &solver->equations;
    size_t size = (size_t)equations->size;
    solver->matrix = (cholmod_sparse){.nrow = size,
                                      .ncol = size,
                                      .nzmax = (size_t)equations->entries,
                                      .p = equations->starts,
                                      .i = equations->indices,
                                      .x = equations->values[0],
                                      .stype = -1,
                                      .itype = CHOLMOD_INT,
                                      .xtype = CHOLMOD_REAL,
                                      .dtype = CHOLMOD_DOUBLE,
                                      .sorted = true,
                                      .packed = true};
    solver->rhs = (cholmod_dense){.nrow = size,
                                  .ncol = channels,
                                  .nzmax = size * channels,
                                  .d = size,
                                  .x = equations->rhs,
                                  .xtype = CHOLMOD_REAL,
                                  .dtype = CHOLMOD_DOUBLE};
}

static void solve_frame(void *user, int frame) {
    cholmod_solver *solver = user;
    solver->matrix.x = solver->equations.values[frame];
    cholmod_factorize(&solver->matrix, solver->factor, &solver->common);
    cholmod_solve2(CHOLMOD_A, solver->factor, &solver->rhs, NULL, &solver->x, NULL,
                   &solver->scratch[0], &solver->scratch[1], &solver->common);
}

static void destroy(cholmod_solver *solver) {
    cholmod_free_dense(&solver->x, &solver->common);
    cholmod_free_dense(&solver->scratch[0], &solver->common);
    cholmod_free_dense(&solver->scratch[1], &solver->common);
    cholmod_free_factor(&solver->factor, &solver->common);
    cholmod_finish(&solver->common);
    normal_equations_free(&solver->equations);
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    grid_problem problem = grid_problem_read(&options);
    cholmod_solver solver = {.equations = normal_equations_assemble(&problem)};
    start(&solver.common);
    describe_system(&solver, (size_t)problem.channels);

    double began = timer_now();
    solver.factor = cholmod_analyze(&solver.matrix, &solver.common);
    timer_print(&options, timer_measure(&options, timer_now() - began, solve_frame, &solver));

    grid_problem_write_planes(&options, &problem, solver.x->x);
    destroy(&solver);
    grid_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
