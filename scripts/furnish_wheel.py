"""Gives an unpacked wheel the data and the licences of the libraries that it carries, and prints what those are."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# Libraries that GDAL can use are installed in these folders, or below them.
LIBRARY_FOLDERS = ("/usr/lib/", "/lib/")


def output_of(*words: str) -> str:
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()


def package_of(pattern: str) -> str:
    owners = [line.split(": ") for line in output_of("dpkg-query", "--search", pattern).splitlines()]
    return next(name.partition(":")[0] for name, path in owners if path.startswith((*LIBRARY_FOLDERS, pattern)))


def licence_in(notice: str) -> str:
    """That of most files, in Debian's format. A notice in prose is known by the common licences that it names."""
    of_most = re.search(r"^Files:\s+\*\s*$.*?^License: *([^\n]+)", notice, re.MULTILINE | re.DOTALL)
    named = sorted(set(re.findall(r"common-licenses/([\w.-]*\w)", notice)))
    return of_most[1].strip() if of_most else "see its notice" + (f", which names {', '.join(named)}" if named else "")


def main(wheel: Path) -> None:
    data = {"gdal": Path(output_of("gdal-config", "--datadir")), "proj": Path("/usr/share/proj")}
    sizes: dict[str, int] = defaultdict(int)
    for name, folder in data.items():
        shutil.copytree(folder, wheel / "ogrcut/data" / name)
        sizes[f"{name}-data"] = sum(file.stat().st_size for file in folder.rglob("*"))
    for library in (wheel / "ogrcut.libs").iterdir():
        without_hash = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name, count=1)
        sizes[package_of(f"*/{without_hash}")] += library.stat().st_size

    licences = next(wheel.glob("*.dist-info")) / "licenses/bundled"
    shutil.copytree("/usr/share/common-licenses", licences / "common-licenses")
    lines = ["| Package | Version | MB | Licence |", "|---|---|---|---|"]
    for package, size in sorted(sizes.items()):
        notice = Path("/usr/share/doc", package, "copyright")
        if not notice.exists():
            sys.exit(f"{notice} is missing, and the wheel must carry it; reinstall {package} with its documents")
        shutil.copyfile(notice, licences / f"{package}.txt")
        version = output_of("dpkg-query", "--show", "--showformat=${Version}\n", package).splitlines()[0]
        lines.append(f"| {package} | {version} | {size / 1e6:.1f} | {licence_in(notice.read_text(errors='replace'))} |")
    (licences / "README.md").write_text("\n".join(lines) + "\n")
    print("\n".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
