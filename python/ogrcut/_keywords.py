"""One spelling for each value of a keyword, so that what reads a call sees what the command will do."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from . import _layers, _native
from ._call import text_of, values_of
from ._definition import LAYERS, RASTERS, Argument, Command
from ._result import Result
from ._run import Run


def normalised(command: Command, given: dict[str, Any]) -> dict[str, Any]:
    """Switches are there only if they are on, choices are in lower case, and lists are lists of text."""
    values: dict[str, Any] = {}
    for keyword, value in given.items():
        argument = command.arguments[keyword]
        if value is None:
            continue
        if argument.is_switch:
            if value not in (True, False):
                raise ValueError(f"{keyword} is True or False, not {value!r}")
            if value:
                values[keyword] = True
        elif argument.choices:
            values[keyword] = choice_of(argument, value)
        elif argument.takes_commas:
            is_one_name = isinstance(value, str) and "," in value and is_column(value, given)
            values[keyword] = [value] if is_one_name else values_of(argument, value)
        elif isinstance(value, Iterator) and keyword not in LAYERS | RASTERS:
            # A call may be run many times, and an iterator gives its values once.
            values[keyword] = list(value)
        else:
            values[keyword] = value
    return values


def choice_of(argument: Argument, value: Any) -> str:
    """What is not among the listed choices is left for the command to take as an alias, or to refuse."""
    text = ",".join(values_of(argument, value))
    return next((choice for choice, _ in argument.choices if choice.lower() == text.lower()), text)


def is_column(name: str, given: dict[str, Any]) -> bool:
    """Whether a layer of the call has a column of that name, in any letter case."""
    for keyword in LAYERS & given.keys():
        layer_name = given.get(f"{keyword}_layer", given.get("layer") if keyword in ("input", "source") else None)
        is_several = isinstance(given[keyword], list | tuple) and not _layers.is_shapes(given[keyword])
        for layer in given[keyword] if is_several else [given[keyword]]:
            if name.lower() in (str(column).lower() for column in columns_of(layer, layer_name)):
                return True
    return False


def columns_of(layer: Any, layer_name: str | None) -> Iterable[Any]:
    """Those that can be known without using up a stream or going to a server."""
    if isinstance(layer, str | os.PathLike):
        return columns_of_file(text_of(layer), layer_name)
    if isinstance(layer, Result):
        return layer._schema.names if layer._schema else ()
    if _layers.is_from(layer, "pyarrow"):
        return layer.schema.names if hasattr(layer, "schema") else ()
    has_columns = any(_layers.is_from(layer, package) for package in ("pandas", "dask", "polars"))
    return getattr(layer, "columns", ()) if has_columns or _layers.is_query(layer) else ()


def columns_of_file(path: str, layer_name: str | None) -> Iterable[str]:
    if not (os.path.isfile(path) or os.path.isdir(path)):
        return ()
    try:
        run = Run(_native.Run.read_back(path, layer_name))
    except (ValueError, _native.Error):
        # The command itself says what is wrong with the file, if its options do not mend that.
        return ()
    run.stop()
    return run.schema.names if run.schema else ()
