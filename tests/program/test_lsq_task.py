"""The `lsq` task as a job: its summary, its output, and running it again."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import attributes, load, noise
from matrices import LSQ, assert_near, least_squares, random_matrix, save_hdf5, save_market
from numpy.testing import assert_array_equal

A, B = random_matrix(40, 25), noise(40)
JOB = (*LSQ, "matrix=A.mtx", "rhs=b.h5", "device=cpu")


@pytest.fixture(autouse=True)
def _inputs(run):
    save_market("A.mtx", A)
    save_hdf5("b.h5", b=B)


def test_the_summary_is_true_and_is_stored(run):
    summary = run(*JOB, "damping=0.5", "tolerance=1e-5").summary
    x = load()
    gradient = A.T @ (B - A @ x) - 0.25 * x
    assert summary["residual"] == pytest.approx(np.linalg.norm(gradient) / np.linalg.norm(A.T @ B))
    assert summary["residual_norm"] == pytest.approx(np.linalg.norm(A @ x - B))
    assert (summary["rows"], summary["columns"], summary["entries"]) == (40, 25, A.nnz)
    assert (summary["task"], summary["stop_reason"]) == ("lsq", "converged")
    assert all(summary[f"seconds_{phase}"] > 0 for phase in ("setup", "read", "solve", "write"))
    assert summary.items() <= attributes().items()


def test_the_stored_job_repeats_the_run(run):
    run(*JOB)
    Path("again.yaml").write_bytes(load(name="job"))
    run("run", "again.yaml", "output=again.h5")
    assert_array_equal(load("again.h5"), load())


def test_precision_sets_only_the_stored_type(run, device):
    run(*JOB[:-1], f"device={device}", "precision=float32")
    assert load().dtype == np.float32
    assert_near(load(), least_squares(A, B), 1e-7)


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_result_that_falls_short_is_marked_and_can_be_continued(run, refused, ranks):
    result = run(*JOB, "max_iterations=3", expect=5, ranks=ranks)
    assert result.summary["stop_reason"] == attributes()["stop_reason"] == "max_iterations"
    assert result.summary["iterations"] == 3
    assert "try more max_iterations" in result.stderr
    assert np.linalg.norm(A @ load() - B) < np.linalg.norm(B)
    assert "fell short" in refused(3, *JOB, "max_iterations=3")

    Path("x.h5").rename("short.h5")
    run(*JOB, "guess=short.h5")
    assert_near(load(), least_squares(A, B))


@pytest.mark.parametrize("changed", ["A.mtx", "b.h5"])
def test_a_finished_job_is_not_done_again(run, refused, changed):
    run(*JOB)
    assert run(*JOB, ranks=2).summary["stop_reason"] == "already_done"
    assert "not the result of this job" in refused(3, *JOB, "damping=1")
    os.utime(changed, (0, 0))
    assert "not the result of this job" in refused(3, *JOB)
    assert run(*JOB, "overwrite=true").summary["stop_reason"] == "converged"


def test_an_input_is_never_replaced(refused):
    save_hdf5("entries.h5", A=A)
    save_hdf5("A.h5", A=h5py.ExternalLink("entries.h5", "A"))
    for output in ("A.h5", "entries.h5", "b.h5"):
        words = "matrix=A.h5:A", "rhs=b.h5", f"output={output}", "overwrite=true"
        assert "never replaced" in refused(2, "lsq", *words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("matrix=absent rhs=absent output=x.png", "must end in .h5"),
        ("matrix=A.mtx output=x.h5", "'rhs' is required"),
        ("matrix=A.mtx rhs=b.h5 output=x.h5 damping=-1", "damping must be a number >= 0"),
        ("matrix=A.mtx rhs=b.h5 output=x.h5 max_iterations=1.5", "must be a whole number"),
        ("matrix=A.mtx rhs=b.h5 output=x.h5 method=qr", "auto, cholesky, multigrid or lsmr"),
    ],
)
def test_a_bad_job(refused, words, cause):
    assert cause in refused(2, "lsq", *words.split())


def test_the_example_in_the_help_runs(run, program):
    text = subprocess.check_output([program, "help", "lsq"], text=True)
    Path("job.yaml").write_text(next(part for part in text.split("\n\n") if part[:5] == "task:"))
    save_market("b.mtx", B)
    run("run", "job.yaml")
    assert_near(load(), least_squares(A, B))
