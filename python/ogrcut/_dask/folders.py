"""Writing a result as a folder of GeoParquet. From files to files, no row passes through pandas."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import dask.dataframe
import dask.utils
import dask_geopandas
import pyarrow.parquet
from dask.task_spec import Task

from .. import _frames, _native
from .._layers import Path as Name
from .columns import flat
from .graph import Graph
from .job import Job


def file_read_by(task: Any) -> str | None:
    """The local Parquet file that a task of `read_parquet` reads from, with no filter."""
    reader = task.func if isinstance(task, Task) else None
    if type(reader).__name__ != "ParquetFunctionWrapper":
        return None
    facts, piece = vars(reader), task.args[0]
    is_plain = "file" in facts["fs"].protocol and not facts["common_kwargs"].get("filters") and isinstance(piece, dict)
    return str(piece["piece"][0]) if is_plain else None


def source_of(frame: Any) -> str | None:
    """The file or folder that a frame is the whole of, if it comes straight from `dask_geopandas.read_parquet`."""
    if type(frame.expr).__name__ != "FromGraph":
        return None
    found = [file_read_by(task) for task in frame.expr.operand("layer").values()]
    files = [file for file in found if file]
    if not files or len(files) != len(found):
        return None
    source = Path(os.path.commonpath(files))
    within = (path.relative_to(source) for path in source.rglob("*") if path.is_file())
    visible = {str(source / path) for path in within if not any(part[0] in "_." for part in path.parts)}
    # Ids follow the order of the files, which a list of them may have changed.
    is_whole = source.is_file() or list(dict.fromkeys(files)) == sorted(visible, key=dask.utils.natural_sort_key)
    has_own_columns = not any("=" in part for part in source.parts)
    return str(source) if is_whole and has_own_columns else None


def cleared(output: Name, overwrite: bool, source: str | None = None) -> Path:
    """The folder, without the parts of an earlier run."""
    folder = Path(output).absolute()
    if "://" in os.fsdecode(output) or folder.is_file() or folder.suffix not in ("", ".parquet"):
        raise ValueError("output: from a Dask frame, it is a folder of GeoParquet that every worker can reach")
    if source and Path(source).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"output: {output} holds the input; choose another folder")
    earlier = [*folder.glob("part-*.parquet"), *folder.glob("_part-*_issues.parquet")]
    if earlier and not overwrite:
        raise _native.Error(f"{output} has parts already; give overwrite=True to replace them")
    for file in earlier:
        file.unlink()
    return folder


def box_columns(file: str) -> set[str]:
    """Those that only hold each row's box. Dask shows them, and ogrcut does not."""
    geo = json.loads((pyarrow.parquet.read_schema(file).metadata or {}).get(b"geo", "{}"))
    return {facts["covering"]["bbox"]["xmin"][0] for facts in geo.get("columns", {}).values() if "covering" in facts}


def read_back(folder: Path, count: int, *, has_geometry: bool) -> Any:
    files = [str(folder / f"part-{number}.parquet") for number in range(1, count + 1)]
    boxes = box_columns(files[0])
    columns = [name for name in pyarrow.parquet.read_schema(files[0]).names if name not in boxes]
    return (dask_geopandas if has_geometry else dask.dataframe).read_parquet(files, columns=columns)


def write_part(job: Job, source: str, folder: str, part: tuple[int, int], fields: list[str]) -> None:
    """A task that is tried again replaces its own file."""
    job.start(source, output=folder, part=part, overwrite=True, fields=job.given.get("fields", fields))


def nothing(*_done: None) -> None:
    pass


def from_files(job: Job, source: str, frame: Any, output: Name, overwrite: bool) -> Any:
    """Each task reads its share of the files itself, as `--part` does."""
    model = job.model(frame._meta, format=None, co=None, lco=None)
    folder, count = cleared(output, overwrite, source), frame.npartitions
    labels = [*_frames.named_levels(frame._meta), *frame.columns]
    first_file = str(file_read_by(next(iter(frame.expr.operand("layer").values()))))
    hidden = {frame._meta.active_geometry_name, "__null_dask_index__", *box_columns(first_file)}
    fields = [str(label) for label in labels if label not in hidden]
    graph = Graph(job.name)
    held = graph.hold(job)
    parts = [graph.add(write_part, held, source, str(folder), (at + 1, count), fields) for at in range(count)]
    graph.compute(graph.tree(nothing, parts))
    return read_back(folder, count, has_geometry=hasattr(type(model), "crs"))


def from_frame(result: Any, output: Name, overwrite: bool) -> Any:
    """The parts of an earlier run stay until the new ones are all there, since the result may be read from them."""
    folder = Path(output).absolute()
    if not overwrite or not folder.is_dir():
        cleared(output, overwrite)
    draft = folder / f"_draft-{os.getpid()}"
    result = result.map_partitions(flat, meta=flat(result._meta))
    try:
        result.to_parquet(draft, name_function=lambda at: f"part-{at + 1}.parquet", write_index=False)
        cleared(output, overwrite)
        parts = [file.rename(folder / file.name) for file in list(draft.iterdir())]
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return read_back(folder, len(parts), has_geometry=isinstance(result, dask_geopandas.GeoDataFrame))
