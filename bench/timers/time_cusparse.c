/* Times the two products of an LSMR iteration in cuSPARSE, with a stored transpose. Each algorithm
 * prints a report, and adds its A A'b to the solution's file. */
#include "files.h"
#include "gpu_memory.h"
#include "sparse_problem.h"

#include <cusparse.h>
#include <stdlib.h>

/* Enough that the wait at the end of a step does not count. */
enum { PAIRS_IN_A_STEP = 32 };

static const double one = 1, zero = 0;

static const struct {
    const char *name;
    cusparseSpMVAlg_t algorithm;
} algorithms[] = {{"CSR_ALG2", CUSPARSE_SPMV_CSR_ALG2}, {"default", CUSPARSE_SPMV_ALG_DEFAULT}};

typedef struct gpu_matrix {
    int rows, columns, entries;
    int *starts, *indices;
    double *values;
} gpu_matrix;

typedef struct product {
    cusparseHandle_t handle;
    cusparseSpMVAlg_t algorithm;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t input, output;
    void *buffer;
} product;

static void check(cusparseStatus_t status) {
    if (status != CUSPARSE_STATUS_SUCCESS)
        timer_fail("cuSPARSE", cusparseGetErrorString(status));
}

static gpu_matrix upload_matrix(const sparse_problem *problem) {
    sparse_shape shape = problem->shape;
    return (gpu_matrix){
        .rows = (int)shape.rows,
        .columns = (int)shape.columns,
        .entries = (int)shape.entries,
        .starts = gpu_upload(problem->starts, (size_t)(shape.rows + 1) * sizeof(int)),
        .indices = gpu_upload(problem->indices, (size_t)shape.entries * sizeof(int)),
        .values = gpu_upload(problem->values, (size_t)shape.entries * sizeof(double))};
}

static gpu_matrix transposed(cusparseHandle_t handle, gpu_matrix a) {
    gpu_matrix t = {.rows = a.columns,
                    .columns = a.rows,
                    .entries = a.entries,
                    .starts = gpu_allocate(((size_t)a.columns + 1) * sizeof(int)),
                    .indices = gpu_allocate((size_t)a.entries * sizeof(int)),
                    .values = gpu_allocate((size_t)a.entries * sizeof(double))};
    size_t bytes = 0;
    check(cusparseCsr2cscEx2_bufferSize(handle, a.rows, a.columns, a.entries, a.values, a.starts,
                                        a.indices, t.values, t.starts, t.indices, CUDA_R_64F,
                                        CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO,
                                        CUSPARSE_CSR2CSC_ALG1, &bytes));
    check(cusparseCsr2cscEx2(handle, a.rows, a.columns, a.entries, a.values, a.starts, a.indices,
                             t.values, t.starts, t.indices, CUDA_R_64F, CUSPARSE_ACTION_NUMERIC,
                             CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, gpu_allocate(bytes)));
    return t;
}

static double *zeros(int length) {
    double *vector = gpu_allocate((size_t)length * sizeof *vector);
    check_cuda(cudaMemset(vector, 0, (size_t)length * sizeof *vector));
    return vector;
}

static product prepare(cusparseHandle_t handle, cusparseSpMVAlg_t algorithm, gpu_matrix a,
                       double *input, double *output) {
    product p = {.handle = handle, .algorithm = algorithm};
    check(cusparseCreateCsr(&p.matrix, a.rows, a.columns, a.entries, a.starts, a.indices, a.values,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                            CUDA_R_64F));
    check(cusparseCreateDnVec(&p.input, a.columns, input, CUDA_R_64F));
    check(cusparseCreateDnVec(&p.output, a.rows, output, CUDA_R_64F));
    size_t bytes = 0;
    check(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p.matrix, p.input,
                                  &zero, p.output, CUDA_R_64F, algorithm, &bytes));
    p.buffer = gpu_allocate(bytes);
    check(cusparseSpMV_preprocess(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p.matrix, p.input,
                                  &zero, p.output, CUDA_R_64F, algorithm, p.buffer));
    return p;
}

static void multiply(const product *p) {
    check(cusparseSpMV(p->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p->matrix, p->input,
                       &zero, p->output, CUDA_R_64F, p->algorithm, p->buffer));
}

static void destroy(const product *p) {
    check(cusparseDestroySpMat(p->matrix));
    check(cusparseDestroyDnVec(p->input));
    check(cusparseDestroyDnVec(p->output));
}

static void multiply_pairs(void *user, int frame) {
    (void)frame;
    const product *pair = user;
    for (int i = 0; i < PAIRS_IN_A_STEP; i++) {
        multiply(&pair[0]);
        multiply(&pair[1]);
    }
    check_cuda(cudaDeviceSynchronize());
}

static void write_result(const timer_options *options, size_t position, const double *on_gpu,
                         size_t bytes) {
    if (!options->solution)
        return;
    void *result = gpu_download(on_gpu, bytes);
    file_write(options->solution, (int64_t)(position * bytes), result, (int64_t)bytes);
    free(result);
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    sparse_problem problem = sparse_problem_read(options.problem);
    if (problem.shape.by_columns)
        timer_fail(options.problem, "the matrix must be stored by rows");
    cusparseHandle_t handle = NULL;
    check(cusparseCreate(&handle));
    gpu_matrix matrix = upload_matrix(&problem);
    gpu_matrix transpose = transposed(handle, matrix);
    size_t rhs_bytes = (size_t)matrix.rows * sizeof(double);
    double *rhs = gpu_upload(problem.rhs, rhs_bytes);

    for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
        double *between = zeros(matrix.columns);
        double *result = zeros(matrix.rows);
        double start = timer_now();
        product pair[] = {prepare(handle, algorithms[i].algorithm, transpose, rhs, between),
                          prepare(handle, algorithms[i].algorithm, matrix, between, result)};
        check_cuda(cudaDeviceSynchronize());
        timer_report report = timer_measure(&options, timer_now() - start, multiply_pairs, pair);
        report.iterations = PAIRS_IN_A_STEP;
        report.method = algorithms[i].name;
        timer_print(&options, report);
        write_result(&options, i, result, rhs_bytes);
        destroy(&pair[0]);
        destroy(&pair[1]);
    }

    check(cusparseDestroy(handle));
    sparse_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
