"""The notices of all that an archive or a wheel carries, and a table of them.

A file's notice comes from the conda or Debian package that has the file. A file with no notice fails the build.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from libraries import output_of

ROOT = Path(__file__).resolve().parents[2]
# rasterio's wheel has no notices for its libraries, so each gets that of Debian's package of the same project.
IN_RASTERIO = {
    "lerc": "liblerc4",
    "freexl": "libfreexl1",
    "gdal": "gdal-data",
    "geos": "libgeos-dev",
    "geotiff": "libgeotiff-dev",
    "gif": "libgif-dev",
    "hdf5": "libhdf5-dev",
    "iconv": "libc6",
    "jpeg": "libjpeg-dev",
    "json-c": "libjson-c-dev",
    "libcrypto": "openssl",
    "libssl": "openssl",
    "libcurl": "curl",
    "libexpat": "libexpat1",
    "liblzma": "liblzma5",
    "libpng": "libpng-dev",
    "libpq": "libpq5",
    "libsharpyuv": "libwebp-dev",
    "libwebp": "libwebp-dev",
    "libxml2": "libxml2",
    "minizip": "libminizip-dev",
    "netcdf": "libnetcdf-dev",
    "openjp2": "libopenjp2-7",
    "pcre2": "libpcre2-8-0",
    "proj": "proj-data",
    "qhull": "libqhull-dev",
    "spatialite": "libspatialite-dev",
    "sqlite3": "libsqlite3-0",
    "szip": "libaec0",
    "tiff": "libtiff-dev",
    "tinyxml2": "libtinyxml2-dev",
    "zlib": "zlib1g",
    "zstd": "libzstd1",
}


class Package(NamedTuple):
    name: str
    version: str
    licence: str
    notices: tuple[Path, ...]


def _licence_in(notice: str) -> str:
    """That of most files, in Debian's format. A notice in prose is known by the common licences that it names."""
    of_most = re.search(r"^Files:\s+\*\s*$.*?^License: *([^\n]+)", notice, re.MULTILINE | re.DOTALL)
    named = sorted(set(re.findall(r"common-licenses/([\w.-]*\w)", notice)))
    return of_most[1].strip() if of_most else "see its notice" + (f", which names {', '.join(named)}" if named else "")


def _debian_package(name: str) -> Package:
    notice = Path("/usr/share/doc", name, "copyright")
    if not notice.exists():
        sys.exit(f"{notice} is missing, and must be carried; install {name} with its documents")
    version = output_of("dpkg-query", "--show", "--showformat=${Version}\n", name).splitlines()[0]
    return Package(name, version, _licence_in(notice.read_text(errors="replace")), (notice,))


def _debian_owners() -> dict[str, str]:
    """By path. Packages name some files under /lib and others under /usr/lib, which are one folder."""
    lists = Path("/var/lib/dpkg/info").glob("*.list")
    return {
        path.removeprefix("/usr"): file.stem.partition(":")[0]
        for file in lists
        for path in file.read_text(errors="replace").splitlines()
    }


def _conda_owners(prefix: Path) -> dict[Path, Package]:
    owners: dict[Path, Package] = {}
    for file in prefix.glob("conda-meta/*.json"):
        record = json.loads(file.read_text())
        notices = sorted(filter(Path.is_file, Path(record["extracted_package_dir"], "info/licenses").rglob("*")))
        package = Package(record["name"], record["version"], record["license"], tuple(notices))
        owners |= {prefix / path: package for path in record["files"]}
    return owners


def _sizes_by_package(files: Iterable[Path], prefix: Path) -> Counter[Package]:
    in_conda, in_debian = _conda_owners(prefix), _debian_owners()
    sizes: Counter[Package] = Counter()
    of_debian: Counter[str] = Counter()
    of_rasterio: Counter[str] = Counter()
    for file in files:
        size = file.stat().st_size
        without_hash = file.with_stem(file.stem.rpartition("-")[0] or file.stem)
        project = file.parent.name if file.suffix != ".dll" else file.name.lower()
        if package := in_conda.get(file) or in_conda.get(without_hash):
            sizes[package] += size
        elif name := in_debian.get(str(file.resolve()).removeprefix("/usr")):
            of_debian[name] += size
        elif name := next((known for known in IN_RASTERIO if project.startswith(known)), None):
            of_rasterio[name] += size
        else:
            sys.exit(f"No package has {file}, so its licence is not known")
    sizes.update({_debian_package(name): size for name, size in of_debian.items()})
    for name, size in of_rasterio.items():
        sizes[_debian_package(IN_RASTERIO[name])._replace(name=name, version="of rasterio's wheel")] = size
    return sizes


def _crate_notices() -> str:
    """Those of the Rust crates that ogrcut is built from, on any system."""
    manifest = ROOT / "Cargo.toml"
    metadata = json.loads(
        output_of("cargo", "metadata", "-q", "--locked", "--format-version=1", "--manifest-path", manifest)
    )
    texts = []
    for crate in (crate for crate in metadata["packages"] if crate["source"]):
        texts.append(f"==== {crate['name']} {crate['version']}: {crate['license']}")
        folder = Path(crate["manifest_path"]).parent
        files = sorted([*folder.glob("*"), *folder.glob("fonts/*.txt")])
        is_notice = re.compile(r"licen[cs]e.*|copying.*|notice.*|.*\.txt", re.IGNORECASE).fullmatch
        texts += [file.read_text(errors="replace") for file in files if file.is_file() and is_notice(file.name)]
    return "\n\n".join(texts) + "\n"


def write(folder: Path, files: Iterable[Path], prefix: Path) -> str:
    """Fills `folder` with the notices for those `files` of a prefix, and returns its table."""
    folder.mkdir(parents=True)
    lines = ["| Package | Version | MB | Licence |", "|---|---|---|---|"]
    for package, size in sorted(_sizes_by_package(files, prefix).items()):
        text = b"\n".join(notice.read_bytes() for notice in package.notices) or package.licence.encode()
        (folder / f"{package.name}.txt").write_bytes(text)
        if b"/usr/share/common-licenses" in text:
            shutil.copytree("/usr/share/common-licenses", folder / "common-licenses", dirs_exist_ok=True)
        lines.append(f"| {package.name} | {package.version} | {size / 1e6:.1f} | {package.licence} |")
    (folder / "rust-crates.txt").write_text(_crate_notices(), encoding="utf-8")
    table = "\n".join(lines) + "\n"
    (folder / "README.md").write_text(table, encoding="utf-8")
    return table
