"""A raster layer as QGIS shows it: its own name if that is the same, and else a VRT with the project's settings."""

from __future__ import annotations

import math
import os
from pathlib import Path

from osgeo import gdal, osr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRasterRange,
)

# Takes in the rounding of a scaled value, in steps of the stored one.
SLACK = 1e-6


def stored_range(shown: QgsRasterRange, scale: float, offset: float) -> str:
    """QGIS compares scaled values, and takes NaN for no bound."""
    bounds = QgsRasterRange.BoundsType
    has_low = shown.bounds() in (bounds.IncludeMinAndMax, bounds.IncludeMin)
    has_high = shown.bounds() in (bounds.IncludeMinAndMax, bounds.IncludeMax)
    slack = 0 if (scale, offset) == (1, 0) else SLACK * abs(scale)

    def stored(end: float, is_included: bool, outward: float) -> float:
        if math.isnan(end):
            return outward * math.inf / scale
        step = slack if is_included else -max(slack, math.ulp(end))
        return (end + outward * step - offset) / scale

    low, high = sorted([stored(shown.min(), has_low, -1), stored(shown.max(), has_high, 1)])
    return f"{low!r}:{high!r}"


def has_assigned_crs(raster: QgsRasterLayer) -> bool:
    """Whether the project gives it a CRS other than that of its file."""
    return bool(raster.crs().isValid() and raster.crs() != raster.dataProvider().crs())


def name_of(raster: QgsRasterLayer, *, has_crs_flag: bool = False) -> str:
    """What to give as `--raster` or `--weights`. It has the layer's CRS, unless a flag gives the program that."""
    if raster.providerType() != "gdal":
        raise QgsProcessingException(f"{raster.name()} is not a file; export it as a GeoTIFF first.")
    provider = raster.dataProvider()
    name = str(raster.source().partition("|")[0])
    open_options = QgsProviderRegistry.instance().decodeUri("gdal", raster.source()).get("openOptions") or []
    bands = range(1, raster.bandCount() + 1)
    unused = [band for band in bands if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)]
    needs_crs = has_assigned_crs(raster) and not has_crs_flag
    if not (needs_crs or open_options or unused or any(provider.userNoDataValues(band) for band in bands)):
        return name

    is_file = os.path.exists(name)
    # The program names its columns after the file, or the variable.
    stem = Path(name if is_file else name.partition("?")[0].rpartition(":")[2]).stem
    path = os.path.join(os.path.dirname(QgsProcessingUtils.generateTempFilename("raster")), f"{stem}.vrt")
    source = gdal.OpenEx(os.path.abspath(name) if is_file else name, gdal.OF_RASTER, open_options=open_options)
    view = source and gdal.Translate(path, source, format="VRT")
    if not view:
        raise QgsProcessingException(f"Cannot read {raster.name()}: {gdal.GetLastErrorMsg()}")
    if needs_crs:
        crs = osr.SpatialReference(raster.crs().toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED))
        crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        if raster.crs().coordinateEpoch() > 0:
            crs.SetCoordinateEpoch(raster.crs().coordinateEpoch())
        view.SetSpatialRef(crs)
    for band in bands:
        if band in unused:
            view.GetRasterBand(band).DeleteNoDataValue()
        scaling = provider.bandScale(band), provider.bandOffset(band)
        ranges = " ".join(stored_range(shown, *scaling) for shown in provider.userNoDataValues(band))
        view.GetRasterBand(band).SetMetadataItem("NODATA_RANGES", ranges)
    view.FlushCache()
    return path
