"""The algorithms from rasters to polygons and back: polygonize, rasterize and tessellate."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
)

from . import program, rasters, results
from .base import ANY_GEOMETRY, POLYGONS, Algorithm, Described
from .call import Call

GROUP = "Rasters and cells"
SHAPES = {"Hexagons": "--hexagons", "Squares": "--squares", "H3 cells": "--h3"}


class Polygonize(Algorithm):
    NAME = COMMAND = "polygonize"
    TITLE = "Raster to polygons"
    HELP = "Gives a polygon for each patch of equal cells. Neighbours share their borders exactly."
    GROUP = GROUP
    HAS_SHARE = False

    def add_input(self) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer("INPUT", "Raster"))

    def input_arguments(self, call: Call) -> tuple[str, list[str]]:
        return rasters.name_of(call.get("RasterLayer", "INPUT")), []

    def add_label(self) -> None:
        """A raster has no fields."""

    def add_own_parameters(self) -> None:
        self.add_text("BAND", "Band, if there are several")
        self.add_text("ABOVE", "Only the cells above this value")
        self.add_text("BREAKS", "Or classes with these breaks, such as 0.5, 1, 2")
        self.add_text("MIN_AREA", "Merge smaller patches into a neighbour, such as 1ha")
        self.add_layer("CLIP", "Only within these polygons", POLYGONS, optional=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        flags = call.text("BAND", "--band") + call.text("ABOVE", "--above") + call.listed("BREAKS", "--breaks")
        return [], flags + call.text("MIN_AREA", "--min-area") + call.optional_layer("CLIP", "--clip")


class Rasterize(Described):
    NAME = "rasterize"
    TITLE = "Features to raster"
    HELP = (
        "Writes a GeoTIFF of where features are, of their values or sums, or of the share of each cell that they cover."
    )
    GROUP = GROUP

    def initAlgorithm(self, _config: object = None) -> None:
        self.add_layer("INPUT", "Input layer", ANY_GEOMETRY)
        self.add_raster("LIKE", "Use the grid of this raster")
        self.add_text("CELL_SIZE", "Or square cells of this side, such as 30m")
        self.add_fields("VALUE", "Field whose value a cell gets", "INPUT")
        self.add_fields("SUM", "Or a field to share among cells, such as a population", "INPUT", numeric=True)
        self.add_switch("COVERAGE", "Or give each cell the share that polygons cover")
        self.add_switch("ALL_TOUCHED", "A polygon takes each cell that it covers any of")
        self.addParameter(QgsProcessingParameterRasterDestination("OUTPUT", "Raster"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        call = Call(self, parameters, context, feedback)
        source, flags = call.layer("INPUT", "--layer", "--input-crs")
        like, output = call.get("RasterLayer", "LIKE"), call.get("OutputLayer", "OUTPUT")
        flags += call.text("CELL_SIZE", "--cell-size") if like is None else [f"--like={rasters.name_of(like)}"]
        flags += call.columns("VALUE", "--value") + call.columns("SUM", "--sum")
        flags += call.switch("COVERAGE", "--coverage") + call.switch("ALL_TOUCHED", "--all-touched")
        summary = program.run(["rasterize", *flags, "--overwrite", "--", source, output], feedback)
        if summary is None:
            return {}
        results.tell(summary, feedback)
        return {"OUTPUT": output}


class Tessellate(Algorithm):
    NAME = COMMAND = "tessellate"
    TITLE = "Hexagons, squares or H3 cells"
    HELP = "Gives the whole cells that a layer lies on, all of one true size, and counts or sums the layer in them."
    GROUP = GROUP
    HAS_SHARE = False

    def add_own_parameters(self) -> None:
        self.add_choice("SHAPE", "Cells", SHAPES)
        self.add_text("SIZE", "Their spacing, such as 2km; or the resolution of H3")
        self.add_switch("COUNT", "Count the features in each")
        self.add_fields("SUM", "Fields to share among cells, by size", "INPUT", several=True, numeric=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        flags = call.text("SIZE", call.choice("SHAPE", SHAPES)[0])
        return [], flags + call.switch("COUNT", "--count") + call.columns("SUM", "--sum")
