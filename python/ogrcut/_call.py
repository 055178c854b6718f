"""One call of a command: its arguments, as the words of a command line and the tables that those name."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _layers, _native, _rasters
from ._definition import LAYERS, RASTERS, Argument, Command
from ._files import FileStates
from ._run import WORKER, Run

if TYPE_CHECKING:
    from ._frames import Pattern

STREAMING = {"grid", "split", "overlay", "zonal", "labels", "clip"}
# A row of these comes from no one row of the input.
POOLING = {"overlay", "dissolve", "borders", "change"}
# A call that names one of these writes a file, and so is not put off.
WRITTEN = {"output", "preview", "issues_file", "sum_raster"}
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


def streams(command: Command, given: dict[str, Any]) -> bool:
    """Whether it gives rows as it reads them. The keywords must be normalised."""
    is_in_stages = given.get("assign") == "one" or given.get("isolate") or {"original", "step"} & given.keys()
    return command.name in STREAMING and not is_in_stages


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
        self.is_lazy = streams(command, given) and not WRITTEN & given.keys()
        self.tables: dict[str, _native.Table] = {}
        self.pattern: Pattern | None = None
        # The layer whose rows the result has.
        self.parent = "target" if command.name == "transfer" else "input"
        is_pooled = command.name in POOLING or given.get("long") or "group_by" in given
        self.keeps_index = not is_pooled and not {"output", "split_by"} & given.keys()
        if "box" in given and "overlay" in given:
            raise ValueError("give either overlay or box, not both")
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
        self.words = self.spell(given)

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

    def spell(self, given: dict[str, Any]) -> list[str]:
        flags: list[str] = []
        positionals: list[str] = []
        for keyword, argument in self.command.arguments.items():
            value = given.get(keyword)
            if value is None or (isinstance(value, str) and value == argument.default):
                continue
            if argument.is_switch:
                flags += [f"--{argument.name}"] if value else []
                continue
            values = value if keyword in LAYERS or keyword in RASTERS else values_of(argument, value)
            if keyword == "input":
                positionals += values[:1]
                flags += [f"--input={name}" for name in values[1:]]
            elif argument.is_positional and keyword != "output":
                positionals += values
            else:
                flags += [f"--{argument.name}={text}" for text in values]
        return [self.command.name, *flags, "--", *positionals]

    @property
    def is_one_shot(self) -> bool:
        return any(table.is_one_shot for table in self.tables.values())

    def start(self) -> Run:
        native = _native.Run.command(self.words, self.tables, WORKER, self.geometry_type, self.indexes)
        return Run(native, shows_progress=self.shows_progress)
