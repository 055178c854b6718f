# Sourced after ../setup.sh, by the scripts that build an archive or a wheel.
# shellcheck shell=bash disable=SC2034,SC2154

source "$root/scripts/windows/setup.sh"

profile=${OGRCUT_PROFILE:-release}
this_system=$([ "$(uname)" = Darwin ] && echo macos || echo linux)

# prepare_for SYSTEM: Cargo then builds for it into $built, with the libraries in $prefix, and the packing tools are on PATH.
prepare_for() {
  local tools=$target/bundle-venv
  need_rust
  need_python "$tools" "$root/scripts/bundle/requirements.txt"
  if [ "$1" = windows ]; then
    need_windows_toolchain
    # The notices for the libraries of rasterio's wheel are Debian's.
    [ -n "${OGRCUT_WINDOWS_PREFIX:-}" ] || apt_install libgdal-dev libtinyxml2-dev curl openssl
    prefix=$windows_prefix built=$windows_build
  elif [ "$1" != "$this_system" ]; then
    give_up "This machine can build for $this_system or windows, and not for $1."
  elif [ -z "${OGRCUT_PREFIX:-}" ] && ! has dpkg-query; then
    give_up "The libraries and their licences come from Debian, Ubuntu or conda-forge. Set OGRCUT_PREFIX to a new folder."
  else
    need_libraries
    prefix=${OGRCUT_PREFIX:-/usr} built=$target
  fi
  built=$built/${profile/#dev/debug}
  # They come before a conda environment, which may have a Python of its own.
  export PATH=$tools/bin:$PATH
}
