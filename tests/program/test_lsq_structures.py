"""The `lsq` task recognises grids and M-matrices, and is right whichever method that leads to."""

import numpy as np
import pytest
from files import noise
from hypothesis import given
from hypothesis import strategies as st
from matrices import (
    LSQ,
    assert_near,
    check_least_squares,
    check_normal_equations,
    least_squares,
    random_matrix,
    save_hdf5,
    seeded,
    solve,
    triangles,
    untidy,
)
from scipy import sparse
from scipy.sparse.linalg import spsolve

HEIGHT, WIDTH = 11, 14
PIXELS = np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH)
GRID_METHODS = ("cholesky", "multigrid")


def neighbours(nodes, diagonals=False):
    """The pairs of adjacent nodes in an array of their numbers, where -1 is none."""
    along = (np.moveaxis(nodes, axis, 0) for axis in range(nodes.ndim))
    sides = [(line[:-1], line[1:]) for line in along]
    if diagonals:
        sides += [(nodes[:-1, :-1], nodes[1:, 1:]), (nodes[:-1, 1:], nodes[1:, :-1])]
    pairs = np.hstack([np.stack([first.ravel(), second.ravel()]) for first, second in sides])
    return pairs[:, pairs.min(axis=0) >= 0]


def differences(pairs, columns, seed=0):
    """A weighted difference for each pair."""
    identity = sparse.identity(columns, format="csr")
    weights = sparse.diags(noise(pairs.shape[1], seed=seed) + 0.5)
    return weights @ (identity[pairs[0]] - identity[pairs[1]])


def smoothing(nodes, diagonals=False, seed=0):
    columns = nodes.max() + 1
    data = sparse.diags(0.3 * noise(columns, seed=seed) + 0.1)
    return sparse.vstack([data, differences(neighbours(nodes, diagonals), columns, seed)]).tocsr()


def with_channels(planes, interleaved):
    matrix = sparse.block_diag(planes, format="csr")
    columns = np.arange(matrix.shape[1]).reshape(len(planes), -1)
    return matrix[:, columns.T.ravel()] if interleaved else matrix


def shuffled(matrix):
    return matrix[np.random.default_rng(0).permutation(matrix.shape[0])]


def check(run, matrix, *words, sides=(), **options):
    """For a matrix of full rank. Returns the summary."""
    rhs = noise(matrix.shape[0], *sides)
    summary, x = solve(run, matrix, rhs, *words, **options)
    expected = spsolve((matrix.T @ matrix).tocsc(), matrix.T @ rhs)
    assert_near(x, expected)
    assert summary["residual_norm"] == pytest.approx(np.linalg.norm(matrix @ x - rhs), rel=1e-9)
    return summary


# ---- Grids ----


@pytest.mark.parametrize("points", [5, 9])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_grid_in_either_order_with_shuffled_rows(run, device, order, points):
    nodes = PIXELS.reshape(-1).reshape(HEIGHT, WIDTH, order=order)
    matrix = untidy(shuffled(smoothing(nodes, points == 9)))
    summary = check(run, matrix, f"device={device}", sides=[2])
    size = f"{HEIGHT}x{WIDTH}" if order == "C" else f"{WIDTH}x{HEIGHT}"
    assert summary["structure"].startswith(f"{points}-point grid, {size}")
    assert summary["method"] in GRID_METHODS
    assert "condition_estimate" not in summary


@pytest.mark.parametrize("points", [5, 9])
@pytest.mark.parametrize("seeds", [(0, 0, 0), (0, 1, 2)], ids=["equal", "differing"])
@pytest.mark.parametrize("layout", ["planar", "interleaved"])
def test_channels(run, device, layout, seeds, points):
    planes = [smoothing(PIXELS, points == 9, seed) for seed in seeds]
    matrix = shuffled(with_channels(planes, layout == "interleaved"))
    summary = check(run, matrix.tocsc(), f"device={device}")
    assert summary["structure"] == f"{points}-point grid, {HEIGHT}x{WIDTH}, 3 {layout} channels"
    assert summary["method"] in GRID_METHODS


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("interleaved", [False, True])
def test_channels_that_are_coupled_at_each_pixel(run, device, interleaved, sign):
    matrix = with_channels([smoothing(PIXELS)] * 3, interleaved)
    mix, pixels = [[1, sign, 0], [0, 1, sign]], sparse.identity(PIXELS.size)
    coupling = sparse.kron(pixels, mix) if interleaved else sparse.kron(mix, pixels)
    check(run, sparse.vstack([matrix, coupling]).tocsr(), f"device={device}")


@pytest.mark.parametrize("method", ["cholesky", "multigrid", "lsmr"])
def test_each_method_with_damping_and_a_guess(run, device, method):
    matrix = smoothing(PIXELS)
    rhs, guess = noise(matrix.shape[0], 2), noise(PIXELS.size, 2, seed=1)
    words = f"method={method}", "damping=0.7", f"device={device}"
    summary, x = solve(run, matrix, rhs, *words, guess=guess)
    assert summary["method"] == method
    assert_near(x, least_squares(matrix, rhs, 0.7))


@pytest.mark.parametrize("triangle", [sparse.csr_matrix, sparse.tril, sparse.triu])
def test_the_normal_equations_of_a_grid(run, device, triangle):
    matrix = smoothing(PIXELS)
    rhs = noise(matrix.shape[0])
    product = triangle(matrix.T @ matrix).tocsr()
    summary, x = solve(run, product, matrix.T @ rhs, "normal=true", f"device={device}")
    assert summary["structure"].startswith("5-point grid")
    assert summary["method"] in GRID_METHODS
    assert_near(x, least_squares(matrix, rhs))


