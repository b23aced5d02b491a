"""The benchmarks of the `image` task's multigrid."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from grid_systems import Array, GridSystem, photograph, wls
from grid_timers import (
    CPU_TARGET_RATIO,
    RESIDUAL_LIMIT,
    TARGET_PIXELS,
    TARGET_SIZES,
    difference_check,
    h100_target,
    residual_check,
    time_solver,
    write_problem,
    write_system,
)
from harness import Selection, Size, Solver
from numpy.typing import NDArray
from table import Check, Row

PEERS = ["cholesky", "petsc"]
MULTIGRID = ["-m", "multigrid"]
ONE_THREAD = [{"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}]

SIZES = {"cpu": TARGET_SIZES[:2], "cuda": TARGET_SIZES}
HUGE_SIZES = {"cpu": [], "cuda": [Size(16384, 16384)]}
H100_SECONDS = [14e-3, 45e-3, 250e-3]
# AmgX 2.5's classical multigrid on wls, measured once on an H100.
AMGX_SECONDS = dict(zip(TARGET_SIZES, [29e-3, 122e-3, 740e-3], strict=True))

# timers/time_photograph.c writes the same bands.
BANDS, BAND_ROWS = 8, 32


def measure_ours(selection: Selection, solver: Solver, problem: Path, row: Row) -> Array:
    timing, x = time_solver(selection, solver, row.device, problem)
    row.seconds = timing.median
    row.notes += [f"{timing.iterations} iterations", f"{timing.bytes_per_pixel:.0f} bytes a pixel"]
    return x


def measure_and_check(
    selection: Selection, solver: Solver, system: GridSystem, problem: Path, row: Row
) -> float | None:
    """A small residual can hide a wrong image, so cholesky checks too. Returns its time."""
    x = measure_ours(selection, solver, problem, row)
    row.checks.append(residual_check(system, x))
    if "cholesky" not in selection.peers:
        return None
    timing, direct_x = time_solver(selection, Solver("image"), row.device, problem)
    row.checks.append(difference_check(x, direct_x))
    return timing.median


def solve_rows(selection: Selection) -> Iterator[Row]:
    """set up and solve three float64 channels that are on the device, to 1e-8"""
    ours = Solver("image", options=MULTIGRID)
    for device in selection.devices:
        for name, size in product(selection.systems, selection.sizes or SIZES[device]):
            row = Row(f"{name} {size}, multigrid", device, peer="cholesky")
            system, problem = write_system(selection, name, size)
            with row.noting_failure():
                row.peer_seconds = measure_and_check(selection, ours, system, problem, row)
            if device == "cuda":
                row.target_seconds = h100_target(size, H100_SECONDS)
            if device == "cuda" and name == "wls" and size in AMGX_SECONDS:
                row.peer, row.peer_seconds = "AmgX, as quoted", AMGX_SECONDS[size]
            yield row


def measure_on_ranks(selection: Selection, system: GridSystem, problem: Path, row: Row) -> None:
    mpirun = f"mpirun --quiet --oversubscribe --bind-to none -n {selection.ranks}".split()
    ours = Solver("image_mpi", ONE_THREAD, MULTIGRID, mpirun)
    petsc = Solver("petsc", ONE_THREAD, launcher=mpirun)
    if selection.timer(ours.name).exists():
        measure_and_check(selection, ours, system, problem, row)
    if petsc.name in selection.peers and selection.timer(petsc.name).exists():
        timing, x = time_solver(selection, petsc, row.device, problem)
        row.peer_seconds = timing.median
        row.notes.append(f"PETSc {timing.iterations} iterations")
        row.checks.append(replace(residual_check(system, x), name="PETSc's residual"))


def ranks_rows(selection: Selection) -> Iterator[Row]:
    """the same on CPU ranks that share the frame, beside PETSc's CG with hypre"""
    if "cpu" not in selection.devices:
        return
    for name, size in product(selection.systems, selection.sizes or SIZES["cpu"]):
        row = Row(f"{name} {size}, {selection.ranks} ranks", "cpu", peer="petsc")
        if size.width * size.height >= TARGET_PIXELS[0]:
            row.target_ratio = CPU_TARGET_RATIO
        with row.noting_failure():
            measure_on_ranks(selection, *write_system(selection, name, size), row)
        yield row


def band_residuals(pixels: NDArray[np.uint8], x: Array) -> Iterator[float]:
    """A band's outer rows only serve as neighbours, unless the image ends there."""
    height = len(pixels)
    rows = min(height, BAND_ROWS)
    for first in (band * (height - rows) // (BANDS - 1) for band in range(BANDS)):
        band = slice(first, first + rows)
        inner = slice(first > 0, rows - (band.stop < height))
        yield wls(pixels[band] / 255.0).residual(x[band] / 255, inner)


def measure_photograph(selection: Selection, size: Size, row: Row) -> None:
    pixels, problem = photograph(*size), selection.problem(f"photograph-{size}")
    write_problem(problem, pixels)
    x = measure_ours(selection, Solver("photograph", options=MULTIGRID), problem, row)
    worst = float(np.max(list(band_residuals(pixels, x))))
    row.checks.append(Check("residual in bands", worst, RESIDUAL_LIMIT))


def huge_rows(selection: Selection) -> Iterator[Row]:
    """smooth a resident 16384x16384 RGB photograph, which takes a GPU of 80 GB"""
    for device in selection.devices:
        for size in selection.sizes or HUGE_SIZES[device]:
            row = Row(f"wls {size}, from uint8", device)
            with row.noting_failure():
                measure_photograph(replace(selection, repeats=selection.repeats or 1), size, row)
            yield row
