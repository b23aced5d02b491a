"""`ntf` and `unmix` with `compare: petsc`: that PETSc finds the same error, whatever is missing."""

import h5py
import numpy as np
import pytest
from files import noise, save

AGREES = 1e-5
TASKS = {
    "ntf": ("ntf", "tensor=in.h5:cube", "rank=3", "max_iterations=8"),
    "unmix": ("unmix", "cube=in.h5:cube", "materials=3"),
}


@pytest.fixture(autouse=True)
def needs_petsc(built_in, monkeypatch):
    if not built_in["petsc"]:
        pytest.skip("built without PETSc")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own


@pytest.fixture(params=TASKS)
def task(request):
    return request.param


@pytest.fixture
def compare(run):
    """compare(task, cube, *words) returns the summary. `declared` holds the cube's attributes."""

    def compare_with_petsc(task, cube, *words, device="cpu", mask=None, declared=(), **options):
        masks = {} if mask is None else {"mask": mask}
        save("in.h5", cube=cube, **masks)
        with h5py.File("in.h5", "a") as file:
            file["cube"].attrs.update(declared)
        words += tuple(f"{name}=in.h5:{name}" for name in masks)
        common = "compare=petsc", f"device={device}", "output=x.h5", "overwrite=true"
        return run(*TASKS[task], *common, *words, **options).summary

    return compare_with_petsc


def assert_agrees(summary):
    assert summary["error"] > 0.01
    assert summary["petsc_difference"] < AGREES


def with_holes(cube):
    """Lacks a row, a column, a band, and a tenth of the other pixels."""
    cube[2] = cube[:, 3] = cube[..., 4] = np.nan
    cube[noise(*cube.shape[:2], seed=1) < 0.1] = np.nan
    return cube


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_whole_cube_agrees(compare, task, device, precision):
    assert_agrees(compare(task, noise(9, 7, 12), f"precision={precision}", device=device))


@pytest.mark.parametrize("shape", [(30, 8), (3, 4, 5, 8), (3, 2, 4, 3, 6)])
def test_any_number_of_axes_agrees(compare, shape):
    assert_agrees(compare("ntf", noise(*shape)))


@pytest.mark.parametrize("ranks", [None, 3])
def test_what_is_missing_or_masked_is_left_out(compare, task, ranks):
    cube, mask = with_holes(noise(10, 7, 12)), noise(10, 7, top=4) == 0
    cube[mask] *= 1000
    assert_agrees(compare(task, cube, mask=mask.astype(np.uint8), ranks=ranks))


def test_scattered_entries_are_left_out(compare, task):
    cube = noise(9, 7, 12)
    cube[noise(9, 7, 12, seed=1) < 0.05] = np.nan
    assert_agrees(compare(task, cube))


@pytest.mark.parametrize(("stored", "nodata"), [("u1", 255), ("i2", -9999), ("f4", -9999.9)])
def test_stored_values_are_scaled_and_nodata_is_left_out(compare, task, stored, nodata):
    cube = np.nan_to_num(with_holes(200 * noise(9, 7, 12)), nan=nodata).astype(stored)
    declared = {"scale_factor": 0.01, "add_offset": 0.5, "_FillValue": nodata}
    assert_agrees(compare(task, cube, declared=declared))


def test_a_cube_of_several_reads_and_chunks_agrees(compare, task):
    rising = np.linspace(0.1, 1, 150)[:, None, None]
    assert_agrees(compare(task, (255 * rising * noise(150, 151, 200)).astype(np.uint8)))


def test_ranks_without_rows_agree(compare, task):
    assert_agrees(compare(task, noise(2, 9, 8), ranks=3))


def test_zeros_agree(compare, task):
    assert compare(task, np.zeros((5, 4, 6)))["petsc_difference"] == 0


def test_a_difference_beyond_the_tolerance_fails_the_job(compare, task):
    """PETSc sees the digits that float32 drops."""
    words = "precision=float32", "compare_tolerance=1e-15"
    summary = compare(task, noise(9, 7, 12), *words, expect=5)
    assert summary["stop_reason"] == "comparison_failed"
