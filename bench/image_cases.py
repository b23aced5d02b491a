"""The benchmarks of the `image` task."""

import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
from grid_systems import Array, GridSystem, photograph, wls
from grid_timers import (
    CPU_TARGET_RATIO,
    TARGET_PIXELS,
    difference_check,
    h100_target,
    residual_check,
    time_solver,
    write_system,
)
from harness import Command, Selection, Size, Solver, run_program
from PIL import Image
from table import Row

CPU_SIZES = [Size(320, 240), Size(333, 517), Size(97, 4001), Size(1920, 1080)]
SIZES = {"cpu": CPU_SIZES, "cuda": [*CPU_SIZES, Size(4096, 4096)]}

H100_COMMAND_SECONDS = 1
H100_FRAME_SECONDS = [1.5e-3, 15e-3, 135e-3]
H100_PLAN_SECONDS = [10e-3, 50e-3, 300e-3]


# CHOLMOD's own threads can fight those of BLAS, and small fronts do best with neither.
CHOLMOD_THREADS = [
    {},
    {"OMP_THREAD_LIMIT": "1"},
    {"OMP_THREAD_LIMIT": "1", "OPENBLAS_NUM_THREADS": "1"},
]
SOLVERS = {"cpu": Solver("cholmod", CHOLMOD_THREADS), "cuda": Solver("cudss")}
PEERS = [*(peer.name for peer in SOLVERS.values()), "splu"]


def measure_solvers(
    selection: Selection, system: GridSystem, problem: Path, frame: Row, plan: Row
) -> None:
    timing, x = time_solver(selection, Solver("image"), frame.device, problem)
    plan.seconds, frame.seconds = timing.setup, timing.median
    frame.checks.append(residual_check(system, x))
    peer = SOLVERS[frame.device]
    if peer.name in selection.peers and selection.timer(peer.name).exists():
        timing, peer_x = time_solver(selection, peer, frame.device, problem)
        plan.peer_seconds, frame.peer_seconds = timing.setup, timing.median
        frame.checks.append(difference_check(x, peer_x))


def system_rows(selection: Selection, name: str, size: Size, device: str) -> Iterator[Row]:
    system, problem = write_system(selection, name, size)
    peer = SOLVERS[device].name
    frame = Row(f"{name} {size}, a frame", device, peer=peer)
    plan = Row(f"{name} {size}, the plan", device, peer=f"{peer} analysis")
    if device == "cuda":
        frame.target_seconds = h100_target(size, H100_FRAME_SECONDS)
        plan.target_seconds = h100_target(size, H100_PLAN_SECONDS)
    elif size.width * size.height >= TARGET_PIXELS[0]:
        frame.target_ratio = CPU_TARGET_RATIO
    with frame.noting_failure():
        measure_solvers(selection, system, problem, frame, plan)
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
    if row.peer in selection.peers:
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
            with row.noting_failure():
                measure_commands(selection, size, row)
            yield row
