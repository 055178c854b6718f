"""The libraries and data that a program needs, as found in a prefix: a conda environment, or `/usr`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pefile

# Every machine has its own of these: glibc, the libraries of Windows 10, and the Python that loads our module.
OF_LINUX = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|anl|mvec)\.so.*")
OF_WINDOWS = re.compile(
    r"(api-ms-win-.*|advapi32|bcrypt|bcryptprimitives|crypt32|dbghelp|dnsapi|gdi32|iphlpapi|kernel32|msvcrt|ncrypt|normaliz"
    r"|ntdll|odbc32|odbccp32|ole32|oleaut32|psapi|rpcrt4|secur32|shell32|shlwapi|ucrtbase|user32|userenv|version|winhttp"
    r"|wldap32|ws2_32|wsock32|python3)\.dll"
)


def output_of(*words: str | Path, **variables: str) -> str:
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, env=os.environ | variables)
    return done.stdout.strip()


def files_of(prefix: Path) -> Path:
    """The folder that has `bin`, `lib` and `share`."""
    return prefix / "Library" if (prefix / "Library").is_dir() else prefix


def copy_data(prefix: Path, folder: Path) -> list[Path]:
    """Copies GDAL's and PROJ's data, and returns the files that were copied."""
    sources = [files_of(prefix) / "share" / name for name in ("gdal", "proj")]
    for source in sources:
        shutil.copytree(source, folder / source.name)
    return [file for source in sources for file in source.rglob("*") if file.is_file()]


def _closure(program: Path, folder: Path, imports_of: Callable[[Path], list[str]]) -> list[Path]:
    present = {file.name.lower(): file for file in folder.iterdir()}
    needed = [program]
    for file in needed:
        for name in imports_of(file):
            if name.lower() not in present:
                sys.exit(f"{file.name} needs {name}, which is not in {folder}")
            if present[name.lower()] not in needed:
                needed.append(present[name.lower()])
    return needed[1:]


def _windows_imports(file: Path) -> list[str]:
    with pefile.PE(file, fast_load=True) as image:
        image.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
        names = [entry.dll.decode() for entry in getattr(image, "DIRECTORY_ENTRY_IMPORT", [])]
    return [name for name in names if not OF_WINDOWS.fullmatch(name.lower())]


def _macos_imports(file: Path) -> list[str]:
    paths = re.findall(r"^\t(.+) \(", output_of("otool", "-L", file), re.MULTILINE)
    return [path.removeprefix("@rpath/") for path in paths if not path.startswith(("/usr/lib/", "/System/"))]


def needed_by(program: Path, system: str, prefix: Path) -> list[Path]:
    """All that the program loads and the system may lack, each under the name by which it is loaded."""
    if system == "windows":
        return _closure(program, files_of(prefix) / "bin", _windows_imports)
    if system == "macos":
        return _closure(program, prefix / "lib", _macos_imports)
    found = re.findall(
        r"^\s*(\S+) => (.+?)(?: \(0x.*)?$", output_of("ldd", program, LD_LIBRARY_PATH=f"{prefix}/lib"), re.M
    )
    if missing := [name for name, path in found if path == "not found"]:
        sys.exit(f"{program.name} needs {', '.join(missing)}, which {prefix} lacks")
    return [Path(path) for name, path in found if not OF_LINUX.fullmatch(Path(name).name)]


def macos_rpaths(file: Path) -> set[str]:
    return set(re.findall(r"^\s+path (.+) \(offset", output_of("otool", "-l", file), re.MULTILINE))
