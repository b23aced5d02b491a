"""`lsq` with `compare: petsc`: that PETSc agrees, and that the comparison fails when it should."""

import math
import re

import numpy as np
import pytest
from files import noise
from matrices import LSQ, random_matrix, save_hdf5, solve, untidy
from scipy import io, sparse

AGREES = 1e-6


@pytest.fixture(autouse=True)
def needs_petsc(built_in, monkeypatch):
    if not built_in["petsc"]:
        pytest.skip("built without PETSc")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own


@pytest.fixture
def compare(run):
    """compare(matrix, rhs, *words) returns the summary."""

    def compare_with_petsc(matrix, rhs, *words, device="cpu", **options):
        return solve(run, matrix, rhs, "compare=petsc", f"device={device}", *words, **options)[0]

    return compare_with_petsc


def gradient(side):
    """Of a square image. It leaves a constant free."""
    steps, identity = sparse.diags([-1, 1], [0, 1], (side - 1, side)), sparse.identity(side)
    return sparse.vstack([sparse.kron(identity, steps), sparse.kron(steps, identity)], "csr")


def smoothing(side):
    return sparse.vstack([sparse.identity(side * side), 10 * gradient(side)], "csr")


def deficient():
    """Of rank 20, with repeated and empty columns."""
    matrix = random_matrix(50, 20)
    return sparse.hstack([matrix, sparse.csr_matrix((50, 2)), 3 * matrix[:, :5]], "csr")


MATRICES = {
    "tall": random_matrix(70, 30),
    "wide": random_matrix(30, 70),
    "deficient": deficient(),
    "smoothing": smoothing(17),
    "floating": gradient(9),
}


def difference(summary):
    return summary["petsc_difference"]


@pytest.mark.parametrize("name", ["illc1033", "well1850", "ash219", "lp_e226", "GD98_a"])
def test_real_matrices_agree(compare, device, real_matrices, name):
    matrix = io.mmread(real_matrices / f"{name}.mtx").tocsr()
    rhs_file = real_matrices / f"{name}_rhs1.mtx"
    rhs = io.mmread(rhs_file) if rhs_file.exists() else noise(matrix.shape[0])
    summary = compare(matrix, rhs, device=device)
    assert difference(summary) < AGREES
    assert summary["petsc_seconds"] > 0


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize("name", MATRICES)
def test_the_solution_nearest_a_guess_agrees(compare, name, ranks):
    matrix = untidy(MATRICES[name].asformat("csc" if ranks else "csr"))
    rhs, guess = noise(matrix.shape[0], 2), noise(matrix.shape[1], 2, seed=1)
    assert 0 < difference(compare(matrix, rhs, guess=guess, ranks=ranks)) < AGREES


@pytest.mark.parametrize(("name", "ranks"), [("wide", None), ("deficient", 2), ("floating", 2)])
def test_damping_agrees(compare, name, ranks):
    matrix = MATRICES[name]
    rhs, guess = noise(matrix.shape[0]), noise(matrix.shape[1], seed=1)
    assert 0 < difference(compare(matrix, rhs, "damping=0.3", guess=guess, ranks=ranks)) < AGREES


@pytest.mark.parametrize(
    ("name", "part", "damping", "ranks"),
    [
        ("smoothing", sparse.triu, 0, None),
        ("deficient", sparse.tril, 0, 2),
        ("floating", sparse.csc_matrix, 0, None),
        ("wide", sparse.triu, 0.3, 3),
    ],
)
def test_normal_equations_agree(compare, name, part, damping, ranks):
    matrix = MATRICES[name]
    gram, rhs = part(matrix.T @ matrix).tocsr(), matrix.T @ noise(matrix.shape[0])
    keys = {"guess": 100 * noise(matrix.shape[1], seed=1), "ranks": ranks}
    assert 0 < difference(compare(gram, rhs, "normal=true", f"damping={damping}", **keys)) < AGREES


def test_float32_agrees(compare):
    matrix = MATRICES["tall"].astype(np.float32)
    rhs = noise(matrix.shape[0], 3).astype(np.float32)
    assert 0 < difference(compare(matrix, rhs, "precision=float32")) < AGREES


def test_ranks_without_rows_agree(compare):
    assert difference(compare(sparse.csr_matrix([[3.0, 4]]), np.ones(1), ranks=3)) < AGREES


def test_a_right_hand_side_outside_the_range_gives_zero(compare):
    assert difference(compare(sparse.csr_matrix([[1.0, 1], [0, 0]]), np.array([0.0, 1]))) == 0


def test_a_wrong_answer_differs_alike_on_any_number_of_ranks(compare):
    matrix = MATRICES["tall"]
    problem = matrix, noise(matrix.shape[0]), "max_iterations=1"
    alone, shared = (difference(compare(*problem, ranks=ranks, expect=5)) for ranks in (None, 3))
    assert 0.01 < alone < math.inf
    assert shared == pytest.approx(alone, rel=1e-3)


def test_a_difference_alone_fails_the_job(compare):
    matrix = MATRICES["tall"]
    summary = compare(matrix, noise(matrix.shape[0]), "petsc_options=-ksp_rtol 0.1", expect=5)
    assert summary["stop_reason"] == "comparison_failed"
    assert 1e-5 < difference(summary) < math.inf


@pytest.fixture
def petsc_words(run):
    """petsc_words(name, petsc_options) returns the standard error."""

    def words_of(name, petsc_options, **options):
        matrix = MATRICES[name]
        save_hdf5("a.h5", A=matrix, b=noise(matrix.shape[0]))
        words = "matrix=a.h5:A", "rhs=a.h5:b", "compare=petsc", "device=cpu"
        return run(*LSQ, *words, f"petsc_options={petsc_options}", **options).stderr

    return words_of


@pytest.mark.parametrize(
    ("name", "options", "method", "preconditioner"),
    [
        ("smoothing", "", "cg", "hypre|cholesky"),
        ("floating", "", "lsqr", "none"),
        ("smoothing", "-ksp_type lsqr", "lsqr", "none"),
        ("tall", "-pc_type jacobi", "cg", "jacobi"),
        ("tall", "-ksp_type preonly -pc_type cholesky", "preonly", "cholesky"),
    ],
)
def test_the_matrix_and_the_options_choose_the_solver(
    petsc_words, name, options, method, preconditioner
):
    # The first view is of the system on which the options are tried.
    view = petsc_words(name, f"{options} -ksp_view").split("KSP Object")[-1]
    assert re.search(rf"type: {method}\n.*PC Object[^\n]*\s*type: ({preconditioner})", view, re.S)


def test_petscs_own_failure_is_told_once(petsc_words):
    words = petsc_words("wide", "-ksp_max_it 2", ranks=2, expect=5)
    assert "PETSc did not converge" in words
    assert len(words.splitlines()) == 1
