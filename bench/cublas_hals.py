"""The cuBLAS baseline: float32 HALS on a dimension tree, with two SGEMMs a sweep. On the CPU the
same steps run in NumPy. It extrapolates with restarts as in Ang, Cohen, Gillis and Hien,
"Accelerating block coordinate descent for nonnegative tensor factorization" (2021).

Factors are held transposed, rank x length.
"""

import math
import os
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import hals_passes
import numpy as np
from spectral_cubes import Cube
from table import Check

PEER_NAMES = {"cuda": "cuBLAS HALS", "cpu": "NumPy HALS"}
LIBRARIES = {"cuda": "cupy", "cpu": "numpy"}
ESTIMATE_LIMIT = 1e-2


class Result(NamedTuple):
    sweep_seconds: float  # the median
    seconds: float  # until the best sweep
    error: float  # of that sweep, recomputed
    discrepancy: float  # between that and the baseline's own estimate, relatively


class Momentum:
    """The weight of extrapolation, with the paper's constants."""

    def __init__(self) -> None:
        self.weight, self.ceiling = 0.5, 1.0

    def grow(self) -> None:
        self.weight = min(self.ceiling, 1.05 * self.weight)
        self.ceiling = min(1.0, 1.01 * self.ceiling)

    def shrink(self) -> None:
        self.weight, self.ceiling = self.weight / 1.5, self.weight


def is_installed(device: str) -> bool:
    return find_spec(LIBRARIES[device]) is not None


def estimate_check(results: list[Result]) -> Check:
    worst = float(np.max([result.discrepancy for result in results]))
    return Check("the baseline's estimate", worst, ESTIMATE_LIMIT)


def gram(factor: Any) -> Any:
    return factor @ factor.T


def contract_last_axis(slices: Any, factor: Any) -> Any:
    return (slices @ factor[:, :, None])[:, :, 0]


class Baseline:
    def __init__(self, device: str, cube: Cube, rank: int) -> None:
        os.environ["CUPY_TF32"] = "0"
        self.library = import_module(LIBRARIES[device])
        on_gpu = device == "cuda"
        self.download = self.library.asnumpy if on_gpu else np.asarray
        self.passes = hals_passes.cuda_passes(self.library) if on_gpu else hals_passes.numpy_passes
        self.cube, self.rank = cube, rank
        self.tensor = cube.build(self.library.asarray)
        # Which shape of product suits the library depends on the sizes, so both are tried.
        self.first_products = min(self.by_rows, self.by_pixels, key=self.seconds_of)
        self.product_seconds = self.seconds_of(self.first_products) + self.seconds_of(self.slices)
        self.fit(seed=0, sweeps=2)

    def by_rows(self, factors: list[Any]) -> Any:
        pairs = (factors[1][:, :, None] * factors[2][:, None, :]).reshape(self.rank, -1)
        return pairs @ self.tensor.reshape(len(self.tensor), -1).T

    def by_pixels(self, factors: list[Any]) -> Any:
        images = factors[2] @ self.tensor.reshape(-1, self.cube.bands).T
        return contract_last_axis(images.reshape(self.rank, *self.cube.shape[:2]), factors[1])

    def slices(self, factors: list[Any]) -> Any:
        """The node of the tree that the second and third factors share."""
        flat = factors[0] @ self.tensor.reshape(len(self.tensor), -1)
        return flat.reshape(self.rank, *self.cube.shape[1:])

    def seconds_of(self, contraction: Callable[[list[Any]], Any]) -> float:
        factors, times = self.start(0), []
        for _ in range(3):
            begun = time.perf_counter()
            self.download(contraction(factors)[0, 0])
            times.append(time.perf_counter() - begun)
        return min(times)

    def start(self, seed: int) -> list[Any]:
        random = np.random.default_rng(seed)
        factors = [random.random((self.rank, length)) for length in self.cube.shape]
        scale = (self.cube.squared_norm / np.prod(list(map(gram, factors)), axis=0).sum()) ** (
            1 / 6
        )
        return [self.library.asarray((scale * factor).astype(np.float32)) for factor in factors]

    def sweep(self, plain: list[Any], ahead: list[Any], weight: float) -> float:
        """Updates both lists. Returns the error of the first two `ahead` with the last `plain`."""

        def update(axis: int, products: Any) -> None:
            factor = ahead[axis].copy()
            self.passes(gram(ahead[axis - 1]) * gram(ahead[axis - 2]), products, factor)
            beyond = factor + weight * (factor - plain[axis])
            plain[axis], ahead[axis] = factor, self.library.maximum(beyond, hals_passes.FLOOR)

        update(0, self.first_products(ahead))
        slices = self.slices(ahead)
        update(1, contract_last_axis(slices, ahead[2]))
        products = (ahead[1][:, None, :] @ slices)[:, 0, :]
        update(2, products)
        # The terms nearly cancel, so they are summed in float64.
        down, across, spectra = (factor.astype(np.float64) for factor in (*ahead[:2], plain[2]))
        change = (((gram(down) * gram(across)) @ spectra - 2 * products) * spectra).sum()
        return math.sqrt(abs(1 + float(change) / self.cube.squared_norm))

    def fit(self, seed: int, sweeps: int) -> Result:
        plain = self.start(seed)
        ahead, best, momentum = list(plain), list(plain), Momentum()
        errors, times = [math.inf], [time.perf_counter()]
        for _ in range(sweeps):
            error = self.sweep(plain, ahead, momentum.weight)
            if error < min(errors):
                best = [*ahead[:2], plain[2]]
            if error > errors[-1]:
                ahead = list(plain)
                momentum.shrink()
            else:
                plain = list(ahead)
                momentum.grow()
            errors.append(error)
            times.append(time.perf_counter())
        error = self.cube.error([self.download(factor).T for factor in best])
        return Result(
            sweep_seconds=float(np.median(np.diff(times))),
            seconds=times[errors.index(min(errors))] - times[0],
            error=error,
            discrepancy=abs(min(errors) / error - 1),
        )
