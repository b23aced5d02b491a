"""Fixtures that run the program as a user does. $PARHELION_PROGRAM says where it is."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from files import AS_READ, folder_contents, load

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PARHELION_PROGRAM", ROOT / "build/bin/parhelion")).resolve()


class Result(NamedTuple):
    summary: dict  # None if the program printed none
    stderr: str


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def program():
    return PROGRAM


@pytest.fixture(scope="session")
def built_in(program):
    """What `--version` prints, as a dict: built_in["petsc"] is True or False."""
    return yaml.safe_load(subprocess.check_output([program, "--version"]))


@pytest.fixture
def run(program, tmp_path, monkeypatch):
    """run(*words, expect=0) runs the program in tmp_path, where the test itself runs too.

    `launcher` holds words that go before the program; other keywords go to subprocess.run.
    """
    monkeypatch.chdir(tmp_path)

    def run_program(*words, expect=0, launcher=(), **options):
        command = [*launcher, program, *map(str, words)]
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=600, check=False, **options
        )
        assert done.returncode == expect, done.stderr
        return Result(yaml.safe_load(done.stdout), done.stderr)

    return run_program


@pytest.fixture(params=["cpu", "cuda"])
def device(request, built_in):
    """Each value of the `device` key. A GPU that is present but unusable is not skipped."""
    if request.param == "cuda":
        if not built_in["cuda"]:
            pytest.skip("built without CUDA")
        if not any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/dxg")):
            pytest.skip("no GPU")
    return request.param


@pytest.fixture
def refused(run):
    """refused(code, *words) returns the one message of a run that fails and changes no file."""

    def run_refused(code, *words, **options):
        before = folder_contents()
        result = run(*words, expect=code, **options)
        assert result.summary is None
        assert len(result.stderr.splitlines()) == 1, result.stderr
        assert folder_contents() == before
        return result.stderr

    return run_refused


@pytest.fixture
def read(run):
    """read(array, *words) returns the array as the program sees it."""

    def read_array(array, *words):
        run("image", f"data={array}", *words, *AS_READ, "output=x.h5", "overwrite=1", "device=cpu")
        return load()

    return read_array
