"""The algorithms that give numbers: zonal, transfer and process."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputMultipleLayers,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
)

from . import program, results
from .base import ANY_GEOMETRY, POLYGONS, Algorithm, Described
from .call import Call

GROUP = "Summarise"
CELL_WEIGHTS = {"Their true area": "", "The fraction that it covers": "--cell-weight=fraction"}


class Zonal(Algorithm):
    NAME = COMMAND = "zonal"
    TITLE = "Raster statistics"
    HELP = "Gives each polygon, line or point, or each group of them, statistics of the raster cells under it."
    GROUP = GROUP
    HAS_SHARE = False

    def add_own_parameters(self) -> None:
        rasters = QgsProcessing.SourceType.TypeRaster
        self.addParameter(QgsProcessingParameterMultipleLayers("RASTERS", "Rasters", rasters, optional=True))
        folder = QgsProcessingParameterFile.Behavior.Folder
        self.addParameter(QgsProcessingParameterFile("TILES", "Folder of tiles, as one raster", folder, optional=True))
        self.add_text(
            "STATISTICS", "Any of count, sum, mean, min, max, stdev, median, p90, majority, variety, coverage"
        )
        self.add_text("ABOVE", "Add the size that lies on cells above these values, such as 0.5,1")
        self.add_text("EQUAL", "The same for cells that equal these values, or all for each class")
        self.add_raster("WEIGHTS", "Raster that weighs each cell, such as one of people")
        self.add_choice("CELL_WEIGHT", "Weigh a polygon's cells by", CELL_WEIGHTS)
        self.add_curve()
        self.add_switch("LONG", "Give a table with a row for each feature, raster and band")
        self.add_fields("GROUP_BY", "Pool features by these fields, into a table", "INPUT", several=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        weights, tiles = call.weights("WEIGHTS"), call.get("String", "TILES").strip()
        flags = call.rasters(call.get("LayerList", "RASTERS"), tiles, has_weights=bool(weights))
        if not flags:
            raise QgsProcessingException("Choose a raster, or a folder of tiles.")
        flags += weights + call.choice("CELL_WEIGHT", CELL_WEIGHTS) + call.text("CURVE", "--curve")
        flags += call.switch("LONG", "--long") + call.columns("GROUP_BY", "--group-by")
        for name, flag in ("STATISTICS", "--stat"), ("ABOVE", "--above"), ("EQUAL", "--equal"):
            flags += call.listed(name, flag)
        return [], flags


class Transfer(Algorithm):
    NAME = COMMAND = "transfer"
    TITLE = "Transfer numbers to other polygons"
    HELP = "Moves numbers, such as a population, from the input's features onto other polygons, by size."
    GROUP = GROUP
    HAS_SHARE = False

    def add_own_parameters(self) -> None:
        self.add_layer("TARGET", "Polygons that get the numbers", POLYGONS)
        self.add_fields("SUM", "Fields to share out, such as a population", "INPUT", several=True, numeric=True)
        self.add_fields("MEAN", "Fields to average, such as a rate", "INPUT", several=True, numeric=True)
        self.add_fields("MAJORITY", "Fields whose largest category each polygon gets", "INPUT", several=True)
        self.add_raster("WEIGHTS", "Share out by this raster's values")
        self.add_layer("WEIGHT_FEATURES", "Or by the size of these features, such as buildings", ANY_GEOMETRY, True)
        self.add_text("MIN_SHARE", "Ignore slices of under this share of a feature, such as 1%")
        self.add_switch("PRESERVE_TOTAL", "Give out all of each feature that meets any polygon")
        self.add_switch("ROUND", "Give sums in whole numbers")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        target, flags = call.layer("TARGET", "--target-layer", "--target-crs")
        by_raster, by_features = call.weights("WEIGHTS"), call.optional_layer("WEIGHT_FEATURES", "--weights")
        if by_raster and by_features:
            raise QgsProcessingException("Share out by a raster or by features, not both.")
        flags += call.columns("SUM", "--sum") + call.columns("MEAN", "--mean") + call.columns("MAJORITY", "--majority")
        flags += call.switch("PRESERVE_TOTAL", "--preserve-total") + call.switch("ROUND", "--round")
        return [target], flags + by_raster + by_features + call.text("MIN_SHARE", "--min-share")


class Process(Described):
    NAME = "process"
    TITLE = "Split many layers on many rasters"
    HELP = "Splits each layer that one CSV file lists on the rasters that another lists, and attaches their values."
    GROUP = GROUP

    def initAlgorithm(self, _config: object = None) -> None:
        self.addParameter(QgsProcessingParameterFile("FEATURES", "List of layers", extension="csv"))
        self.addParameter(QgsProcessingParameterFile("RASTERS", "List of rasters", extension="csv"))
        folder = QgsProcessingParameterFile.Behavior.Folder
        self.addParameter(QgsProcessingParameterFile("DIRECTORY", "Folder that their paths start from", folder))
        self.add_switch("MEASURE", "Add length or area, in metres")
        self.add_switch("OVERWRITE", "Replace outputs that exist")
        self.addOutput(QgsProcessingOutputMultipleLayers("OUTPUTS", "Results"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        call = Call(self, parameters, context, feedback)
        flags = [f"--{name.lower()}={call.get('File', name)}" for name in ("FEATURES", "RASTERS", "DIRECTORY")]
        flags += call.switch("MEASURE", "--measure") + call.switch("OVERWRITE", "--overwrite")
        summaries = program.run(["process", *flags], feedback) or []
        for summary in summaries:
            results.tell(summary, feedback)
        return {"OUTPUTS": [results.uri(summary["output"], summary["output_layer"]) for summary in summaries]}
