"""How cases hand a cube to the programs in timers/, and judge what comes back."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from harness import Selection, run_program
from spectral_cubes import Cube, Reals, write_tile
from table import Check

REPORTED_ERROR_LIMIT = 1e-4


class Fit(NamedTuple):
    """A line of time_ntf's, and how far its error is from the one recomputed here."""

    rank: int
    target: float
    seconds: float
    iterations: int
    error: float
    compressed_bands: int
    memory: float
    discrepancy: float


class Solution:
    """Hands out a timer's arrays in the order in which it wrote them."""

    def __init__(self, values: Reals) -> None:
        self.rest = values

    def take(self, rows: int, columns: int) -> Reals:
        taken, self.rest = np.split(self.rest, [rows * columns])
        return taken.reshape(rows, columns).astype(np.float64)


def listed(numbers: Iterable[float]) -> str:
    return ",".join(map(str, numbers))


def run_spectral_timer(
    selection: Selection, name: str, device: str, cube: Cube, **settings: float | str
) -> tuple[list[dict[str, Any]], Solution]:
    tile, solution = write_tile(cube, selection.problem("tile")), selection.scratch / "solution"
    solution.unlink(missing_ok=True)
    options = ["-d", device, "-r", str(selection.repeats), "-o", str(solution)]
    words = [f"{key}={value}" for key, value in settings.items()]
    lines = run_program([selection.timer(name), *options, tile, *words]).splitlines()
    return [json.loads(line) for line in lines], Solution(np.fromfile(solution, np.float32))


def shape_settings(cube: Cube) -> dict[str, int]:
    return dict(zip(("height", "width", "bands"), cube.shape, strict=True))


def time_fits(selection: Selection, device: str, cube: Cube, **settings: float | str) -> list[Fit]:
    reports, solution = run_spectral_timer(
        selection, "ntf", device, cube, **shape_settings(cube), **settings
    )
    fits = []
    for report in reports:
        weights, *factors = (solution.take(rows, report["rank"]) for rows in (1, *cube.shape))
        error = cube.error([factors[0] * weights, *factors[1:]])
        report["discrepancy"] = abs(report["error"] / error - 1)
        fits.append(Fit(*(report[field] for field in Fit._fields)))
    return fits


def reported_error_check(fits: list[Fit]) -> Check:
    worst = float(np.max([fit.discrepancy for fit in fits]))
    return Check("reported error", worst, REPORTED_ERROR_LIMIT)
