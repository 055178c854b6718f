"""Whatever a user gives as a raster, as the name of one that GDAL can open."""

import json
import math
import os
import re
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from . import _layers, _native
from ._definition import RASTERS, Command


class Gridded(Protocol):
    """An xarray DataArray, or an open rasterio dataset."""

    @property
    def shape(self) -> Any: ...


Raster: TypeAlias = _layers.Path | Gridded


def remove(folder: str, process: int) -> None:
    if process == os.getpid():
        shutil.rmtree(folder, ignore_errors=True)


class ScratchRaster(os.PathLike[str]):
    """A GeoTIFF that lasts as long as this does. Its name gives columns theirs, and a pickle carries its content."""

    def __init__(self, stem: str, parent: str) -> None:
        os.makedirs(parent, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix="ogrcut-raster-", dir=parent)).absolute()
        self.stem = re.sub(r"[^\w .-]", "_", stem)
        weakref.finalize(self, remove, str(self.folder), os.getpid())

    def __fspath__(self) -> str:
        return str(self.folder / f"{self.stem}.tif")

    def __reduce__(self) -> tuple[Any, ...]:
        return unpacked, (self.stem, {file.name: file.read_bytes() for file in self.folder.iterdir()})


def unpacked(stem: str, files: dict[str, bytes]) -> ScratchRaster:
    raster = ScratchRaster(stem, tempfile.gettempdir())
    for name, content in files.items():
        (raster.folder / name).write_bytes(content)
    return raster


def is_in_memory(value: object) -> bool:
    return _layers.is_from(value, "xarray") or _layers.is_from(value, "rasterio")


def own_name(dataset: Any) -> str | None:
    """The name of a rasterio dataset, if opening that gives the same cells."""
    if type(dataset).__name__ != "DatasetReader" or dataset.name.startswith("/vsimem/") or dataset.options:
        return None
    try:
        grid = json.loads(_native.raster_grid(dataset.name))
    except (ValueError, _native.Error):
        return None
    is_in_place = all(map(math.isclose, grid["transform"], dataset.transform))
    return dataset.name if is_in_place and (grid["height"], grid["width"]) == dataset.shape else None


def file_of(raster: Any, folder: str, assigned_crs: Any) -> _layers.Path:
    if isinstance(raster, str | os.PathLike):
        return raster
    if _layers.is_from(raster, "xarray"):
        from . import _xarray

        cells = _xarray.cells_of(raster, assigned_crs)
    elif _layers.is_from(raster, "rasterio") and hasattr(raster, "closed"):
        from . import _rasterio

        if raster.closed:
            raise ValueError(f"{raster.name} is closed")
        if name := own_name(raster):
            return name
        cells = _rasterio.cells_of(raster)
    else:
        raise ValueError(f"give a path, an xarray DataArray or an open rasterio dataset, not a {type(raster).__name__}")
    scratch = ScratchRaster(cells.name, folder)
    cells.write(os.fspath(scratch))
    return scratch


def files_among(command: Command, given: dict[str, Any], folder: str) -> dict[str, list[_layers.Path]]:
    """For each keyword that has rasters, their files. Those that had none are written into `folder`."""
    files = {}
    for keyword in RASTERS & given.keys():
        value = given[keyword]
        is_several = hasattr(value, "__iter__") and not isinstance(value, str) and not is_in_memory(value)
        is_raster = is_in_memory(value) or isinstance(value, ScratchRaster)
        if command.takes_layer(keyword) and not is_raster:
            continue
        if is_several and not command.arguments[keyword].repeats:
            raise ValueError(f"{keyword}: {command.name} takes one raster here, not a {type(value).__name__}")
        try:
            files[keyword] = [
                file_of(each, folder, given.get("raster_crs")) for each in (value if is_several else [value])
            ]
        except ValueError as error:
            raise ValueError(f"{keyword}: {error}") from error
    return files
