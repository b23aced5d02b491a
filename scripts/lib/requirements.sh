# shellcheck shell=bash
# What Parhelion needs, how to tell that it is there, and the packages that bring it.

# The columns: group | name | test | Debian and Ubuntu packages | conda-forge packages
# conda's GCC is 12 because every CUDA from 12.0 to 13 accepts it.
requirements='
program | CMake 3.22    | has_cmake              | cmake                      | cmake>=3.22
program | Ninja         | has_command ninja      | ninja-build                | ninja
program | C with OpenMP | has_header omp.h       | gcc libc6-dev              | gcc=12 conda-gcc-specs binutils
program | C++ for nvcc  | has_cxx_for_nvcc       | g++                        | gxx=12
program | pkg-config    | has_command pkg-config | pkg-config                 | pkg-config
program | Open MPI      | has_mpi                | libopenmpi-dev openmpi-bin | openmpi
program | ssh for MPI   | has_remote_shell       | openssh-client             | openssh
program | parallel HDF5 | has_parallel_hdf5      | libhdf5-openmpi-dev        | hdf5=*=mpi_openmpi*
program | OpenBLAS      | has_library openblas   | libopenblas-dev            | openblas>=0.3.20 libblas=*=*openblas
program | libyaml       | has_library yaml-0.1   | libyaml-dev                | yaml
program | libpng        | has_library libpng     | libpng-dev                 | libpng zlib
program | PETSc 3.17    | has_petsc              | petsc-dev                  | petsc=*=real*
tests   | cmocka        | has_library cmocka     | libcmocka-dev              | cmocka
tests   | SuiteSparse   | has_cholmod            | libsuitesparse-dev         | suitesparse
tests   | NumPy         | has_module numpy       | python3-numpy              | numpy
tests   | SciPy         | has_module scipy       | python3-scipy              | scipy
tests   | h5py          | has_module h5py        | python3-h5py               | h5py
tests   | PyYAML        | has_module yaml        | python3-yaml               | pyyaml
tests   | Pillow        | has_module PIL         | python3-pil                | pillow
tests   | pytest        | has_module pytest      | python3-pytest             | pytest
tests   | Hypothesis    | has_module hypothesis  | python3-hypothesis         | hypothesis
'

# survey GROUP... tests the groups' requirements. It sets `missing` to the names of those that are
# not met, `apt_packages` to their packages, and `conda_packages` to the packages of all, because
# libraries that are built on different MPIs must not be mixed.
survey() {
    local group name test apt conda words
    missing=() apt_packages=() conda_packages=()
    while IFS='|' read -r group name test apt conda; do
        [[ " $* " == *" ${group%% *} "* ]] || continue
        read -ra words <<<"$conda"
        conda_packages+=("${words[@]}")
        read -ra words <<<"$test"
        "${words[@]}" </dev/null >/dev/null 2>&1 && continue
        read -r name <<<"$name"
        missing+=("$name")
        read -ra words <<<"$apt"
        apt_packages+=("${words[@]}")
    done <<<"$requirements"
}

has_command() { command -v "$1" >/dev/null; }
has_library() { pkg-config --exists "$1"; }
has_header() { "${CC:-cc}" -fopenmp -E -include "$1" -x c /dev/null; }
has_module() { finds_modules "$(test_python)" "$1"; }
has_mpi() { has_command mpicc && has_command mpirun; }
has_cholmod() { has_header suitesparse/cholmod.h || has_header cholmod.h; }
has_cxx_for_nvcc() { ! find_nvcc || has_command "${CUDAHOSTCXX:-g++}"; }

# Open MPI 4 does not start without one, even on a single machine.
has_remote_shell() { has_command ssh || has_command rsh; }

has_gpu() { compgen -G '/dev/nvidia[0-9]*' >/dev/null || nvidia-smi -L >/dev/null 2>&1; }

# is_at_least VERSION PROGRAM compares with the first version number that the program prints.
is_at_least() {
    [[ $("$2" --version 2>/dev/null) =~ [0-9]+\.[0-9]+ ]] &&
        printf '%s\n' "$1" "${BASH_REMATCH[0]}" | sort -CV
}

has_cmake() { is_at_least 3.22 cmake; }

has_parallel_hdf5() {
    has_command h5pcc || [[ $(h5cc -showconfig) == *'Parallel HDF5: '@(yes|ON)* ]]
}

has_petsc() {
    has_library "PETSc >= 3.17" || [[ -f ${PETSC_DIR:-}/${PETSC_ARCH:-}/lib/pkgconfig/PETSc.pc ]]
}

finds_modules() {
    "$1" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "${@:2}"
}

# The first python3 on PATH if it has every module of the table; else the one that apt's serve.
test_python() {
    local modules
    mapfile -t modules < <(sed -n 's/.*| has_module \([^ ]*\).*/\1/p' <<<"$requirements")
    if finds_modules python3 "${modules[@]}" 2>/dev/null; then
        python3 -c 'import sys; print(sys.executable)'
    else
        echo /usr/bin/python3
    fi
}

# NVIDIA's installer does not put the toolkit on PATH, and a distribution's own may be too old.
find_nvcc() {
    local nvcc
    for nvcc in "${CUDACXX:-}" nvcc "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
        is_at_least 12.0 "$nvcc" && command -v "$nvcc" && return
    done
}
