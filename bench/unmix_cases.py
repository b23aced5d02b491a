"""The benchmark of `unmix`."""

import time
from collections.abc import Iterator

import numpy as np
from harness import Selection
from scipy.optimize import nnls
from spectral_cubes import Cube, Reals, large_cubes, read_scene
from spectral_timers import listed, run_spectral_timer, shape_settings
from table import Check, Row, milliseconds

USUAL_MATERIALS = [5, 16]
SAMPLE_PIXELS = 2000
FIT_LIMIT = 1e-4


def compare_with_nnls(row: Row, cube: Cube, spectra: Reals, abundances: Reals) -> None:
    """Similar spectra leave the abundances ill-determined, so their fits are compared."""
    pixels = cube.last_pixels(len(abundances))
    begun = time.perf_counter()
    expected = np.array(
        [nnls(spectra, pixel, maxiter=30 * spectra.shape[1])[0] for pixel in pixels]
    )
    row.peer_seconds = (time.perf_counter() - begun) * cube.entries / pixels.size
    row.notes.append(f"nnls scaled from {len(pixels)} pixels")
    distances = np.linalg.norm((abundances - expected) @ spectra.T, axis=1)
    largest = np.linalg.norm(pixels, axis=1).max()
    row.checks += [
        Check("difference of fits", float(distances.max() / largest), FIT_LIMIT),
        Check("negative", float(np.sum(abundances < 0)), 0),
    ]


def cube_rows(selection: Selection, device: str, cube: Cube) -> list[Row]:
    counts = selection.components or USUAL_MATERIALS
    rows = [Row(f"{cube}, {count} materials", device, peer="scipy nnls") for count in counts]
    sample = min(SAMPLE_PIXELS, cube.entries // cube.bands)
    with rows[0].noting_failure():
        reports, solution = run_spectral_timer(
            selection,
            "unmix",
            device,
            cube,
            **shape_settings(cube),
            materials=listed(counts),
            sample=sample,
        )
        for row, count, report in zip(rows, counts, reports, strict=True):
            row.seconds = report["seconds"]
            row.notes += [
                f"{step} {milliseconds(report[step])} ms" for step in ("find", "abundances")
            ]
            row.notes += [f"error {report['error']:.4f}", f"memory {report['memory']:.2f}x"]
            compare_with_nnls(
                row, cube, solution.take(cube.bands, count), solution.take(sample, count)
            )
    return rows


def unmix_rows(selection: Selection) -> Iterator[Row]:
    """materials and abundances of a tiled --cube, beside SciPy's nnls"""
    scene = read_scene(selection.cube)
    for device in selection.devices:
        for bands in selection.bands or [scene.bands]:
            for cube in large_cubes(selection, scene, device, bands):
                yield from cube_rows(selection, device, cube)
