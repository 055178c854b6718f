"""One call of a command: the values of its keywords, the tables that those name, and its plan."""

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _layers, _native, _rasters
from ._definition import LAYERS, RASTERS, Argument, Command
from ._files import FileStates
from ._run import WORKER, Run

if TYPE_CHECKING:
    from ._frames import Pattern

POSITION_COLUMN = "__row__"


def text_of(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def values_of(argument: Argument, value: Any) -> list[str]:
    """The value for each use of the flag."""
    if isinstance(value, Mapping) and argument.value_name == "K=V":
        return [f"{key}={text_of(each)}" for key, each in value.items()]
    if hasattr(value, "to_wkt") and argument.value_name == "CRS":
        return [value.to_wkt()]
    if isinstance(value, int) and argument.value_name == "CRS":
        return [f"EPSG:{value}"]
    if isinstance(value, str) and argument.takes_commas:
        return value.split(",")
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [text_of(value)]
    texts = [text_of(each) for each in value]
    if argument.repeats:
        # No fields at all differs from the default, which is every field.
        return texts or ([""] if argument.name.endswith("fields") else [])
    if argument.name == "transform" and len(texts) == 9:
        # An Affine has the matrix's last row too.
        texts = texts[:6]
    return [("/" if argument.name == "part" else ",").join(texts)]


def stated(given: dict[str, Any]) -> dict[str, Any]:
    return {keyword: value for keyword, value in given.items() if value is not None}


def keywords_of(command: Command, given: dict[str, Any]) -> dict[str, list[str]]:
    """The values of each keyword as text; a switch has none. Layers and rasters must be lists of names already."""
    keywords: dict[str, list[str]] = {}
    for keyword, value in stated(given).items():
        argument = command.arguments[keyword]
        if argument.is_switch:
            keywords |= {keyword: []} if value and keyword != "progress" else {}
        elif not (isinstance(value, str) and value == argument.default):
            values = value if keyword in LAYERS or keyword in RASTERS else values_of(argument, value)
            keywords |= {keyword: values} if values else {}
    return keywords


@dataclass(frozen=True)
class Plan:
    """Whether a call `streams`, `reduces` or needs the `whole` layer, and which option makes it so."""

    execution: str
    obstacle: str | None = None
    has_stages: bool = False
    takes_parts: bool = False
    is_lazy: bool = False
    keeps_rows: bool = False

    @classmethod
    def of(cls, command: Command, given: dict[str, Any]) -> "Plan":
        """It does not depend on what the datasets hold, so a name stands in for each."""
        datasets = {keyword: ["table:"] for keyword in stated(given).keys() & (LAYERS | RASTERS)}
        return cls(**json.loads(_native.plan(command.name, keywords_of(command, given | datasets))))


class Call:
    def __init__(
        self,
        command: Command,
        given: dict[str, Any],
        geometry_type: str | None = None,
        indexes: _native.Indexes | None = None,
    ) -> None:
        """`geometry_type` is one that every row must have, and asks for its native encoding.

        Calls that share `indexes` must have the same second layers, which are then indexed once.
        """
        given = stated(given)
        self.indexes = indexes
        self.command = command
        self.geometry_type = geometry_type
        self.shows_progress = bool(given.pop("progress", False))
        if "box" in given and "overlay" in given:
            raise ValueError("give either overlay or box, not both")
        is_self_join = "other" in given and given["other"] is given["input"]
        plan = Plan.of(command, given)
        self.is_lazy = plan.is_lazy
        self.tables: dict[str, _native.Table] = {}
        self.pattern: Pattern | None = None
        # The layer whose rows the result has.
        self.parent = "target" if command.name == "transfer" else "input"
        self.keeps_index = plan.keeps_rows and "output" not in given
        folder = text_of(given.get("tmp_dir") or tempfile.gettempdir())
        # Some are scratch files, which last as long as this call does.
        self.rasters = _rasters.files_among(command, given, folder)
        self.queries: dict[str, Any] = {}
        for keyword in [keyword for keyword in given if command.takes_layer(keyword) and keyword not in self.rasters]:
            given[keyword] = self.name_layers(keyword, given[keyword])
        self.run_queries(folder)
        self.follow_pattern(given)
        given |= {keyword: [text_of(file) for file in files] for keyword, files in self.rasters.items()}
        self.files = FileStates(
            name for keyword in given if keyword in LAYERS or keyword in RASTERS for name in given[keyword]
        )
        self.keywords = keywords_of(command, given)
        if is_self_join:
            self.keywords["same_layer"] = []

    def name_layers(self, keyword: str, value: Any) -> list[str]:
        is_several = isinstance(value, list | tuple) and not _layers.is_shapes(value)
        takes_several = (
            self.command.takes_several_inputs if keyword == "input" else self.command.arguments[keyword].repeats
        )
        if is_several and not takes_several:
            raise ValueError(f"{keyword}: {self.command.name} takes one layer here, not a list")
        if not is_several:
            return [self.name_layer(keyword, f"the {keyword} table", value, is_parent=keyword == self.parent)]
        return [self.name_layer(keyword, f"{keyword} table {number}", layer) for number, layer in enumerate(value, 1)]

    def name_layer(self, keyword: str, name: str, layer: Any, *, is_parent: bool = False) -> str:
        if isinstance(layer, str | os.PathLike):
            return os.fsdecode(layer)
        if _layers.is_query(layer):
            self.queries[name] = layer
            return name
        try:
            table, pattern = _layers.to_table(layer, POSITION_COLUMN if is_parent and self.keeps_index else None)
        except ValueError as error:
            raise ValueError(f"{keyword}: {error}") from error
        if is_parent:
            self.pattern = pattern
        if keyword not in ("input", "source"):
            table.keep()
        self.tables[name] = table
        return name

    def run_queries(self, folder: str) -> None:
        """Each is read to its end before the next starts, and after any stream that may come from its connection."""
        for table in self.tables.values() if self.queries else ():
            table.spool(folder)
        while self.queries:
            name, query = self.queries.popitem()
            self.tables[name], _ = _layers.to_table(query, None)
            self.tables[name].spool(folder)

    def follow_pattern(self, given: dict[str, Any]) -> None:
        """Makes the result keep the frame's index, and the name of its geometry."""
        if self.pattern is None:
            return
        if self.pattern.geometry_name != "geometry" and not {"output", "no_geometry"} & given.keys():
            given.setdefault("output_geometry_column", self.pattern.geometry_name)
        for keyword in {"fields", "input_include"} & given.keys():
            names = values_of(self.command.arguments[keyword], given[keyword])
            if names and self.pattern.position_column:
                given[keyword] = [*names, self.pattern.position_column]

    @property
    def is_one_shot(self) -> bool:
        return any(table.is_one_shot for table in self.tables.values())

    def start(self) -> Run:
        native = _native.Run.command(
            self.command.name, self.keywords, self.tables, WORKER, self.geometry_type, self.indexes
        )
        return Run(native, shows_progress=self.shows_progress)