def test_a_grid_with_positive_couplings(run, device):
    check(run, abs(smoothing(PIXELS)), f"device={device}")


def with_floating_regions():
    """Only the first of three strips of the grid has data."""
    pairs = neighbours(PIXELS)
    strips = pairs % WIDTH // 5
    edges = differences(pairs[:, strips[0] == strips[1]], PIXELS.size)
    return sparse.vstack([edges, sparse.identity(PIXELS.size, format="csr")[:2]]).tocsr()


@pytest.mark.parametrize("has_guess", [False, True])
@pytest.mark.parametrize("method", ["auto", "multigrid"])
def test_floating_regions_stay_nearest_the_guess(run, device, method, has_guess):
    matrix = with_floating_regions()
    rhs, guess = noise(matrix.shape[0]), noise(PIXELS.size, seed=1) if has_guess else None
    _, x = solve(run, matrix, rhs, f"method={method}", f"device={device}", guess=guess)
    assert_near(x, least_squares(matrix, rhs, guess=guess))


def test_a_singular_grid_whose_null_vector_is_not_constant(run, device):
    matrix = differences(neighbours(PIXELS), PIXELS.size) @ sparse.diags(noise(PIXELS.size) + 0.5)
    rhs = noise(matrix.shape[0])
    _, x = solve(run, matrix, rhs, f"device={device}")
    assert_near(x, least_squares(matrix, rhs))


# ---- Other M-matrices ----


def disc():
    y, x = np.ogrid[-60:61, -60:61]
    inside = x**2 + y**2 < 60**2
    return np.where(inside, inside.cumsum().reshape(inside.shape) - 1, -1)


def volume():
    return np.arange(14 * 16 * 18).reshape(14, 16, 18)


@pytest.mark.parametrize("nodes", [disc, volume])
def test_masks_and_volumes_take_multigrid(run, device, nodes):
    summary = check(run, shuffled(smoothing(nodes())), f"device={device}")
    assert (summary["structure"], summary["method"]) == ("M-matrix", "multigrid")
    assert summary["iterations"] <= 30


@pytest.mark.parametrize("method", GRID_METHODS)
def test_a_method_that_does_not_fit_is_refused(refused, method):
    save_hdf5("a.h5", A=random_matrix(30, 20), b=noise(30))
    words = "matrix=a.h5", "rhs=a.h5", f"method={method}", "device=cpu"
    assert f"{method} takes rows of at most 8 entries" in refused(3, *LSQ, *words)


# ---- Random grids, with rows left out and columns rescaled ----


@st.composite
def grid_problems(draw):
    height, width, seed = draw(st.integers(1, 7)), draw(st.integers(2, 7)), draw(st.integers(0, 99))
    nodes, diagonals = np.arange(height * width).reshape(height, width), draw(st.booleans())
    seeds = draw(st.lists(st.integers(0, 1), min_size=1, max_size=3))
    matrix = with_channels([smoothing(nodes, diagonals, i) for i in seeds], draw(st.booleans()))
    rows, columns = matrix.shape
    is_data = np.diff(matrix.indptr) == 1
    kept = np.where(is_data, *(draw(st.sampled_from([1, 0.5, low])) for low in (0, 0.9)))
    scales = draw(st.sampled_from([[1], [1], [1, -1], [1, 2], [1, 1, 1, 0]]))
    scales = np.random.default_rng(seed).choice(scales, columns).astype(float)
    matrix = sparse.diags(1.0 * (noise(rows, seed=seed) < kept)) @ matrix @ sparse.diags(scales)
    sides = draw(st.sampled_from([(), (2,)]))
    return {
        "matrix": shuffled(matrix.tocsr()).asformat(draw(st.sampled_from(["csr", "csc"]))),
        "rhs": noise(rows, *sides, seed=seed + 1) - 0.5,
        "damping": draw(st.sampled_from([0, 0, 0.5])),
        "guess": noise(columns, *sides, seed=seed + 2) if draw(st.booleans()) else None,
    }


@seeded(60)
@given(problem=grid_problems(), triangle=triangles)
def test_random_grids(run, device, problem, triangle):
    check_least_squares(run, problem, f"device={device}")
    check_normal_equations(run, problem, triangle, f"device={device}")


@seeded(6)
@given(problem=grid_problems(), triangle=triangles, ranks=st.integers(2, 4))
def test_random_grids_on_several_ranks(run, problem, triangle, ranks):
    check_least_squares(run, problem, "device=cpu", ranks=ranks)
    check_normal_equations(run, problem, triangle, "device=cpu", ranks=ranks)


# ---- Several ranks ----


@pytest.mark.parametrize(("ranks", "layout"), [(2, "csr"), (3, "csc"), (4, "csr")])
def test_a_grid_on_several_ranks(run, link, ranks, layout):
    matrix = shuffled(with_channels([smoothing(PIXELS)] * 3, ranks == 3))
    assert check(run, matrix.asformat(layout), *link, ranks=ranks)["method"] in GRID_METHODS


def test_a_disc_on_several_ranks(run, link):
    summary = check(run, smoothing(disc()), *link, ranks=3)
    assert summary["method"] == "multigrid"
    assert summary["iterations"] <= 30


def test_floating_regions_across_ranks(run, link):
    matrix = with_floating_regions()
    rhs, guess = noise(matrix.shape[0]), noise(PIXELS.size, seed=1)
    _, x = solve(run, matrix, rhs, *link, guess=guess, ranks=3)
    assert_near(x, least_squares(matrix, rhs, guess=guess))
