"""The benchmarks of the time that `ntf` takes to reach an error."""

import math
from collections.abc import Iterator
from statistics import median

import cublas_hals
import tensorly_peer
from harness import Selection
from spectral_cubes import INDIAN_PINES_SHAPE, Cube, large_cubes, read_scene
from spectral_timers import Fit, listed, reported_error_check, time_fits
from table import Row, milliseconds
from tensorly_peer import Progress

SCENE_RANK, LARGE_RANK = 16, 32
INDIAN_PINES_SECONDS = {0.0738: 12e-3, 0.0717: 40e-3}
MOST_SWEEPS = 3000
BASELINE_SWEEPS = 100
BASELINE_TARGET_RATIO = 3
TENSORLY_CPU_TARGET_RATIO = 10


def describe_fits(row: Row, fits: list[Fit], target: float) -> None:
    """A seed that misses the error counts as taking for ever."""
    times = [fit.seconds if fit.error <= target else math.inf for fit in fits]
    row.seconds = median(times)
    row.notes += [
        f"{sum(map(math.isfinite, times))} of {len(fits)} seeds",
        f"{milliseconds(min(times))} to {milliseconds(max(times))} ms",
        f"{median(fit.iterations for fit in fits):g} sweeps",
        f"error {median(fit.error for fit in fits):.5f}",
    ]
    if fits[0].compressed_bands:
        row.notes.append(f"on {fits[0].compressed_bands} bands")
    row.checks.append(reported_error_check(fits))


def follow(steps: Iterator[Progress], error: float, patience: float) -> list[Progress]:
    taken = [next(steps)]
    while taken[-1].error > error and taken[-1].seconds < patience:
        taken.append(next(steps))
    return taken


def describe_tensorly(row: Row, steps: list[Progress], target: float) -> None:
    step = next((step for step in steps if step.error <= target), steps[-1])
    row.peer_seconds = step.seconds
    row.notes.append(f"its error {step.error:.5f} after {step.sweeps} sweeps of one seed")
    if step.error > target:
        row.notes.append("cut short, so the ratio is understated")
    # It holds against the better method if it holds against both.
    row.target_ratio = TENSORLY_CPU_TARGET_RATIO if row.device == "cpu" else None


def tensorly_rows(
    selection: Selection, scene: Cube, rank: int, ours: dict[float, Row]
) -> Iterator[Row]:
    device = next(iter(ours.values())).device
    for name, method in tensorly_peer.METHODS.items():
        rows = {target: row.beside(name) for target, row in ours.items()}
        if tensorly_peer.is_installed(device):
            progress = tensorly_peer.progress(device, scene, rank, method)
            steps = follow(progress, min(ours), selection.patience)
            for target, row in rows.items():
                describe_tensorly(row, steps, target)
        yield from rows.values()


def scene_rows(selection: Selection, device: str, scene: Cube, rank: int) -> Iterator[Row]:
    targets = selection.errors or list(INDIAN_PINES_SECONDS)
    rows = {target: Row(f"{scene} rank {rank}, to {target:g}", device) for target in targets}
    with rows[targets[0]].noting_failure():
        fits = time_fits(
            selection,
            device,
            scene,
            rank=rank,
            target=listed(rows),
            sweeps=MOST_SWEEPS,
            seeds=selection.seeds,
        )
        for index, (target, row) in enumerate(rows.items()):
            describe_fits(row, fits[index * selection.seeds :][: selection.seeds], target)
            if (device, scene.shape, rank) == ("cuda", INDIAN_PINES_SHAPE, SCENE_RANK):
                row.target_seconds = INDIAN_PINES_SECONDS.get(target)
    yield from rows.values()
    if "tensorly" in selection.peers:
        yield from tensorly_rows(selection, scene, rank, rows)


def equal_error_row(selection: Selection, device: str, cube: Cube, rank: int) -> Row:
    row = Row(f"{cube} rank {rank}, equal error", device, peer=cublas_hals.PEER_NAMES[device])
    if not cublas_hals.is_installed(device):
        return row
    baseline = cublas_hals.Baseline(device, cube, rank)
    results = [baseline.fit(seed, BASELINE_SWEEPS) for seed in range(selection.seeds)]
    target = median(result.error for result in results)
    row.peer_seconds = median(result.seconds for result in results)
    row.target_ratio = BASELINE_TARGET_RATIO if device == "cuda" else None
    row.notes.append(f"to {target:.6f}")
    row.checks.append(cublas_hals.estimate_check(results))
    with row.noting_failure():
        fits = time_fits(selection, device, cube, rank=rank, target=target, seeds=selection.seeds)
        describe_fits(row, fits, target)
    return row


def error_rows(selection: Selection) -> Iterator[Row]:
    """ntf to an error: on --cube beside TensorLy, and tiled beside cuBLAS"""
    scene = read_scene(selection.cube)
    for device in selection.devices:
        for rank in selection.components or [SCENE_RANK]:
            yield from scene_rows(selection, device, scene, rank)
        if "cublas" not in selection.peers:
            continue
        for bands in selection.bands or [scene.bands]:
            for cube in large_cubes(selection, scene, device, bands):
                for rank in selection.components or [LARGE_RANK]:
                    yield equal_error_row(selection, device, cube, rank)
