#include "lsq_equations.h"

#include "elements.h"

/* PETSc sends each entry to the rank that owns its row, and adds up repeated ones. */
typedef struct entry_list {
    PetscInt *rows, *columns;
    PetscScalar *values;
    int64_t count;
} entry_list;

static int64_t stacked_rows(const parhelion_lsq_options *options) {
    bool has_damping_rows = !options->normal && options->damping != 0;
    return options->pattern.rows + (has_damping_rows ? options->pattern.columns : 0);
}

static int64_t most_entries(const lsq_equations *equations) {
    int64_t stored = equations->options->pattern.indices.shape[0];
    return (equations->options->normal ? 2 * stored : stored) + equations->arrays->x.shape[0];
}

PetscErrorCode lsq_equations_check_size(const lsq_equations *equations) {
    int64_t largest = PetscMax(stacked_rows(equations->options), most_entries(equations));
    PetscCheck(largest <= PETSC_MAX_INT, PETSC_COMM_SELF, PETSC_ERR_MEM,
               "%lld rows or entries need a build with 64-bit indices", (long long)largest);
    return 0;
}

/* Where this rank's run of `length` items starts. */
static int64_t run_start(MPI_Comm comm, int64_t length) {
    int64_t end = 0;
    MPI_Scan(&length, &end, 1, MPI_INT64_T, MPI_SUM, comm);
    return end - length;
}

static void append(entry_list *list, int64_t row, int64_t column, PetscScalar value) {
    if (value == 0)
        return;
    list->rows[list->count] = (PetscInt)row;
    list->columns[list->count] = (PetscInt)column;
    list->values[list->count++] = value;
}

static void append_stored(entry_list *list, const lsq_equations *equations, MPI_Comm comm) {
    const parhelion_pattern *pattern = &equations->options->pattern;
    int64_t lines = pattern->starts.shape[0] - 1;
    int64_t first_line = run_start(comm, lines);
    for (int64_t i = 0; i < lines; i++) {
        int64_t line = first_line + i;
        int64_t end = index_at(&pattern->starts, i + 1);
        for (int64_t entry = index_at(&pattern->starts, i); entry < end; entry++) {
            int64_t index = index_at(&pattern->indices, entry);
            append(list, pattern->by_columns ? index : line, pattern->by_columns ? line : index,
                   element_in_column(&equations->arrays->values, entry, 0));
        }
    }
}

static bool has_both_triangles(const entry_list *list, MPI_Comm comm) {
    int found[2] = {0, 0};
    for (int64_t i = 0; i < list->count; i++)
        if (list->rows[i] != list->columns[i])
            found[list->rows[i] > list->columns[i]] = 1;
    MPI_Allreduce(MPI_IN_PLACE, found, 2, MPI_INT, MPI_MAX, comm);
    return found[0] && found[1];
}

static void append_mirror_images(entry_list *list) {
    for (int64_t i = 0, stored = list->count; i < stored; i++)
        if (list->rows[i] != list->columns[i])
            append(list, list->columns[i], list->rows[i], list->values[i]);
}

static void append_damping(entry_list *list, const lsq_equations *equations, MPI_Comm comm) {
    const parhelion_lsq_options *options = equations->options;
    int64_t count = equations->arrays->x.shape[0];
    int64_t first = run_start(comm, count);
    for (int64_t column = first; column < first + count; column++)
        if (options->normal)
            append(list, column, column, options->damping * options->damping);
        else
            append(list, options->pattern.rows + column, column, options->damping);
}

static PetscErrorCode create_matrix(lsq_equations *equations, MPI_Comm comm, entry_list *list) {
    const parhelion_lsq_options *options = equations->options;
    PetscInt own_columns = (PetscInt)equations->arrays->x.shape[0];
    PetscCall(MatCreate(comm, &equations->matrix));
    PetscCall(MatSetSizes(equations->matrix, options->normal ? own_columns : PETSC_DECIDE,
                          own_columns, (PetscInt)stacked_rows(options),
                          (PetscInt)options->pattern.columns));
    PetscCall(MatSetType(equations->matrix, MATAIJ));
    PetscCall(MatSetPreallocationCOO(equations->matrix, list->count, list->rows, list->columns));
    PetscCall(MatSetValuesCOO(equations->matrix, list->values, INSERT_VALUES));
    return MatCreateVecs(equations->matrix, &equations->x, &equations->rhs);
}

PetscErrorCode lsq_equations_assemble(lsq_equations *equations, MPI_Comm comm) {
    entry_list list = {0};
    int64_t most = most_entries(equations);
    PetscCall(PetscMalloc3(most, &list.rows, most, &list.columns, most, &list.values));
    append_stored(&list, equations, comm);
    if (equations->options->normal && !has_both_triangles(&list, comm))
        append_mirror_images(&list);
    append_damping(&list, equations, comm);
    PetscErrorCode error = create_matrix(equations, comm, &list);
    PetscCall(PetscFree3(list.rows, list.columns, list.values));
    return error;
}

/* Rows that the array does not reach, or all rows if it is absent, become zero. */
static PetscErrorCode load_column(Vec vector, const parhelion_array *array, int64_t column) {
    int64_t count = is_given(array) ? array->shape[0] : 0;
    int64_t first = run_start(PetscObjectComm((PetscObject)vector), count);
    PetscCall(VecZeroEntries(vector));
    for (int64_t row = 0; row < count; row++)
        PetscCall(VecSetValue(vector, (PetscInt)(first + row),
                              element_in_column(array, row, column), INSERT_VALUES));
    PetscCall(VecAssemblyBegin(vector));
    return VecAssemblyEnd(vector);
}

PetscErrorCode lsq_equations_load(lsq_equations *equations, int64_t column) {
    PetscCall(load_column(equations->rhs, &equations->arrays->rhs, column));
    /* Damping leaves one solution, and a slight one would be slow to undo the guess. */
    if (equations->options->damping != 0)
        return VecZeroEntries(equations->x);
    return load_column(equations->x, &equations->arrays->guess, column);
}

void lsq_equations_destroy(lsq_equations *equations) {
    (void)MatDestroy(&equations->matrix);
    (void)VecDestroy(&equations->rhs);
    (void)VecDestroy(&equations->x);
}
