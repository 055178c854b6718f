"""A function for each command, with the signature and the help of its command line."""

import inspect
import json
import os
import textwrap
from collections.abc import Callable
from typing import Any

from . import _layers, _native
from ._call import Call
from ._definition import COMMANDS, LAYERS, RASTERS, Argument, Command
from ._keywords import normalised
from ._messages import in_keywords, warn
from ._result import Result
from ._summary import read_summary


def formats() -> list[dict[str, Any]]:
    """The vector formats of this installation: each one's `name`, `extensions`, `read` and `write`."""
    return list(json.loads(_native.formats()))


def info(dataset: _layers.Path, layer: str | None = None) -> dict[str, Any]:
    """What a dataset holds: its `raster`, or its `layers` with their rows, geometry types, CRS, extent and columns.

    Parameters
    ----------
    dataset
        A file, folder, URL or PG: connection, with layers or a raster
    layer
        Describe only this layer
    """
    return dict(json.loads(_native.info(os.fsdecode(dataset), layer)))


def signature_of(command: Command) -> inspect.Signature:
    parameter = inspect.Parameter
    parameters = []
    for keyword, argument in sorted(command.arguments.items(), key=lambda item: not item[1].is_positional):
        kind = parameter.POSITIONAL_OR_KEYWORD if argument.is_positional else parameter.KEYWORD_ONLY
        is_required = argument.is_required or keyword == "input"
        parameters.append(parameter(keyword, kind, default=parameter.empty if is_required else argument.python_default))
    return inspect.Signature(parameters)


def help_of(argument: Argument) -> list[str]:
    text = argument.help.replace("; repeatable", "; or a list of them")
    if argument.keyword in LAYERS:
        text = text.partition(": a file")[0] + ". A path, a GeoDataFrame, a shapely geometry or Arrow data"
    elif argument.keyword in RASTERS:
        text += ". A raster may be a path, an xarray DataArray or an open rasterio dataset"
    choices = [f'"{choice}"' + (f": {meaning}" if meaning else "") for choice, meaning in argument.choices]
    return [line for paragraph in (text, *choices) for line in textwrap.wrap(in_keywords(paragraph), 100)]


def docstring_of(command: Command) -> str:
    lines = [f"{in_keywords(command.about)}.", "", "Parameters", "----------"]
    for keyword in signature_of(command).parameters:
        lines += [keyword, *(f"    {line}" for line in help_of(command.arguments[keyword]))]
    return "\n".join(lines)


def perform(command: Command, given: dict[str, Any]) -> Any:
    given = normalised(command, given)
    if _layers.is_from(given.get(command.first_keyword), "dask") and "output" in command.arguments:
        from . import _dask

        return _dask.spread(command, given)
    call = Call(command, given)
    if "output" in command.arguments:
        return Result(call)
    account = call.start().account
    if command.name == "worker":
        return account
    summaries = [read_summary(each) for each in account]
    for summary in summaries:
        for message in summary.warnings:
            warn(message)
    return summaries


def function_of(command: Command) -> Callable[..., Any]:
    signature = signature_of(command)

    def function(*arguments: Any, **keywords: Any) -> Any:
        try:
            given = signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{command.name}() {error}") from None
        return perform(command, dict(given))

    # By these names pickle finds it again.
    function.__name__ = function.__qualname__ = command.name
    function.__module__ = "ogrcut"
    function.__doc__ = docstring_of(command)
    vars(function)["__signature__"] = signature
    return function


def make_functions() -> dict[str, Callable[..., Any]]:
    return {name: function_of(command) for name, command in COMMANDS.items()}
