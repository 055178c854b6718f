"""One run's parameters, as the words of a command line. Layers are taken as QGIS shows them."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsRasterLayer,
    QgsVectorLayer,
)

# Files that are handed over as they are. Any other layer is copied to a GeoPackage first.
READ_IN_PLACE = ["gpkg", "shp", "fgb", "geojson", "parquet"]


def crs_flags(flag: str | None, crs: QgsCoordinateReferenceSystem) -> list[str]:
    if not flag or not crs.isValid():
        return []
    wkt = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
    definition = crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(wkt)
    epoch = f"@{crs.coordinateEpoch()}" if crs.coordinateEpoch() > 0 else ""
    return [f"{flag}={definition}{epoch}"]


def differs_from_its_file(layer: QgsVectorLayer, can_assign_crs: bool) -> bool:
    """QGIS sees to selections and filters itself."""
    provider = layer.dataProvider()
    path, *address = layer.source().split("|")
    is_recoded = path.lower().endswith(".shp") and not os.path.exists(path[:-3] + "cpg")
    return bool(
        layer.isModified()
        or layer.fields().names() != provider.fields().names()
        or any(not part.startswith("layername=") for part in address)
        or (is_recoded and provider.encoding().upper() != "UTF-8")
        or (not can_assign_crs and layer.crs() != provider.crs())
    )


@dataclass
class Call:
    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback

    def get(self, kind: str, name: str) -> Any:
        """The parameter as QGIS's `parameterAs<kind>` gives it."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def switch(self, name: str, flag: str) -> list[str]:
        return [flag] if self.get("Boolean", name) else []

    def text(self, name: str, flag: str) -> list[str]:
        value = self.get("String", name).strip()
        return [f"{flag}={value}"] if value else []

    def columns(self, name: str, flag: str) -> list[str]:
        return [f"{flag}={column}" for column in self.get("Fields", name)]

    def choice(self, name: str, choices: dict[str, str]) -> list[str]:
        """`choices` has the flags for each label."""
        return list(choices.values())[int(self.get("Enum", name))].split()

    def layer(self, name: str, layer_flag: str, crs_flag: str | None) -> tuple[str, list[str]]:
        """A file with the layer's features and fields as QGIS has them, and its flags."""
        source, layer = self.get("Source", name), self.get("VectorLayer", name)
        if source is None:
            raise QgsProcessingException(self.algorithm.invalidSourceError(self.parameters, name))
        formats = [] if layer is not None and differs_from_its_file(layer, crs_flag is not None) else READ_IN_PLACE
        path, layer_name = self.algorithm.parameterAsCompatibleSourceLayerPathAndLayerName(
            self.parameters, name, self.context, formats, "gpkg", self.feedback
        )
        # QGIS also gives the old layer's name with a copy, whose one layer has another.
        is_copy = layer is None or path != layer.source().partition("|")[0]
        flags = [f"{layer_flag}={layer_name}"] if layer_name and not is_copy and not path.endswith(".parquet") else []
        return path, flags + crs_flags(crs_flag, source.sourceCrs())

    def original(self) -> list[str]:
        if not self.parameters.get("ORIGINAL"):
            return []
        path, flags = self.layer("ORIGINAL", "--original-layer", None)
        return [f"--original={path}", *flags]

    def rasters(self, rasters: list[QgsRasterLayer]) -> list[str]:
        """Their flags, with the CRS that the project has given them."""
        for raster in rasters:
            if raster.providerType() != "gdal":
                raise QgsProcessingException(f"{raster.name()} is not a file; export it as a GeoTIFF first.")
        assigned = [raster for raster in rasters if raster.crs() != raster.dataProvider().crs()]
        if assigned and any(raster.crs() != assigned[0].crs() for raster in rasters):
            raise QgsProcessingException(f"{assigned[0].name()} has a CRS from the project, so run it on its own.")
        flags = [f"--raster={raster.source().partition('|')[0]}" for raster in rasters]
        return flags + (crs_flags("--raster-crs", assigned[0].crs()) if assigned else [])
