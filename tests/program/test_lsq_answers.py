"""The `lsq` task gives the known answers, and the least-norm ones of a dense SVD."""

import numpy as np
import pytest
from files import noise
from hypothesis import given
from hypothesis import strategies as st
from matrices import (
    assert_near,
    check_least_squares,
    check_normal_equations,
    least_squares,
    random_matrix,
    save_hdf5,
    seeded,
    solve,
    solve_files,
    triangles,
    untidy,
)
from scipy import io, sparse

KNOWN = {"illc1033": (0.75215786870, 10302.315199), "well1850": (1.2781393464, 16184.102514)}


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    """Threads that meet thousands of times are very slow while other tests hold the cores."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def check_known(run, folder, name, *words, ranks=None):
    matrix, rhs = folder / f"{name}.mtx", folder / f"{name}_rhs1.mtx"
    summary, x = solve_files(run, f"matrix={matrix}", f"rhs={rhs}", *words, ranks=ranks)
    matrix, rhs = io.mmread(matrix), io.mmread(rhs)[:, 0]
    residual_norm, x_norm = KNOWN[name]
    assert np.linalg.norm(matrix @ x - rhs) == pytest.approx(residual_norm, rel=1e-9)
    assert summary["residual_norm"] == pytest.approx(residual_norm, rel=1e-9)
    assert np.linalg.norm(x) == pytest.approx(x_norm, rel=1e-6)
    assert_near(x, np.linalg.solve(*reduced_by_qr(matrix.toarray(), rhs)))
    assert (summary["method"], summary["structure"]) == ("lsmr", "general")
    assert summary["condition_estimate"] > 1


def reduced_by_qr(matrix, rhs):
    upper = np.linalg.qr(np.column_stack([matrix, rhs]), mode="r")
    return upper[:-1, :-1], upper[:-1, -1]


@pytest.mark.parametrize("name", KNOWN)
def test_known_answers(run, device, real_matrices, name):
    check_known(run, real_matrices, name, f"device={device}")


def test_a_known_answer_on_two_ranks(run, real_matrices):
    check_known(run, real_matrices, "well1850", "device=cpu", ranks=2)


@pytest.mark.parametrize("variant", ["plain", "guess", "damping"])
@pytest.mark.parametrize("name", ["ash219", "lp_e226", "GD98_a"])
def test_wide_and_deficient_matrices(run, device, real_matrices, name, variant):
    path = real_matrices / f"{name}.mtx"
    matrix = io.mmread(path)
    rhs, guess = noise(matrix.shape[0], 2), noise(matrix.shape[1], 2, seed=1)
    save_hdf5("b.h5", rhs=rhs, guess=guess)
    words, keys = {
        "plain": ([], {}),
        "guess": (["guess=b.h5:guess"], {"guess": guess}),
        "damping": (["damping=0.3", "guess=b.h5:guess"], {"damping": 0.3}),
    }[variant]
    _, x = solve_files(run, f"matrix={path}", "rhs=b.h5:rhs", *words, f"device={device}")
    assert_near(x, least_squares(matrix, rhs, **keys))


@st.composite
def problems(draw):
    """Whole numbers keep a product's rank exact, and its other singular values far from zero."""
    rows, columns = draw(st.integers(1, 24)), draw(st.integers(1, 24))
    seed, density = draw(st.integers(0, 1000)), draw(st.sampled_from([0.3, 0.1, 1.0]))
    matrix = (2 * random_matrix(rows, columns, density, seed)).rint()
    if draw(st.booleans()):
        inner = draw(st.integers(1, columns))
        matrix = matrix[:, :inner] @ random_matrix(inner, columns, 0.5, seed + 1).rint()
    sides = draw(st.sampled_from([(), (1,), (3,)]))
    return {
        "matrix": untidy(matrix.asformat(draw(st.sampled_from(["csr", "csc"])))),
        "rhs": noise(rows, *sides, seed=seed) - 0.5,
        "damping": draw(st.sampled_from([0, 0, 0.5])),
        "guess": noise(columns, *sides, seed=seed + 1) if draw(st.booleans()) else None,
    }


@seeded(60)
@given(problem=problems())
def test_random_matrices(run, device, problem):
    check_least_squares(run, problem, f"device={device}")


@seeded(30)
@given(problem=problems(), triangle=triangles)
def test_random_normal_equations(run, device, problem, triangle):
    check_normal_equations(run, problem, triangle, f"device={device}")


@seeded(8)
@given(problem=problems(), ranks=st.integers(2, 4))
def test_random_matrices_on_several_ranks(run, problem, ranks):
    check_least_squares(run, problem, "device=cpu", ranks=ranks)


@pytest.mark.parametrize(
    ("ranks", "rows", "columns", "layout"),
    [(1, 7, 5, "csr"), (2, 9, 14, "csc"), (3, 1, 5, "csr"), (4, 9, 2, "csc"), (4, 3, 3, "csr")],
)
def test_ranks_with_few_rows_or_none(run, link, ranks, rows, columns, layout):
    problem = {
        "matrix": untidy(random_matrix(rows, columns, 0.8).asformat(layout)),
        "rhs": noise(rows, 2),
        "damping": 0,
        "guess": noise(columns, 2, seed=1),
    }
    link = link if ranks > 1 else link[:1]
    check_least_squares(run, problem, *link, ranks=ranks)
    check_normal_equations(run, problem, sparse.tril, *link, ranks=ranks)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_of_the_matrix_does_not_matter(run, device, scale):
    matrix, rhs = random_matrix(12, 8, 0.5), noise(12)
    _, x = solve(run, scale * matrix, rhs, f"device={device}")
    assert_near(scale * x, least_squares(matrix, rhs))


def test_a_right_hand_side_of_zeros(run, device):
    rhs = noise(12, 2) * [0, 1]
    _, x = solve(run, random_matrix(12, 8), rhs, f"device={device}")
    assert not x[:, 0].any()
    assert_near(x, least_squares(random_matrix(12, 8), rhs))
