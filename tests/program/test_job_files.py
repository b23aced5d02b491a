"""Job files: as people save them, as they get them wrong, and as the program resolves them."""

import os
from pathlib import Path

import numpy as np
import pytest
import yaml
from files import load, noise, save

JOB = """\
task: image
data: a.h5
smoothness: 0.25
keep_alpha: true
device: cpu
output: x.h5
"""


@pytest.fixture(autouse=True)
def _data(run):
    save("a.h5", a=noise(5, 6))


def resolved(path="x.h5"):
    return yaml.safe_load(load(path, "job"))


@pytest.mark.parametrize(
    "content",
    [
        JOB.replace("\n", "\r\n").encode(),
        JOB.encode("utf-8-sig"),
        JOB.encode("utf-16"),
        JOB.rstrip().encode(),
        f"# café\n---\n{JOB}\n---\n".encode(),
        JOB.replace("0.25", "25e-2").encode(),
        JOB.replace("0.25", "'+.25' # quoted").encode(),
        JOB.replace("true", "True").encode(),
        JOB.replace("true", "yes").encode(),
        JOB.replace("cpu", "CPU").replace("image", "Image").encode(),
        JOB.replace("a.h5", "{file: ./a.h5}").encode(),
        f"{JOB}guide: null\ncompare: None\n".encode(),
    ],
    ids=range(12),
)
def test_another_spelling_is_the_same_job(run, content):
    Path("job.yaml").write_text(JOB)
    run("run", "job.yaml")
    Path("job.yaml").write_bytes(content)
    assert run("run", "job.yaml").summary["stop_reason"] == "already_done"


def test_paths_start_at_the_job_file_or_at_the_working_directory(run, tmp_path):
    folder = Path("jobs [new]: été")
    folder.mkdir()
    save(folder / "b 1: é.h5", b=noise(2, 3))
    (folder / "job.yaml").write_text(JOB.replace("a.h5", "'b *: é.h5:/b'"))
    run("run", folder / "job.yaml")
    assert load(folder / "x.h5").shape == (1, 2, 3)
    run("run", folder / "job.yaml", "data=a.h5", "output=y.h5")
    assert resolved("y.h5")["data"]["file"] == str(tmp_path / "a.h5")


def test_words_override_the_file_in_any_order(run):
    Path("job.yaml").write_text(f"{JOB}guide: a.h5\n")
    words = ["data.window.y=[1, 3]", "data=a.h5:a", "guide=null", "weight_x=2", "smoothness=3"]
    run("run", "job.yaml", *words)
    assert load().shape == (2, 6)
    assert (resolved()["smoothness"], resolved()["weight_x"]) == (3, 2)
    assert "guide" not in resolved()


def test_an_override_leaves_an_alias_of_the_key_alone(run):
    Path("job.yaml").write_text(JOB.replace("a.h5", "&photo {file: a.h5}") + "guide: *photo\n")
    run("run", "job.yaml", "data.scale=2")
    assert resolved()["data"] == resolved()["guide"] | {"scale": 2}
    assert "scale" not in resolved()["guide"]


def test_the_stored_job_repeats_the_run(run):
    run("image", "data=a.h5", "data.bands=[0, 0]", "guide=a.h5", "epsilon=1e-6", "output=x.h5")
    assert resolved()["epsilon"] == 1e-6
    assert resolved()["max_iterations"] == 200
    Path("elsewhere").mkdir()
    Path("elsewhere/job.yaml").write_bytes(load(name="job"))
    assert run("run", "elsewhere/job.yaml").summary["stop_reason"] == "already_done"
    run("run", "elsewhere/job.yaml", "output=y.h5")
    assert np.array_equal(load("y.h5"), load())


@pytest.mark.parametrize("text", ["true", "1e3", 'a: "b" #c', "x\nranks: 9", "é\t\\"])
def test_a_users_text_stays_text(run, tmp_path, text):
    result = run("image", "data=a.h5", f"petsc_options={text}", f"output={text}.h5")
    assert result.summary["output"] == str(tmp_path / f"{text}.h5")
    assert resolved(f"{text}.h5")["petsc_options"] == text


def test_text_that_is_not_utf8_is_refused(refused):
    assert "not UTF-8" in refused(2, "image", "data=a.h5", os.fsdecode(b"output=\xe9.h5"))
    Path("job.yaml").write_bytes(f"{JOB}# café\n".encode("latin-1"))
    assert "job.yaml: not UTF-8" in refused(2, "run", "job.yaml")


LAUGHS = "a0: &a0 [x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(10)
)
MISTAKES = [
    (f"{JOB}Epsilom: 1\n", "job.yaml:7: unknown key 'Epsilom'; the nearest valid key is 'epsilon'"),
    (f"{JOB}guide:\n  file: a.h5\n  scal: 2\n", "job.yaml:9: unknown key 'scal'"),
    (f"{JOB}device: cpu\n", "job.yaml:7: repeated key 'device' (first at job.yaml:5)"),
    (f"{JOB}guide: {{file: a, file: b}}\n", "repeated key 'file'"),
    (JOB.replace("task", "tsak"), "job.yaml:1: unknown key 'tsak'; the nearest valid key is"),
    (JOB.replace("task: image\n", ""), "'task' is required"),
    (JOB.replace("image", "imago"), "job.yaml:1: unknown task 'imago'"),
    (JOB.replace("0.25", "0,25"), "job.yaml:3: smoothness must be a number >= 0, not '0,25'"),
    (JOB.replace("0.25", ""), "smoothness must be a number >= 0, not empty"),
    (JOB.replace("0.25", ".inf"), "not '.inf'"),
    (JOB.replace("true", "maybe"), "must be true or false"),
    (JOB.replace("cpu", "gpu"), "device must be auto, cpu or cuda, not 'gpu'"),
    (JOB.replace("a.h5", "[]"), "data must be an array"),
    (JOB.replace("x.h5", "{name}.h5"), "quote a value that starts with {"),
    (JOB.replace("smoothness", "\tsmoothness"), "job.yaml:3: not valid YAML"),
    (f"{JOB}max_iterations: 2.5\n", "must be a whole number"),
    (f"{JOB}output_range: [1.5, 1.5]\n", "must be [lo, hi] with lo < hi, not [1.5, 1.5]"),
    (f'{JOB}guide: "a.h5\\0"\n', "NUL"),
    (f"{JOB}---\n{JOB}", "job.yaml:8: a second YAML document"),
    ("# nothing\n", "the job is empty"),
    ("- task\n", "lines of `key: value`"),
    ("[a]: b\n", "a key must be a word"),
    ("data: &a [*a]\n", "*a is cyclic"),
    ("data: " + "[" * 100_000, "nested more than 16 deep"),
    (LAUGHS, "more than 100000 values"),
    ("".join(f"k{i}: 1\n" for i in range(300)), "more than 200 keys"),
    (JOB + "#" * 2**20, "at most 1048576 bytes"),
]


@pytest.mark.parametrize(("content", "cause"), MISTAKES, ids=[cause for _, cause in MISTAKES])
def test_a_mistake_is_named(refused, content, cause):
    Path("job.yaml").write_text(content)
    assert cause in refused(2, "run", "job.yaml")
