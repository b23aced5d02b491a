"""What `ntf` finds, against known answers and against NumPy and SciPy."""

from itertools import permutations

import numpy as np
import pytest
from files import noise
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from tensors import (
    assert_close,
    compose,
    congruence,
    coordinates,
    planted,
    relative_error,
    with_holes,
    with_noise,
)

EXACT, FACTORS = planted((21, 18, 31), 4)
NOISY = with_noise(EXACT)
either_precision = pytest.mark.parametrize("precision", ["float32", "float64"])


def test_amino_acids(ntf, device, real_spectra):
    data = loadmat(real_spectra / "claus.mat")
    found = ntf(data["X"], rank=3, device=device)
    peaks = data["EmAx"].ravel()[found["factor_1"].argmax(axis=0)]
    assert found.error == pytest.approx(0.02514, abs=1e-5)
    assert_allclose(sorted(peaks), [286, 305, 358], rtol=0, atol=1)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_planted_factors_are_recovered(ntf, device, missing):
    found = ntf(with_holes(with_noise(EXACT, 0.01), missing), rank=4, device=device)
    assert congruence(found.factors, FACTORS) > 0.999
    assert relative_error(EXACT, found.model) < 0.005


@pytest.mark.parametrize(("precision", "bound"), [("float32", 1e-5), ("float64", 1e-6)])
def test_data_of_low_rank_are_fitted_exactly(ntf, device, precision, bound):
    found = ntf(EXACT, rank=4, device=device, precision=precision)
    assert found.error < bound
    assert relative_error(EXACT, found.model) < bound


