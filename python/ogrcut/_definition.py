"""The commands and their keywords, read from the command line's own definition."""

import json
from dataclasses import dataclass
from typing import Any

from . import _native

# Flags that are about a terminal, or are another way to give a positional argument.
LEFT_OUT = {"quiet", "json", "plan", "input", "output"}
# The arguments that take a layer.
LAYERS = {"input", "overlay", "other", "clip", "blade", "source", "target", "original", "fixed", "old", "new"}
# Those that take a raster. The weights of `transfer` may be either.
RASTERS = {"raster", "like", "weights"}


@dataclass(frozen=True)
class Argument:
    name: str
    help: str
    value_name: str | None = None
    default: str | None = None
    choices: tuple[tuple[str, str | None], ...] = ()
    is_positional: bool = False
    is_required: bool = False
    is_switch: bool = False
    repeats: bool = False
    takes_commas: bool = False

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    @property
    def python_default(self) -> str | bool | None:
        return False if self.is_switch else self.default


@dataclass(frozen=True)
class Command:
    name: str
    about: str
    arguments: dict[str, Argument]
    takes_several_inputs: bool

    @property
    def first_keyword(self) -> str:
        return next((keyword for keyword, argument in self.arguments.items() if argument.is_positional), "")

    def takes_layer(self, keyword: str) -> bool:
        return keyword in LAYERS or (self.name, keyword) == ("transfer", "weights")


OUTPUT = Argument("output", "Where to write [default: nowhere; the result is in memory]", "FILE", is_positional=True)
PROGRESS = Argument("progress", "Show a bar on standard error", is_switch=True)


def read_command(described: dict[str, Any]) -> Command:
    arguments = {}
    flags = set()
    for facts in described["arguments"]:
        argument = Argument(**{**facts, "choices": tuple(map(tuple, facts["choices"]))})
        if not argument.is_positional:
            flags.add(argument.name)
        if argument.name == "features" and "input" in arguments:
            continue
        if argument.is_positional or argument.name not in LEFT_OUT:
            arguments[argument.keyword] = {"output": OUTPUT, "progress": PROGRESS}.get(argument.name, argument)
    return Command(described["name"], described["about"], arguments, takes_several_inputs="input" in flags)


COMMANDS = {described["name"]: read_command(described) for described in json.loads(_native.describe())}
