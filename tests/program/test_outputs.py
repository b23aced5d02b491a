"""Outputs: the summary, files that exist already, failures half way, signals and progress."""

import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import AS_READ, attributes, folder_contents, load, load_png, noise, save, save_png
from numpy.testing import assert_array_equal

PHOTO = noise(40, 50, 3, top=255)
either_format = pytest.mark.parametrize("output", ["x.h5", "x.png"])


@pytest.fixture(autouse=True)
def _photo(run):
    save_png("a.png", PHOTO)


def test_the_summary_is_also_in_the_output(run, device):
    summary, stderr = run("image", "data=a.png", f"device={device}", "output=x.h5")
    expected = {"task": "image", "method": "cholesky", "device": device, "ranks": 1, "frames": 1}
    expected |= {"stop_reason": "converged", "format_version": 1, "floating_regions": 0}
    assert summary.items() >= expected.items()
    for key in ("residual", "seconds_read", "seconds_solve", "seconds_write"):
        assert isinstance(summary[key], float)
    assert attributes().items() >= summary.items()
    assert stderr == ""


def test_the_output_heeds_the_umask(run):
    run("image", "data=a.png", "output=x.h5", umask=0o027)
    assert Path("x.h5").stat().st_mode & 0o777 == 0o640


@either_format
def test_only_the_same_job_and_inputs_are_already_done(run, refused, output):
    words = ["image", "data=a.png", f"output={output}"]
    run(*words)
    before = folder_contents()
    assert run(*words).summary["stop_reason"] == "already_done"
    assert folder_contents() == before
    assert "overwrite=true" in refused(3, *words, "smoothness=2")
    assert run(*words, "overwrite=true").summary["stop_reason"] == "converged"
    assert run(*words).summary["stop_reason"] == "already_done"

    whole = Path(output).read_bytes()
    Path(output).write_bytes(whole[:-5])
    assert "it exists" in refused(3, *words)
    Path(output).write_bytes(whole)
    save_png("a.png", PHOTO[::-1])
    assert "it exists" in refused(3, *words)


@either_format
def test_a_missed_tolerance_is_written_marked_and_not_finished(run, refused, output):
    words = ["image", "data=a.png", "gradient_x=1", "tolerance=0", "max_iterations=0"]
    summary, stderr = run(*words, f"output={output}", expect=5)
    assert summary["stop_reason"] == "max_iterations"
    assert "was not reached" in stderr
    assert b"max_iterations" in Path(output).read_bytes()
    assert "fell short" in refused(3, *words, f"output={output}")


def test_a_failed_comparison_is_marked(run, built_in, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI's own
    if not built_in["petsc"]:
        pytest.skip("built without PETSc")
    words = ["data=[a.png, a.png, a.png]", "compare=petsc", "compare_tolerance=0", "output=x.h5"]
    summary, stderr = run("image", *words, expect=5)
    assert summary["stop_reason"] == attributes()["stop_reason"] == "comparison_failed"
    assert 0 < summary["petsc_difference"] < 1e-5
    assert "frame 0" in stderr


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_replaced(refused, link):
    Path("job.png").write_text("task: image\ndata: a.png\noverwrite: true\n")
    for name in ("a.png", "job.png"):
        if link:
            link(name, f"link-{name}")
        output = f"link-{name}" if link else name
        assert "never replaced" in refused(2, "run", "job.png", f"output={output}")


@pytest.mark.parametrize(
    ("output", "code", "cause"),
    [
        ("x.tif", 2, "must end in .h5 or .png"),
        ("x{frame:04d}.h5", 2, "only {frame} and {name}"),
        ("absent/x.h5", 3, "absent: No such file or directory"),
        ("a.png/x.h5", 3, "Not a directory"),
        ("folder.h5", 3, "is not a file"),
    ],
)
def test_a_bad_output_path(refused, output, code, cause):
    Path("folder.h5").mkdir()
    assert cause in refused(code, "image", "data=a.png", f"output={output}", "overwrite=true")


def test_a_file_for_each_frame(run):
    stack = noise(3, 4, 5, 3, top=255)
    save("s.h5", a=stack)
    assert run("image", "data=s.h5", *AS_READ, "output={name}_{frame}.png").summary["frames"] == 3
    run("image", "data=s.h5", *AS_READ, "output={frame}.h5")
    for t in range(3):
        assert_array_equal(load_png(f"s_{t}.png"), stack[t])
        assert_array_equal(load(f"{t}.h5"), stack[t])
        assert attributes(f"{t}.h5")["frames"] == 1


def test_a_file_for_each_input(run, refused):
    stack = noise(4, 4, 5, 3)
    save("s1.h5", a=stack[:3])
    save("s2.h5", a=stack[3])
    run("image", "data=s*.h5", *AS_READ, "output=x_{name}.h5")
    assert_array_equal(load("x_s1.h5"), stack[:3])
    assert_array_equal(load("x_s2.h5"), stack[3])
    assert "would both give" in refused(2, "image", "data=[s2.h5, s2.h5]", "output=y_{name}.h5")


def test_only_unfinished_files_are_done_again(run):
    words = ["image", "data=f*.png", *AS_READ, "output=x_{name}.png"]
    for t in (1, 2, 3):
        save_png(f"f{t}.png", PHOTO + t)
    run(*words)
    Path("x_f2.png").unlink()
    save_png("f0.png", PHOTO)
    summary = run(*words).summary
    assert (summary["frames"], summary["frames_already_done"]) == (2, 2)
    for t in range(4):
        assert_array_equal(load_png(f"x_f{t}.png"), PHOTO + t)


@either_format
@pytest.mark.parametrize("missing_bytes", [1, 3000])
def test_a_full_disk_leaves_the_earlier_output(run, refused, output, missing_bytes):
    words = ["image", "data=a.png", *AS_READ, f"output={output}", "overwrite=true", "device=cpu"]
    run(*words)
    limit = Path(output).stat().st_size - missing_bytes
    message = refused(
        3, *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert f"{output}: File too large" in message


@pytest.fixture
def start_long_job(program):
    """Starts a stack that would take minutes, aimed at an output that exists."""
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("a", (10_000_000, 8, 8, 1), np.uint8)
    Path("x.h5").write_text("an earlier output")
    words = [program, "image", "data=long.h5", "output=x.h5", "overwrite=true", "device=cpu"]
    started = []

    def start(**options):
        started.append(subprocess.Popen(words, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_trace(start_long_job, number):
    before = folder_contents()
    process = start_long_job()
    while not list(Path().glob(".parhelion-*")):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait() == -number
    assert folder_contents() == before


def test_progress_is_lines_in_a_log(start_long_job):
    line = start_long_job(stderr=subprocess.PIPE).stderr.readline()
    assert re.fullmatch(rb"image: \d+/10000000 frames, \d+ s, \d+ s left.*\n", line)


def test_progress_is_a_bar_on_a_terminal(start_long_job):
    screen, terminal = pty.openpty()
    start_long_job(stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as stream:
        assert re.match(rb"\r\x1b\[Kimage: \[[# ]+\] \d+/10000000 frames", stream.read(200))
