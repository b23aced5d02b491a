"""The benchmarks run and check their answers. Their times are not looked at."""

import subprocess
import sys

import pytest


@pytest.fixture
def build(program):
    if not (program.parents[1] / "bench/time_image").exists():
        pytest.skip("built without the benchmarks")
    return program.parents[1]


def bench(root, build, *words):
    """Returns the exit status, and the `checks` column of each case."""
    command = [sys.executable, "-B", root / "bench/run", "--build", build, *words]
    done = subprocess.run(
        [*command, "--size", "33x21", "--repeats", "1"], stdout=subprocess.PIPE, text=True
    )
    rows = [line.strip("| ").split("|") for line in done.stdout.splitlines()[2:]]
    return done.returncode, {row[0].strip(): row[-1] for row in rows}


def test_every_case_runs_and_is_checked(root, build, device):
    status, checks = bench(root, build, "--device", device)
    assert status == 0, checks
    assert "residual" in checks["wls 33x21, a frame"]
    assert "difference" in checks["wls 33x21, the command"]


def test_a_wrong_answer_fails(root, build, tmp_path):
    """The stand-in for our timer solves the frame, and then spoils one value."""
    timer = tmp_path / "bench/time_image"
    timer.parent.mkdir()
    timer.write_text(
        f'#!/bin/sh\n"{build}/bench/time_image" "$@"\n'
        'dd if=/dev/zero of="$6" bs=8 seek=1000 count=1 conv=notrunc\n'
    )
    timer.chmod(0o755)
    status, checks = bench(root, tmp_path, "--device", "cpu", "--case", "image")
    assert status == 1
    assert "WRONG" in checks["wls 33x21, a frame"]
