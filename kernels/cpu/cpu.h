/* The parts of the CPU back end that its kernels call. */
#ifndef PH_CPU_H
#define PH_CPU_H

#include "kernels/launch.h"

/* One copy of the function for each instruction set; the loader picks the best. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define ENTRY static __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && !defined(__clang__)
#define ENTRY static __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define ENTRY static
#endif

int ph_cpu_threads(const ph_queue *queue);

/* team_product() and team_apply() of kernels/launch.h. */
void ph_cpu_product(double *c, int c_stride, int m, int n, int k, const double *a, int a_stride,
                    const double *b, int b_stride);
void ph_cpu_apply(ph_lanes *sums, int m, int k, const double *a, int m_stride, int k_stride,
                  const ph_lanes *inputs);

#endif
