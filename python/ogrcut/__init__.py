"""Fits, cuts and overlays vector layers of any size and format, and summarises the rasters under them.

Each command of the `ogrcut` program is a function here, and its flags are the keywords:

    fitted = ogrcut.match(wards, "districts.gpkg", carry_column=["code"])
    fitted.to_geopandas(), fitted.issues, fitted.summary

A layer may be a path, a GeoDataFrame, a shapely geometry, or Arrow data. A Dask frame gives a lazy Dask frame.
"""

import os

from . import _native
from ._commands import formats, info, make_functions
from ._messages import OgrcutWarning
from ._native import VERSION, Error
from ._result import Result
from ._summary import Summary

_native.use_bundled_data(os.path.join(os.path.dirname(__file__), "data"))
__version__ = VERSION
_functions = make_functions()
globals().update(_functions)
__all__ = ["Error", "OgrcutWarning", "Result", "Summary", "formats", "info", *_functions]
