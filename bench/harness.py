"""What the user selected, and how cases run programs."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Command = Sequence[str | Path]


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Solver(NamedTuple):
    name: str  # of its timer
    environments: Sequence[Mapping[str, str]] = ({},)  # each is tried, and the fastest counts
    options: Sequence[str] = ()
    launcher: Sequence[str] = ()


class Timing(NamedTuple):
    setup: float
    first: float
    median: float
    iterations: int  # this and the rest are 0 or empty where the solver does not tell
    bytes_per_pixel: float
    method: str
    structure: str


class ProgramError(Exception):
    """A timed program failed; the text is its last words."""


@dataclass(frozen=True)
class Selection:
    build: Path
    scratch: Path
    keep: Path | None
    devices: list[str]
    peers: list[str]
    sizes: list[Size]  # empty for each case's own
    systems: list[str]
    layouts: list[str]
    matrices: list[str]
    volume_sides: list[int]
    cube: Path
    bands: list[int]  # these three are empty for each case's own
    components: list[int]
    errors: list[float]
    seeds: int
    patience: float
    repeats: int  # 0 for each case's own
    ranks: int

    def timer(self, name: str) -> Path:
        return self.build / "bench" / f"time_{name}"

    def problem(self, name: str) -> Path:
        return self.keep / name if self.keep else self.scratch / "problem"


def run_program(command: Command, environment: Mapping[str, str] | None = None) -> str:
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env={**os.environ, **(environment or {})}
        )
    except OSError as error:
        raise ProgramError(f"{command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"{name}: exit status {done.returncode}"]
        raise ProgramError(lines[-1])
    return done.stdout


def run_timer(command: Command, environment: Mapping[str, str] | None = None) -> list[Timing]:
    """Runs one of the programs in timers/, which prints a line for each thing that it times."""
    reports = map(json.loads, run_program(command, environment).splitlines())
    return [Timing(*(report[field] for field in Timing._fields)) for report in reports]


def run_solver(
    selection: Selection, solver: Solver, device: str, problem: Path
) -> tuple[list[Timing], NDArray[np.float64]]:
    """The solution is mapped, not read. Its file is new, so that earlier solutions stay valid."""
    solution = selection.scratch / "solution"
    solution.unlink(missing_ok=True)
    options = ["-d", device, "-r", str(selection.repeats), "-o", str(solution), *solver.options]
    command: Command = [*solver.launcher, selection.timer(solver.name), *options, problem]
    timings = [timing for each in solver.environments for timing in run_timer(command, each)]
    return timings, np.asarray(np.memmap(solution, np.float64, "r"))


def write_arrays(path: Path, header: Sequence[int], *arrays: NDArray[Any]) -> None:
    with path.open("wb") as file:
        for array in (np.array(header, np.int64), *arrays):
            np.ascontiguousarray(array).tofile(file)
