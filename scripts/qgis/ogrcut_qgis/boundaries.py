"""The algorithms that fit boundaries together: stitch, extend, mosaic and match."""

from __future__ import annotations

from .base import POLYGONS, Algorithm
from .call import Call
from .cutting import add_code_fields, code_flags

KEEPERS = {
    "The feature with the longest border along it": "--overlaps=longest-border",
    "The larger feature": "--overlaps=largest",
    "The smaller feature": "--overlaps=smallest",
    "The earlier feature": "--overlaps=first",
}
CHOICES = {
    "Whichever suits the layer": "--assign=auto",
    "The one overlay feature that most features overlap": "--assign=one",
    "The overlay feature that it overlaps most": "--assign=many",
}


class Stitch(Algorithm):
    NAME = COMMAND = "stitch"
    TITLE = "Remove gaps and overlaps"
    HELP = "Makes neighbouring polygons share their borders exactly. Each gap and overlap is in the issues."
    GROUP = "Fit boundaries"
    INPUT_KINDS = POLYGONS
    HAS_SHARE = False

    def add_own_parameters(self) -> None:
        self.add_text("GAP_WIDTH", "Close gaps up to this wide, such as 50m, or all")
        self.add_text("SNAP", "Borders this near each other become one, such as 1m")
        self.add_choice("OVERLAPS", "Who keeps an overlap", KEEPERS)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], call.text("GAP_WIDTH", "--gap-width") + call.text("SNAP", "--snap") + call.choice(
            "OVERLAPS", KEEPERS
        )


class Check(Stitch):
    NAME = "check"
    TITLE = "Find gaps and overlaps"
    HELP = "Changes nothing. The result has only the issues: gaps, overlaps and borders whose vertices differ."
    HAS_MEASURE = False

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], [*super().own_arguments(call)[1], "--check"]


class Extend(Stitch):
    NAME = COMMAND = "extend"
    TITLE = "Extend polygons"
    HELP = "Grows polygons over the empty land around them. Each point goes to the nearest."

    def add_own_parameters(self) -> None:
        self.add_text("DISTANCE", "Grow no farther than this, such as 2km")
        super().add_own_parameters()

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], super().own_arguments(call)[1] + call.text("DISTANCE", "--distance")


class Match(Stitch):
    NAME = COMMAND = "match"
    TITLE = "Fit polygons into an overlay"
    HELP = "Grows and trims polygons until they fill the overlay's polygons exactly, as districts fill a country."

    def add_own_parameters(self) -> None:
        self.add_layer("OVERLAY", "Polygons to fill", POLYGONS)
        self.add_choice("ASSIGN", "Fit each feature into", CHOICES)
        add_code_fields(self)
        super().add_own_parameters()

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        overlay, flags = call.layer("OVERLAY", "--overlay-layer", "--overlay-crs")
        return [overlay], flags + call.choice("ASSIGN", CHOICES) + code_flags(call) + super().own_arguments(call)[1]


class Mosaic(Match):
    NAME = COMMAND = "mosaic"
    TITLE = "Fit extended polygons into an overlay"
    HELP = "Clips polygons that Extend polygons has grown to the overlay's polygons, and removes gaps and overlaps."

    def add_own_parameters(self) -> None:
        super().add_own_parameters()
        self.add_layer("ORIGINAL", "Original layer, before it was extended", POLYGONS, optional=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        datasets, flags = super().own_arguments(call)
        return datasets, flags + call.original()
