"""`compare: petsc`: that PETSc agrees, and that the comparison fails when it should."""

import math
import os
from pathlib import Path

import pytest
from random_problems import VARIANTS, Draw
from systems import SYSTEMS, gradients_of, named_problem, snake, solve, stack, with_island


@pytest.fixture
def compare(run, built_in, monkeypatch):
    if not built_in["petsc"]:
        pytest.skip("built without PETSc")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own

    def compare_with_petsc(problem=None, device="cpu", **keys):
        problem = problem or named_problem("wls", 45, 31)
        return solve(run, problem, compare="petsc", device=device, **keys)

    return compare_with_petsc


@pytest.mark.parametrize("name", SYSTEMS)
def test_five_systems_agree(compare, device, name):
    result, _ = compare(named_problem(name, 161, 119), device)
    assert 0 < result.summary["petsc_difference"] < 1e-6
    assert result.summary["petsc_seconds"] > 0


@pytest.mark.parametrize("shape", [(1, 5, 1), (19, 33, 3)], ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_term_agrees(compare, variant, shape):
    result, _ = compare(variant(Draw(shape)))
    assert result.summary["petsc_difference"] < 1e-6


def test_a_difference_fails_but_the_result_is_written(compare):
    result, x = compare(petsc_options="-pc_type jacobi -ksp_rtol 0.1", expect=5)
    assert 1e-5 < result.summary["petsc_difference"] < math.inf
    assert x is not None


def test_petscs_own_failure_is_named(compare):
    result, _ = compare(petsc_options="-pc_type none -ksp_max_it 2", expect=5)
    assert "PETSc did not converge" in result.stderr


def test_options_reach_petsc_whose_output_stays_out_of_the_summary(compare):
    options = "-pc_type gamg -mg_levels_ksp_max_it 3 -ksp_view -log_view"
    result, _ = compare(petsc_options=options)
    assert "type: gamg" in result.stderr
    assert "KSPSolve" in result.stderr
    assert result.summary["petsc_difference"] < 1e-6


@pytest.mark.parametrize(
    ("options", "culprit"),
    [
        ("-ksp_rtoll 1e-9", "ksp_rtoll"),
        ("-pc_type jacoby", "jacoby"),
        ("-ksp_rtol tiny", "tiny"),
        ("pc_type jacobi", "pc_type"),
    ],
)
def test_a_bad_option_is_refused(compare, options, culprit):
    result, x = compare(petsc_options=options, expect=2)
    assert culprit in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert x is None


def test_petscs_files_and_environment_are_ignored(compare, monkeypatch):
    hopeless = "-pc_type none -ksp_max_it 1"
    Path(".petscrc").write_text(f"{hopeless}\n")
    monkeypatch.setenv("PETSC_OPTIONS", hopeless)
    result, _ = compare()
    assert result.summary["petsc_difference"] < 1e-6


def test_one_process_needs_no_remote_shell(compare, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    result, _ = compare()
    assert result.summary["petsc_difference"] < 1e-6


@pytest.mark.parametrize("ranks", [2, 7])
def test_five_systems_agree_on_shared_frames(compare, device, ranks):
    problem = stack([named_problem(name, 61, 47) for name in SYSTEMS])
    result, _ = compare(problem, device, method="multigrid", communicator="mpi", ranks=ranks)
    assert result.summary["ranks"] == ranks
    assert 0 < result.summary["petsc_difference"] < 1e-5


@pytest.mark.parametrize(("shape", "ranks"), [((2, 5, 1), 4), ((19, 33, 3), 3)], ids=str)
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_term_agrees_on_shared_frames(compare, variant, shape, ranks):
    result, _ = compare(variant(Draw(shape)), method="multigrid", ranks=ranks)
    assert result.summary["petsc_difference"] < 1e-5


@pytest.mark.parametrize("has_gradients", [False, True])
def test_a_floating_region_that_winds_through_the_ranks_agrees(compare, has_gradients):
    problem = named_problem("wls", 45, 31)
    gradients = gradients_of(problem["data"]) if has_gradients else {}
    problem = {**with_island(problem, snake(45, 31)), **gradients}
    result, _ = compare(problem, method="multigrid", ranks=4)
    assert result.summary["floating_regions"] == 1
    assert result.summary["petsc_difference"] < 1e-5


@pytest.mark.parametrize("frames", [2, 5])
def test_ranks_compare_their_own_frames_however_many_they_have(compare, frames):
    problem = stack([named_problem(name, 45, 31) for name in list(SYSTEMS)[:frames]])
    result, _ = compare(problem, method="cholesky", ranks=3)
    assert result.summary["frames"] == frames
    assert 0 < result.summary["petsc_difference"] < 1e-6


def test_a_difference_is_measured_alike_on_any_number_of_ranks(compare):
    """Jacobi's iterates do not depend on how the rows are shared."""
    keys = {"petsc_options": "-pc_type jacobi -ksp_rtol 0.1", "method": "multigrid", "expect": 5}
    alone, shared = (compare(ranks=ranks, **keys)[0].summary for ranks in (None, 3))
    assert shared["stop_reason"] == "comparison_failed"
    assert shared["petsc_difference"] == pytest.approx(alone["petsc_difference"], rel=1e-3)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("-pc_type none -ksp_max_it 2", 5, "PETSc did not converge"),
        ("-pc_type jacoby", 2, "jacoby"),
        ("-pc_type icc", 2, "PETSc"),  # works on one rank only
    ],
)
def test_a_failure_on_a_shared_frame_is_told_once(compare, options, code, words):
    result, _ = compare(petsc_options=options, method="multigrid", ranks=3, expect=code)
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1
