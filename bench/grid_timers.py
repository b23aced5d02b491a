"""How cases hand a grid system to the programs in timers/, and judge what comes back."""

from pathlib import Path
from typing import Any

import numpy as np
from grid_systems import Array, GridSystem, grid_system
from harness import Selection, Size, Solver, Timing, run_solver, write_arrays
from numpy.typing import NDArray
from table import Check

# Rounding alone leaves a residual near 1e-8 where weights reach 1e8.
RESIDUAL_LIMIT = 1e-6
DIFFERENCE_LIMIT = 1e-5

CPU_TARGET_RATIO = 3
TARGET_SIZES = [Size(320, 240), Size(1920, 1080), Size(4096, 4096)]
TARGET_PIXELS = [size.width * size.height for size in TARGET_SIZES]


def h100_target(size: Size, seconds: list[float]) -> float | None:
    """Between the sizes that have a target, it is in proportion to the pixels."""
    pixels = size.width * size.height
    if not TARGET_PIXELS[0] <= pixels <= TARGET_PIXELS[-1]:
        return None
    return float(np.interp(pixels, TARGET_PIXELS, seconds))


def residual_check(system: GridSystem, x: Array) -> Check:
    return Check("residual", system.residual(x), RESIDUAL_LIMIT)


def difference_check(x: Array, peer_x: Array) -> Check:
    return Check("largest difference", float(np.max(np.abs(x - peer_x))), DIFFERENCE_LIMIT)


def write_problem(path: Path, *arrays: NDArray[Any]) -> None:
    """The last array is the image, whose shape starts the file."""
    write_arrays(path, arrays[-1].shape, *arrays)


def write_system(selection: Selection, name: str, size: Size) -> tuple[GridSystem, Path]:
    """timers/grid_problem.h describes the format."""
    system, path = grid_system(name, *size), selection.problem(f"{name}-{size}")
    weight_x = np.pad(system.weight_x, [(0, 0), (0, 1)])
    weight_y = np.pad(system.weight_y, [(0, 1), (0, 0)])
    write_problem(path, weight_x, weight_y, system.data_weight, system.data)
    return system, path


def time_solver(
    selection: Selection, solver: Solver, device: str, problem: Path
) -> tuple[Timing, Array]:
    timings, x = run_solver(selection, solver, device, problem)
    shape = tuple(np.fromfile(problem, np.int64, 3))
    return min(timings, key=lambda timing: timing.median), x.reshape(shape)
