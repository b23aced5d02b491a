"""The benchmarks run and check their answers. Their times are not looked at."""

import re
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec

import pytest
from conftest import MPI_SETTINGS
from files import noise, save


@pytest.fixture
def build(program):
    if not (program.parents[1] / "bench/time_image").exists():
        pytest.skip("built without the benchmarks")
    return program.parents[1]


@pytest.fixture
def bench(root, monkeypatch, tmp_path):
    """bench(build, *words) returns the exit status, and the notes and checks of each case."""
    for name, value in MPI_SETTINGS.items():
        monkeypatch.setenv(name, value)
    cube = tmp_path / "cube.h5"
    save(cube, cube=noise(12, 10, 3) @ noise(3, 20) + 0.1 * noise(12, 10, 20))

    def run_bench(build, *words):
        command = [sys.executable, "-B", root / "bench/run", "--build", build, *words]
        small = ["--size", "33x71", "--repeats", "1", "--ranks", "3", "--cube", cube]
        done = subprocess.run([*command, *small], stdout=subprocess.PIPE, text=True)
        rows = [line.strip("| ").split("|") for line in done.stdout.splitlines()[2:]]
        remarks = defaultdict(str)
        for row in rows:
            remarks[row[0].strip()] += "".join(row[-2:])
        return done.returncode, dict(remarks)

    return run_bench


def test_every_case_of_one_process_runs_and_is_checked(bench, build, device):
    cases = ["image", "image-command", "multigrid", "multigrid-huge"]
    status, rows = bench(build, "--device", device, "--case", *cases)
    assert status == 0, rows
    assert "residual" in rows["wls 33x71, a frame"]
    assert "difference" in rows["wls 33x71, the command"]
    assert re.search(
        r"[1-9]\d* iterations, [1-9]\d* bytes.*difference", rows["wls 33x71, multigrid"]
    )
    assert "residual" in rows["wls 33x71, from uint8"]


def test_lsq_finds_the_grid_in_every_layout(bench, build, device):
    layouts = ["planar", "interleaved", "shuffled", "csc", "normal"]
    status, rows = bench(build, "--device", device, "--case", "lsq", "--layout", *layouts)
    assert status == 0, rows
    for layout in layouts:
        assert re.search(r"cholesky.*residual.*difference", rows[f"wls 33x71 {layout}, values"])
        assert "5-point grid" in rows[f"wls 33x71 {layout}, the plan"]


def test_a_disc_and_a_volume_take_multigrid_beside_cg(bench, build, device):
    status, rows = bench(build, "--device", device, "--case", "lsq-multigrid", "--volume", "14")
    assert status == 0, rows
    for case in ("disc 33x71", "volume 14x14x14"):
        assert re.search(r"multigrid, \d+ iterations.*residual", rows[case])
        assert device == "cuda" or "CG's residual" in rows[case]


def test_lsmr_is_checked_on_every_matrix(bench, build, device):
    status, rows = bench(build, "--device", device, "--case", "lsmr")
    assert status == 0, rows
    for matrix in ("image", "random-10", "random-100", "power-law", "small"):
        assert "residual" in rows[f"{matrix} 33x71"]
        assert device == "cuda" or "difference" in rows[f"{matrix} 33x71"]


def has_baseline(device):
    return device == "cpu" or find_spec("cupy") is not None


def test_a_sweep_of_ntf_and_its_peers_are_checked(bench, build, device):
    shapes = ["--bands", "7", "45", "--components", "3", "5"]
    status, rows = bench(build, "--device", device, "--case", "ntf-sweep", *shapes)
    assert status == 0, rows
    assert "plain C's step" in rows["33x71x7 rank 3, a sweep"]
    assert re.search(r"memory.*reported error", rows["33x71x45 rank 5, a sweep"])
    assert ("baseline's estimate" in rows["33x71x45 rank 5, a sweep"]) == has_baseline(device)


def test_ntf_counts_the_seeds_that_reach_an_error(bench, build, device):
    words = ["--error", "0.3", "1e-3", "--components", "2", "--seeds", "2", "--patience", "0.1"]
    status, rows = bench(build, "--device", device, "--case", "ntf-error", *words)
    assert status == 0, rows
    assert re.search(r"2 of 2 seeds.*reported error", rows["10x12x20 rank 2, to 0.3"])
    assert "0 of 2 seeds" in rows["10x12x20 rank 2, to 0.001"]
    assert ("reported error" in rows["33x71x20 rank 2, equal error"]) == has_baseline(device)


def test_unmix_is_checked_against_nnls(bench, build, device):
    status, rows = bench(build, "--device", device, "--case", "unmix")
    assert status == 0, rows
    for materials in (5, 16):
        assert "difference of fits" in rows[f"33x71x20, {materials} materials"]


def test_ranks_share_a_frame_beside_petsc(bench, build, built_in):
    status, rows = bench(build, "--device", "cpu", "--case", "multigrid-ranks")
    assert status == 0, rows
    assert "difference" in rows["wls 33x71, 3 ranks"]
    assert ("PETSc's residual" in rows["wls 33x71, 3 ranks"]) == built_in["petsc"]


@pytest.mark.parametrize(
    ("case", "name", "row"),
    [
        ("image", "image", "wls 33x71, a frame"),
        ("multigrid-huge", "photograph", "wls 33x71, from uint8"),
        ("lsq-multigrid --matrix disc", "lsq", "disc 33x71"),
        ("lsmr --matrix image", "lsq", "image 33x71"),
        ("ntf-sweep --bands 20 --components 5 --peer", "ntf", "33x71x20 rank 5, a sweep"),
        ("unmix --components 5", "unmix", "33x71x20, 5 materials"),
    ],
)
def test_a_wrong_answer_fails(bench, build, tmp_path, case, name, row):
    """The stand-in for our timer solves the frame, and then spoils one value."""
    timer = tmp_path / f"bench/time_{name}"
    timer.parent.mkdir()
    timer.write_text(
        f'#!/bin/sh\n"{build}/bench/time_{name}" "$@"\n'
        'dd if=/dev/zero of="$6" bs=8 seek=500 count=1 conv=notrunc\n'
    )
    timer.chmod(0o755)
    status, rows = bench(tmp_path, "--device", "cpu", "--case", *case.split())
    assert status == 1
    assert "WRONG" in rows[row]
