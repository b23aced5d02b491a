"""Fixtures that run the program as a user does. $PARHELION_PROGRAM says where it is."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from files import AS_READ, folder_contents, load
from tensors import spectral_runner

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PARHELION_PROGRAM", ROOT / "build/bin/parhelion")).resolve()


# Any number of ranks on any machine: as root, on few cores, without ssh or a network.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_plm_rsh_agent": "false",  # must exist, and is never run
    "OMPI_MCA_pml": "ob1",  # looking for faster networks takes time
    "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # containers forbid the others
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_orte_execute_quiet": "1",  # no words of mpirun's own about an exit code
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # nor a wait after it
    "MPIEXEC_TIMEOUT": "300",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NCCL_SOCKET_IFNAME": "lo",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI's own
}
# NCCL refuses two ranks on one GPU, unless it takes them to be on different hosts.
AS_OWN_HOST = ("sh", "-c", 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"', "sh")


class Result(NamedTuple):
    summary: dict  # None if the program printed none
    stderr: str


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def real_data(root):
    """A folder of public data that is not part of the checkout, but within or beside it."""
    for folder in (root / "shared/data", root.parent / "shared/data"):
        if folder.is_dir():
            return folder
    return pytest.skip("no shared/data")


@pytest.fixture(scope="session")
def real_matrices(real_data):
    return real_data / "sparse"


@pytest.fixture(scope="session")
def real_spectra(real_data):
    return real_data / "spectral"


@pytest.fixture(scope="session")
def program():
    return PROGRAM


@pytest.fixture(scope="session")
def built_in(program):
    """What `--version` prints, as a dict: built_in["petsc"] is True or False."""
    return yaml.safe_load(subprocess.check_output([program, "--version"]))


@pytest.fixture(scope="session")
def mpirun():
    """mpirun(ranks) gives the words that start a command on that many ranks."""

    def words(ranks):
        if not shutil.which("mpirun"):
            pytest.skip("no mpirun")
        settings = [f"{name}={value}" for name, value in MPI_SETTINGS.items()]
        return ["env", *settings, "mpirun", "-n", str(ranks)]

    return words


@pytest.fixture
def run(program, mpirun, tmp_path, monkeypatch):
    """run(*words, expect=0) runs the program in tmp_path, where the test itself runs too.

    `ranks` starts that many under mpirun; with `communicator=nccl` they can share one GPU.
    `launcher` holds words that go before the program, on each rank. Other keywords go to
    subprocess.run.
    """
    monkeypatch.chdir(tmp_path)

    def run_program(*words, expect=0, ranks=None, launcher=(), **options):
        command = [*launcher, program, *map(str, words)]
        if ranks:
            hosts = AS_OWN_HOST if "communicator=nccl" in command else ()
            command = [*mpirun(ranks), *hosts, *command]
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=600, check=False, **options
        )
        assert done.returncode == expect, done.stderr
        return Result(yaml.safe_load(done.stdout), done.stderr)

    return run_program


def skip_if_absent(device, built_in):
    """A GPU that is present but unusable is not skipped."""
    if device == "cuda":
        if not built_in["cuda"]:
            pytest.skip("built without CUDA")
        if not any(Path(node).exists() for node in ("/dev/nvidiactl", "/dev/dxg")):
            pytest.skip("no GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, built_in):
    """Each value of the `device` key."""
    skip_if_absent(request.param, built_in)
    return request.param


@pytest.fixture(params=["cpu-mpi", "cuda-mpi", "cuda-nccl"])
def link(request, built_in):
    """The words for each pair of `device` and `communicator`: run(..., *link, ranks=2)."""
    device, communicator = request.param.split("-")
    skip_if_absent(device, built_in)
    return f"device={device}", f"communicator={communicator}"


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
def codes(tmp_path_factory):
    """A file that each rank adds its exit code to, and the launcher that has it do so."""
    path = tmp_path_factory.mktemp("codes") / "codes"
    return path, ("sh", "-c", f'"$@"; echo $? >>{path}', "sh")


@pytest.fixture
def all_refuse(refused, codes):
    """all_refuse(code, *words) is `refused` on three ranks, which all end with that code."""

    def run_refused(code, *words, launcher=()):
        path, recorder = codes
        message = refused(0, *words, ranks=3, launcher=[*recorder, *launcher])
        assert path.read_text().split() == [str(code)] * 3, message
        path.unlink()
        return message

    return run_refused


@pytest.fixture
def read(run):
    """read(array, *words) returns the array as the program sees it."""

    def read_array(array, *words):
        run("image", f"data={array}", *words, *AS_READ, "output=x.h5", "overwrite=1", "device=cpu")
        return load()

    return read_array


@pytest.fixture
def ntf(run):
    """ntf(tensor, *words, **keys) returns the summary and the arrays of the output."""
    return spectral_runner(run, "ntf", "tensor")


@pytest.fixture
def unmix(run):
    """The same for unmix(cube, *words, **keys)."""
    return spectral_runner(run, "unmix", "cube")
