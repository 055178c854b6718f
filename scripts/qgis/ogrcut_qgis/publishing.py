"""The algorithms that go from fitted boundaries to published ones: dissolve, simplify, borders, labels and change."""

from __future__ import annotations

from qgis.core import QgsProcessing

from .base import POLYGONS, Algorithm
from .call import Call

POLYGONS_OR_LINES = [*POLYGONS, QgsProcessing.SourceType.TypeVectorLine]


class Publishing(Algorithm):
    GROUP = "Publish boundaries"
    HAS_SHARE = False


class Dissolve(Publishing):
    NAME = COMMAND = "dissolve"
    TITLE = "Dissolve into groups"
    HELP = "Merges features into one for each group, such as wards into districts. Levels nest exactly."

    def add_own_parameters(self) -> None:
        self.add_fields("GROUP_BY", "Fields that make a group", "INPUT", several=True)
        self.add_fields("SUM", "Fields to add up, such as a population", "INPUT", several=True, numeric=True)
        self.add_fields("MEAN", "Fields to average by size, such as a rate", "INPUT", several=True, numeric=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], call.columns("GROUP_BY", "--group-by") + call.columns("SUM", "--sum") + call.columns(
            "MEAN", "--mean"
        )


class Simplify(Publishing):
    NAME = COMMAND = "simplify"
    TITLE = "Simplify, keeping neighbours"
    HELP = "Leaves out vertices, so that neighbours stay neighbours, nothing vanishes and nothing comes to cross."
    INPUT_KINDS = POLYGONS_OR_LINES

    def add_own_parameters(self) -> None:
        self.add_text("TOLERANCE", "Move no border farther than this, such as 100m")
        self.add_text("KEEP", "Or keep this share of the vertices, such as 10%")
        self.add_text("ROUND", "Put coordinates on multiples of this step, such as 0.0001")
        self.add_text("MIN_AREA", "Leave out smaller islands and holes, such as 5ha")
        self.add_text("GAP_WIDTH", "First close gaps up to this wide, such as 1m")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        flags = call.text("TOLERANCE", "--tolerance") + call.text("KEEP", "--keep") + call.text("ROUND", "--round")
        return [], flags + call.text("MIN_AREA", "--min-area") + call.text("GAP_WIDTH", "--gap-width")


class Borders(Publishing):
    NAME = COMMAND = "borders"
    TITLE = "Borders as lines"
    HELP = "Gives each border between polygons once, and each polygon's outer edge."
    INPUT_KINDS = POLYGONS

    def add_own_parameters(self) -> None:
        self.add_fields("LEVELS", "Fields of the levels, from the highest down", "INPUT", several=True)
        self.add_fields("FIELDS", "Fields to copy from both sides", "INPUT", several=True)
        self.add_text("GAP_WIDTH", "First close gaps up to this wide, such as 1m")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], call.columns("LEVELS", "--levels") + call.columns("FIELDS", "--fields") + call.text(
            "GAP_WIDTH", "--gap-width"
        )


class Labels(Publishing):
    NAME = COMMAND = "labels"
    TITLE = "Points for labels"
    HELP = "Gives each polygon its deepest point, and each line the middle of its longest part."
    INPUT_KINDS = POLYGONS_OR_LINES
    HAS_MEASURE = False

    def add_own_parameters(self) -> None:
        """It has none."""

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        return [], []


class Change(Publishing):
    NAME = COMMAND = "change"
    TITLE = "Changes between two editions"
    HELP = "Says what became of each unit: split, merged, redrawn, renamed, removed or created."
    INPUT_KINDS = POLYGONS
    INPUT_LABEL = "Old edition"

    def add_own_parameters(self) -> None:
        self.add_layer("NEW", "New edition", POLYGONS)
        for what in "code", "name":
            self.add_fields(f"OLD_{what.upper()}", f"Field of {what}s in the old edition", "INPUT")
            self.add_fields(f"NEW_{what.upper()}", f"Field of {what}s in the new edition, if it differs", "NEW")
        self.add_text("MIN_SHARE", "Link units when this share of either lies in the other (0.8)")
        self.add_text("SAME", "A unit is modified if its editions share less than this (0.98)")
        self.add_text("TOLERANCE", "Or if a border moved farther than this, such as 50m")

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        new, flags = call.layer("NEW", "--new-layer", "--new-crs")
        for what in "code", "name":
            fields = [field for edition in ("OLD", "NEW") for field in call.get("Fields", f"{edition}_{what.upper()}")]
            flags += [f"--{what}-column={':'.join(fields)}"] if fields else []
        flags += call.text("TOLERANCE", "--tolerance")
        return [new], flags + call.text("MIN_SHARE", "--min-share") + call.text("SAME", "--same")
