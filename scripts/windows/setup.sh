# Sourced after ../setup.sh: prepares Debian or Ubuntu to build for 64-bit Windows with MinGW, and to run the result under Wine.
# OGRCUT_WINDOWS_PREFIX names a conda environment for win-64 whose GDAL is used, and which is made if it is not there.
# Without it, the libraries are those of rasterio's wheel.
# shellcheck shell=bash disable=SC2154

triple=x86_64-pc-windows-gnu
mingw=x86_64-w64-mingw32
windows=$target/windows
windows_prefix=${OGRCUT_WINDOWS_PREFIX:-$windows/libraries}

# conda_install_for_windows PREFIX PACKAGE...
conda_install_for_windows() {
  CONDA_SUBDIR=win-64 conda_install "$@" || give_up "Could not install ${*:2} for Windows; that takes micromamba, mamba or conda."
}

# pip_install_for_windows FOLDER PACKAGE...
pip_install_for_windows() {
  python3 -m pip install -q --no-compile --platform win_amd64 --python-version 3.12 --ignore-requires-python \
    --only-binary :all: --upgrade --target "$@" >&2
}

# Lays the wheel's libraries out as conda does, beside the C++ runtime, which the wheel leaves to Python.
unpack_rasterio() {
  local wheel=$windows/rasterio library=$windows_prefix/Library
  conda_install_for_windows "$windows_prefix" --no-deps vc14_runtime
  # The GEOS in 1.5.2 is miscompiled, and crashes in snap-rounding: https://github.com/libgeos/geos/issues/1449
  pip_install_for_windows "$wheel" --no-deps rasterio==1.5.0
  mkdir -p "$library/bin" "$library/share"
  mv "$wheel"/rasterio.libs/*.dll "$library/bin"
  mv "$wheel/rasterio/gdal_data" "$library/share/gdal"
  mv "$wheel/rasterio/proj_data" "$library/share/proj"
  rm -r "$wheel"
}

need_windows_libraries() {
  local imports=$windows/imports/${windows_prefix//\//_} name dll
  if [ ! -d "$windows_prefix/Library/share/proj" ]; then
    if [ -n "${OGRCUT_WINDOWS_PREFIX:-}" ]; then
      conda_install_for_windows "$windows_prefix" libgdal-core geos
    else
      unpack_rasterio
    fi
  fi
  mkdir -p "$imports"
  for name in gdal geos_c sqlite3; do
    dll=$(find "$windows_prefix/Library/bin" -name "$name.dll" -o -name "$name-*.dll")
    [ ! -e "$imports/lib$name.dll.a" ] || continue
    gendef - "$dll" >"$imports/$name.def" 2>/dev/null
    (cd "$imports" && "$mingw-dlltool" -d "$name.def" -D "$(basename "$dll")" -l "lib$name.dll.a")
  done
  export GDAL_LIB_DIR=$imports GEOS_LIB_DIR=$imports SQLITE3_LIB_DIR=$imports
  export GDAL_DYNAMIC=1 GDAL_VERSION=$newest_bindings.0 GEOS_VERSION=3.11.0
}

# Where rustup cannot add the target, the standard library is built from conda-forge's copy of its source.
need_windows_target() {
  [ ! -d "$(rustc --print target-libdir --target $triple)" ] || return 0
  if [ ! -d "$windows/rust/lib" ]; then
    ! rustup target add $triple 2>/dev/null || return 0
    conda_install "$windows/rust" --no-deps "rust-src=$(rustc --version | cut -d' ' -f2)" ||
      give_up "Add Rust's target for Windows: rustup target add $triple"
  fi
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
  export __CARGO_TESTS_ONLY_SRC_ROOT=$windows/rust/lib/rustlib/src/rust/library
}

# From here on, Cargo builds for Windows, into $windows_build.
need_windows_toolchain() {
  has apt-get || give_up "Building for Windows takes Debian or Ubuntu."
  need_rust
  apt_install gcc-mingw-w64-x86-64-posix mingw-w64-tools build-essential
  need_windows_target
  need_windows_libraries
  export CARGO_TARGET_DIR=$windows/build CARGO_BUILD_TARGET=$triple
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=$mingw-gcc-posix CC_x86_64_pc_windows_gnu=$mingw-gcc-posix
  # shellcheck disable=SC2034
  windows_build=$CARGO_TARGET_DIR/$triple
}

need_wine() {
  # Without its preloader, Wine now and then finds an address taken, and fails to start a program.
  apt_install wine wine64 wine64-preloader gcc-mingw-w64-x86-64-posix
  export WINEPREFIX=$windows/wine WINEDEBUG=-all,err+module WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=;ucrtbase=n,b' LC_ALL=C.UTF-8
  local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ ! -e "$random" ] || return 0
  mkdir -p "$windows"
  wine wineboot --init >/dev/null 2>&1
  # Wine's own C runtime lacks functions that netCDF and NumPy call, so it gets that of Windows.
  conda_install_for_windows "$windows/ucrt" --no-deps ucrt
  cp --remove-destination "$windows/ucrt/ucrtbase.dll" "$(dirname "$random")"
  # Rust takes its random numbers from a library that Windows 10 has, and Wine 8 lacks.
  [ -e "$random" ] || "$mingw-gcc-posix" -shared -x c - -o "$random" -ladvapi32 <<'END'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
END
}

# Lets programs that Cargo has built run under Wine, where they have no libraries beside them.
lend_libraries_to_wine() {
  local library=Z:$windows_prefix/Library
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
  export WINEPATH=$library/bin PROJ_DATA=$library/share/proj GDAL_DATA=$library/share/gdal
}
