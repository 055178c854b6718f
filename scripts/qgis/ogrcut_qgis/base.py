"""What the algorithms share: their common parameters, and the outputs that a summary becomes."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from . import program, results
from .call import Call

POLYGONS = [QgsProcessing.SourceType.TypeVectorPolygon]
ANY_GEOMETRY = [QgsProcessing.SourceType.TypeVectorAnyGeometry]


class Described(QgsProcessingAlgorithm):
    NAME = TITLE = HELP = GROUP = ""

    def name(self) -> str:
        return self.NAME

    def displayName(self) -> str:
        return self.TITLE

    def shortHelpString(self) -> str:
        return self.HELP

    def group(self) -> str:
        return self.GROUP

    def groupId(self) -> str:
        return self.GROUP.lower().replace(" ", "")

    def createInstance(self) -> Described:
        return type(self)()

    def add_layer(self, name: str, label: str, kinds: list[Any], optional: bool = False) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource(name, label, kinds, optional=optional))

    def add_switch(self, name: str, label: str, default: bool = False) -> None:
        self.addParameter(QgsProcessingParameterBoolean(name, label, default))

    def add_choice(self, name: str, label: str, choices: dict[str, str], default: int = 0) -> None:
        self.addParameter(QgsProcessingParameterEnum(name, label, list(choices), defaultValue=default))

    def add_text(self, name: str, label: str) -> None:
        self.addParameter(QgsProcessingParameterString(name, label, optional=True))

    def add_raster(self, name: str, label: str) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer(name, label, optional=True))

    def add_curve(self) -> None:
        label = "Curve that maps each cell's value, such as depth to damage"
        self.addParameter(QgsProcessingParameterFile("CURVE", label, extension="csv", optional=True))

    def add_fields(self, name: str, label: str, layer: str, several: bool = False, numeric: bool = False) -> None:
        kind = QgsProcessingParameterField.DataType.Numeric if numeric else QgsProcessingParameterField.DataType.Any
        self.addParameter(QgsProcessingParameterField(name, label, None, layer, kind, several, True))


class Algorithm(Described):
    """A command from an input layer to a result."""

    COMMAND = ""
    INPUT_KINDS = ANY_GEOMETRY
    INPUT_LABEL = "Input layer"
    HAS_MEASURE = HAS_SHARE = True

    def add_own_parameters(self) -> None:
        raise NotImplementedError

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        """The datasets that follow the input, and the flags."""
        raise NotImplementedError

    def add_input(self) -> None:
        self.add_layer("INPUT", self.INPUT_LABEL, self.INPUT_KINDS)

    def add_label(self) -> None:
        self.add_fields("LABEL", "Field that names features in the issues", "INPUT")

    def input_arguments(self, call: Call) -> tuple[str, list[str]]:
        source, flags = call.layer("INPUT", "--layer", "--input-crs")
        return source, flags + call.columns("LABEL", "--label-column")

    def initAlgorithm(self, _config: object = None) -> None:
        self.add_input()
        self.add_own_parameters()
        if self.HAS_MEASURE:
            self.add_switch("MEASURE", "Add length or area, in metres")
        if self.HAS_SHARE:
            self.add_fields("SHARE", "Fields to divide among pieces, by size", "INPUT", several=True, numeric=True)
        self.add_label()
        self.addParameter(QgsProcessingParameterVectorDestination("OUTPUT", "Result"))
        self.addParameter(QgsProcessingParameterFileDestination("REPORT", "Report", "*.html", None, True, False))
        self.addOutput(QgsProcessingOutputVectorLayer("ISSUES", "Issues"))
        self.addOutput(QgsProcessingOutputNumber("ROWS", "Rows written"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        call = Call(self, parameters, context, feedback)
        source, flags = self.input_arguments(call)
        datasets, own_flags = self.own_arguments(call)
        report = call.get("FileOutput", "REPORT") if parameters.get("REPORT") else None
        flags += own_flags + ([f"--report={report}"] if report else [])
        flags += call.switch("MEASURE", "--measure") if self.HAS_MEASURE else []
        flags += call.columns("SHARE", "--share") if self.HAS_SHARE else []
        asked = call.get("OutputLayer", "OUTPUT")
        output, _, layer = asked.partition("|layername=")
        flags += [f"--output={output}"] + ([f"--output-layer={layer}"] if layer else [])
        summary = program.run([self.COMMAND, *flags, "--overwrite", "--", source, *datasets], feedback)
        if summary is None:
            return {}
        results.tell(summary, feedback)
        result = summary["output"] and results.uri(output, summary["output_layer"])
        issues = summary["issues_output"] and results.uri(summary["issues_output"], summary["issues_layer"])
        results.load(context, asked, result, issues)
        return {"OUTPUT": result, "ISSUES": issues, "ROWS": summary["rows_out"]} | (
            {"REPORT": report} if report else {}
        )
