"""A vector layer as QGIS shows it: its own file if that is the same, and else a copy."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from typing import Any

from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

READ_IN_PLACE = (".gpkg", ".shp", ".fgb", ".geojson", ".parquet")
# The field that GDAL takes for a GeoPackage's key.
KEY = "fid"


def is_partial(parameter: Any) -> bool:
    """Whether a parameter asks for only some of its layer's features."""
    return isinstance(parameter, QgsProcessingFeatureSourceDefinition) and bool(
        parameter.selectedFeaturesOnly or parameter.featureLimit != -1 or getattr(parameter, "filterExpression", "")
    )


def own_file(layer: QgsVectorLayer, can_assign_crs: bool) -> tuple[str, str | None] | None:
    """The file, and any name of the layer in it, if the program would read there what QGIS shows."""
    provider = layer.dataProvider()
    if layer.providerType() != "ogr":
        return None
    address = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    path, name = address["path"], address.get("layerName") or None
    is_recoded = path.lower().endswith(".shp") and not os.path.exists(path[:-3] + "cpg")
    differs = (
        not (path.lower().endswith(READ_IN_PLACE) and os.path.isfile(path))
        or any(not part.startswith("layername=") for part in layer.source().split("|")[1:])
        or (name is None and provider.subLayerCount() > 1)
        or layer.subsetString()
        or layer.isModified()
        or layer.fields().names() != provider.fields().names()
        or (is_recoded and provider.encoding().upper() != "UTF-8")
        or (not can_assign_crs and layer.crs() != provider.crs())
    )
    return None if differs else (path, name if path.lower().endswith(".gpkg") else None)


def features(source: QgsProcessingFeatureSource, request: QgsFeatureRequest) -> Any:
    """Invalid ones too, since the program repairs and reports them."""
    return source.getFeatures(request, QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks)


def has_usable_key(source: QgsProcessingFeatureSource) -> bool:
    """After most algorithms that split features, the field that was the key has repeats."""
    place = source.fields().lookupField(KEY)
    request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry).setSubsetOfAttributes([place])
    ids = [feature[place] for feature in features(source, request)]
    is_integer = source.fields().at(place).typeName().lower().startswith("int")
    return is_integer and all(isinstance(each, int) and each >= 0 for each in ids) and len(set(ids)) == len(ids)


def names_like(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))


def copy(
    source: QgsProcessingFeatureSource, keeps_key: bool, context: QgsProcessingContext, feedback: QgsProcessingFeedback
) -> str:
    """Writes a GeoPackage. A field `fid` is its key, unless it cannot be, or `keeps_key` wants it as a column."""
    taken = {name.lower() for name in source.fields().names()}
    if KEY in taken and not keeps_key and has_usable_key(source):
        taken.remove(KEY)
    key, geometry = (next(name for name in names_like(usual) if name not in taken) for usual in (KEY, "geom"))
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = [f"FID={key}", f"GEOMETRY_NAME={geometry}"]
    path = str(QgsProcessingUtils.generateTempFilename("layer.gpkg"))
    writer = QgsVectorFileWriter.create(
        path, source.fields(), source.wkbType(), source.sourceCrs(), context.transformContext(), options
    )
    for feature in features(source, QgsFeatureRequest()):
        if feedback.isCanceled() or writer.hasError() or not writer.addFeature(feature):
            break
    failure = writer.errorMessage() if writer.hasError() else "it was cancelled" if feedback.isCanceled() else None
    # That closes the file.
    del writer
    if failure is not None:
        raise QgsProcessingException(f"Cannot copy {source.sourceName()}: {failure}")
    return path
