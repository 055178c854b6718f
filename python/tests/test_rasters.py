"""Rasters from xarray and rasterio give what their files give."""

import datetime
import gc
import os

import cftime
import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely
import xarray
from rasterio.vrt import WarpedVRT
from samples import roads, scratch, write_raster  # noqa: F401

import ogrcut

VALUES = np.array([[1, 2, 3], [4, 5, 6]])
AXES = {"lat": [1.5, 0.5], "lon": [0.5, 1.5, 2.5]}
DAYS = pd.date_range("2021-01-01", periods=2)
# The middle of each cell, in the order of VALUES.
POINTS = gpd.GeoDataFrame(geometry=gpd.points_from_xy(AXES["lon"] * 2, np.repeat(AXES["lat"], 3)), crs=4326)


def sampled(raster, points=POINTS, **keywords):
    return ogrcut.zonal(points, raster=raster, **keywords).to_geopandas().drop(columns="geometry", errors="ignore")


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float16", "float32", ">f8"])
def test_axes_in_any_order_and_direction(dtype):
    depth = xarray.DataArray(VALUES.astype(dtype), AXES, name="depth")
    for array in depth, depth.T, depth.sortby("lat"), depth.sortby("lon", ascending=False).T.chunk(1):
        assert sampled(array).to_dict("list") == {"depth_mean": [1, 2, 3, 4, 5, 6]}


def test_a_time_axis_gives_bands_with_their_times():
    heat = xarray.DataArray([VALUES, 10 * VALUES], {"time": DAYS, **AXES}, name="heat").transpose("lon", "time", "lat")
    table = sampled(heat, POINTS[1:2], long=True)
    assert list(table.time) == list(DAYS) and list(table["mean"]) == [2, 20] and set(table.raster) == {"heat"}
    assert list(sampled(heat, band_names=True)) == ["heat_2021_01_01_mean", "heat_2021_01_02_mean"]
    assert list(sampled(heat.isel(time=1), POINTS[:1], long=True).time) == [DAYS[1]]
    levels = xarray.concat([heat, heat + 0.5], pd.Index([500, 850], name="level"))
    table = sampled(levels, POINTS[:1], long=True)
    assert list(table["mean"]) == [1, 1.5, 10, 10.5] and list(table.time) == list(DAYS.repeat(2))
    model = heat.assign_coords(time=[cftime.Datetime360Day(2021, 2, day) for day in (29, 30)])
    assert list(sampled(model, POINTS[:1], long=True).time) == ["2021-02-29", "2021-02-30"]


def test_missing_cells_scales_and_a_crs():
    packed = xarray.DataArray(VALUES.astype("int16"), AXES, attrs={"_FillValue": 2, "scale_factor": 0.5})
    assert list(sampled(packed).raster_mean.fillna(-1)) == [0.5, -1, 1.5, 2, 2.5, 3]
    mapping = xarray.DataArray(0, attrs={"crs_wkt": pyproj.CRS(3857).to_wkt()})
    axes = {"y": [166_000, 55_000], "x": [55_000, 166_000, 277_000], "spatial_ref": mapping}
    projected = xarray.DataArray(np.where(VALUES == 6, np.nan, VALUES), axes, ("y", "x"))
    assert list(sampled(projected).raster_mean.fillna(-1)) == [1, 2, 3, 4, 5, -1]


