"""What the attributes of the CF conventions say of an xarray DataArray: its CRS, its units and its missing cells."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy

# Units by their names in the singular, in lower case, and with nothing between their words.
METRES = {
    **dict.fromkeys(["m", "meter", "metre"], 1.0),
    **dict.fromkeys(["km", "kilometer", "kilometre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e-2),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e-3),
    **dict.fromkeys(["ft", "foot", "feet", "internationalfoot", "internationalfeet"], 0.3048),
    **dict.fromkeys(["usft", "ftus", "footus", "ussurveyfoot", "ussurveyfeet"], 1200 / 3937),
    **dict.fromkeys(["yd", "yard"], 0.9144),
    **dict.fromkeys(["mi", "mile"], 1609.344),
    **dict.fromkeys(["nmi", "nmile", "nauticalmile"], 1852.0),
}
RADIANS = {"rad": 1.0, "radian": 1.0, "mrad": 1e-3, "milliradian": 1e-3, "urad": 1e-6, "microradian": 1e-6}
DEGREES = re.compile(r"(decimal|arc)?(deg|°).*")
NO_UNIT = {"", "none", "unknown"}
# Files say "feet" for the US survey foot too, so a unit that is within this share of the CRS's is the CRS's.
SAME_UNIT = 1e-5
CRS_ATTRIBUTES = ("crs_wkt", "spatial_ref")
INFORMAL_CRS_ATTRIBUTES = ("epsg_code", "proj4", "proj4text", "proj4_params")
NODATA_ATTRIBUTES = ("_FillValue", "missing_value", "nodata", "nodatavals")


def import_pyproj() -> Any:
    try:
        import pyproj
    except ImportError as error:
        raise ImportError("the CRS and units of an array's axes need pyproj: pip install pyproj") from error
    return pyproj


def grid_mapping(array: Any, x: Any, y: Any) -> tuple[str | None, dict[str, Any]]:
    """The name that the array gives its grid mapping, and the attributes of that or else of rioxarray's."""
    name = str(array.attrs.get("grid_mapping") or array.encoding.get("grid_mapping") or "").strip()
    # The long form lists each mapping with its axes, as in "osgb: x y wgs84: lat lon".
    _, *listed = re.split(r"(\S+)\s*:", name)
    pairs = zip(listed[::2], listed[1::2], strict=True)
    name = next((mapping for mapping, axes in pairs if {str(x), str(y)} <= set(axes.split())), name)
    found = (dict(array.coords[each].attrs) for each in (name, "spatial_ref", "crs") if each in array.coords)
    return name or None, next(found, {})


def unit_name(text: str) -> str:
    """The name by which the tables here know a unit."""
    name = re.sub(r"[\s_.*'-]", "", text.lower())
    return name if name in METRES else name.removesuffix("s")


def unit_of(axis: Any) -> tuple[float, str]:
    """The multiple and the name of its unit, as in "100 km"."""
    text = str(axis.attrs.get("units", "")).strip()
    number = re.match(r"\d*\.?\d+([eE][-+]?\d+)?", text)
    return (float(number[0]), unit_name(text[number.end() :])) if number else (1.0, unit_name(text))


def crs_in(mapping: dict[str, Any], x: Any, y: Any) -> Any:
    """The CRS that a grid mapping defines, if any. `x` and `y` are the coordinates that it goes with."""
    if stated := next(filter(None, map(mapping.get, CRS_ATTRIBUTES)), None):
        return stated
    if "grid_mapping_name" not in mapping:
        return next(filter(None, map(mapping.get, INFORMAL_CRS_ATTRIBUTES)), None)
    pyproj, mapping = import_pyproj(), dict(mapping)
    # CF gives the false origin in the units of the axes, and pyproj takes it in metres.
    for key, axis in ("false_easting", x), ("false_northing", y):
        multiple, unit = unit_of(axis)
        if key in mapping and unit in METRES:
            mapping[key] = float(mapping[key]) * multiple * METRES[unit]
    try:
        return pyproj.CRS.from_cf(mapping)
    except (pyproj.exceptions.CRSError, KeyError) as error:
        raise ValueError(f"its grid mapping is not a whole CRS ({error}); state one with raster_crs") from error


def parsed(crs: str) -> Any:
    """The text is as the commands take it: it may name a file, or end in an epoch."""
    pyproj, text = import_pyproj(), re.sub(r"@\s*[\d.]+\s*$", "", crs)
    try:
        return pyproj.CRS.from_user_input(Path(text).read_text() if os.path.isfile(text) else text)
    except pyproj.exceptions.CRSError as error:
        raise ValueError(f"{crs[:60]!r} is not a CRS that PROJ knows; give a code such as EPSG:4326, or WKT") from error


