"""The benchmarks of the `lsq` task on matrices whose structure it should find."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import h5py
import python_peers
from grid_systems import Array, GridSystem
from grid_timers import (
    RESIDUAL_LIMIT,
    TARGET_SIZES,
    difference_check,
    residual_check,
    time_solver,
    write_system,
)
from harness import Selection, Size, Solver, Timing, run_solver
from smoothing_problems import disc, on_grid, volume
from sparse_layouts import LAYOUTS, as_image
from sparse_problems import Matrix, SparseProblem
from table import Check, Row, milliseconds

PEERS = ["hdf5", "cg"]
MATRICES = ["disc", "volume"]

GRID_SIZES = TARGET_SIZES[:2]
DISC_SIZES = [Size(1080, 1080)]
TARGET_COST = 1.3
TARGET_ITERATIONS = 30
TOLERANCE = 1e-8
CG_SECONDS = 3


def measure_ours(selection: Selection, problem: Path, row: Row) -> tuple[Timing, Array]:
    (timing,), x = run_solver(selection, Solver("lsq"), row.device, problem)
    row.seconds = timing.median
    row.notes += [timing.method, f"{timing.iterations} iterations"]
    return timing, x


def hdf5_read_seconds(path: Path, matrix: Matrix) -> float:
    """The file is uncompressed, and still in the system's cache."""
    names = ["data", "indices", "indptr"]
    with h5py.File(path, "w") as file:
        for name in names:
            file[name] = getattr(matrix, name)
    start = time.perf_counter()
    with h5py.File(path) as file:
        for name in names:
            file[name][...]
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def layout_rows(
    selection: Selection, name: str, system: GridSystem, image_x: Array, image: Row
) -> Iterator[Row]:
    """`image` holds what the rows of all layouts share."""
    channel = on_grid(system, system.data)
    for layout in selection.layouts:
        problem = LAYOUTS[layout](channel)
        path = problem.write(selection.problem(f"lsq-{name}-{layout}"))
        frame = replace(
            image, case=f"{image.case} {layout}, values", notes=[], checks=[], errors=[]
        )
        plan = Row(f"{image.case} {layout}, the plan", image.device, peer="hdf5", target_cost=1)
        with frame.noting_failure():
            timing, x = measure_ours(selection, path, frame)
            x = as_image(layout, x, image_x.shape)
            frame.checks += [residual_check(system, x), difference_check(x, image_x)]
            plan.seconds = timing.setup
            plan.notes += [timing.structure, f"first call {milliseconds(timing.first)} ms"]
        yield frame
        if plan.seconds:
            if plan.peer in selection.peers:
                file = selection.scratch / "matrix.h5"
                plan.peer_seconds = hdf5_read_seconds(file, problem.matrix)
            yield plan


def grid_rows(selection: Selection) -> Iterator[Row]:
    """solve the RGB systems given as a sparse A on the device, beside `image`, and make the plan"""
    sizes = selection.sizes or GRID_SIZES
    for device, name, size in product(selection.devices, selection.systems, sizes):
        system, problem = write_system(selection, name, size)
        image = Row(f"{name} {size}", device, peer="image", target_cost=TARGET_COST)
        with image.noting_failure():
            timing, x = time_solver(selection, Solver("image"), device, problem)
            image.peer_seconds = timing.median
        if image.errors:
            yield image
        else:
            yield from layout_rows(selection, f"{name}-{size}", system, x, image)


def measure_jacobi_cg(problem: SparseProblem, row: Row) -> None:
    run = python_peers.time_jacobi_cg(row.device, problem, TOLERANCE, CG_SECONDS)
    row.peer_seconds = run.seconds
    if run.x is None:
        row.notes.append(f"CG cut short at {run.iterations}, so the true ratio is higher")
    else:
        row.notes.append(f"CG {run.iterations}")
        row.checks.append(Check("CG's residual", problem.residual(run.x), RESIDUAL_LIMIT))


def measure_multigrid(selection: Selection, problem: SparseProblem, path: Path, row: Row) -> None:
    timing, x = measure_ours(selection, problem.write(path), row)
    met = timing.method == "multigrid" and timing.iterations <= TARGET_ITERATIONS
    row.target_count = f"{TARGET_ITERATIONS} iterations", met
    row.notes += [timing.structure, f"plan {milliseconds(timing.setup)} ms"]
    row.checks.append(Check("residual", problem.residual(x), RESIDUAL_LIMIT))
    if "cg" in selection.peers and python_peers.is_installed(row.device):
        measure_jacobi_cg(problem, row)


def multigrid_problems(selection: Selection) -> Iterator[tuple[str, str, SparseProblem]]:
    if "disc" in selection.matrices:
        yield from (("disc", str(size), disc(size)) for size in selection.sizes or DISC_SIZES)
    if "volume" in selection.matrices:
        yield from (("volume", f"{n}x{n}x{n}", volume(n)) for n in selection.volume_sides)


def multigrid_rows(selection: Selection) -> Iterator[Row]:
    """solve wls on a disc and in a volume, beside Jacobi CG on the normal equations"""
    for name, size, problem in multigrid_problems(selection):
        for device in selection.devices:
            row = Row(f"{name} {size}", device, peer=f"{python_peers.LIBRARIES[device]} cg")
            with row.noting_failure():
                measure_multigrid(selection, problem, selection.problem(f"{name}-{size}"), row)
            yield row
