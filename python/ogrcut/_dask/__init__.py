"""Commands on a Dask frame. Each gives a lazy frame with the rows of a single run."""

import re
from typing import Any

from .._call import Plan
from .._definition import Command
from . import dissolve, folders, streaming, transfer, zonal
from .columns import own_spelling
from .job import Job

# These name columns of the frame, which the reductions look up and count.
COLUMN_KEYWORDS = {"group_by", "sum", "mean", "majority"}
ADVICE = "call compute() on the frame, or give its files"


def refuse_ids(frame: Any, condition: str) -> None:
    """Each partition counts its rows from 0, so a condition on their ids would choose some of every partition."""
    asks_for_ids = re.search(r"\bfid\b", re.sub(r"'[^']*'", "", condition), re.IGNORECASE)
    names = [str(name).lower() for name in (*frame.columns, *frame._meta.index.names)]
    if asks_for_ids and not any(re.search(r"\bfid\b", name) and name in condition.lower() for name in names):
        raise ValueError(f"a where on fid counts all rows, and cannot be spread over a Dask frame; {ADVICE}")


def spread(command: Command, given: dict[str, Any]) -> Any:
    """The keywords must be normalised."""
    # Some options are for a written result only, so the plan has an output: the folder that each partition writes to.
    plan = Plan.of(command, {"output": "folder", **given})
    if plan.execution == "whole":
        what = f"{command.name} with {plan.obstacle}" if plan.obstacle else command.name
        raise ValueError(f"{what} needs the whole layer at once, and cannot be spread over a Dask frame; {ADVICE}")
    frame = given.pop(command.first_keyword)
    if not hasattr(type(frame), "crs"):
        raise ValueError(f"{command.first_keyword}: this Dask collection has no geometry; use dask_geopandas")
    if frame.ndim == 1:
        frame = frame.to_frame("geometry")
    output, overwrite = given.pop("output", None), given.pop("overwrite", False)
    needs_rows = not given.get("allow_empty")
    folder = None if output is None else folders.OutputFolder(output, overwrite=overwrite, needs_rows=needs_rows)
    for keyword in COLUMN_KEYWORDS & given.keys() if command.name != "join" else ():
        given[keyword] = [own_spelling(frame, name) for name in given[keyword]]
    job = Job(command, given)
    if folder and plan.execution == "streams" and (source := folders.source_of(frame)):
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
