# Sourced by the other scripts: installs what is missing, and points the build at GDAL and GEOS.
# OGRCUT_PREFIX names a conda environment to build against in place of the system's libraries.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
newest_bindings=3.12

has() { command -v "$1" >/dev/null; }

give_up() {
  echo "$*" >&2
  exit 1
}

apt_install() {
  local missing=() as_root=() package
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"; } >&2 ||
    give_up "Could not install them. As root, run: apt-get install ${missing[*]}"
}

# conda_install PREFIX PACKAGE...
conda_install() {
  local prefix=$1 conda action=create
  shift
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  [ ! -d "$prefix/conda-meta" ] || action=install
  "$conda" "$action" -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

has_libraries() {
  has gdal-config && has geos-config && has pkg-config && has cc
}

need_libraries() {
  if [ -n "${OGRCUT_PREFIX:-}" ]; then
    [ -x "$OGRCUT_PREFIX/bin/gdal-config" ] || conda_install "$OGRCUT_PREFIX" 'libgdal-pg>=3.13' geos ||
      give_up "Could not put GDAL and GEOS in $OGRCUT_PREFIX; that takes micromamba, mamba or conda."
    target=$target/conda
    export CARGO_TARGET_DIR=$target PATH=$OGRCUT_PREFIX/bin:$PATH GEOS_LIB_DIR=$OGRCUT_PREFIX/lib
    export SQLITE3_LIB_DIR=$OGRCUT_PREFIX/lib
    export PROJ_DATA=$OGRCUT_PREFIX/share/proj GDAL_DATA=$OGRCUT_PREFIX/share/gdal GDAL_DRIVER_PATH=$OGRCUT_PREFIX/lib/gdalplugins
    export RUSTFLAGS="${RUSTFLAGS:-} -C link-arg=-Wl,-rpath,$OGRCUT_PREFIX/lib"
    export RUSTDOCFLAGS=$RUSTFLAGS
    GEOS_VERSION=$(geos-config --version)
    export GEOS_VERSION
  elif has_libraries; then
    :
  elif has apt-get; then
    apt_install libgdal-dev libgeos-dev libsqlite3-dev pkg-config build-essential
  elif has brew; then
    brew install gdal geos pkgconf >&2
  elif has micromamba || has mamba || has conda; then
    OGRCUT_PREFIX=$target/conda-forge need_libraries
    return
  else
    give_up "Install GDAL 3.6 or later and GEOS 3.11 or later with their headers, pkg-config and a C compiler."
  fi

  # A process must have one SQLite, or its locks are lost: the one that GDAL uses, which on macOS is not the system's.
  if [ -z "${OGRCUT_PREFIX:-}" ] && has brew; then
    SQLITE3_LIB_DIR=$(brew --prefix sqlite)/lib
    export SQLITE3_LIB_DIR
  fi

  local version
  version=$(gdal-config --version | cut -d. -f1,2)
  if [ "$(printf '3.6\n%s\n' "$version" | sort -V | head -1)" != 3.6 ]; then
    give_up "GDAL $version is older than 3.6. Set OGRCUT_PREFIX to a new folder, and conda-forge's is installed there."
  fi
  # GDAL's C API only grows, so the newest bindings that gdal-sys has also serve later releases.
  version=$(printf '%s\n%s\n' "$newest_bindings" "$version" | sort -V | head -1)
  if [ -n "${OGRCUT_PREFIX:-}" ] || [ "$version" = "$newest_bindings" ]; then
    GDAL_HOME=$(gdal-config --prefix)
    export GDAL_HOME GDAL_VERSION=$version.0
  fi
}

need_rust() {
  has cargo || PATH=$PATH:$HOME/.cargo/bin
  has cargo || { has brew && brew install rust >&2; } || give_up "Install Rust 1.95 or later, from https://rustup.rs"
}

# need_python FOLDER REQUIREMENTS: a virtual environment with those packages.
need_python() {
  cmp -s "$2" "$1/requirements.txt" && return
  python3 -c 'import ensurepip' 2>/dev/null || { has apt-get && apt_install python3-venv; } || give_up "Install Python 3.11 or later."
  python3 -m venv "$1"
  "$1/bin/pip" install -q -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}
