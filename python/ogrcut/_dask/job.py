"""A call without its first layer: what is sent to each worker once, and run there on one partition after another."""

import glob
import os
import sys
import tempfile
from typing import Any

import pyarrow

from .. import _frames, _layers, _native, _rasters
from .._call import Call, text_of, values_of
from .._definition import COMMANDS, Command
from .._messages import OgrcutWarning, warn
from .._result import Result

# What holds for any command that a job runs.
RESOURCES = ["threads", "memory", "batch_rows", "tmp_dir", "config"]
HAS_ISSUES = "a partition has issues"
# Warnings and issues that are about the whole input, and say nothing of a partition.
OF_THE_WHOLE = ("the result has no rows", "the result leaves", "the layers do not meet", "no feature lies on")
UNUSED_BLADE = "blade-unused"


def tell(message: str) -> None:
    """Warns the user, who may be on another machine."""
    if message.startswith(OF_THE_WHOLE):
        return
    if distributed := sys.modules.get("distributed"):
        distributed.warn(message, OgrcutWarning)
    else:
        warn(message)


def ignore(_message: str) -> None:
    pass


def anchored(name: Any) -> Any:
    """A worker may have another working folder."""
    is_local = not isinstance(name, _rasters.ScratchRaster) and (os.path.exists(name) or glob.glob(text_of(name)))
    return os.path.abspath(name) if is_local else name


def portable(keyword: str, layer: Any) -> Any:
    """The layer as it is now, in a form that pickles."""
    if isinstance(layer, str | os.PathLike):
        return anchored(layer)
    layer = [layer] if _layers.is_from(layer, "shapely") else layer
    if _layers.is_from(layer, "dask"):
        raise ValueError(f"{keyword} goes whole to each worker, so it cannot be a Dask frame; call compute() on it")
    if _layers.is_frame(layer):
        return _frames.to_table(_frames.as_frame(layer), None)[0]
    return layer if _layers.is_from(layer, "pyarrow") and hasattr(layer, "__len__") else read_whole(keyword, layer)


def read_whole(keyword: str, layer: Any) -> Any:
    if not hasattr(layer, "__arrow_c_stream__"):
        raise ValueError(f"{keyword}: give a path, a GeoDataFrame, a shapely geometry or an Arrow table")
    return pyarrow.table(layer)


class Job:
    def __init__(self, command: Command, given: dict[str, Any]) -> None:
        self.name = command.name
        # Dask runs a task on each core.
        self.given = {"threads": 1, **given, "progress": False, "allow_empty": True}
        rasters = _rasters.files_among(command, given, text_of(given.get("tmp_dir") or tempfile.gettempdir()))
        for keyword, value in given.items():
            if keyword in rasters:
                files = [anchored(file) for file in rasters[keyword]]
                self.given[keyword] = files if command.arguments[keyword].repeats else files[0]
            elif command.takes_layer(keyword) or keyword == "curve":
                self.given[keyword] = portable(keyword, value)
        self.indexes = _native.Indexes()

    def __getstate__(self) -> tuple[str, dict[str, Any]]:
        return self.name, self.given

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        self.name, self.given = state
        self.indexes = _native.Indexes()

    def all_values(self, keyword: str) -> list[str]:
        """Those of a keyword that takes a list. A column that is named twice gives two columns of the result."""
        return values_of(COMMANDS[self.name].arguments[keyword], self.given[keyword]) if keyword in self.given else []

    def values(self, keyword: str) -> list[str]:
        """The same, each once."""
        return list(dict.fromkeys(self.all_values(keyword)))

    def only(self, keywords: list[str]) -> dict[str, Any]:
        return {keyword: self.given[keyword] for keyword in [*RESOURCES, *keywords] if keyword in self.given}

    def start(self, layer: Any, on_warning: Any = tell, **changes: Any) -> Result:
        command = COMMANDS[self.name]
        given = {**self.given, **changes, command.first_keyword: layer}
        return Result(Call(command, given, indexes=self.indexes), on_warning)

    def rows(self, partition: Any, on_warning: Any = tell, **changes: Any) -> Any:
        return rows_of(self.start(partition, on_warning, **changes), on_warning)

    def wkb_rows(self, partition: Any, on_warning: Any = tell) -> Any:
        """The same, with their geometry as WKB."""
        return rows_of(self.start(partition, on_warning), on_warning, keeps_wkb=True)

    def model(self, sample: Any, **changes: Any) -> Any:
        """The result for a sample of the input. It checks the arguments, and has the columns of the whole result."""
        return self.start(sample, ignore, **changes).to_geopandas()


def rows_of(result: Result, on_warning: Any, *, keeps_wkb: bool = False) -> Any:
    """A lazy frame has no table of issues, so they are told as a warning."""
    rows = result._to_frame(keeps_wkb=keeps_wkb)
    issues = result.summary.issues.items()
    if counts := ", ".join(f"{count:,} {kind}" for kind, count in issues if kind != UNUSED_BLADE):
        on_warning(f"{HAS_ISSUES} ({counts}); run the command on that partition alone to see them")
    return rows


def run(name: str, given: dict[str, Any], on_warning: Any = ignore) -> Any:
    """The rows of another command, which a job needs along the way."""
    return rows_of(Result(Call(COMMANDS[name], {**given, "allow_empty": True}), on_warning), on_warning)
