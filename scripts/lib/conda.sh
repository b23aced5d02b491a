# shellcheck shell=bash
# Keeps a conda-forge environment inside the checkout, for those who cannot use apt.

conda_root=$PWD/.conda
conda_env=$conda_root/env
# Written last, so that an interrupted installation is not taken for a finished one.
conda_stamp=$conda_root/installed

use_conda_env() {
    export PATH=$conda_env/bin:$PATH
    export CC=$conda_env/bin/gcc CXX=$conda_env/bin/g++
    export CMAKE_PREFIX_PATH=$conda_env
    export PKG_CONFIG_LIBDIR=$conda_env/lib/pkgconfig:$conda_env/share/pkgconfig
    # This Open MPI loads UCX, whose memory hooks add 0.4 s to every start and serve only networks.
    export UCX_MEM_EVENTS=no
    # These would lead the build to libraries of another MPI.
    unset PKG_CONFIG_PATH PETSC_DIR PETSC_ARCH HDF5_ROOT HDF5_DIR MPI_HOME
}

fetch_micromamba() {
    local target=$1 machine url
    machine=$(uname -m)
    url=https://github.com/mamba-org/micromamba-releases/releases/latest/download
    url+=/micromamba-linux-${machine/x86_64/64}
    say "Fetching micromamba from $url"
    if has_command curl; then
        curl -fsSL -o "$target.part" "$url"
    elif has_command wget; then
        wget -qO "$target.part" "$url"
    else
        python3 -c 'import sys, urllib.request as r; r.urlretrieve(*sys.argv[1:])' "$url" "$target.part"
    fi || die "Could not fetch micromamba. Put micromamba, mamba or conda on PATH, and try again."
    chmod +x "$target.part"
    mv "$target.part" "$target"
}

conda_install() {
    local installer verb=create
    say "Installing from conda-forge into $conda_env: $*"
    mkdir -p "$conda_root"
    for installer in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}" "$conda_root/micromamba"; do
        has_command "$installer" && break
    done
    has_command "$installer" || fetch_micromamba "$installer"
    if [[ -f $conda_stamp ]]; then verb=install; else rm -rf "$conda_env"; fi
    MAMBA_ROOT_PREFIX=$conda_root CONDA_PKGS_DIRS=$conda_root/pkgs \
        "$installer" "$verb" --yes --prefix "$conda_env" --override-channels --channel conda-forge "$@" ||
        die "$installer could not install the packages."
    touch "$conda_stamp"
}
