"""Warnings, and the command line's help with keywords in place of flags."""

import inspect
import os
import re
import warnings

from ._definition import COMMANDS

ARGUMENTS = [argument for command in COMMANDS.values() for argument in command.arguments.values()]
FLAGS = {argument.name for argument in ARGUMENTS}
SWITCHES = {argument.name for argument in ARGUMENTS if argument.is_switch}
CHOICES = {(argument.name, choice) for argument in ARGUMENTS for choice, _ in argument.choices}
# A flag, the placeholder of its value, and the word that follows.
FLAG = re.compile(r"(?<![\w/.-])--([a-z][a-z-]*[a-z])(?: <[^>]*>(?:\.\.\.)?)?(?: ([a-z-]+))?")


class OgrcutWarning(UserWarning):
    """Something that may make a result other than you meant."""

    __module__ = "ogrcut"


def in_keywords(help_text: str) -> str:
    def respell(found: re.Match[str]) -> str:
        flag, following = found.groups()
        if flag not in FLAGS:
            return found[0]
        keyword = flag.replace("-", "_")
        if (flag, following) in CHOICES:
            return f'{keyword}="{following}"'
        return keyword + ("=True" if flag in SWITCHES else "") + (f" {following}" if following else "")

    return FLAG.sub(respell, help_text)


def warn(message: str) -> None:
    """Warns at the line of the user's that called into this package."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame = frame.f_back
        level += 1
    warnings.warn(message, OgrcutWarning, stacklevel=level)
