"""The example jobs in configs/ run, and do what their comments say."""

import h5py
import numpy as np
import pytest
from files import load
from PIL import Image


def pixels(path):
    return np.asarray(Image.open(path), dtype=float)


@pytest.fixture
def configs(root):
    return root / "configs"


@pytest.fixture
def solve(run, configs, device):
    def solve_job(name):
        result = run("run", configs / f"{name}.yaml", "output=x.png", f"device={device}")
        assert result.summary["stop_reason"] == "converged"
        return pixels("x.png")

    return solve_job


def test_smoothing_removes_the_grain_and_keeps_the_edges(solve, configs):
    photo, smooth = pixels(configs / "coffee.png"), solve("smooth")
    steps_before, steps_after = (np.diff(image, axis=1) for image in (photo, smooth))

    wood = np.s_[50:150, 480:590]
    assert np.abs(steps_after[wood]).mean() < 0.25 * np.abs(steps_before[wood]).mean()
    rim = np.s_[100:120, 168:180, 1]
    assert steps_after[rim].max(axis=1).mean() > 0.7 * steps_before[rim].max(axis=1).mean()
    assert smooth.mean(axis=(0, 1)) == pytest.approx(photo.mean(axis=(0, 1)), abs=0.05)


def test_filling_restores_the_scratched_photograph(solve, configs):
    scratched, filled = pixels(configs / "scratched.png"), solve("fill")
    original = pixels(configs / "astronaut.png")[:300, 60:480]
    holes = scratched[..., 3] == 0

    assert filled.shape == original.shape
    assert np.array_equal(filled[~holes], original[~holes])
    assert not scratched[holes].any()
    assert np.abs(filled - original)[holes].mean() < 10


def test_poisson_editing_pastes_the_gradients_without_a_seam(solve, configs):
    photo, edited = pixels(configs / "coffee.png"), solve("poisson")
    with h5py.File(configs / "patch.h5") as patch:
        held, gradient_x = patch["held"][:] > 0, patch["gradient_x"][:]
    steps = np.diff(edited, axis=1)
    within, seam = ~held[:, 1:] & ~held[:, :-1], held[:, 1:] != held[:, :-1]

    assert np.array_equal(edited[held], photo[held])
    assert np.corrcoef(steps[within].ravel(), gradient_x[within].ravel())[0, 1] > 0.97
    assert np.abs(steps[seam]).mean() < 10


def test_a_surface_is_recovered_from_its_steps(run, configs, device):
    summary = run("run", configs / "surface.yaml", "output=x.h5", f"device={device}").summary
    heights = load(configs / "surface.h5", "heights")

    assert (summary["structure"], summary["method"]) == ("M-matrix", "multigrid")
    assert np.abs(load() - (heights - heights.mean())).mean() < 0.05


def test_higher_ranks_fit_the_scene_better(run, configs, device):
    summary = run("run", configs / "ntf.yaml", "output=x.h5", f"device={device}").summary
    assert summary["compared_ranks"] == [4, 8, 16]
    assert summary["errors"] == sorted(summary["errors"], reverse=True)
    assert summary["error"] < 0.05
    assert summary["compression"] > 150


def test_three_materials_explain_the_scene(run, configs, device):
    summary = run("run", configs / "unmix.yaml", "output=x.h5", f"device={device}").summary
    assert summary["error"] < 0.065
    assert load(name="abundances").sum(axis=2) == pytest.approx(1, abs=1e-5)
