"""Writing a result as a folder of GeoParquet. From files to files, no row passes through pandas."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask.dataframe
import dask.utils
import dask_geopandas
import pyarrow.parquet

from .. import _frames, _native
from .._layers import Path as Name
from . import wkb_frames
from .columns import flat
from .graph import Graph
from .job import Job

# A task that fails leaves this file in the draft, so that the tasks after it do no work.
FAILURE_MARK = "_failed"


def file_read_by(task: Any) -> str | None:
    """The local Parquet file that a task of `read_parquet` reads from, with no filter."""
    if not wkb_frames.reads_parquet(task):
        return None
    facts, piece = vars(task.func), task.args[0]
    is_plain = "file" in facts["fs"].protocol and not facts["common_kwargs"].get("filters") and isinstance(piece, dict)
    return str(piece["piece"][0]) if is_plain else None


def source_of(frame: Any) -> str | None:
    """The file or folder that a frame is the whole of, if it comes straight from `dask_geopandas.read_parquet`."""
    found = [file_read_by(task) for task in wkb_frames.last_tasks(frame)]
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


class OutputFolder:
    """New parts are written to a draft, and take the place of the old ones only when they are all there.

    The draft is within the folder, so it is on the same file system, and its name makes Parquet readers pass over it.
    Files that are not parts or their issues are left alone.
    """

    def __init__(self, name: Name, *, overwrite: bool, needs_rows: bool) -> None:
        self.name, self.path = os.fsdecode(name), Path(name).absolute()
        self.overwrite, self.needs_rows = overwrite, needs_rows
        if "://" in self.name or self.path.is_file() or self.path.suffix.lower() not in ("", ".parquet"):
            raise ValueError("output: from a Dask frame, it is a folder of GeoParquet that every worker can reach")
        self.replaceable_parts()

    def replaceable_parts(self) -> list[Path]:
        """The files of an earlier run. It raises if there are any, and they may not be replaced."""
        earlier = [*self.path.glob("part-*.parquet"), *self.path.glob("_part-*_issues.parquet")]
        if earlier and not self.overwrite:
            raise _native.Error(f"{self.name} has parts already; give overwrite=True to replace them")
        return earlier

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder to write into. It goes afterwards, and so do folders that were made for a run that failed."""
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        draft = self.path / f"_draft-{uuid.uuid4().hex}"
        draft.mkdir(parents=True)
        try:
            yield draft
        finally:
            with contextlib.suppress(OSError):
                # Under another name, it gets no more files from tasks that are still running.
                draft = draft.rename(f"{draft}-ended")
            shutil.rmtree(draft, ignore_errors=True)
            for folder in made:
                with contextlib.suppress(OSError):
                    folder.rmdir()

    def publish(self, draft: Path, count: int) -> list[str]:
        """Exchanges the old files for those of the draft, and gives the `count` parts. A failure puts all back."""
        names = [f"part-{number}.parquet" for number in range(1, count + 1)]
        if not all((draft / name).is_file() for name in names):
            raise _native.Error(f"some parts did not reach {self.name}; it must be a folder that every worker shares")
        rows = sum(pyarrow.parquet.read_metadata(draft / name).num_rows for name in names)
        if self.needs_rows and not rows:
            raise _native.Error(
                "the result has no rows. Check both layers' CRS, or give allow_empty=True to write it all the same"
            )
        aside = self.path / f"_replaced-{uuid.uuid4().hex}"
        moves = [(file, aside / file.name) for file in self.replaceable_parts()]
        moves += [(file, self.path / file.name) for file in draft.iterdir()]
        aside.mkdir()
        done = []
        try:
            for source, target in moves:
                done.append((source, target))
                source.rename(target)
        except BaseException:
            for source, target in reversed(done):
                if not os.path.lexists(source):
                    target.rename(source)
            aside.rmdir()
            raise
        shutil.rmtree(aside, ignore_errors=True)
        return [str(self.path / name) for name in names]


def box_columns(file: str) -> set[str]:
    """Those that only hold each row's box. Dask shows them, and ogrcut does not."""
    geo = json.loads((pyarrow.parquet.read_schema(file).metadata or {}).get(b"geo", "{}"))
    return {facts["covering"]["bbox"]["xmin"][0] for facts in geo.get("columns", {}).values() if "covering" in facts}


def read_back(files: list[str], *, has_geometry: bool) -> Any:
    boxes = box_columns(files[0])
    columns = [name for name in pyarrow.parquet.read_schema(files[0]).names if name not in boxes]
    return (dask_geopandas if has_geometry else dask.dataframe).read_parquet(files, columns=columns)


def write_part(job: Job, source: str, draft: Path, part: tuple[int, int], fields: list[str]) -> Exception | None:
    """A task that is tried again replaces its own file.

    An error is returned and not raised, since Dask would then end the run while other tasks still write to the draft.
    """
    if not draft.is_dir() or (draft / FAILURE_MARK).exists():
        return None
    try:
        job.start(source, output=draft, part=part, overwrite=True, fields=job.given.get("fields", fields))
    except Exception as error:
        with contextlib.suppress(OSError):
            (draft / FAILURE_MARK).touch()
        return error
    return None


def first_error(*errors: Exception | None) -> Exception | None:
    return next((error for error in errors if error is not None), None)


def from_files(job: Job, source: str, frame: Any, folder: OutputFolder) -> Any:
    """Each task reads its share of the files itself, as `--part` does."""
    if Path(source).resolve().is_relative_to(folder.path.resolve()):
        raise ValueError(f"output: {folder.name} holds the input; choose another folder")
    model, count = job.model(frame._meta, format=None, co=None, lco=None), frame.npartitions
    labels = [*_frames.named_levels(frame._meta), *frame.columns]
    first_file = str(file_read_by(wkb_frames.last_tasks(frame)[0]))
    hidden = {frame._meta.active_geometry_name, "__null_dask_index__", *box_columns(first_file)}
    fields = [str(label) for label in labels if label not in hidden]
    graph = Graph(job.name)
    held = graph.hold(job)
    with folder.draft() as draft:
        parts = [graph.add(write_part, held, source, draft, (at + 1, count), fields) for at in range(count)]
        if (error := graph.compute(graph.tree(first_error, parts))) is not None:
            raise error
        files = folder.publish(draft, count)
    return read_back(files, has_geometry=hasattr(type(model), "crs"))


def from_frame(result: Any, folder: OutputFolder) -> Any:
    """The result may be read from the parts that it replaces."""
    keywords: dict[str, Any] = {"name_function": lambda at: f"part-{at + 1}.parquet", "write_index": False}
    if (wkb_frame := wkb_frames.as_wkb(result)) is not None:
        result, keywords["engine"] = wkb_frame, wkb_frames.WritingEngine
    result = result.map_partitions(flat, meta=flat(result._meta))
    with folder.draft() as draft:
        result.to_parquet(draft, **keywords)
        files = folder.publish(draft, result.npartitions)
    return read_back(files, has_geometry=isinstance(result, dask_geopandas.GeoDataFrame))