@pytest.mark.parametrize(
    ("dtype", "attributes", "encoding", "wanted"),
    [
        ("int16", {"_FillValue": 1, "missing_value": 2}, {}, [3, 4, 5, 6]),
        ("float32", {"_FillValue": np.nan, "missing_value": [1, 6], "nodata": "2"}, {}, [3, 4, 5]),
        ("uint8", {"_FillValue": -999, "missing_value": np.array([2.5, 3])}, {}, [1, 2, 4, 5, 6]),
        (">i4", {"missing_value": 2}, {"_FillValue": 1}, [3, 4, 5, 6]),
        ("float64", {}, {"_FillValue": None, "missing_value": [1, 2]}, [3, 4, 5, 6]),
        # The cells are unpacked, so 1 is a value like any other.
        ("float64", {}, {"_FillValue": 1, "scale_factor": 0.5}, [1, 2, 3, 4, 5, 6]),
        ("int16", {"valid_range": [2, 5]}, {}, [2, 3, 4, 5]),
        ("float32", {"valid_max": 4.0}, {"dtype": "float32"}, [1, 2, 3, 4]),
        ("float32", {"valid_range": [4, 10]}, {"scale_factor": 0.5}, [2, 3, 4, 5]),
        # The range is left from before some arithmetic.
        ("float64", {"valid_range": [150.0, 350.0]}, {}, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_every_mark_of_a_missing_cell_counts(dtype, attributes, encoding, wanted):
    array = xarray.DataArray(VALUES.astype(dtype), AXES, attrs=attributes)
    array.encoding = encoding
    assert list(sampled(array).raster_mean.dropna()) == wanted
    assert (array == VALUES).all()


def test_missing_values_are_compared_as_they_are_stored():
    floats = xarray.DataArray(np.where(VALUES < 3, -9999.9, VALUES).astype("float32"), AXES)
    assert list(sampled(floats.assign_attrs(missing_value=-9999.9)).raster_mean.dropna()) == [3, 4, 5, 6]
    signed = xarray.DataArray(-VALUES.astype("int8"), AXES, attrs={"_Unsigned": "true", "_FillValue": -1})
    assert list(sampled(signed).raster_mean.dropna()) == [254, 253, 252, 251, 250]


def projected(units, size, mapping, crs):
    """VALUES on cells of 1000 units of the CRS, with axes in units of that size, and the middle of each cell."""
    x, y = np.array([100_500, 101_500, 102_500]), np.array([201_500, 200_500])
    axes = {"y": ("y", y / size, {"units": units}), "x": ("x", x / size, {"units": units}), "map": ((), 0, mapping)}
    points = gpd.GeoDataFrame(geometry=gpd.points_from_xy(np.tile(x, 2), np.repeat(y, 3)), crs=crs)
    return xarray.DataArray(VALUES, axes, ("y", "x"), attrs={"grid_mapping": "map"}), points


@pytest.mark.parametrize(
    ("crs", "units", "size"),
    [
        (32631, "km", 1000),
        (32631, "Kilometres", 1000),
        (32631, "100 km", 1e5),
        (32631, "Meter", 1),
        (32631, "1", 1),
        (32631, "US_survey_foot", 1200 / 3937),
        (2263, "m", 3937 / 1200),
        (2263, "feet", 1),
        (2263, "0.30480060960121924 metre", 1),
        ("+proj=utm +zone=31 +units=km +x_0=0", "km", 1),
        ("+proj=geos +h=35786023 +sweep=x +ellps=GRS80", "rad", 35786023),
    ],
)
def test_axes_in_other_units_than_the_crs(crs, units, size):
    array, points = projected(units, size, {"crs_wkt": pyproj.CRS(crs).to_wkt()}, crs)
    assert list(sampled(array, points).raster_mean) == [1, 2, 3, 4, 5, 6]
    assert list(sampled(array.drop_vars("map"), points, raster_crs=crs).raster_mean) == [1, 2, 3, 4, 5, 6]


def test_a_false_origin_is_in_the_units_of_the_axes():
    crs = pyproj.CRS("+proj=lcc +lat_1=25 +lat_2=60 +lat_0=42.5 +lon_0=-100 +x_0=400000 +y_0=50000 +ellps=WGS84")
    mapping = {**crs.to_cf(), "false_easting": 400, "false_northing": 50}
    del mapping["crs_wkt"]
    array, points = projected("km", 1000, mapping, crs)
    for name in "map", "wgs84: lat lon map: x y":
        assert list(sampled(array.assign_attrs(grid_mapping=name), points).raster_mean) == [1, 2, 3, 4, 5, 6]


def test_an_array_whose_place_is_unknown_is_refused():
    depth, utm = xarray.DataArray(VALUES, AXES), {"crs_wkt": pyproj.CRS(32631).to_wkt()}
    encoded = depth.copy()
    encoded.encoding["grid_mapping"] = "pole"
    for raster, message in [
        (depth.assign_attrs(grid_mapping="pole"), "pole is not among its coordinates.*decode_coords"),
        (encoded, "pole is not among its coordinates"),
        (depth.assign_coords(pole=0).assign_attrs(grid_mapping="pole"), "pole defines no CRS"),
        (depth.rename(lat="rlat", lon="rlon"), "rotated pole"),
        (projected("furlongs", 1, utm, 32631)[0], "is in 'furlongs'"),
        (projected("degrees", 1, utm, 32631)[0], "is in 'degrees'"),
    ]:
        with pytest.raises(ValueError, match=f"raster: .*{message}"):
            sampled(raster)
    assert list(sampled(encoded, raster_crs=4326).raster_mean) == [1, 2, 3, 4, 5, 6]


def test_times_with_a_zone_are_given_in_utc():
    local = pd.date_range("2021-03-28", periods=2, tz="Europe/Berlin")
    wanted = list(pd.to_datetime(["2021-03-27 23:00", "2021-03-28 22:00"]))
    offsets = [datetime.datetime.fromisoformat(time.isoformat()) for time in local]
    for times in local, np.array(offsets, object):
        heat = xarray.DataArray([VALUES, VALUES], {"time": times, **AXES})
        assert list(pd.to_datetime(sampled(heat, POINTS[:1], long=True).time)) == wanted
        assert list(pd.to_datetime(sampled(heat.isel(time=1), POINTS[:1], long=True).time)) == wanted[1:]
    for times in DAYS.to_period("D"), DAYS.date:
        assert list(sampled(heat.assign_coords(time=times), POINTS[:1], long=True).time) == list(DAYS)


def test_a_raster_of_many_strips():
    values = np.random.default_rng(1).random((2, 300, 400))
    array = xarray.DataArray(values, {"band": [1, 2], "lat": np.arange(300) / 10, "lon": np.arange(400) / 10})
    assert list(sampled(array, [shapely.box(-1, -1, 41, 31)], stat="sum").iloc[0]) == pytest.approx(values.sum((1, 2)))


def test_arrays_serve_grid_and_weights():
    depth = xarray.DataArray(VALUES, AXES, name="depth")
    assert list(ogrcut.grid(roads(), raster=depth, attribute=True).to_geopandas().depth) == [4, 5, 6, 1]
    whole = gpd.GeoDataFrame({"people": [21]}, geometry=[shapely.box(0, 0, 3, 2)], crs=4326)
    assert list(sampled([depth], whole, weights=depth).depth_mean) == pytest.approx([91 / 21])
    halves = [shapely.box(0, 0, 3, 1), shapely.box(0, 1, 3, 2)]
    assert list(ogrcut.transfer(whole, halves, sum="people", weights=depth).to_geopandas().people) == pytest.approx(
        [15, 6]
    )


def test_the_scratch_file_lasts_as_long_as_the_result():
    depth = xarray.DataArray(VALUES.copy(), AXES)
    result = ogrcut.zonal(POINTS, raster=depth, tmp_dir="work")
    depth[:] = 0
    assert [result.to_geopandas().raster_mean.sum() for _ in range(2)] == [21, 21]
    del result
    gc.collect()
    assert os.listdir("work") == []


def test_rasterio_datasets():
    write_raster("depth.tif", VALUES, west=0, north=2)
    with rasterio.open("depth.tif") as file, rasterio.MemoryFile() as memory:
        lazy = ogrcut.zonal(POINTS, raster=file, tmp_dir="work")
        assert os.listdir("work") == []
        with WarpedVRT(file, src_nodata=5, nodata=-9) as view:
            assert list(sampled(view).depth_mean.fillna(-1)) == [1, 2, 3, 4, -1, 6]
        with memory.open(**file.profile) as masked:
            masked.write(VALUES, 1)
            masked.write_mask(VALUES != 1)
        with memory.open() as masked:
            assert list(sampled(masked).raster_mean.fillna(-1)) == [-1, 2, 3, 4, 5, 6]
    assert list(lazy.to_geopandas().depth_mean) == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match="raster: depth.tif is closed"):
        sampled(file)


def test_what_is_no_raster_is_refused():
    depth = xarray.DataArray(VALUES, AXES, name="depth")
    for raster, message in [
        (depth.to_dataset(), "choose one of its variables: depth"),
        (depth.rename(lon="across"), "which of its axes"),
        (depth.drop_vars("lon"), "lon has no coordinates"),
        (depth.assign_coords(lon=[0, 1, 3]), "lon is not evenly spaced"),
        (depth[:1], "lat has under two cells"),
        (depth.astype(str), "must be real numbers"),
        (VALUES, "not a ndarray"),
    ]:
        with pytest.raises(ValueError, match=f"raster: .*{message}"):
            sampled(raster)
