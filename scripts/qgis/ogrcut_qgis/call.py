"""One run's parameters, as the words of a command line. Layers are taken as QGIS shows them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterField,
    QgsRasterLayer,
)

from . import rasters, vectors


def crs_flags(flag: str | None, crs: QgsCoordinateReferenceSystem) -> list[str]:
    if not flag or not crs.isValid():
        return []
    wkt = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
    definition = crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(wkt)
    epoch = f"@{crs.coordinateEpoch()}" if crs.coordinateEpoch() > 0 else ""
    return [f"{flag}={definition}{epoch}"]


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

    def listed(self, name: str, flag: str) -> list[str]:
        """A flag for each value of a text that has commas between them."""
        values = (value.replace(" ", "") for value in self.get("String", name).split(","))
        return [f"{flag}={value}" for value in values if value]

    def columns(self, name: str, flag: str) -> list[str]:
        return [f"{flag}={column}" for column in self.get("Fields", name)]

    def carried(self, name: str) -> list[str]:
        """Overlay fields to copy. One whose name the input has too gets a number."""
        fields = self.get("Fields", name)
        of_input = {field.lower() for field in self.get("Source", "INPUT").fields().names()}
        taken = of_input | {field.lower() for field in fields}

        def renamed(field: str) -> str:
            return f"{field}:{next(free for free in vectors.names_like(field) if free.lower() not in taken)}"

        return [f"--carry-column={renamed(field) if field.lower() in of_input else field}" for field in fields]

    def choice(self, name: str, choices: dict[str, str]) -> list[str]:
        """`choices` has the flags for each label."""
        return list(choices.values())[int(self.get("Enum", name))].split()

    def names_key(self, layer: str) -> bool:
        """Whether a field that is chosen from that layer is the one that QGIS shows a GeoPackage's key as."""
        return any(
            isinstance(parameter, QgsProcessingParameterField)
            and parameter.parentLayerParameterName() == layer
            and vectors.KEY in [column.lower() for column in self.get("Fields", parameter.name())]
            for parameter in self.algorithm.parameterDefinitions()
        )

    def layer(self, name: str, layer_flag: str, crs_flag: str | None) -> tuple[str, list[str]]:
        """A file with the layer's features and fields as QGIS has them, and its flags."""
        source, layer = self.get("Source", name), self.get("VectorLayer", name)
        if source is None:
            raise QgsProcessingException(self.algorithm.invalidSourceError(self.parameters, name))
        names_key = self.names_key(name)
        is_whole = layer is not None and not names_key and not vectors.is_partial(self.parameters.get(name))
        own = vectors.own_file(layer, crs_flag is not None) if is_whole else None
        path, layer_name = own or (vectors.copy(source, names_key, self.context, self.feedback), None)
        flags = [f"{layer_flag}={layer_name}"] if layer_name else []
        return path, flags + crs_flags(crs_flag, source.sourceCrs())

    def optional_layer(self, name: str, flag: str) -> list[str]:
        if not self.parameters.get(name):
            return []
        path, flags = self.layer(name, f"{flag}-layer", None)
        return [f"{flag}={path}", *flags]

    def weights(self, name: str) -> list[str]:
        raster = self.get("RasterLayer", name)
        return [] if raster is None else [f"--weights={rasters.name_of(raster)}"]

    def rasters(self, layers: list[QgsRasterLayer], tiles: str = "", *, has_weights: bool = False) -> list[str]:
        """The flags of those layers, each in the CRS that the project gives it, and of a folder of tiles in its own."""
        # `--raster-crs` holds for every raster of a run, weights too, so it serves only a layer that is alone.
        has_crs_flag = len(layers) == 1 and not (tiles or has_weights) and rasters.has_assigned_crs(layers[0])
        names = [rasters.name_of(raster, has_crs_flag=has_crs_flag) for raster in layers] + ([tiles] if tiles else [])
        flags = [f"--raster={name}" for name in names]
        return flags + (crs_flags("--raster-crs", layers[0].crs()) if has_crs_flag else [])
