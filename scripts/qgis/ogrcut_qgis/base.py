"""What the algorithms share: QGIS parameters become an argument list, and the summary becomes outputs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterVectorDestination,
)

from . import program, results

# Files that are handed over as they are. Any other layer is copied to a GeoPackage first.
READ_IN_PLACE = ["gpkg", "shp", "fgb", "geojson", "parquet"]


@dataclass
class Call:
    """One run's parameters."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback

    def get(self, kind: str, name: str) -> Any:
        """The parameter as QGIS's `parameterAs<kind>` gives it."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def switch(self, name: str, flag: str) -> list[str]:
        return [flag] if self.get("Boolean", name) else []

    def columns(self, name: str, flag: str) -> list[str]:
        return [f"{flag}={column}" for column in self.get("Fields", name)]

    def layer(self, name: str, layer_flag: str, crs_flag: str | None) -> tuple[str, list[str]]:
        """A file with the layer's features as QGIS has them (filtered, selected or edited), and its flags."""
        source, layer = self.get("Source", name), self.get("VectorLayer", name)
        if source is None:
            raise QgsProcessingException(self.algorithm.invalidSourceError(self.parameters, name))
        formats = [] if layer is not None and layer.isModified() else READ_IN_PLACE
        path, layer_name = self.algorithm.parameterAsCompatibleSourceLayerPathAndLayerName(
            self.parameters, name, self.context, formats, "gpkg", self.feedback
        )
        flags = [f"{layer_flag}={layer_name}"] if layer_name and not path.endswith(".parquet") else []
        crs = source.sourceCrs()
        if crs_flag and crs.isValid():
            wkt = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
            flags.append(f"{crs_flag}={crs.authid() if crs.authid().startswith('EPSG:') else crs.toWkt(wkt)}")
        return path, flags


class Algorithm(QgsProcessingAlgorithm):
    NAME = TITLE = COMMAND = HELP = ""
    HAS_SIZES = True

    def name(self) -> str:
        return self.NAME

    def displayName(self) -> str:
        return self.TITLE

    def shortHelpString(self) -> str:
        return self.HELP

    def createInstance(self) -> Algorithm:
        return type(self)()

    def add_own_parameters(self) -> None:
        raise NotImplementedError

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        """The datasets that follow the input, and the flags."""
        raise NotImplementedError

    def initAlgorithm(self, _config: object = None) -> None:
        any_geometry = [QgsProcessing.SourceType.TypeVectorAnyGeometry]
        self.addParameter(QgsProcessingParameterFeatureSource("INPUT", "Input layer", any_geometry))
        self.add_own_parameters()
        if self.HAS_SIZES:
            self.addParameter(QgsProcessingParameterBoolean("MEASURE", "Add length or area, in metres", False))
            numbers = QgsProcessingParameterField.DataType.Numeric
            label = "Fields to divide among pieces, by size"
            self.addParameter(QgsProcessingParameterField("SHARE", label, None, "INPUT", numbers, True, True))
        self.addParameter(QgsProcessingParameterVectorDestination("OUTPUT", "Result"))
        self.addOutput(QgsProcessingOutputVectorLayer("ISSUES", "Issues"))
        self.addOutput(QgsProcessingOutputNumber("ROWS", "Rows written"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        call = Call(self, parameters, context, feedback)
        source, flags = call.layer("INPUT", "--layer", "--input-crs")
        datasets, own_flags = self.own_arguments(call)
        if self.HAS_SIZES:
            flags += call.switch("MEASURE", "--measure") + call.columns("SHARE", "--share")
        output = call.get("OutputLayer", "OUTPUT")
        summary = program.run(
            [self.COMMAND, *flags, *own_flags, "--overwrite", "--", source, *datasets, output], feedback
        )
        if summary is None:
            return {}
        account = "{rows_in} features in, {rows_out} rows out ({cut} cut, {dropped} dropped, {repaired} repaired)"
        feedback.pushInfo(account.format(**summary))
        for kind, count in summary["issues"].items():
            feedback.pushInfo(f"issues: {count} {kind}")
        result = results.uri(output, summary["output_layer"])
        issues = summary["issues_output"] and results.uri(summary["issues_output"], summary["issues_layer"])
        results.load(context, output, result, issues)
        return {"OUTPUT": result, "ISSUES": issues, "ROWS": summary["rows_out"]}
