"""The source's imports run one way: down the folders, and in no circle."""

import graphlib
import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"
# From the top down. Each may use only those on later lines.
FOLDERS = [
    ["fuzz", "arrow_tables"],
    ["commands"],
    ["output"],
    ["ops"],
    ["layer"],
    ["issues"],
    ["io"],
    ["crs"],
    ["gdal"],
    ["runtime"],
    ["options"],
    ["host"],
    ["error", "summary"],
    ["flag", "secrets", "system"],
]
LEVEL = {folder: level for level, folders in enumerate(FOLDERS) for folder in folders}
MODULES = {
    tuple(part for part in path.relative_to(SOURCE).with_suffix("").parts if part != "mod"): path.read_text()
    for path in SOURCE.rglob("*.rs")
    if path.relative_to(SOURCE).parts[0] not in ("cli", "main.rs", "lib.rs")
}


def named_paths(module, pattern):
    """Each path within the crate that the module's code names after `pattern`, from the crate's root."""
    code = re.sub(r"//.*", "", MODULES[module].split("#[cfg(test)]\nmod tests")[0])
    for start, names in re.findall(pattern + r"((?:\w+::)+)(\w+|\{[^}]*\})", code):
        first, *rest = start.split("::")[:-1]
        base = {"crate": (), "super": module[:-1], "self": module}.get(first, (*module, first))
        for name in re.findall(r"\w+", names):
            yield (*base, *rest, name)


def defining_module(path):
    module = next(path[:end] for end in range(len(path), 0, -1) if path[:end] in MODULES)
    passed_on = [other for other in named_paths(module, "pub use ") if other[-1:] == path[len(module) :][:1]]
    return defining_module(passed_on[0]) if passed_on else module


USES = {
    module: {defining_module(path) for path in named_paths(module, r"\b(?=crate::|super::)")} - {module}
    for module in MODULES
}


def test_each_folder_uses_only_those_below_it():
    assert sum(map(len, USES.values())) > 500
    upward = [
        (user, used) for user in USES for used in USES[user] if user[0] != used[0] and LEVEL[user[0]] >= LEVEL[used[0]]
    ]
    assert upward == []


def test_no_operation_uses_another():
    crossing = [
        (user, used) for user in USES for used in USES[user] if user[0] == used[0] == "ops" and user[1] != used[1]
    ]
    assert crossing == []


def test_no_files_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(USES).static_order())) == len(MODULES)
