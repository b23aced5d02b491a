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

build_directory() {
    if [[ $1 == default ]]; then echo build; else echo "build-$1"; fi
}

built_with_cuda() { [[ -f $(build_directory "$1")/lib/parhelion_cuda.so ]]; }

# configure PRESET [CMAKE_OPTION...]
configure() {
    local directory options=("${@:2}")
    directory=$(build_directory "$1")
    # CMake would keep the compiler and libraries that it found before the installation.
    if [[ $conda_stamp -nt $directory/CMakeCache.txt ]]; then
        rm -rf "$directory/CMakeCache.txt" "$directory/CMakeFiles"
    fi
    # It would also never look again for a toolkit that it once missed.
    if grep -qs '^CMAKE_CUDA_COMPILER:.*NOTFOUND' "$directory/CMakeCache.txt"; then
        options+=(-UCMAKE_CUDA_COMPILER)
    fi
    # `false` keeps CMake from choosing a toolkit that is too old.
    CUDACXX=$(find_nvcc || echo false) cmake --preset "$1" "${options[@]}"
}

# build PRESET [CMAKE_OPTION...]
build() {
    say "Building into $(build_directory "$1")/"
    configure "$@"
    cmake --build --preset "$1"
    if [[ $1 == default ]] && has_gpu && ! built_with_cuda "$1"; then
        say "There is an NVIDIA GPU, but no working CUDA toolkit (12 or newer): jobs need device=cpu."
        say "To use the GPU, install the toolkit and run this script again."
    fi
}
