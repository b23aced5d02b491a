"""What the user selected, and how cases run programs."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Timing(NamedTuple):
    setup: float
    median: float
    iterations: int  # this and the next are 0 where the solver does not tell
    bytes_per_pixel: float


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


def run_timer(command: Command, environment: Mapping[str, str] | None = None) -> Timing:
    """Runs one of the programs in timers/."""
    report = json.loads(run_program(command, environment))
    return Timing(*(report[field] for field in Timing._fields))