@either_precision
@pytest.mark.parametrize("method", ["hals", "mu"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_output_is_what_the_summary_says(ntf, device, precision, method, missing):
    tensor = with_holes(NOISY, missing)
    keys = {"precision": precision, "method": method, "max_iterations": 40}
    found = ntf(tensor, rank=3, device=device, **keys)
    summary, history = found.summary, found["history"]

    assert found.error == pytest.approx(relative_error(tensor, found.model), rel=5e-5)
    assert_close(found["features"], coordinates(tensor, found["factor_2"]))
    for factor in found.factors:
        assert factor.dtype == found["features"].dtype == found["weights"].dtype == precision
        assert factor.min() >= 0
        assert_allclose(np.linalg.norm(factor, axis=0), 1, rtol=1e-5)
    assert (np.diff(found["weights"]) <= 0).all()
    assert (len(history), summary["method"]) == (summary["iterations"], method)
    assert (np.diff(history) <= 0).all()
    assert history[-1] == pytest.approx(found.error, rel=0.02)
    assert summary["missing_entries"] == np.isnan(tensor).sum()
    assert summary["compression"] == pytest.approx(tensor.size / (3 * (sum(tensor.shape) + 1)))


def multiplicative_sweeps(tensor, start, axes):
    """Lee and Seung's rule, for each of the axes in turn."""
    factors = list(start)
    for axis in axes:
        others, sums = (
            factors[:axis] + factors[axis + 1 :],
            ["ijk,jr,kr->ir", "ijk,ir,kr->jr", "ijk,ir,jr->kr"],
        )
        wanted, had = (np.einsum(sums[axis], x, *others) for x in (tensor, compose(factors)))
        factors[axis] = factors[axis] * wanted / had
    return compose(factors)


def test_mu_takes_the_classical_steps(ntf, device):
    """The order of the axes in a sweep is the solver's own choice."""
    tensor, keys = np.abs(NOISY), {"device": device, "precision": "float64", "method": "mu"}
    start = ntf(tensor, rank=3, max_iterations=1, output="start.h5", **keys)
    found = ntf(tensor, model="start.h5", max_iterations=5, **keys)
    factors = [start["factor_0"] * start["weights"], *start.factors[1:]]
    models = (multiplicative_sweeps(tensor, factors, 5 * order) for order in permutations(range(3)))
    assert min(relative_error(model, found.model) for model in models) < 1e-6


@pytest.mark.parametrize(
    "shape", [(40, 9), (4, 5, 6, 7), (3, 2, 4, 3, 5), (3, 2, 2, 3, 2, 2, 3, 4)]
)
def test_any_number_of_axes(ntf, device, shape):
    tensor = compose([noise(length, 2, seed=axis) for axis, length in enumerate(shape)])
    found = ntf(tensor, rank=2, device=device)
    assert [len(factor) for factor in found.factors] == list(shape)
    assert relative_error(tensor, found.model) < 0.01
    assert_close(found["features"], coordinates(tensor, found.factors[-1]))


def test_a_rank_above_the_length_of_an_axis(ntf, device):
    tensor, _ = planted((3, 20, 25), 6)
    found = ntf(tensor, rank=6, device=device)
    assert relative_error(tensor, found.model) < 0.01
    assert found["weights"].min() > 0


@either_precision
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_a_scale_changes_only_weights_and_features(ntf, device, precision, scale):
    keys = {"rank": 4, "device": device, "precision": precision}
    plain, scaled = ntf(NOISY, **keys), ntf(NOISY * scale, **keys)
    assert scaled.error == pytest.approx(plain.error, rel=1e-4)
    for name in ("factor_0", "factor_1", "factor_2", "weights", "features"):
        assert_close(scaled[name] / (1 if "factor" in name else scale), plain[name], 2e-3)


DEGENERATE = {
    "zeros": (0 * EXACT, 0),
    "constant": (0 * EXACT + 7, 1e-3),
    "zero bands": (EXACT * (np.arange(31) % 3 > 0), 1e-3),
    "negative": (-EXACT, 1),
    "one entry": (np.ones((1, 1, 1)), 1e-5),
}


@pytest.mark.parametrize("method", ["hals", "mu"])
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_data_give_finite_results(ntf, device, method, case):
    tensor, bound = DEGENERATE[case]
    found = ntf(tensor, rank=4, method=method, device=device)
    for name, array in found.arrays.items():
        assert np.isfinite(array).all(), name
        assert (array >= 0).all(), name
    assert found.error <= (bound if method == "hals" else 1) + 1e-6


def test_missing_pixels_and_bands_keep_their_places(ntf, device):
    mask = noise(21, 18) < 0.1
    mask[4] = True
    tensor = np.where(mask[..., None], 1e6, NOISY)
    tensor[..., 7] = np.nan
    found = ntf(tensor, mask=mask, rank=4, device=device)

    tensor[mask] = np.nan
    assert found.error == pytest.approx(relative_error(tensor, found.model), rel=5e-5)
    assert congruence([found["factor_1"]], [FACTORS[1]]) > 0.99
    assert [np.isnan(f).any(axis=1).nonzero()[0].tolist() for f in found.factors] == [[4], [], [7]]
    assert_close(found["features"], coordinates(tensor, found["factor_2"]))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("memory", ["1B", "30kB"])
def test_streaming_changes_nothing(ntf, device, missing, memory):
    tensor, keys = with_holes(NOISY, missing), {"rank": 4, "device": device}
    held, streamed = ntf(tensor, **keys), ntf(tensor, tensor_memory=memory, **keys)
    assert held.summary["streamed_bytes"] == 0 < streamed.summary["streamed_bytes"]
    assert streamed.error == pytest.approx(held.error, rel=1e-4)
    assert_close(streamed["features"], held["features"], 2e-3)


def test_compression_keeps_the_error(ntf):
    """A GPU compresses only tensors that are too large for a quick test."""
    tensor = with_noise(planted((130, 127, 128), 6)[0], 0.001).astype(np.float32)
    keys = {"rank": 3, "max_iterations": 40, "device": "cpu"}
    compressed, plain = ntf(tensor, **keys), ntf(tensor, compress=False, **keys)
    assert 3 <= compressed.summary["compressed_bands"] < 128
    assert "compressed_bands" not in plain.summary
    assert compressed.error == pytest.approx(plain.error, rel=1e-3)
    assert compressed.error == pytest.approx(
        relative_error(tensor.astype(float), compressed.model), rel=5e-5
    )


def test_a_seed_repeats_and_restarts_keep_the_best(ntf, device):
    keys = {"rank": 3, "max_iterations": 2, "device": device}
    first, again, other = (ntf(NOISY, seed=seed, **keys) for seed in (5, 5, 6))
    assert_array_equal(first["features"], again["features"])
    assert first.error != other.error
    errors = [ntf(NOISY, seed=5, restarts=count, **keys).error for count in (1, 3, 12)]
    assert first.error == errors[0] >= errors[1] >= errors[2]
    assert errors[2] < errors[0]


def test_a_target_error_ends_the_fit(ntf, device):
    full, early = (ntf(NOISY, rank=4, target_error=error, device=device) for error in (0, 0.1))
    assert full.error < early.error <= 0.1
    assert early.summary["iterations"] < full.summary["iterations"] < 500
    assert early.summary["stop_reason"] == full.summary["stop_reason"] == "converged"


def test_a_list_of_ranks_gives_each_error(ntf, device):
    found = ntf(NOISY, rank=[4, 1, 2, 1], device=device)
    assert found.summary["compared_ranks"] == found["ranks"].tolist() == [1, 2, 4]
    assert found.summary["errors"] == found["errors"].tolist()
    assert (found.summary["rank"], found.error) == (len(found["weights"]), found["errors"][-1])
    alone = [ntf(NOISY, rank=rank, device=device).error for rank in (1, 2, 4)]
    assert_allclose(found["errors"], alone, rtol=1e-3)


def test_a_model_is_where_the_fit_goes_on(ntf, device):
    first = ntf(NOISY, rank=4, max_iterations=3, device=device, output="model.h5")
    same, better = (ntf(NOISY, model="model.h5", max_iterations=n, device=device) for n in (0, 3))
    assert_close(same.model, first.model)
    assert better.error < first.error


@pytest.mark.parametrize("pixels", [(9, 12), (21, 18), (50,), (2, 5, 6)])
def test_fixed_spectra_apply_to_a_new_scene(ntf, device, pixels):
    model = ntf(EXACT, rank=4, device=device, output="model.h5")
    scene = compose([*planted(pixels, 4, seed=7)[1], FACTORS[2]])
    found = ntf(scene, model="model.h5", fixed=-1, device=device)
    assert_close(found.factors[-1], model["factor_2"], 1e-6)
    assert relative_error(scene, found.model) < 0.01
    assert_close(found["features"], coordinates(scene, model["factor_2"]))


def test_only_fixed_factors_stay(ntf, device):
    model = ntf(NOISY, rank=4, max_iterations=2, device=device, output="model.h5")
    found = ntf(NOISY, model="model.h5", fixed=[0, 2], device=device)
    moved = [np.abs(a - b).max() > 1e-6 for a, b in zip(found.factors, model.factors, strict=True)]
    assert moved == [False, True, False]
    assert found.error < model.error
