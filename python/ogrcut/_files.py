"""Noticing that a file which a lazy result reads is no longer the one that the call named."""

import glob
import os
from collections.abc import Iterable

from . import _native

# These take new layers without harm to the others, and a run itself notices when its own has changed.
DATABASES = (".gpkg", ".sqlite", ".db", ".gdb")


def state_of(path: str) -> tuple[int, ...]:
    facts = os.stat(path)
    return (facts.st_ino,) if path.lower().endswith(DATABASES) else (facts.st_ino, facts.st_size, facts.st_mtime_ns)


def states_of(name: str) -> dict[str, tuple[int, ...]]:
    """A name may be a glob pattern, or no file at all."""
    return {path: state_of(path) for path in ([name] if os.path.exists(name) else glob.glob(name))}


class FileStates:
    def __init__(self, names: Iterable[str]) -> None:
        self.at_call = {name: states for name in names if (states := states_of(name))}

    def check(self) -> None:
        for name, states in self.at_call.items():
            if states_of(name) != states:
                raise _native.Error(f"{name} has changed since the call, or the working folder has; call again")
