/* Sparse products on cuSPARSE. Only CSR_ALG2 without a transpose repeats bit for bit. */
#include "kernels/cuda/queue.h"
#include "kernels/krylov.h"

#include <cusparse.h>

typedef struct product {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t in, out;
    void *work;
} product;

static const double one = 1, zero = 0;

#define OPERANDS(p)                                                                                \
    (p)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (p)->matrix, (p)->in, &zero, (p)->out,    \
        CUDA_R_64F, CUSPARSE_SPMV_CSR_ALG2

static parhelion_status checked(const ph_queue *queue, cusparseStatus_t result) {
    if (result == CUSPARSE_STATUS_SUCCESS)
        return PARHELION_OK;
    return PH_FAIL(queue->gpu->error,
                   result == CUSPARSE_STATUS_ALLOC_FAILED ? PARHELION_ERROR_MEMORY
                                                          : PARHELION_ERROR_DEVICE,
                   "cuSPARSE failed: %s", cusparseGetErrorString(result));
}

static parhelion_status open_product(ph_queue *queue, const ph_lines *lines, int32_t span,
                                     int32_t entries, const double *in, double *out,
                                     void **result) {
    product *p = NULL;
    PH_TRY(PH_ALLOCATE(queue->gpu->error, p, 1));
    *result = p;
    PH_TRY(checked(queue, cusparseCreate(&p->handle)));
    PH_TRY(checked(queue, cusparseSetStream(p->handle, queue->stream)));
    PH_TRY(checked(
        queue, cusparseCreateCsr(&p->matrix, lines->count, span, entries, (void *)lines->starts,
                                 (void *)lines->indices, (void *)lines->values, CUSPARSE_INDEX_32I,
                                 CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F)));
    PH_TRY(checked(queue, cusparseCreateDnVec(&p->in, span, (void *)in, CUDA_R_64F)));
    PH_TRY(checked(queue, cusparseCreateDnVec(&p->out, lines->count, out, CUDA_R_64F)));
    size_t bytes = 0;
    PH_TRY(checked(queue, cusparseSpMV_bufferSize(OPERANDS(p), &bytes)));
    if (cudaMalloc(&p->work, bytes + 1) != cudaSuccess) {
        (void)cudaGetLastError();
        return checked(queue, CUSPARSE_STATUS_ALLOC_FAILED);
    }
#if CUSPARSE_VERSION >= 12300
    PH_TRY(checked(queue, cusparseSpMV_preprocess(OPERANDS(p), p->work)));
#endif
    return PARHELION_OK;
}

static parhelion_status queue_product(const ph_queue *queue, const product *p, const double *in) {
    PH_TRY(checked(queue, cusparseSetStream(p->handle, queue->stream)));
    PH_TRY(checked(queue, cusparseDnVecSetValues(p->in, (void *)in)));
    return checked(queue, cusparseSpMV(OPERANDS(p), p->work));
}

static void multiply(ph_queue *queue, void *opened, const double *in) {
    if (queue->gpu->status == PARHELION_OK)
        queue->gpu->status = queue_product(queue, opened, in);
}

static void close_product(void *opened) {
    product *p = opened;
    (void)cudaFree(p->work);
    if (p->out)
        (void)cusparseDestroyDnVec(p->out);
    if (p->in)
        (void)cusparseDestroyDnVec(p->in);
    if (p->matrix)
        (void)cusparseDestroySpMat(p->matrix);
    if (p->handle)
        (void)cusparseDestroy(p->handle);
    free(p);
}

PARHELION_API const ph_sparse_library parhelion_module = {
    .version = PH_VERSION, .open = open_product, .multiply = multiply, .close = close_product};
