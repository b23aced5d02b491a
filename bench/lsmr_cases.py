"""The benchmark of one iteration of LSMR."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import lsmr_problems
import numpy as np
import python_peers
from grid_systems import Array
from harness import ProgramError, Selection, Size, Solver, run_solver
from python_peers import Run
from sparse_problems import SparseProblem
from table import Check, Row, milliseconds

PEERS = ["cusparse", "lsmr"]
MATRICES: dict[str, tuple[Callable[[Size], SparseProblem], Size]] = {
    "image": (lsmr_problems.image, Size(1920, 1080)),
    "random-10": (partial(lsmr_problems.random, per_row=10), Size(500_000, 2_000_000)),
    "random-100": (partial(lsmr_problems.random, per_row=100), Size(100_000, 400_000)),
    "power-law": (lsmr_problems.power_law, Size(250_000, 1_000_000)),
    "small": (partial(lsmr_problems.random, per_row=5), Size(700, 2000)),
}

# The difference between two runs leaves out what a solve does only once.
ITERATIONS = [16, 64]
REPEATS = {"cpu": 1, "cuda": 9}
UNFINISHED_LIMIT = 1e-5
PRODUCT_LIMIT = 1e-10
TARGET_COST = 1.25
CUPY_TARGET_RATIO = 2


def iteration_seconds(short: Run, long: Run) -> float:
    if long.iterations == short.iterations:
        raise ProgramError(f"LSMR stopped after {long.iterations} iterations, too few to time")
    return (long.seconds - short.seconds) / (long.iterations - short.iterations)


def relative_difference(x: Array, reference: Array) -> float:
    return float(np.linalg.norm(x - reference) / np.linalg.norm(reference))


def measure_ours(selection: Selection, problem: SparseProblem, path: Path, row: Row) -> Array:
    runs = []
    for count in ITERATIONS:
        solver = Solver("lsq", options=["-m", "lsmr", "-i", str(count)])
        (timing,), x = run_solver(selection, solver, row.device, path)
        runs.append(Run(timing.median, timing.iterations, x))
    row.seconds = iteration_seconds(*runs)
    row.notes += [
        f"{problem.matrix.nnz} entries",
        f"plan {milliseconds(timing.setup)} ms",
        f"{timing.iterations} iterations {milliseconds(timing.median)} ms",
    ]
    row.checks.append(Check("residual", problem.residual(x), UNFINISHED_LIMIT))
    return x


def measure_python(problem: SparseProblem, x: Array, row: Row) -> None:
    short, long = python_peers.time_lsmr(row.device, problem, ITERATIONS)
    row.peer_seconds = iteration_seconds(short, long)
    assert long.x is not None
    row.checks.append(Check("difference", relative_difference(x, long.x), UNFINISHED_LIMIT))


def cusparse_rows(selection: Selection, problem: SparseProblem, path: Path, ours: Row) -> list[Row]:
    """A row for each of cuSPARSE's algorithms."""
    timings, results = run_solver(selection, Solver("cusparse"), ours.device, path)
    expected = problem.matrix @ (problem.matrix.T @ problem.rhs)
    return [
        Row(
            f"{ours.case}, {timing.method}",
            ours.device,
            ours.seconds,
            peer="cusparse",
            peer_seconds=timing.median / timing.iterations,
            target_cost=TARGET_COST,
            checks=[Check("products", relative_difference(result, expected), PRODUCT_LIMIT)],
        )
        for timing, result in zip(timings, results.reshape(len(timings), -1), strict=True)
    ]


def device_rows(selection: Selection, problem: SparseProblem, path: Path, row: Row) -> list[Row]:
    selection = replace(selection, repeats=selection.repeats or REPEATS[row.device])
    on_gpu = row.device == "cuda"
    row.target_ratio = CUPY_TARGET_RATIO if on_gpu else None
    with row.noting_failure():
        x = measure_ours(selection, problem, path, row)
        if "lsmr" in selection.peers and python_peers.is_installed(row.device):
            measure_python(problem, x, row)
        if on_gpu and "cusparse" in selection.peers and selection.timer("cusparse").exists():
            return [row, *cusparse_rows(selection, problem, path, row)]
    return [row]


def iteration_rows(selection: Selection) -> Iterator[Row]:
    """an iteration of LSMR, beside CuPy's or SciPy's and beside cuSPARSE's two products"""
    for name, (make, usual_size) in MATRICES.items():
        if name not in selection.matrices:
            continue
        for size in selection.sizes or [usual_size]:
            problem = make(size)
            path = problem.write(selection.problem(f"{name}-{size}"))
            for device in selection.devices:
                row = Row(f"{name} {size}", device, peer=f"{python_peers.LIBRARIES[device]} lsmr")
                yield from device_rows(selection, problem, path, row)
