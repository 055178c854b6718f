"""The algorithms that fit boundaries together: stitch, extend, mosaic and match."""

from __future__ import annotations

from .base import ANY_GEOMETRY, POLYGONS, Algorithm
from .call import Call
from .cutting import add_code_fields, code_flags

# Models keep a choice by its number, so new ones go last.
KEEPERS = {
    "The feature with the longest border along it": "--overlaps=longest-border",
    "The larger feature": "--overlaps=largest",
    "The smaller feature": "--overlaps=smallest",
    "The earlier feature": "--overlaps=first",
    "An enclave, and else the feature with the longest border": "--overlaps=auto",
}
NEARNESS = {"On the ground": "--nearness=ground", "In the plane of the layer's CRS": "--nearness=plane"}
CHOICES = {
    "Whichever suits the layer": "",
    "The one overlay feature that most features overlap": "--assign=one",
    "The overlay feature that it overlaps most": "--assign=largest",
}


class Coverage(Algorithm):
    """What all of them take."""

    GROUP = "Fit boundaries"
    INPUT_KINDS = POLYGONS
    HAS_SHARE = False

    def add_own_parameters(self) -> None:
        self.add_text("GAP_WIDTH", "Close gaps up to this wide, such as 50m, or all")
        self.add_text("SNAP", "Borders this near each other become one, such as 1m")
        self.add_choice("OVERLAPS", "Who keeps an overlap", KEEPERS, default=len(KEEPERS) - 1)
        self.add_choice("NEARNESS", "Where nearness is measured", NEARNESS)
        self.add_layer("FIXED", "Features to add, whose shape does not change", POLYGONS, optional=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        flags = call.text("GAP_WIDTH", "--gap-width") + call.text("SNAP", "--snap") + call.choice("OVERLAPS", KEEPERS)
        return [], flags + call.choice("NEARNESS", NEARNESS) + call.optional_layer("FIXED", "--fixed")


class Stitch(Coverage):
    NAME = COMMAND = "stitch"
    TITLE = "Remove gaps and overlaps"
    HELP = "Makes neighbouring polygons share their borders exactly. Each gap and overlap is in the issues."

    def add_own_parameters(self) -> None:
        super().add_own_parameters()
        self.add_text("MIN_AREA", "Give smaller polygons to a neighbour, such as 200m2 or 1ha")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], super().own_arguments(call)[1] + call.text("MIN_AREA", "--min-area")


class Check(Coverage):
    NAME = "check"
    COMMAND = "stitch"
    TITLE = "Find gaps and overlaps"
    HELP = "Changes nothing. The result has only the issues: gaps, overlaps and borders whose vertices differ."
    HAS_MEASURE = False

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], [*super().own_arguments(call)[1], "--check"]


class Extend(Coverage):
    NAME = COMMAND = "extend"
    TITLE = "Extend polygons, or give Voronoi cells"
    HELP = "Gives the empty land around points, lines or polygons to the nearest of them, on the ellipsoid."
    INPUT_KINDS = ANY_GEOMETRY

    def add_own_parameters(self) -> None:
        self.add_text("DISTANCE", "Grow no farther than this, such as 2km or 12nmi")
        super().add_own_parameters()

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], super().own_arguments(call)[1] + call.text("DISTANCE", "--distance")


class Fit(Coverage):
    """What those with an overlay take."""

    def add_own_parameters(self) -> None:
        self.add_layer("OVERLAY", "Polygons to fill", POLYGONS)
        self.add_choice("ASSIGN", "Fit each feature into", CHOICES)
        self.add_switch("DROP_UNASSIGNED", "Leave out features that have no place in the overlay")
        add_code_fields(self)
        super().add_own_parameters()

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        overlay, flags = call.layer("OVERLAY", "--overlay-layer", "--overlay-crs")
        flags += call.choice("ASSIGN", CHOICES) + call.switch("DROP_UNASSIGNED", "--drop-unassigned")
        return [overlay], flags + code_flags(call) + super().own_arguments(call)[1]


class Match(Fit):
    NAME = COMMAND = "match"
    TITLE = "Fit polygons into an overlay"
    HELP = "Grows and trims polygons until they fill the overlay's polygons exactly, as districts fill a country."

    def add_own_parameters(self) -> None:
        super().add_own_parameters()
        self.add_text("MAX_DISTANCE", "Leave bare what is farther than this from the features, such as 20km, or all")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        datasets, flags = super().own_arguments(call)
        return datasets, flags + call.text("MAX_DISTANCE", "--max-distance")


class Mosaic(Fit):
    NAME = COMMAND = "mosaic"
    TITLE = "Fit extended polygons into an overlay"
    HELP = "Clips polygons that Extend polygons has grown to the overlay's polygons, and removes gaps and overlaps."

    def add_own_parameters(self) -> None:
        super().add_own_parameters()
        self.add_layer("ORIGINAL", "Original layer, before it was extended", POLYGONS, optional=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        datasets, flags = super().own_arguments(call)
        return datasets, flags + call.optional_layer("ORIGINAL", "--original")
