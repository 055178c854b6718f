"""Commands on a Dask frame. Each gives a lazy frame with the rows of a single run."""

from typing import Any

from .._call import stated, streams
from .._definition import Command
from . import dissolve, folders, streaming, transfer, zonal
from .job import Job

# These need all the rows in one place.
WHOLE_RUN_KEYWORDS = ["preview", "issues_file", "split_by", "sum_raster", "all_layers", "part", "nearest"]
ADVICE = "call compute() on the frame, or give its files"


def obstacle(command: Command, given: dict[str, Any]) -> str | None:
    """What keeps a call from being spread over partitions."""
    if command.name == "clip" and not streams(command, given):
        return 'clip with assign="one", original, isolate or step'
    if not streams(command, given) and command.name not in ("transfer", "dissolve"):
        return command.name
    if given.get("how") in ("union", "symdiff"):
        return f'overlay with how="{given["how"]}"'
    if "all" in str(given.get("equal")).lower():
        return 'zonal with equal="all", whose columns depend on every feature,'
    return next((f"{command.name} with {word}" for word in WHOLE_RUN_KEYWORDS if given.get(word)), None)


def spread(command: Command, given: dict[str, Any]) -> Any:
    given = stated(given)
    if what := obstacle(command, given):
        raise ValueError(f"{what} needs the whole layer at once, and cannot be spread over a Dask frame; {ADVICE}")
    frame = given.pop(command.first_keyword)
    if not hasattr(type(frame), "crs"):
        raise ValueError(f"{command.first_keyword}: this Dask collection has no geometry; use dask_geopandas")
    if frame.ndim == 1:
        frame = frame.to_frame("geometry")
    output, overwrite = given.pop("output", None), bool(given.pop("overwrite", False))
    job = Job(command, given)
    if command.name == "transfer":
        result = transfer.by_tree(job, frame, given["target"])
    elif command.name == "dissolve":
        result = dissolve.by_tree(job, frame)
    elif job.values("group_by"):
        result = zonal.by_group(job, frame)
    elif output is not None and (source := folders.source_of(frame)):
        return folders.from_files(job, source, frame, output, overwrite)
    else:
        result = streaming.by_partition(job, frame)
    return result if output is None else folders.from_frame(result, output, overwrite)
