"""Gives an unpacked wheel the data and the licences of the libraries that it carries, and prints what those are.

    furnish_wheel.py FOLDER SYSTEM PREFIX MODULE

MODULE is the native module as it was built, before its libraries were renamed.
"""

import sys
from pathlib import Path

import libraries
import licences


def main(wheel: Path, system: str, prefix: Path, module: Path) -> None:
    files = libraries.copy_data(prefix, wheel / "ogrcut/data") + libraries.needed_by(module, system, prefix)
    print(licences.write(next(wheel.glob("*.dist-info")) / "licenses/bundled", files, prefix), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
