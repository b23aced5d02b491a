"""The command line and the help."""

import subprocess

import pytest
import yaml
from files import noise, save, save_png


@pytest.fixture
def text_of(program):
    return lambda *words: subprocess.check_output([program, *words], text=True)


def test_version_says_what_is_built_in(built_in):
    assert built_in["parhelion"].count(".") == 2
    assert {type(built_in[module]) for module in ("cuda", "petsc")} == {bool}
    assert built_in["formats"] == ["hdf5", "png", "matlab73", "matrix_market"]


@pytest.mark.parametrize("words", ["help", "--help", "-h", "run --help"])
def test_overview_lists_commands_and_tasks(text_of, words):
    assert "parhelion run JOB.yaml" in text_of(*words.split())
    assert "  image " in text_of(*words.split())


def test_the_example_in_the_help_runs(text_of, run, tmp_path):
    text = text_of("help", "image")
    assert text == text_of("image", "--help")
    assert "  alpha: a number >= 0 (default: 1.2)" in text
    example = next(part for part in text.split("\n\n") if part.startswith("task:"))
    (tmp_path / "job.yaml").write_text(example)
    save_png("photo.png", noise(5, 7, 3, top=255))
    assert run("run", "job.yaml").summary["output"].endswith(yaml.safe_load(example)["output"])


def test_the_reference_page_is_current(text_of, root):
    page = (root / "docs/keys.md").read_text()
    assert page == text_of("help", "--markdown"), "run: parhelion help --markdown > docs/keys.md"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "parhelion run JOB.yaml"),
        ("run", "needs a job file"),
        ("run absent.yaml", "absent.yaml: No such file"),
        ("run .", "Is a directory"),
        ("job.yaml", "unknown command or task 'job.yaml'"),
        ("help imago", "the tasks are: image"),
        ("image photo.png", "'photo.png' is not key=value"),
        ("image =3", "not key=value"),
        ("image alpha=1 alpha=2", "repeated key 'alpha'"),
        ("image data=a.png", "'output' is required"),
        ("image output=x.h5 smoothnes=1", "'smoothnes'; the nearest valid key is 'smoothness'"),
        ("image output=x.h5 data=a.h5 data.nodate=0", "the nearest valid key is 'nodata'"),
        ("image output=x.h5 data.nodata=0", "'file' is required"),
        ("image output=x.h5 alpha.x=1", "alpha must be a number >= 0, not a map"),
    ],
)
def test_a_bad_command_line(refused, words, cause):
    assert cause in refused(2, *words.split())


def test_a_gpu_that_is_asked_for_is_never_replaced_by_the_cpu(refused, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    save("a.h5", a=noise(3, 4))
    message = refused(4, "image", "data=a.h5", "output=x.h5", "device=cuda")
    assert "cuda" in message.lower() or "GPU" in message


def test_a_lone_process_starts_no_mpi(run, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_pml", "absent")  # would make MPI_Init fail
    save("a.h5", a=noise(3, 4))
    assert run("image", "data=a.h5", "output=x.h5").summary["ranks"] == 1
