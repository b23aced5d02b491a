#include "lsq.h"

#include "comparison.h"
#include "elements.h"
#include "lsq_solver.h"

typedef struct lsq_comparison {
    comparison_tally tally;
    lsq_equations equations;
    lsq_solver solver;
} lsq_comparison;

static PetscErrorCode set_up(lsq_comparison *comparison) {
    PetscCall(lsq_equations_assemble(&comparison->equations, comparison->tally.comm));
    return lsq_solver_choose(&comparison->solver, &comparison->equations);
}

static PetscErrorCode add_up_differences(lsq_comparison *comparison, int64_t column) {
    const parhelion_array *ours = &comparison->equations.arrays->x;
    const PetscScalar *theirs = NULL;
    PetscCall(VecGetArrayRead(comparison->equations.x, &theirs));
    for (int64_t row = 0; row < ours->shape[0]; row++)
        comparison_add(&comparison->tally, element_in_column(ours, row, column),
                       PetscRealPart(theirs[row]));
    return VecRestoreArrayRead(comparison->equations.x, &theirs);
}

static PetscErrorCode compare_column(lsq_comparison *comparison, int64_t column) {
    PetscCall(lsq_equations_load(&comparison->equations, column));
    PetscCall(lsq_solver_solve(&comparison->solver, &comparison->equations,
                               comparison->tally.outcome->message, REFERENCE_MESSAGE_SIZE));
    return add_up_differences(comparison, column);
}

PetscErrorCode lsq_compare(const parhelion_lsq_options *options, const parhelion_lsq_arrays *arrays,
                           reference_outcome *outcome) {
    lsq_comparison comparison = {.tally = comparison_begin(options->shared, outcome),
                                 .equations = {.options = options, .arrays = arrays}};
    comparison_tally *tally = &comparison.tally;
    int64_t columns = arrays->x.axes > 1 ? arrays->x.shape[1] : 1;
    bool going_on = comparison_survives(tally, lsq_equations_check_size(&comparison.equations)) &&
                    comparison_survives(tally, set_up(&comparison));
    for (int64_t column = 0; going_on && column < columns; column++)
        going_on = comparison_survives(tally, compare_column(&comparison, column));
    PetscErrorCode error = comparison_end(tally, comparison.solver.seconds);
    lsq_solver_destroy(&comparison.solver);
    lsq_equations_destroy(&comparison.equations);
    return error;
}
