"""TensorLy's two non-negative methods: on PyTorch for the GPU, and on NumPy for the CPU."""

import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from spectral_cubes import Cube


class Method(NamedTuple):
    function: str
    sweeps_per_call: int  # enough to hide what a call costs by itself


class Progress(NamedTuple):
    sweeps: int
    seconds: float
    error: float


METHODS = {
    "TensorLy MU": Method("non_negative_parafac", 20),
    "TensorLy HALS": Method("non_negative_parafac_hals", 1),
}
# The backend's name, and its module's.
BACKENDS = {"cuda": ("pytorch", "torch"), "cpu": ("numpy", "numpy")}


def is_installed(device: str) -> bool:
    return all(find_spec(module) for module in ("tensorly", BACKENDS[device][1]))


def progress(device: str, cube: Cube, rank: int, method: Method) -> Iterator[Progress]:
    """Fits for as long as the caller reads on. Errors are not timed.

    The start is random: TensorLy's default, an SVD, costs it more time than it saves.
    """
    tensorly, (backend, module) = import_module("tensorly"), BACKENDS[device]
    tensorly.set_backend(backend)
    place = {"device": "cuda"} if device == "cuda" else {}
    tensor = cube.build(partial(import_module(module).asarray, **place))
    decompose = getattr(import_module("tensorly.decomposition"), method.function)
    fit = partial(decompose, tensor, rank, tol=0, random_state=0)
    tensorly.to_numpy(fit(n_iter_max=1, init="random").factors[-1])
    model, sweeps, seconds = "random", 0, 0.0
    while True:
        begun = time.perf_counter()
        model = result = fit(n_iter_max=method.sweeps_per_call, init=model)
        weights, *factors = map(tensorly.to_numpy, (result.weights, *result.factors))
        seconds += time.perf_counter() - begun
        sweeps += method.sweeps_per_call
        yield Progress(sweeps, seconds, cube.error([factors[0] * weights, *factors[1:]]))
