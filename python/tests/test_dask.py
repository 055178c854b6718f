"""Partitions on a cluster of processes give the rows of one run."""

from functools import partial
from pathlib import Path

import dask_geopandas
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from geopandas.testing import assert_geodataframe_equal
from samples import COUNTIES, scratch, write_raster  # noqa: F401

import ogrcut


def test_grid_and_zonal_in_map_partitions():
    write_raster("r.tif", np.arange(3600).reshape(60, 60), west=-72, north=48, size=0.1)
    raster = Path("r.tif").resolve()
    counties = gpd.read_file(COUNTIES)
    parts = dask_geopandas.from_geopandas(counties, npartitions=4)

    def rows(part, call):
        # It counts each partition's rows from 0; the index says which county a row is of.
        return call(part).to_geopandas().drop(columns="parent", errors="ignore")

    with Client(n_workers=2, threads_per_worker=1, processes=True, dashboard_address=None, host="127.0.0.1"):
        for call in partial(ogrcut.grid, raster=raster, attribute=True), partial(ogrcut.zonal, raster=raster):
            wanted = rows(counties, call)
            found = parts.map_partitions(rows, call, meta=wanted.iloc[:0]).compute()
            assert_geodataframe_equal(found, wanted, check_dtype=False)
            pd.testing.assert_series_equal(found.geometry.to_wkb(), wanted.geometry.to_wkb())
        with pytest.raises(ogrcut.Error, match="nothing.tif"):
            parts.map_partitions(rows, partial(ogrcut.zonal, raster="nothing.tif"), meta=wanted.iloc[:0]).compute()
