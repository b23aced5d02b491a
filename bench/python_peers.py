"""SciPy's iterative solvers on the CPU, and CuPy's on the GPU. Their matrices are resident."""

import inspect
import time
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from grid_systems import Array
from scipy.sparse import diags
from sparse_problems import SparseProblem

LIBRARIES = {"cpu": "scipy", "cuda": "cupy"}

# CuPy compiles its kernels when it first needs them.
WARM_UP_ITERATIONS = 2


class Run(NamedTuple):
    seconds: float
    iterations: int
    x: Array | None  # None if the time ran out


class OutOfTimeError(Exception):
    pass


class Library:
    def __init__(self, device: str) -> None:
        self.on_gpu = device == "cuda"
        sparse = "cupyx.scipy.sparse" if self.on_gpu else "scipy.sparse"
        self.vector = import_module("cupy" if self.on_gpu else "numpy").asarray
        self.matrix = import_module(sparse).csr_matrix
        self.solvers = import_module(f"{sparse}.linalg")

    def to_host(self, vector: Any) -> Array:
        """This waits for the GPU."""
        return np.asarray(vector.get() if self.on_gpu else vector)


def is_installed(device: str) -> bool:
    return find_spec(LIBRARIES[device]) is not None


def time_lsmr(device: str, problem: SparseProblem, counts: list[int]) -> list[Run]:
    """A run for each count of iterations."""
    library = Library(device)
    matrix, rhs = library.matrix(problem.matrix), library.vector(problem.rhs)

    def run(count: int) -> Run:
        start = time.perf_counter()
        x, _, done, *_ = library.solvers.lsmr(matrix, rhs, atol=0, btol=0, conlim=0, maxiter=count)
        x = library.to_host(x)
        return Run(time.perf_counter() - start, int(done), x)

    run(WARM_UP_ITERATIONS)
    return [run(count) for count in counts]


def time_jacobi_cg(device: str, problem: SparseProblem, tolerance: float, limit: float) -> Run:
    """Solves the normal equations in at most `limit` seconds. Forming them is not timed."""
    library, normal = Library(device), problem.normal_equations()
    matrix, rhs = library.matrix(normal.matrix), library.vector(normal.rhs)
    jacobi = library.matrix(diags(1 / normal.matrix.diagonal(), format="csr"))
    cg = library.solvers.cg
    tolerance_name = "rtol" if "rtol" in inspect.signature(cg).parameters else "tol"
    settings = {tolerance_name: tolerance, "atol": 0.0, "M": jacobi}
    library.to_host(cg(matrix, rhs, maxiter=WARM_UP_ITERATIONS, **settings)[0])
    start, iterations, x = time.perf_counter(), 0, None

    def count_iteration(_: Any) -> None:
        nonlocal iterations
        iterations += 1
        if time.perf_counter() > start + limit:
            raise OutOfTimeError

    with suppress(OutOfTimeError):
        x = library.to_host(cg(matrix, rhs, callback=count_iteration, **settings)[0])
    return Run(time.perf_counter() - start, iterations, x)
