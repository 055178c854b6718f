"""Prints `ogrcut/__init__.pyi`, from the definition that the installed package has. A test keeps that file current."""

import inspect

from ogrcut._commands import signature_of
from ogrcut._definition import COMMANDS, RASTERS, Argument, Command

HEAD = """\
# Made by python/make_stubs.py.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, overload

from typing_extensions import Unpack

from ._commands import formats as formats
from ._commands import info as info
from ._layers import DaskFrame, Layer, Path
from ._messages import OgrcutWarning as OgrcutWarning
from ._native import Error as Error
from ._rasters import Raster
from ._result import Result as Result
from ._summary import Summary as Summary

__version__: str
# A text, a code, or an object of pyproj's or rasterio's.
_Crs: TypeAlias = object
"""
BY_VALUE_NAME = {
    "CRS": "_Crs",
    "K=V": "Mapping[str, object] | str",
    "K/N": "tuple[int, int] | str",
    **dict.fromkeys(["N", "N...", "WIDTH", "HEIGHT"], "int"),
    "T,...": "float",
    "V,...": 'Literal["all"] | float',
    **dict.fromkeys(["DISTANCE", "SIZE", "AREA", "SHARE", "STEP"], "float | str"),
    **dict.fromkeys(["XMIN,YMIN,XMAX,YMAX", "A B C D E F"], "Sequence[float]"),
    **dict.fromkeys(["FILE", "DIR", "CSV", "FOLDER"], "Path"),
}
ON_DASK = {"buffer", "clip", "convert", "dissolve", "grid", "join", "labels", "overlay", "split", "transfer", "zonal"}
RETURNS = {"process": "list[Summary]", "worker": "list[str]"}


def type_of(argument: Argument, command: Command) -> str:
    if argument.is_switch:
        return "bool"
    if argument.choices:
        return "Literal[" + ", ".join(f'"{choice}"' for choice, _ in argument.choices) + "]"
    datasets = ["Layer"] * command.takes_layer(argument.keyword) + ["Raster"] * (argument.keyword in RASTERS)
    one = " | ".join(datasets) or BY_VALUE_NAME.get(argument.value_name or "", "str")
    is_several = argument.repeats or (argument.keyword == "input" and command.takes_several_inputs)
    return f"{one} | Sequence[{one.rpartition(' | ')[2]}]" if is_several else one


def declaration_of(argument: Argument, command: Command, *, is_required: bool) -> str:
    may_be_none = not is_required and argument.python_default is None
    return f"{argument.keyword}: {type_of(argument, command)}" + (" | None" if may_be_none else "")


def stubs() -> str:
    on_layers = [command for command in COMMANDS.values() if command.name not in RETURNS]
    first = on_layers[0]
    shared = [
        argument
        for argument in first.arguments.values()
        if not argument.is_positional and all(argument in other.arguments.values() for other in on_layers)
    ]
    lines = [HEAD, "class _Shared(TypedDict, total=False):"]
    lines += [f"    {declaration_of(argument, first, is_required=False)}" for argument in shared]
    lines.append("")
    for command in COMMANDS.values():
        parameters = []
        for keyword, parameter in signature_of(command).parameters.items():
            argument = command.arguments[keyword]
            if command in on_layers and argument in shared:
                continue
            if not argument.is_positional and "*" not in parameters:
                parameters.append("*")
            is_required = parameter.default is inspect.Parameter.empty
            default = "" if is_required else " = " + repr(parameter.default).replace("'", '"')
            parameters.append(declaration_of(argument, command, is_required=is_required) + default)
        parameters += ["**shared: Unpack[_Shared]"] if command in on_layers else []
        mark = ["@overload"] if command.name in ON_DASK else []
        if mark:
            first_layer = parameters[0].partition(":")[0]
            lines += [*mark, f"def {command.name}({first_layer}: DaskFrame, *others: Any, **keywords: Any) -> Any: ..."]
        lines += [*mark, f"def {command.name}(", *(f"    {parameter}," for parameter in parameters)]
        lines.append(f") -> {RETURNS.get(command.name, 'Result')}: ...")
    return "\n".join(lines)


if __name__ == "__main__":
    print(stubs())
