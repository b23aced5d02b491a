/* Times cuDSS's factorisation and solve of a grid system that is already on the GPU. Set-up is its
 * analysis, which uses threads if $CUDSS_THREADING_LIB names libcudss_mtlayer_gomp. */
#include "gpu_memory.h"
#include "normal_equations.h"

#include <cudss.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct cudss_solver {
    cudssHandle_t handle;
    cudssConfig_t config;
    cudssData_t data;
    cudssMatrix_t matrix, rhs, x;
    void *values[TIMER_FRAMES], *x_values;
    size_t x_bytes;
} cudss_solver;

static void check(cudssStatus_t status) {
    if (status != CUDSS_STATUS_SUCCESS) {
        char text[32];
        snprintf(text, sizeof text, "status %d", (int)status);
        timer_fail("cuDSS", text);
    }
}

static void upload_system(cudss_solver *solver, const grid_problem *problem) {
    normal_equations equations = normal_equations_assemble(problem);
    int size = equations.size;
    size_t entries = (size_t)equations.entries;
    for (int frame = 0; frame < TIMER_FRAMES; frame++)
        solver->values[frame] = gpu_upload(equations.values[frame], entries * sizeof(double));
    check(cudssMatrixCreateCsr(&solver->matrix, size, size, equations.entries,
                               gpu_upload(equations.starts, ((size_t)size + 1) * sizeof(int)), NULL,
                               gpu_upload(equations.indices, entries * sizeof(int)),
                               solver->values[0], CUDA_R_32I, CUDA_R_64F, CUDSS_MTYPE_SPD,
                               CUDSS_MVIEW_UPPER, CUDSS_BASE_ZERO));

    solver->x_bytes = (size_t)(size * problem->channels) * sizeof(double);
    solver->x_values = gpu_upload(equations.rhs, solver->x_bytes);
    check(cudssMatrixCreateDn(&solver->x, size, problem->channels, size, solver->x_values,
                              CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
    check(cudssMatrixCreateDn(&solver->rhs, size, problem->channels, size,
                              gpu_upload(equations.rhs, solver->x_bytes), CUDA_R_64F,
                              CUDSS_LAYOUT_COL_MAJOR));
    normal_equations_free(&equations);
}

static void start(cudss_solver *solver) {
    check(cudssCreate(&solver->handle));
    const char *threading = getenv("CUDSS_THREADING_LIB");
    if (threading)
        check(cudssSetThreadingLayer(solver->handle, threading));
    check(cudssConfigCreate(&solver->config));
    check(cudssDataCreate(solver->handle, &solver->data));
}

static void execute(const cudss_solver *solver, cudssPhase_t phase) {
    check(cudssExecute(solver->handle, (int)phase, solver->config, solver->data, solver->matrix,
                       solver->x, solver->rhs));
}

static void solve_frame(void *user, int frame) {
    const cudss_solver *solver = user;
    check(cudssMatrixSetValues(solver->matrix, solver->values[frame]));
    execute(solver, CUDSS_PHASE_FACTORIZATION);
    execute(solver, CUDSS_PHASE_SOLVE);
    check_cuda(cudaDeviceSynchronize());
}

static void write_solution(const cudss_solver *solver, const timer_options *options,
                           const grid_problem *problem) {
    double *x = gpu_download(solver->x_values, solver->x_bytes);
    grid_problem_write_planes(options, problem, x);
    free(x);
}

static void destroy(const cudss_solver *solver) {
    check(cudssMatrixDestroy(solver->matrix));
    check(cudssMatrixDestroy(solver->rhs));
    check(cudssMatrixDestroy(solver->x));
    check(cudssDataDestroy(solver->handle, solver->data));
    check(cudssConfigDestroy(solver->config));
    check(cudssDestroy(solver->handle));
}

int main(int argc, char **argv) {
    timer_options options = timer_start(argc, argv);
    grid_problem problem = grid_problem_read(&options);
    cudss_solver solver = {0};
    upload_system(&solver, &problem);
    start(&solver);

    double began = timer_now();
    execute(&solver, CUDSS_PHASE_ANALYSIS);
    check_cuda(cudaDeviceSynchronize());
    timer_print(&options, timer_measure(&options, timer_now() - began, solve_frame, &solver));

    write_solution(&solver, &options, &problem);
    destroy(&solver);
    grid_problem_free(&problem);
    timer_stop(&options);
    return EXIT_SUCCESS;
}
