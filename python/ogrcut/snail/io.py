"""As `snail.io`: reading layers and rasters, and attaching values to pieces. Rasters are read with rasterio."""

import os
from collections.abc import Iterator
from typing import Any

import geopandas
import pandas
import rasterio

from .._layers import Path
from .intersection import GridDefinition, get_raster_values_for_splits


def read_features(path: Path, layer: str | None = None) -> geopandas.GeoDataFrame:
    """A layer of GeoParquet, or of any format that geopandas reads."""
    is_parquet = os.fsdecode(path).lower().endswith((".parquet", ".geoparquet"))
    return geopandas.read_parquet(path) if is_parquet else geopandas.read_file(path, layer=layer or None)


def read_raster_band_data(fname: Path, band_number: int = 1) -> Any:
    """One band as an array of rows by columns, with its values as they are stored."""
    with rasterio.open(fname) as raster:
        return raster.read(band_number)


def read_raster_metadata(path: Path) -> tuple[GridDefinition, tuple[int, ...]]:
    """A raster's grid, and the numbers of its bands."""
    with rasterio.open(path) as raster:
        return GridDefinition.from_rasterio_dataset(raster), raster.indexes


def extend_rasters_metadata(rasters: pandas.DataFrame) -> tuple[pandas.DataFrame, list[GridDefinition]]:
    """Gives a table of `path`s a `grid_id`, and `bands` if it has none. The ids are places in the list of grids."""
    found = [read_raster_metadata(path) for path in rasters["path"]]
    each = [grid for grid, _ in found]
    grids = [grid for place, grid in enumerate(each) if each.index(grid) == place]
    rasters["grid_id"] = [grids.index(grid) for grid in each]
    if "bands" not in rasters:
        rasters["bands"] = [bands for _, bands in found]
    return rasters, grids


def read_rasters(rasters: pandas.DataFrame) -> Iterator[tuple[Any, int, Any]]:
    """For each band of each row: the row, the band's number, and its values."""
    return ((row, band, read_raster_band_data(row.path, band)) for row in rasters.itertuples() for band in row.bands)


def associate_raster_files(splits: pandas.DataFrame, rasters: pandas.DataFrame) -> pandas.DataFrame:
    """Adds a column for each raster's `key`, or `KEY_band_N` for each of several bands.

    The pieces have their cells in `i_ID` and `j_ID`, for each `grid_id`.
    """
    columns = {}
    for row, band, cells in read_rasters(rasters):
        name = row.key if len(row.bands) == 1 else f"{row.key}_band_{band}"
        columns[name] = get_raster_values_for_splits(splits, cells, f"i_{row.grid_id}", f"j_{row.grid_id}").to_numpy()
    return pandas.concat([splits, pandas.DataFrame(columns, index=splits.index)], axis=1)
