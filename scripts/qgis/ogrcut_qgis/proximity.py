"""The algorithms of nearness, in true metres: buffer and join."""

from __future__ import annotations

from .base import ANY_GEOMETRY, Algorithm
from .call import Call

PARTNERS = {
    "Those that it intersects": "--predicate=intersects",
    "Those that it is within": "--predicate=within",
    "Those that it contains": "--predicate=contains",
    "Those that it touches": "--predicate=touches",
    "Those that it overlaps": "--predicate=overlaps",
    "Those within the distance": "",
    "The nearest": "--nearest",
}
TOTALS = {"sum": "add up", "mean": "average", "min": "give the least of", "max": "give the greatest of"}


class Proximity(Algorithm):
    GROUP = "Proximity"
    HAS_SHARE = False


class Buffer(Proximity):
    NAME = COMMAND = "buffer"
    TITLE = "Buffer in true metres"
    HELP = "Gives each feature the land within a distance of it, on the ellipsoid and in any CRS."

    def add_own_parameters(self) -> None:
        self.add_text("DISTANCE", "Distance, such as 500m; or several for rings, as in 500m, 1km")
        self.add_fields("DISTANCE_FIELD", "Or a field of metres", "INPUT", numeric=True)
        self.add_switch("FLAT", "End lines square")
        self.add_switch("MERGE", "Merge the buffers")
        self.add_fields("GROUP_BY", "Fields that make a group to merge", "INPUT", several=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        flags = call.listed("DISTANCE", "--distance") + call.columns("DISTANCE_FIELD", "--distance-column")
        flags += call.switch("FLAT", "--cap=flat") + call.switch("MERGE", "--merge")
        return [], flags + call.columns("GROUP_BY", "--group-by")


class Join(Proximity):
    NAME = COMMAND = "join"
    TITLE = "Join by location or distance"
    HELP = "Gives each feature its partners in another layer, or counts them. Distances are on the ellipsoid."
    HAS_MEASURE = False

    def add_own_parameters(self) -> None:
        self.add_layer("OTHER", "Layer that the partners are in", ANY_GEOMETRY)
        self.add_choice("PARTNERS", "A feature's partners are", PARTNERS)
        self.add_text("WITHIN", "Distance, such as 500m")
        self.add_text("K", "How many of the nearest (1)")
        self.add_switch("INNER", "Leave out the features that have no partner")
        self.add_switch("COUNT", "Give one row for each feature, with the count of its partners")
        for name, action in TOTALS.items():
            self.add_fields(name.upper(), f"Their fields to {action}", "OTHER", several=True, numeric=True)

    def own_arguments(self, call: Call) -> tuple[list[str], list[str]]:
        other, flags = call.layer("OTHER", "--other-layer", "--other-crs")
        flags += call.choice("PARTNERS", PARTNERS) + call.text("WITHIN", "--within") + call.text("K", "--k")
        flags += call.switch("INNER", "--inner") + call.switch("COUNT", "--count")
        # A layer that is not a plain file is copied for each parameter, so the program could not tell.
        flags += ["--same-layer"] if call.parameters["INPUT"] == call.parameters["OTHER"] else []
        return [other], flags + [flag for name in TOTALS for flag in call.columns(name.upper(), f"--{name}")]
