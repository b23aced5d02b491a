# shellcheck shell=bash
# Installs system packages, as root or through sudo.

can_use_apt() {
    has_command apt-get || return
    ((EUID == 0)) && return
    has_command sudo || return
    sudo -n -l apt-get >/dev/null 2>&1 && return
    # Only administrators are asked for a password: sudo reports anyone else who tries.
    [[ -t 0 && " $(id -nG) " == *' '@(sudo|admin)' '* ]] && sudo -v
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    say "Installing with apt: $*"
    # One unreachable source, which may be unrelated, fails the whole update.
    "${apt[@]}" update || say "Some package lists could not be updated; trying those at hand."
    "${apt[@]}" install -y --no-install-recommends "$@" || die "apt could not install the packages."
}
