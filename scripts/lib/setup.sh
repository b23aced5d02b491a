# shellcheck shell=bash
# The set-up that the scripts share. Source it from the top of the checkout.

source scripts/lib/requirements.sh
source scripts/lib/apt.sh
source scripts/lib/conda.sh

say() { echo "==> $*" >&2; }
die() {
    echo "error: $*" >&2
    exit 1
}

list_missing() {
    local names
    printf -v names '%s, ' "${missing[@]}"
    echo "${names%, }"
}

# install_missing GROUP... meets the groups' requirements: with what is there, else with apt, else
# with conda-forge. A checkout that has a conda environment stays with it.
install_missing() {
    [[ ! -f $conda_stamp ]] || use_conda_env
    survey "$@"
    ((${#missing[@]})) || return 0
    say "Missing: $(list_missing)."
    if [[ ! -f $conda_stamp ]] && can_use_apt; then
        apt_install "${apt_packages[@]}"
        survey "$@"
        ((${#missing[@]})) || return 0
        say "This system's packages do not provide: $(list_missing)."
    fi
    conda_install "${conda_packages[@]}"
    use_conda_env
    survey "$@"
    ((${#missing[@]} == 0)) || die "Still missing: $(list_missing). See docs/building.md."
}

gpu_lacks_toolkit() { [[ -e /dev/nvidiactl ]] && ! find_nvcc >/dev/null; }

build_directory() {
    if [[ $1 == default ]]; then echo build; else echo "build-$1"; fi
}

# configure PRESET [CMAKE_OPTION...]
configure() {
    local preset=$1 directory nvcc
    directory=$(build_directory "$preset")
    # CMake would keep the compiler and libraries that it found before the installation.
    if [[ $conda_stamp -nt $directory/CMakeCache.txt ]]; then
        rm -rf "$directory/CMakeCache.txt" "$directory/CMakeFiles"
    fi
    if nvcc=$(find_nvcc); then
        export CUDACXX=$nvcc
    elif gpu_lacks_toolkit; then
        say "This machine has an NVIDIA GPU but no CUDA toolkit (nvcc), so only the CPU is used."
        say "To use the GPU, install the toolkit from developer.nvidia.com/cuda-downloads and run this again."
    fi
    cmake --preset "$preset" "${@:2}"
}

# build PRESET [CMAKE_OPTION...]
build() {
    say "Building into $(build_directory "$1")/"
    configure "$@"
    cmake --build --preset "$1"
}
