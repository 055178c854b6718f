"""The four algorithms: their own parameters, and the flags for them."""

from __future__ import annotations

from qgis.core import (
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDistance,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterRasterLayer,
)

from .base import Algorithm, Call

POLYGONS = [QgsProcessing.SourceType.TypeVectorPolygon]
MODES = {
    "The one overlay feature that most features overlap": "--assign=one",
    "The overlay feature that it overlaps most": "--assign=many",
    "Every overlay feature that it overlaps (intersection)": "--assign=all",
    "The overlay as a whole (clip)": "--assign=union",
    "What lies outside the overlay (difference)": "--erase",
}


class Clip(Algorithm):
    NAME = COMMAND = "clip"
    TITLE = "Clip"
    HELP = (
        "Clips features to overlay polygons. In the first two modes, small pieces that the clip detaches are reported, "
        "and given the original layer, merged into their neighbours. Invalid polygons are repaired and reported."
    )

    def add_own_parameters(self) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource("OVERLAY", "Overlay layer", POLYGONS))
        self.addParameter(QgsProcessingParameterEnum("ASSIGN", "Clip each feature to", list(MODES), defaultValue=0))
        label = "Original layer, before it was extended"
        self.addParameter(QgsProcessingParameterFeatureSource("ORIGINAL", label, POLYGONS, optional=True))
        for name, label, parent, several in [
            ("INPUT_CODE", "Input field to match", "INPUT", False),
            ("OVERLAY_CODE", "Overlay field to match", "OVERLAY", False),
            ("CARRY", "Overlay fields to copy", "OVERLAY", True),
        ]:
            self.addParameter(
                QgsProcessingParameterField(name, label, None, parent, allowMultiple=several, optional=True)
            )

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        overlay, flags = call.layer("OVERLAY", "--overlay-layer", "--overlay-crs")
        flags.append(list(MODES.values())[call.get("Enum", "ASSIGN")])
        if call.parameters.get("ORIGINAL"):
            original, original_flags = call.layer("ORIGINAL", "--original-layer", None)
            flags += [f"--original={original}", *original_flags]
        flags += call.columns("INPUT_CODE", "--input-match-column")
        flags += call.columns("OVERLAY_CODE", "--overlay-match-column")
        return [overlay], flags + call.columns("CARRY", "--carry-column")


class Grid(Algorithm):
    NAME = COMMAND = "grid"
    TITLE = "Split on a grid"
    HELP = (
        "Cuts lines and polygons at the cell edges of a raster, or of square cells, and gives each piece its cell's "
        "column, row and values."
    )

    def add_own_parameters(self) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer("RASTER", "Raster", optional=True))
        label = "Cell size, if there is no raster"
        self.addParameter(QgsProcessingParameterDistance("CELL_SIZE", label, None, "INPUT", True, 0))
        self.addParameter(QgsProcessingParameterBoolean("VALUES", "Add the raster's values", True))
        self.addParameter(QgsProcessingParameterBoolean("DROP_OUTSIDE", "Leave out what lies outside the grid", False))

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        raster, size = call.get("RasterLayer", "RASTER"), call.get("Double", "CELL_SIZE")
        if (raster is None) == (not size):
            raise QgsProcessingException("Choose either a raster or a cell size.")
        flags = call.switch("DROP_OUTSIDE", "--drop-outside")
        if raster is None:
            return [], [*flags, f"--cell-size={size}"]
        return [], [*flags, f"--raster={raster.source()}", *call.switch("VALUES", "--attribute")]


class Split(Algorithm):
    NAME = COMMAND = "split"
    TITLE = "Split with a blade layer"
    HELP = "Cuts polygons and lines with the lines or polygon rings of another layer. Points cut lines."
    EXTRACT = "pieces"

    def add_own_parameters(self) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource("BLADE", "Blade layer"))
        label = "How near a line must pass a point blade"
        self.addParameter(QgsProcessingParameterDistance("TOLERANCE", label, 0, "INPUT", False, 0))

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        blade, flags = call.layer("BLADE", "--blade-layer", "--blade-crs")
        return [blade], [*flags, f"--extract={self.EXTRACT}", f"--tolerance={call.get('Double', 'TOLERANCE')}"]


class CrossingPoints(Split):
    NAME = "crossingpoints"
    TITLE = "Crossing points"
    HELP = "Gives each feature that meets the blade layer one row, with the points where it does."
    EXTRACT = "points"
    HAS_SIZES = False
