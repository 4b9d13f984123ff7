# shellcheck shell=bash
# Finds the programs that the tests need, and installs the missing ones from Debian or conda-forge.

# What Debian does not package is kept here between runs.
programs=${SUBSET_TEST_PROGRAMS:-${XDG_CACHE_HOME:-$HOME/.cache}/subset-test}

say() { echo "test: $*" >&2; }

fail() {
    say "$*"
    exit 1
}

has() { command -v "$1" >/dev/null; }

# debian_install PACKAGE...
debian_install() {
    (($#)) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! has apt-get || ! has "${as_root[0]:-env}"; then
        fail "cannot install packages here; install these and run this again: $*"
    fi
    say "installing $*"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# conda_install FOLDER PACKAGE...: into $programs/FOLDER, unless an earlier run did.
conda_install() {
    local prefix=$programs/$1
    shift
    [[ -f $prefix/packages && $(<"$prefix/packages") == "$*" ]] && return
    has micromamba || fail "micromamba is needed to install $* from conda-forge; put it on PATH"
    say "installing $*"
    rm -rf "$prefix"
    micromamba create -y -q -p "$prefix" -c conda-forge "$@" >/dev/null
    echo "$*" >"$prefix/packages"
}

# Debian keeps PostgreSQL's server programs off PATH, and the other servers in sbin.
extend_path() {
    local newest
    newest=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    [[ ! -x $newest ]] || PATH=${newest%/*}:$PATH
    PATH=$PATH:/usr/sbin
}

install_programs() {
    local -A package_of=(
        [cc]=build-essential
        [chromium]=chromium
        [curl]=curl
        [dot]=graphviz
        [initdb]=postgresql
        [mariadb]=mariadb-client-core
        [mariadbd]=mariadb-server-core
        [openssl]=openssl
        [pgbouncer]=pgbouncer
        [pkg-config]=pkg-config
        [python3]=python3
        [sqlite3]=sqlite3
    )
    local program missing=()
    extend_path
    for program in "${!package_of[@]}"; do
        has "$program" || missing+=("${package_of[$program]}")
    done
    pkg-config --exists sqlite3 2>/dev/null || missing+=(libsqlite3-dev)
    debian_install "${missing[@]}"
    extend_path

    conda_install mysql mysql-server mysql-client
    conda_install seaweedfs seaweedfs
}