def to_crs_units(axis: Any, crs: str | None, *, is_assigned: bool) -> float:
    """The factor from the axis's coordinates to those of the CRS.

    A CRS that the user has assigned overrules a unit of the wrong kind, such as degrees for a projection.
    """
    multiple, unit = unit_of(axis)
    if not crs or unit in NO_UNIT or (crs == "EPSG:4326" and multiple == 1 and DEGREES.fullmatch(unit)):
        return 1.0
    system = parsed(crs)
    own = system.axis_info[0]
    if system.is_geographic and DEGREES.fullmatch(unit):
        return multiple
    size = (RADIANS if system.is_geographic else METRES).get(unit)
    if unit in RADIANS and "Geostationary" in system.to_wkt():
        # The axes are the satellite's scanning angles, which PROJ takes times its height.
        size = RADIANS[unit] * float(system.to_cf()["perspective_point_height"])
    if size is not None:
        factor = float(multiple * size / own.unit_conversion_factor)
        return 1.0 if math.isclose(factor, 1, rel_tol=SAME_UNIT) else factor
    is_of_other_kind = unit in METRES or unit in RADIANS or DEGREES.fullmatch(unit)
    if (is_assigned and is_of_other_kind) or unit == unit_name(own.unit_name):
        return 1.0
    raise ValueError(
        f"its axis {axis.name} is in {axis.attrs['units']!r}, which cannot be converted to the {own.unit_name} of its "
        "CRS; correct the CRS, or convert the axis and set its units attribute"
    )


def numbers_in(facts: Any, key: str) -> list[Any]:
    """An attribute may be one number, several, or text."""
    items = [item for item in numpy.ravel(facts.get(key, [])).tolist() if item is not None]
    words = [item.replace(",", " ").split() if isinstance(item, str) else [item] for item in items]
    try:
        return [word if isinstance(word, int) else float(word) for each in words for word in each]
    except (TypeError, ValueError):
        raise ValueError(f"its {key} is {facts[key]!r}; make it a number, or remove it") from None


class Mask:
    """Gives the cells that are missing in any of CF's ways the one nodata value that a GeoTIFF can have."""

    def __init__(self, array: Any) -> None:
        self.stored = numpy.dtype("uint8" if array.dtype.kind == "b" else array.dtype).newbyteorder("=")
        # Classic netCDF has no unsigned types, and marks those that it stores as signed.
        is_unsigned = self.stored.kind == "i" and str(array.attrs.get("_Unsigned")).lower() == "true"
        self.dtype = numpy.dtype(f"u{self.stored.itemsize}") if is_unsigned else self.stored
        self.missing: list[Any] = []
        self.low, self.high = -math.inf, math.inf
        self.nodata: Any = None
        if self.dtype.kind not in "iuf":
            return
        # Once xarray has unpacked the cells, missing ones are NaN, and the values in the encoding are in other units.
        is_unpacked = bool({"scale_factor", "add_offset"} & array.encoding.keys())
        for facts in [array.attrs] if is_unpacked else [array.attrs, array.encoding]:
            stated = (self.as_cell(number) for key in NODATA_ATTRIBUTES for number in numbers_in(facts, key))
            self.missing += [number for number in stated if self.can_hold(number)]
        self.low, self.high = self.valid_range(array, is_unpacked=is_unpacked)
        if self.dtype.kind == "f":
            self.nodata = math.nan
        else:
            limits = numpy.iinfo(self.dtype)
            invalid = [end for end in (limits.min, limits.max) if not self.low <= end <= self.high]
            self.nodata = next(map(int, [*self.missing, *invalid]), None)

    def as_cell(self, number: Any) -> Any:
        """The number as it is once stored in a cell, so that it compares equal to one."""
        if self.dtype.kind == "f":
            with numpy.errstate(over="ignore"):
                return self.dtype.type(number)
        return number + 256**self.dtype.itemsize if self.dtype != self.stored and number < 0 else number

    def can_hold(self, number: Any) -> bool:
        if self.dtype.kind == "f":
            return not math.isnan(number)
        return bool(numpy.iinfo(self.dtype).min <= number <= numpy.iinfo(self.dtype).max and number == int(number))

    def valid_range(self, array: Any, *, is_unpacked: bool) -> tuple[Any, Any]:
        """It holds for cells as they were stored. Arithmetic keeps the attribute, but drops the encoding."""
        is_as_stored = self.dtype.kind != "f" or "dtype" in array.encoding or is_unpacked or self.missing
        if not is_as_stored:
            return -math.inf, math.inf
        ends = numbers_in(array.attrs, "valid_range")
        if len(ends) != 2:
            ends = [*numbers_in(array.attrs, "valid_min"), -math.inf][:1]
            ends += [*numbers_in(array.attrs, "valid_max"), math.inf][:1]
        if str(array.encoding.get("_Unsigned")).lower() == "true" and "dtype" in array.encoding:
            span = 256 ** numpy.dtype(array.encoding["dtype"]).itemsize
            ends = [end + span if isinstance(end, int) and end < 0 else end for end in ends]
        # A range in whole numbers is of the packed cells. One in floats is taken to be of the unpacked ones.
        if is_unpacked and any(isinstance(end, int) for end in ends):
            scale, offset = array.encoding.get("scale_factor", 1), array.encoding.get("add_offset", 0)
            low, high = sorted([(ends[0] - 0.5) * float(scale), (ends[1] + 0.5) * float(scale)])
            return low + float(offset), high + float(offset)
        low, high = (end if math.isinf(end) else self.as_cell(end) for end in ends)
        return low, high

    def apply(self, block: Any) -> Any:
        """The array's own cells are not changed."""
        block = block.astype(self.stored, copy=False).view(self.dtype)
        if self.nodata is None or not (self.missing or self.low > -math.inf or self.high < math.inf):
            return block
        is_missing = numpy.isin(block, numpy.array(self.missing, self.dtype)) | (block < self.low) | (block > self.high)
        return numpy.where(is_missing, self.dtype.type(self.nodata), block)
