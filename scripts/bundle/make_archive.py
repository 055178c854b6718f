"""Packs a program with its libraries, their data and their licences, and prints the archive's name.

    make_archive.py PROGRAM SYSTEM PREFIX FOLDER

The program finds its libraries by their place relative to it, and before any others. It looks for its data itself.
"""

import platform
import re
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import libraries
import licences
from libraries import output_of


def relocate(program: Path, folder: Path, system: str) -> None:
    """Makes a program load from `folder`, which is ../lib. Windows looks beside the program by itself."""
    if system == "linux":
        # An RPATH comes before LD_LIBRARY_PATH, and also serves the libraries, unless they have a path of their own.
        output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", program)
        for library in folder.iterdir():
            if output_of("patchelf", "--print-rpath", library):
                output_of("patchelf", "--remove-rpath", library)
    elif system == "macos":
        for path in libraries.macos_rpaths(program):
            output_of("install_name_tool", "-delete_rpath", path, program)
        output_of("install_name_tool", "-add_rpath", "@executable_path/../lib", program)
        output_of("codesign", "--force", "--sign", "-", program)


def lay_out(top: Path, built: Path, system: str, prefix: Path) -> None:
    program, folder = top / "bin" / built.name, top / ("bin" if system == "windows" else "lib")
    for made in program.parent, folder:
        made.mkdir(parents=True, exist_ok=True)
    shutil.copy(built, program)
    output_of("x86_64-w64-mingw32-strip" if system == "windows" else "strip", program)
    needed = libraries.needed_by(built, system, prefix)
    for library in needed:
        shutil.copyfile(library, folder / library.name)
    relocate(program, folder, system)
    data = libraries.copy_data(prefix, top / "share/ogrcut")
    print(licences.write(top / "licenses", needed + data, prefix), end="", file=sys.stderr)
    shutil.copy(licences.ROOT / "LICENSE", top)


def main(built: Path, system: str, prefix: Path, out: Path) -> None:
    version = re.findall(r'^version = "(.+)"', (licences.ROOT / "Cargo.toml").read_text(), re.MULTILINE)[0]
    name = f"ogrcut-{version}-{system}-{'x86_64' if system == 'windows' else platform.machine()}"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, name)
        lay_out(top, built, system, prefix)
        if system == "windows":
            archive = Path(shutil.make_archive(str(out / name), "zip", scratch, name))
        else:
            archive = out / f"{name}.tar.gz"
            with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
                packed.add(top, name)
        unpacked = sum(file.stat().st_size for file in top.rglob("*"))
    print(f"{archive.stat().st_size / 1e6:.0f} MB, and {unpacked / 1e6:.0f} MB once unpacked", file=sys.stderr)
    print(archive)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
