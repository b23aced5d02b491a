"""The benchmark of one full sweep of `ntf`."""

from collections.abc import Iterator
from dataclasses import replace

import cublas_hals
import numpy as np
import tensorly_peer
from harness import ProgramError, Selection
from spectral_cubes import LARGE_SIZES, Cube, Factors, large_cubes, read_scene
from spectral_timers import Fit, listed, reported_error_check, run_spectral_timer, time_fits
from table import Check, Row, milliseconds

PEERS = ["plain-c", "cublas", "tensorly"]

TARGET_BANDS, TARGET_RANK = 200, 32
USUAL_RANKS = {TARGET_BANDS: [TARGET_RANK, 3, 10, 50, 100], 31: [TARGET_RANK], 425: [TARGET_RANK]}
# The difference between two fits leaves out what a fit does only once.
SWEEPS = {"cuda": [4, 24], "cpu": [2, 8]}
H100_BYTES_PER_SECOND = 2.96e12
TARGET_SECONDS = 3e-3
TARGET_MEMORY = 1.3
PLAIN_TARGET_RATIO = 1000
PLAIN_STEP_LIMIT = 1e-3
# Any method is below this after a few sweeps.
EARLY_ERROR_LIMIT = 0.5


def has_target(device: str, cube: Cube, rank: int) -> bool:
    return (device, cube.size, cube.bands, rank) == (
        "cuda",
        LARGE_SIZES["cuda"],
        TARGET_BANDS,
        TARGET_RANK,
    )


def describe_sweep(row: Row, cube: Cube, short: Fit, long: Fit) -> None:
    if long.iterations == short.iterations:
        raise ProgramError(f"the fit stopped after {long.iterations} sweeps, too few to time")
    row.seconds = (long.seconds - short.seconds) / (long.iterations - short.iterations)
    row.notes += [
        f"error {long.error:.4f} after {long.iterations} in {milliseconds(long.seconds)} ms",
        f"memory {long.memory:.2f}x",
    ]
    row.checks += [
        reported_error_check([short, long]),
        Check("error", long.error, EARLY_ERROR_LIMIT),
    ]
    if row.device == "cuda":
        row.peer, row.peer_seconds = "two reads", 2 * 4 * cube.entries / H100_BYTES_PER_SECOND
    if has_target(row.device, cube, long.rank):
        row.target_seconds = TARGET_SECONDS
        row.notes[-1] += (
            f" of {TARGET_MEMORY}x: {'met' if long.memory <= TARGET_MEMORY else 'missed'}"
        )


def multiplicative_sweep(tensor: Cube, start: Factors) -> Factors:
    factors = list(start)
    for axis in range(3):
        one, other = (factor for index, factor in enumerate(factors) if index != axis)
        products = np.einsum("ijr,jr->ir", np.moveaxis(tensor.tile, axis, 0) @ other, one)
        gram = (one.T @ one) * (other.T @ other)
        factors[axis] = factors[axis] * products / (factors[axis] @ gram)
    return factors


def measure_plain(selection: Selection, scene: Cube, cube: Cube, rank: int, row: Row) -> None:
    (report,), solution = run_spectral_timer(selection, "plain_ntf", "cpu", scene, rank=rank)
    before, after = ([solution.take(length, rank) for length in scene.shape] for _ in range(2))
    expected = np.vstack(multiplicative_sweep(scene, before))
    row.peer_seconds = report["median"] * cube.entries / scene.entries
    row.target_ratio = PLAIN_TARGET_RATIO if has_target(row.device, cube, rank) else None
    row.notes.append(f"scaled by the entries from {scene}")
    difference = float(np.max(np.abs(np.vstack(after) / expected - 1)))
    row.checks.append(Check("plain C's step", difference, PLAIN_STEP_LIMIT))


def measure_baseline(cube: Cube, rank: int, row: Row) -> None:
    baseline = cublas_hals.Baseline(row.device, cube, rank)
    result = baseline.fit(seed=0, sweeps=SWEEPS[row.device][-1])
    row.peer_seconds = result.sweep_seconds
    row.notes += [
        f"its error {result.error:.4f}",
        f"its products {milliseconds(baseline.product_seconds)} ms",
    ]
    row.checks.append(cublas_hals.estimate_check([result]))


def measure_tensorly(cube: Cube, rank: int, row: Row) -> None:
    method = tensorly_peer.METHODS[row.peer]
    done = next(tensorly_peer.progress(row.device, cube, rank, method))
    row.peer_seconds = done.seconds / done.sweeps
    row.notes.append(f"its error {done.error:.4f} after {done.sweeps}")
    row.checks.append(Check("TensorLy's error", done.error, EARLY_ERROR_LIMIT))


def peer_rows(selection: Selection, scene: Cube, cube: Cube, rank: int, ours: Row) -> Iterator[Row]:
    if "cublas" in selection.peers:
        row = ours.beside(cublas_hals.PEER_NAMES[ours.device])
        if cublas_hals.is_installed(ours.device):
            measure_baseline(cube, rank, row)
        yield row
    if "plain-c" in selection.peers:
        row = ours.beside("plain C")
        with row.noting_failure():
            measure_plain(selection, scene, cube, rank, row)
        yield row
    for name in tensorly_peer.METHODS if "tensorly" in selection.peers else ():
        row = ours.beside(name)
        if tensorly_peer.is_installed(ours.device):
            measure_tensorly(cube, rank, row)
        yield row


def our_rows(selection: Selection, device: str, cube: Cube, ranks: list[int]) -> list[Row]:
    rows = [Row(f"{cube} rank {rank}, a sweep", device) for rank in ranks]
    with rows[0].noting_failure():
        sweeps = listed(SWEEPS[device])
        fits = time_fits(
            selection, device, cube, rank=listed(ranks), sweeps=sweeps, tolerance=0, compress=0
        )
        for row, short, long in zip(rows, fits[::2], fits[1::2], strict=True):
            with row.noting_failure():
                describe_sweep(row, cube, short, long)
    return rows


def sweep_rows(selection: Selection) -> Iterator[Row]:
    """a full sweep of ntf on a tiled --cube, beside plain C, cuBLAS and TensorLy"""
    scene = read_scene(selection.cube)
    # The slow peers run only beside a device's first row.
    others = replace(selection, peers=[peer for peer in selection.peers if peer == "cublas"])
    for device in selection.devices:
        with_peers = selection
        for bands in selection.bands or USUAL_RANKS:
            ranks = selection.components or USUAL_RANKS.get(bands, [TARGET_RANK])
            for cube in large_cubes(selection, scene, device, bands):
                for rank, row in zip(ranks, our_rows(selection, device, cube, ranks), strict=True):
                    yield row
                    yield from peer_rows(with_peers, scene, cube, rank, row)
                    with_peers = others
