"""Several ranks: what they read and write, how they divide a job, and how they fail together."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from files import AS_READ, attributes, load, load_png, noise, save, save_png
from numpy.testing import assert_allclose, assert_array_equal

any_ranks = pytest.mark.parametrize("ranks", [1, 2, 3, 4, 7])
either_method = pytest.mark.parametrize("method", ["cholesky", "multigrid"])
either_format = pytest.mark.parametrize("output", ["x.h5", "x.png"])
IMAGE = ("image", "device=cpu")
SHARED = (*IMAGE, "method=multigrid")
SMALL_FILES = "ulimit -f 10000"  # 5 MB, which leaves room for MPI's own


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def on_rank(rank, command):
    """A launcher that has one rank run a shell command first."""
    return "sh", "-c", f'if [ $OMPI_COMM_WORLD_RANK = {rank} ]; then {command}; fi; exec "$@"', "sh"


# ---- Frames that the ranks share ----


def save_every_input(height, width):
    data = noise(height, width, 2)
    data[noise(height, width, seed=1) < 0.3] = np.nan
    arrays = {
        "data": data,
        "data_weight": noise(height, width, seed=2) + 0.1,
        "weight_x": noise(height, width - 1, seed=3) + 0.1,
        "weight_y": noise(height - 1, width, seed=4) + 0.1,
        "gradient_x": noise(height, width, 2, seed=5),
        "gradient_y": noise(height, width, 2, seed=6),
        "guess": noise(height, width, 2, seed=7),
    }
    save("a.h5", **arrays)
    return [f"{name}=a.h5:{name}" for name in arrays]


@pytest.mark.parametrize(("ranks", "height"), [(1, 11), (2, 11), (3, 1), (4, 11), (7, 5)])
def test_a_shared_frame_is_that_of_one_rank(run, link, ranks, height):
    if ranks == 1:
        link = link[:1]
    words = ["image", *save_every_input(height, 9)]
    run(*words, "device=cpu", "method=cholesky", "output=direct.h5")
    summary, stderr = run(*words, *link, "method=multigrid", "output=x.h5", ranks=ranks)
    assert_allclose(load(), load("direct.h5"), atol=1e-5)
    communicator = link[1].split("=")[1] if ranks > 1 else "single"
    expected = {"ranks": ranks, "frames": 1, "method": "multigrid", "communicator": communicator}
    assert summary.items() >= expected.items()
    assert attributes().items() >= summary.items()
    assert b"method: multigrid" in load(name="job")
    assert stderr == ""
    assert names_in(".") == ["a.h5", "direct.h5", "x.h5"]


@pytest.mark.parametrize(
    "form",
    [
        "data.axes=cyx data.window.y=[2,9] data.window.x=[1,4] data.bands=[2,0]",
        "data.axes=xyc data.window.x=[1,3] data.scale=2 precision=float32",
        "data.reshape=[10,15] data.order=F",
    ],
)
def test_the_long_form_is_cut_into_rows(run, form):
    save("a.h5", a=noise(3, 10, 5))
    words = [*SHARED, "data=a.h5", *form.split(), *AS_READ]
    run(*words, "output=one.h5")
    assert run(*words, "output=x.h5", ranks=3).summary["method"] == "multigrid"
    assert_array_equal(load(), load("one.h5"))


@pytest.mark.parametrize(("ranks", "interlaced"), [(2, True), (3, False), (7, False)])
def test_a_picture_and_its_alpha_pass_through_the_ranks(run, ranks, interlaced):
    picture = noise(6, 9, 4, top=65535) | 1
    save_png("a.png", picture, interlaced=interlaced)
    run(*SHARED, "data=a.png", "guide=a.png", *AS_READ, "output=x.png", ranks=ranks)
    assert_array_equal(load_png(), picture)
    run(*SHARED, "data=a.png", *AS_READ, "output=x.h5", ranks=ranks)
    assert_array_equal(np.dstack([load(), load(name="alpha")]), picture)


def test_a_picture_in_many_pieces_with_a_hole_on_the_last_rank(run):
    data = noise(1100, 1000) * 1.5
    data[-1, -1] = np.nan
    save("a.h5", a=data)
    words = [*SHARED, "data=a.h5", *AS_READ, "output_range=[0,1]", "output_bits=16"]
    summary = run(*words, "output=x.png", ranks=3).summary
    levels = np.floor(np.nan_to_num(data) * 65535 + 0.5)
    assert_array_equal(load_png(), np.dstack([levels.clip(0, 65535), 65535 * ~np.isnan(data)]))
    assert summary["clipped_pixels"] == (levels > 65535).sum()


def test_a_long_path_with_a_colon(run):
    folder = Path("a:b", "c" * 200, "d" * 200)
    folder.mkdir(parents=True)
    save("a.h5", a=noise(6, 7))
    run(*SHARED, "data=a.h5", *AS_READ, f"output={folder}/x.h5", ranks=2)
    assert_array_equal(load(folder / "x.h5"), load("a.h5", "a"))
    assert names_in(folder) == ["x.h5"]


@pytest.mark.parametrize(("side", "method"), [(100, "cholesky"), (400, "multigrid")])
def test_auto_shares_only_a_large_frame(run, side, method):
    save("a.h5", a=noise(side, side))
    assert run(*IMAGE, "data=a.h5", "output=x.h5", ranks=3).summary["method"] == method


# ---- Stacks ----


@any_ranks
def test_a_stack_is_spread_into_one_file(run, ranks):
    save("a.h5", a=noise(5, 6, 7, 3), guide=noise(6, 7, seed=1))
    words = [*IMAGE, "data=a.h5:a", "guide=a.h5:guide"]
    alone = run(*words, "output=one.h5").summary
    summary = run(*words, "output=x.h5", ranks=ranks).summary
    assert_array_equal(load(), load("one.h5"))
    expected = {"method": "cholesky", "frames": 5, "ranks": ranks, "residual": alone["residual"]}
    assert summary.items() >= expected.items()
    assert attributes().items() >= summary.items()


@either_method
def test_a_stack_on_each_link(run, link, method):
    save("a.h5", a=noise(3, 6, 7, 3))
    run(*IMAGE, "data=a.h5", "output=one.h5")
    summary = run("image", "data=a.h5", *link, f"method={method}", "output=x.h5", ranks=2).summary
    assert (summary["method"], summary["frames"]) == (method, 3)
    assert_allclose(load(), load("one.h5"), atol=1e-5)


def test_cholesky_leaves_one_frame_to_one_rank(run):
    save("a.h5", a=noise(6, 7))
    run(*IMAGE, "data=a.h5", *AS_READ, "method=cholesky", "output=x.h5", ranks=3)
    assert_array_equal(load(), load("a.h5", "a"))


@either_method
def test_only_missing_frames_are_done_again(run, method):
    stack = noise(5, 4, 6, 3, top=255)
    save("a.h5", a=stack)
    words = [*IMAGE, "data=a.h5", *AS_READ, f"method={method}", "output={frame}.png"]
    assert run(*words, ranks=3).summary["frames"] == 5
    assert run(*words, ranks=2).summary["stop_reason"] == "already_done"
    Path("1.png").unlink()
    Path("4.png").unlink()
    summary = run(*words, ranks=4).summary
    assert (summary["frames"], summary["frames_already_done"]) == (2, 3)
    assert_array_equal([load_png(f"{t}.png") for t in range(5)], stack)


@pytest.mark.parametrize("lengths", [(1, 7, 2), (2, 1, 2, 1)], ids=["shared files", "own files"])
def test_a_file_for_each_input(run, lengths):
    stacks = [noise(frames, 4, 5, 3, seed=seed) for seed, frames in enumerate(lengths)]
    for index, stack in enumerate(stacks):
        save(f"s{index}.h5", a=stack)
    save("weight.h5", a=np.ones((4, 5)))
    words = ["data=s*.h5", "data_weight=weight.h5", *AS_READ, "output=x_{name}.h5"]
    assert run(*IMAGE, *words, ranks=3).summary["frames"] == sum(lengths)
    for index, stack in enumerate(stacks):
        assert_array_equal(load(f"x_s{index}.h5"), stack)
        assert attributes(f"x_s{index}.h5")["frames"] == len(stack)


# ---- Failures ----


def test_only_one_rank_answers(mpirun, program):
    version = subprocess.check_output([program, "--version"])
    assert subprocess.check_output([*mpirun(3), program, "--version"]) == version


def test_a_bad_job(all_refuse):
    assert "nearest valid key" in all_refuse(2, *IMAGE, "smoothnes=1", "output=x.h5")


def test_a_bad_value_in_the_last_rows(all_refuse, link):
    data = noise(9, 5)
    data[8, 3] = np.inf
    save("a.h5", a=data)
    message = all_refuse(3, "image", "data=a.h5", "method=multigrid", *link, "output=x.h5")
    assert "data is infinite at row 8, column 3" in message


@either_method
@pytest.mark.parametrize("frame", [1, 7])
def test_a_bad_value_in_one_frame(all_refuse, method, frame):
    stack = noise(8, 4, 5, 1)
    stack[frame, 2, 3] = np.inf
    save("a.h5", a=stack)
    message = all_refuse(3, *IMAGE, "data=a.h5", f"method={method}", "output=x.h5")
    assert f"infinite at row 2, column 3, channel 0 (frame {frame}:" in message


def test_an_array_that_is_too_tall(all_refuse):
    save("a.h5", a=noise(6, 5), tall=noise(9, 5))
    message = all_refuse(3, *SHARED, "data=a.h5:a", "weight_y=a.h5:tall", "output=x.h5")
    assert "weight_y has 9 rows, but the image has 6" in message


def test_rows_that_only_one_rank_cannot_read(all_refuse):
    with h5py.File("a.h5", "w") as file:
        rows = file.create_dataset("a", data=noise(12, 5), chunks=(2, 5), compression="gzip")
        rows.id.write_direct_chunk((10, 0), b"damaged")
    assert re.search("rank 2: data: .*damaged", all_refuse(3, *SHARED, "data=a.h5", "output=x.h5"))


def test_a_rank_that_sees_other_files(all_refuse):
    save("a.h5", a=noise(6, 5))
    Path("node").mkdir()
    words, elsewhere = [*IMAGE, "data=a.h5", "output=x.h5"], on_rank(1, "cd node")
    assert re.search("rank 1: .*no such file", all_refuse(3, *words, launcher=elsewhere))
    save("node/a.h5", a=noise(7, 5))
    assert "not those of rank 0" in all_refuse(3, *words, launcher=elsewhere)


def test_an_output_that_is_in_the_way(all_refuse):
    save("a.h5", a=noise(6, 5))
    Path("x.h5").write_text("an earlier output")
    assert "it exists" in all_refuse(3, *IMAGE, "data=a.h5", "output=x.h5")


@either_format
def test_the_first_rank_cannot_write(all_refuse, output):
    save("a.h5", a=noise(1000, 1000, 3, top=65535))
    words = [*IMAGE, "data=a.h5", *AS_READ, f"output={output}"]
    assert "File too large" in all_refuse(3, *words, launcher=on_rank(0, SMALL_FILES))


@pytest.mark.parametrize(("output", "whole"), [("x.h5", []), ("{frame}.h5", ["0.h5", "2.h5"])])
def test_another_rank_cannot_write(run, codes, output, whole):
    save("a.h5", a=noise(3, 20, 100, 400, top=255))
    path, recorder = codes
    launcher = [*recorder, *on_rank(1, SMALL_FILES)]
    stderr = run(*IMAGE, "data=a.h5", f"output={output}", ranks=3, launcher=launcher).stderr
    assert path.read_text().split() == ["3"] * 3
    assert stderr.count("parhelion:") == 1  # Open MPI may add a line of its own
    assert re.search("rank 1: cannot write|cannot write .*: rank 1", stderr)
    assert names_in(".") == [*whole, "a.h5"]


def test_the_ranks_of_a_node_count_their_memory_together(refused, all_refuse):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", (6, 10_000, 10_000, 1000), np.float64, chunks=(1, 1, 1, 1000))
    words = [*IMAGE, "data=a.h5", "method=cholesky", "output=x.h5"]
    alone, together = (
        int(re.search(r"host memory: (\d+) bytes", message)[1])
        for message in (refused(4, *words), all_refuse(4, *words))
    )
    assert together == 3 * alone


def test_a_limit_on_each_process_is_not_shared(run, program):
    """Together the ranks need 0.9 GB, and each has 0.7."""
    if b"__asan_init" in program.read_bytes():
        pytest.skip("AddressSanitizer reserves terabytes")
    save("a.h5", a=np.zeros((2000, 2000), np.uint8))
    limit = "sh", "-c", 'ulimit -d 700000; exec "$@"', "sh"
    assert run(*SHARED, "data=a.h5", "output=x.h5", ranks=4, launcher=limit).summary["ranks"] == 4


@either_method
def test_a_missed_tolerance_ends_every_rank_with_5(run, codes, method):
    save("a.h5", a=noise(2, 40, 30, 1))
    words = ["gradient_x=a.h5", "tolerance=0", "max_iterations=0", f"method={method}"]
    path, recorder = codes
    summary, stderr = run(*IMAGE, "data=a.h5", *words, "output=x.h5", ranks=3, launcher=recorder)
    assert path.read_text().split() == ["5"] * 3
    assert summary["stop_reason"] == attributes()["stop_reason"] == "max_iterations"
    assert re.fullmatch("parhelion: the tolerance 0 was not reached.*\n", stderr)


# ---- Long jobs ----


@pytest.fixture
def long_job(run, mpirun, program):
    """A stack that would take minutes on three ranks, each of which leaves its process number."""
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("a", (10_000_000, 1, 1, 1), np.uint8)
    noting = ["sh", "-c", 'echo $$ >$OMPI_COMM_WORLD_RANK.pid; exec "$@"', "sh"]
    usual_grace = ["--mca", "odls_base_sigkill_timeout", "1"]
    words = [*mpirun(3), *usual_grace, *noting, program, *IMAGE, "data=long.h5", "output=x.h5"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()


def test_progress_is_one_line_for_all_ranks(long_job):
    lines = [long_job.stderr.readline() for _ in range(2)]
    found = [re.match(r"image: (\d+)/10000000 frames, (\d+) s, \d+ s left", line) for line in lines]
    assert int(found[0][1]) % 3 == 0
    assert int(found[1][2]) >= int(found[0][2]) + 2


@pytest.mark.parametrize("rank", [0, 2])
def test_a_killed_rank_ends_the_job_and_leaves_no_output(long_job, rank):
    while not any(path.stat().st_size for path in Path().glob(".parhelion-*")):
        assert long_job.poll() is None
        time.sleep(0.01)
    os.kill(int(Path(f"{rank}.pid").read_text()), signal.SIGKILL)
    assert long_job.wait(timeout=30) != 0
    assert names_in(".") == ["0.pid", "1.pid", "2.pid", "long.h5"]
