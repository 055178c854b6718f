"""Commands on a Dask frame. Each gives a lazy frame with the rows of a single run."""

import re
from typing import Any

from .._call import streams
from .._definition import Command
from . import dissolve, folders, streaming, transfer, zonal
from .columns import own_spelling
from .job import Job

# These need all the rows in one place.
WHOLE_RUN_KEYWORDS = ["preview", "issues_file", "split_by", "sum_raster", "all_layers", "part", "nearest"]
# The overlays that give no row for what is left of the second layer. Any other name, an alias too, is refused.
OVERLAYS_BY_PARTITION = ("intersection", "identity", "difference")
# These name columns of the frame, which the reductions look up and count.
COLUMN_KEYWORDS = {"group_by", "sum", "mean", "majority"}
ADVICE = "call compute() on the frame, or give its files"


def obstacle(command: Command, given: dict[str, Any]) -> str | None:
    """What keeps a call from being spread over partitions."""
    if command.name == "clip" and not streams(command, given):
        return 'clip with assign="one", original, isolate or step'
    if not streams(command, given) and command.name not in ("transfer", "dissolve"):
        return command.name
    if given.get("how", "intersection") not in OVERLAYS_BY_PARTITION:
        return f'overlay with how="{given["how"]}", unlike {", ".join(OVERLAYS_BY_PARTITION)},'
    if any(value.strip().lower() == "all" for value in given.get("equal", ())):
        return 'zonal with equal="all", whose columns depend on every feature,'
    return next((f"{command.name} with {word}" for word in WHOLE_RUN_KEYWORDS if given.get(word)), None)


def refuse_ids(frame: Any, condition: str) -> None:
    """Each partition counts its rows from 0, so a condition on their ids would choose some of every partition."""
    asks_for_ids = re.search(r"\bfid\b", re.sub(r"'[^']*'", "", condition), re.IGNORECASE)
    names = [str(name).lower() for name in (*frame.columns, *frame._meta.index.names)]
    if asks_for_ids and not any(re.search(r"\bfid\b", name) and name in condition.lower() for name in names):
        raise ValueError(f"a where on fid counts all rows, and cannot be spread over a Dask frame; {ADVICE}")


def spread(command: Command, given: dict[str, Any]) -> Any:
    """The keywords must be normalised."""
    if what := obstacle(command, given):
        raise ValueError(f"{what} needs the whole layer at once, and cannot be spread over a Dask frame; {ADVICE}")
    frame = given.pop(command.first_keyword)
    if not hasattr(type(frame), "crs"):
        raise ValueError(f"{command.first_keyword}: this Dask collection has no geometry; use dask_geopandas")
    if frame.ndim == 1:
        frame = frame.to_frame("geometry")
    output, overwrite = given.pop("output", None), given.pop("overwrite", False)
    needs_rows = not given.get("allow_empty")
    folder = None if output is None else folders.OutputFolder(output, overwrite=overwrite, needs_rows=needs_rows)
    for keyword in COLUMN_KEYWORDS & given.keys():
        given[keyword] = [own_spelling(frame, name) for name in given[keyword]]
    job = Job(command, given)
    if folder and streams(command, given) and not job.values("group_by") and (source := folders.source_of(frame)):
        return folders.from_files(job, source, frame, folder)
    refuse_ids(frame, str(given.get("where", "")))
    if command.name == "transfer":
        result = transfer.by_tree(job, frame, given["target"])
    elif command.name == "dissolve":
        result = dissolve.by_tree(job, frame)
    elif job.values("group_by"):
        result = zonal.by_group(job, frame)
    else:
        result = streaming.by_partition(job, frame)
    return folders.from_frame(result, folder) if folder else result
