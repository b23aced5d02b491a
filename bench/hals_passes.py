"""The inner passes of the cuBLAS baseline, in NumPy and as one CUDA kernel.

Both improve `factor` (rank x length, dense) in place, towards gram @ factor = products.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

PASSES = 10
# Above zero, so that a component can come back to life.
FLOOR = 1e-8

Passes = Callable[[Any, Any, Any], None]

# A block takes one column of the factor, and a thread one component.
KERNEL = r"""
extern "C" __global__ void hals_passes(const float *gram, const float *products, float *factor,
                                       int passes, float least) {
    __shared__ float steps[2]; /* used in turn, so that a step needs only one barrier */
    const int rank = blockDim.x, mine = threadIdx.x, length = gridDim.x, column = blockIdx.x;
    const float inverse = 1 / gram[mine * rank + mine];
    float value = factor[mine * length + column], descent = products[mine * length + column];
    for (int r = 0; r < rank; r++)
        descent -= gram[r * rank + mine] * factor[r * length + column];
    for (int pass = 0, turn = 0; pass < passes; pass++)
        for (int r = 0; r < rank; r++, turn ^= 1) {
            const float coupling = gram[r * rank + mine];
            if (r == mine) {
                const float next = fmaxf(value + descent * inverse, least);
                steps[turn] = next - value;
                value = next;
            }
            __syncthreads();
            descent -= coupling * steps[turn];
        }
    factor[mine * length + column] = value;
}
"""


def numpy_passes(gram: Any, products: Any, factor: Any) -> None:
    for _ in range(PASSES):
        for r, row in enumerate(factor):
            np.maximum(row + (products[r] - gram[r] @ factor) / gram[r, r], FLOOR, out=row)


def cuda_passes(cupy: Any) -> Passes:
    kernel = cupy.RawKernel(KERNEL, "hals_passes")

    def launch(gram: Any, products: Any, factor: Any) -> None:
        rank, length = factor.shape
        inputs = map(cupy.ascontiguousarray, (gram, products))
        kernel((length,), (rank,), (*inputs, factor, np.int32(PASSES), np.float32(FLOOR)))

    return launch
