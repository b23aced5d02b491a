"""The benchmarks of the `image` task."""

import statistics
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from grid_systems import Array, GridSystem, grid_system, photograph, wls
from harness import Command, ProgramError, Selection, Size, Timing, run_program, run_timer
from PIL import Image
from table import Check, Row

# Rounding alone leaves a residual near 1e-8 where weights reach 1e8.
RESIDUAL_LIMIT = 1e-6
DIFFERENCE_LIMIT = 1e-5

CPU_SIZES = [Size(320, 240), Size(333, 517), Size(97, 4001), Size(1920, 1080)]
SIZES = {"cpu": CPU_SIZES, "cuda": [*CPU_SIZES, Size(4096, 4096)]}

CPU_TARGET_RATIO = 3
H100_COMMAND_SECONDS = 1
TARGET_PIXELS = [320 * 240, 1920 * 1080, 4096 * 4096]
H100_FRAME_SECONDS = [1.5e-3, 15e-3, 135e-3]
H100_PLAN_SECONDS = [10e-3, 50e-3, 300e-3]


class Peer(NamedTuple):
    name: str
    environments: list[dict[str, str]]  # each is tried, and the fastest counts


# CHOLMOD's own threads can fight those of BLAS, and small fronts do best with neither.
CHOLMOD_THREADS = [
    {},
    {"OMP_THREAD_LIMIT": "1"},
    {"OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"},
]
SOLVERS = {"cpu": Peer("cholmod", CHOLMOD_THREADS), "cuda": Peer("cudss", [{}])}
PEERS = [*(peer.name for peer in SOLVERS.values()), "splu"]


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


def write_problem(system: GridSystem, path: Path) -> None:
    """timers/grid_problem.h describes the format."""
    with path.open("wb") as file:
        np.array(system.data.shape, np.int64).tofile(file)
        np.pad(system.weight_x, [(0, 0), (0, 1)]).tofile(file)
        np.pad(system.weight_y, [(0, 1), (0, 0)]).tofile(file)
        system.data_weight.tofile(file)
        system.data.tofile(file)


def time_solver(
    selection: Selection, solver: Peer, device: str, problem: Path
) -> tuple[Timing, Array]:
    solution = selection.scratch / "solution"
    options = ["-d", device, "-r", str(selection.repeats), "-o", str(solution)]
    command: Command = [selection.timer(solver.name), *options, problem]
    timings = [run_timer(command, environment) for environment in solver.environments]
    return min(timings, key=lambda timing: timing.median), np.fromfile(solution)


def measure_solvers(
    selection: Selection, system: GridSystem, problem: Path, frame: Row, plan: Row
) -> None:
    timing, x = time_solver(selection, Peer("image", [{}]), frame.device, problem)
    plan.seconds, frame.seconds = timing
    frame.checks.append(residual_check(system, x.reshape(system.data.shape)))
    peer = SOLVERS[frame.device]
    if peer.name in selection.peers and selection.timer(peer.name).exists():
        timing, peer_x = time_solver(selection, peer, frame.device, problem)
        plan.peer_seconds, frame.peer_seconds = timing
        frame.checks.append(difference_check(x, peer_x))


def system_rows(selection: Selection, name: str, size: Size, device: str) -> Iterator[Row]:
    system = grid_system(name, *size)
    problem = selection.keep / f"{name}-{size}" if selection.keep else selection.scratch / "problem"
    write_problem(system, problem)

    peer = SOLVERS[device].name
    frame = Row(f"{name} {size}, a frame", device, peer=peer)
    plan = Row(f"{name} {size}, the plan", device, peer=f"{peer} analysis")
    if device == "cuda":
        frame.target_seconds = h100_target(size, H100_FRAME_SECONDS)
        plan.target_seconds = h100_target(size, H100_PLAN_SECONDS)
    elif size.width * size.height >= TARGET_PIXELS[0]:
        frame.target_ratio = CPU_TARGET_RATIO
    try:
        measure_solvers(selection, system, problem, frame, plan)
    except ProgramError as error:
        frame.errors.append(str(error))
    yield frame
    if plan.seconds:
        yield plan


def solve_rows(selection: Selection) -> Iterator[Row]:
    """factor and solve three float64 channels that are on the device, and make the plan"""
    for device in selection.devices:
        for name in selection.systems:
            for size in selection.sizes or SIZES[device]:
                yield from system_rows(selection, name, size, device)


def time_command(selection: Selection, command: Command, output: Path) -> tuple[float, Array]:
    """The median time after one run to warm up, and the result scaled to 0..1."""
    seconds = []
    for _ in range(1 + (selection.repeats or 5)):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        run_program(command)
        seconds.append(time.perf_counter() - start)
    with h5py.File(output) as file:
        return statistics.median(seconds[1:]), file["x"][...] / 255


def measure_commands(selection: Selection, size: Size, row: Row) -> None:
    photo, output = selection.scratch / "photo.png", selection.scratch / "smooth.h5"
    pixels = photograph(*size)
    Image.fromarray(pixels).save(photo)
    keys = [f"data={photo}", f"guide={photo}", f"output={output}", f"device={row.device}"]
    command: Command = [selection.build / "bin/parhelion", "image", "precision=float64", *keys]
    row.seconds, x = time_command(selection, command, output)
    row.checks.append(residual_check(wls(pixels / 255.0), x))
    if row.peer in selection.peers and find_spec("scipy"):
        command = [sys.executable, "-B", Path(__file__).with_name("smooth_with_splu.py")]
        row.peer_seconds, peer_x = time_command(selection, [*command, photo, output], output)
        row.checks.append(difference_check(x, peer_x))


def command_rows(selection: Selection) -> Iterator[Row]:
    """the whole command that smooths a photograph, from PNG to HDF5"""
    usual_size = Size(320, 240)
    for device in selection.devices:
        for size in selection.sizes or [usual_size]:
            row = Row(f"wls {size}, the command", device, peer="splu")
            if device == "cpu":
                row.target_ratio = CPU_TARGET_RATIO
            elif size == usual_size:
                row.target_seconds = H100_COMMAND_SECONDS
            try:
                measure_commands(selection, size, row)
            except ProgramError as error:
                row.errors.append(str(error))
            yield row
