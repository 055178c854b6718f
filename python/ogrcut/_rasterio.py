"""The cells of a rasterio dataset that only rasterio can read, such as one in memory or a warped view."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy

from ._geotiff import Band, Cells

BLOCK_CELLS = 1 << 24


def cells_of(dataset: Any) -> Cells:
    if dataset.transform.is_identity:
        raise ValueError("it has no georeferencing")
    if dataset.mode == "w":
        raise ValueError("it is open only for writing; close it, and give its path")
    numbers = [number for number in dataset.indexes if dataset.colorinterp[number - 1].name != "alpha"]
    has_mask = any(flag.name == "per_dataset" for flags in dataset.mask_flag_enums for flag in flags)
    dtype = numpy.result_type(*dataset.dtypes, *(["float32"] if has_mask else []))
    step = max(1, BLOCK_CELLS // dataset.width)

    def blocks() -> Iterator[Any]:
        for number in numbers:
            for row in range(0, dataset.height, step):
                window = (row, min(row + step, dataset.height)), (0, dataset.width)
                block = dataset.read(number, window=window, masked=has_mask)
                yield block.astype(dtype).filled(numpy.nan) if has_mask else block

    def band(at: int) -> Band:
        scale, offset = dataset.scales[at], dataset.offsets[at]
        return Band(dataset.descriptions[at], dataset.nodatavals[at], scale, offset, dataset.tags(at + 1))

    bands = [band(number - 1) for number in numbers]
    source = getattr(dataset, "src_dataset", dataset).name
    name = "raster" if source.startswith("/vsimem/") else PurePath(source.partition("?")[0]).stem
    crs = dataset.crs.to_wkt() if dataset.crs else None
    return Cells(name, dataset.height, dataset.width, dtype, dataset.transform, crs, bands, blocks(), dataset.tags())
