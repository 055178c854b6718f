"""The algorithms that cut a layer: clip, overlay, flatten, grid and split."""

from __future__ import annotations

from qgis.core import QgsProcessingException, QgsProcessingParameterCrs, QgsProcessingParameterDistance

from .base import ANY_GEOMETRY, POLYGONS, Algorithm
from .call import Call, crs_flags

# Models keep a choice by its number, so new ones go last.
MODES = {
    "The one overlay feature that most features overlap": "--assign=one",
    "The overlay feature that it overlaps most": "--assign=largest",
    "Every overlay feature that it overlaps (intersection)": "--assign=all",
    "The overlay as a whole (the ordinary clip)": "--assign=mask",
    "What lies outside the overlay (difference)": "--erase",
    "The overlay as a whole, unless fields are copied or matched": "",
}
PIECES = {
    "What each pair has in common (intersection)": "--how=intersection",
    "That, and the rest of the input (identity)": "--how=identity",
    "Only the rest of the input (difference)": "--how=difference",
    "Everything (union)": "--how=union",
    "The rests of both (symmetric difference)": "--how=symdiff",
}
KEPT = {"Every feature that covers it": "", "The first": "--keep=first", "The last": "--keep=last"}


class Cutting(Algorithm):
    GROUP = "Cut"


def add_code_fields(algorithm: Algorithm) -> None:
    algorithm.add_fields("INPUT_CODE", "Input field to match", "INPUT")
    algorithm.add_fields("OVERLAY_CODE", "Overlay field to match", "OVERLAY")
    algorithm.add_fields("CARRY", "Overlay fields to copy", "OVERLAY", several=True)
    algorithm.add_fields("OVERLAY_LABEL", "Field that names overlay features in the issues", "OVERLAY")


def code_flags(call: Call) -> list[str]:
    codes = call.columns("INPUT_CODE", "--input-match-column") + call.columns("OVERLAY_CODE", "--overlay-match-column")
    return codes + call.carried("CARRY") + call.columns("OVERLAY_LABEL", "--overlay-label-column")


class Clip(Cutting):
    NAME = COMMAND = "clip"
    TITLE = "Clip"
    HELP = (
        "Keeps what lies within the overlay's polygons. Given the original layer, small pieces that the clip detaches "
        "are merged into their neighbours. Invalid polygons are repaired and reported."
    )

    def add_own_parameters(self) -> None:
        self.add_layer("OVERLAY", "Overlay layer", ANY_GEOMETRY)
        self.add_text("WITHIN", "Use the land within this distance of it, such as 500m")
        self.add_choice("ASSIGN", "Clip each feature to", MODES, default=len(MODES) - 1)
        self.add_switch("KEEP_WHOLE", "Keep features whole: only choose and tag them")
        self.add_layer("ORIGINAL", "Original layer, before it was extended", POLYGONS, optional=True)
        add_code_fields(self)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        overlay, flags = call.layer("OVERLAY", "--overlay-layer", "--overlay-crs")
        flags += (
            call.choice("ASSIGN", MODES) + call.switch("KEEP_WHOLE", "--keep-whole") + call.text("WITHIN", "--within")
        )
        return [overlay], flags + call.optional_layer("ORIGINAL", "--original") + code_flags(call)


class Overlay(Cutting):
    NAME = COMMAND = "overlay"
    TITLE = "Overlay two layers"
    HELP = "Cuts two layers along each other, and gives each piece the fields of both."

    def add_own_parameters(self) -> None:
        self.add_layer("OVERLAY", "Overlay layer", POLYGONS)
        self.add_choice("HOW", "Pieces to give", PIECES)
        self.add_text("MIN_WIDTH", "Give thinner pieces to their neighbours, such as 2m")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        overlay, flags = call.layer("OVERLAY", "--overlay-layer", "--overlay-crs")
        return [overlay], flags + call.choice("HOW", PIECES) + call.text("MIN_WIDTH", "--min-width")


class Flatten(Cutting):
    NAME = COMMAND = "flatten"
    TITLE = "Flatten overlaps"
    HELP = "Cuts polygons along their own overlaps, and counts how many cover each piece."
    INPUT_KINDS = POLYGONS

    def add_own_parameters(self) -> None:
        self.add_choice("KEEP", "Give each piece a row for", KEPT)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], call.choice("KEEP", KEPT)


class Grid(Cutting):
    NAME = COMMAND = "grid"
    TITLE = "Split on a grid"
    HELP = (
        "Cuts lines and polygons at the cell edges of a raster, or of square cells, and gives each piece its cell's "
        "column, row and values."
    )

    def add_own_parameters(self) -> None:
        self.add_raster("RASTER", "Raster")
        label = "Cell size, if there is no raster"
        self.addParameter(QgsProcessingParameterDistance("CELL_SIZE", label, None, "INPUT", True, 0))
        self.addParameter(
            QgsProcessingParameterCrs("GRID_CRS", "Lay those cells in this CRS, in its units", optional=True)
        )
        self.add_switch("VALUES", "Add the raster's values", default=True)
        self.add_curve()
        self.add_switch("DROP_OUTSIDE", "Leave out what lies outside the grid")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        raster, size = call.get("RasterLayer", "RASTER"), call.get("Double", "CELL_SIZE")
        if (raster is None) == (not size):
            raise QgsProcessingException("Choose either a raster or a cell size.")
        flags = call.switch("DROP_OUTSIDE", "--drop-outside")
        if raster is None:
            return [], [*flags, f"--cell-size={size}", *crs_flags("--grid-crs", call.get("Crs", "GRID_CRS"))]
        return [], [
            *flags,
            *call.rasters([raster]),
            *call.switch("VALUES", "--attribute"),
            *call.text("CURVE", "--curve"),
        ]


class Split(Cutting):
    NAME = COMMAND = "split"
    TITLE = "Split with a blade layer"
    HELP = "Cuts polygons and lines with the lines or polygon rings of another layer. Points cut lines."
    EXTRACT = "pieces"

    def add_own_parameters(self) -> None:
        self.add_layer("BLADE", "Blade layer", ANY_GEOMETRY)
        label = "How near a line must pass a point, or the end of a blade"
        self.addParameter(QgsProcessingParameterDistance("TOLERANCE", label, 0, "INPUT", False, 0))
        self.add_switch("NEAREST", "A point cuts only its nearest line")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        blade, flags = call.layer("BLADE", "--blade-layer", "--blade-crs")
        flags += call.switch("NEAREST", "--nearest")
        return [blade], [*flags, f"--extract={self.EXTRACT}", f"--tolerance={call.get('Double', 'TOLERANCE')}"]


class CrossingPoints(Split):
    NAME = "crossingpoints"
    TITLE = "Crossing points"
    HELP = "Gives each feature that meets the blade layer one row, with the points where it does."
    EXTRACT = "points"
    HAS_MEASURE = HAS_SHARE = False


class SplitByLength(Cutting):
    NAME = "splitbylength"
    COMMAND = "split"
    TITLE = "Split lines by length"
    HELP = "Cuts lines into pieces of one length. In m or km, that is true on the ground in any CRS."

    def add_own_parameters(self) -> None:
        self.add_text("LENGTH", "Length, such as 1km")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], call.text("LENGTH", "--max-length")
