"""Partitions stay WKB from `read_parquet`, between our own steps, and into `to_parquet`.

A lazy result ends in tasks that decode its partitions. Our next step, or our writer, takes what goes into those tasks,
so they never run. A frame that anything else has touched is an ordinary one.
"""

import copy
import json
from typing import Any

import dask.dataframe
import dask_geopandas
import pyarrow
from dask.task_spec import Task, TaskRef
from dask_geopandas.io.parquet import GeoArrowEngine

from .. import _frames, _native, _wkb
from .graph import Graph

# With these, `to_parquet` looks at the columns, which would show it the WKB's.
KEYWORDS_ON_COLUMNS = {"append", "partition_on", "schema", "engine"}


def last_tasks(frame: Any) -> list[Any]:
    """The task of each partition, if the frame is straight from `read_parquet` or from one of our commands."""
    if type(frame.expr).__name__ != "FromGraph":
        return []
    return [frame.expr.operand("layer").get(key) for key in frame.expr.operand("keys")]


def reads_parquet(task: Any) -> bool:
    is_reader = isinstance(task, Task) and type(task.func).__name__ == "ParquetFunctionWrapper"
    return is_reader and vars(task.func)["engine"] is GeoArrowEngine


def decodes(task: Any) -> bool:
    return isinstance(task, Task) and task.func is _wkb.decoded


def sources_of(frame: Any) -> list[tuple[Any, ...]]:
    """For each partition, what `read` and `length` take. Empty unless the frame is straight from `read_parquet`."""
    tasks = last_tasks(frame)
    return [(task.func, *task.args) for task in tasks] if all(map(reads_parquet, tasks)) else []


def partitions_of(frame: Any, graph: Graph) -> list[TaskRef]:
    """Those of a frame that only commands will read: as WKB where that spares work."""
    if sources := sources_of(frame):
        return [graph.add(read, *source) for source in sources]
    tasks = last_tasks(frame)
    if tasks and all(map(decodes, tasks)):
        graph.tasks.update(frame.expr.operand("layer"))
        return [TaskRef(task.args[0].key) for task in tasks]
    return graph.partitions_of(frame)


def length(reader: Any, piece: Any) -> int:
    """How many rows a partition has, without reading its columns."""
    return len(reader.project_columns([])(piece))


def read(reader: Any, piece: Any) -> Any:
    """What dask-geopandas reads, with its columns, filters and index, but for the decoding of WKB."""
    chunks: list[Any] = []

    class Engine(GeoArrowEngine):
        @classmethod
        def _arrow_table_to_pandas(cls, table: Any, categories: Any, **keywords: Any) -> Any:
            geo = json.loads((table.schema.metadata or {}).get(b"geo", "{}"))
            name = geo.get("primary_column")
            if name in table.column_names and geo["columns"][name]["encoding"] == "WKB":
                chunks.extend(chunk.cast(pyarrow.large_binary()) for chunk in table[name].chunks)
                table = table.set_column(table.column_names.index(name), name, pyarrow.nulls(len(table)))
            return super()._arrow_table_to_pandas(table, categories, **keywords)

    if isinstance(piece, list):
        # The files of one partition need not share an encoding.
        return reader(piece)
    reader = copy.copy(reader)
    reader.engine = Engine
    frame = reader(piece)
    frame = _wkb.attached(frame, pyarrow.chunked_array(chunks)) if chunks else frame
    # A class lives on until Python next looks for cycles, and would keep the WKB that long.
    chunks.clear()
    return frame


class WritingEngine(GeoArrowEngine):
    """Writes the file that dask-geopandas would, had the partition been decoded."""

    @classmethod
    def _pandas_to_arrow_table(cls, frame: Any, preserve_index: bool = False, schema: Any = None) -> Any:
        name = str(frame.active_geometry_name)
        wkb = _wkb.array_of(frame)
        schema = schema.remove(schema.get_field_index(_wkb.COLUMN))
        table = super()._pandas_to_arrow_table(frame.drop(columns=_wkb.COLUMN), preserve_index, schema)
        field = table.field(name)
        table = table.set_column(table.column_names.index(name), field, wkb.cast(field.type))

        geo = json.loads(table.schema.metadata[b"geo"])
        types = sorted(type_name + " Z" * has_z for type_name, has_z in _wkb.types_in(wkb))
        geo["columns"][name]["geometry_types"] = types
        shapes, _ = _frames.to_table(frame[[name, _wkb.COLUMN]].reset_index(drop=True), None)
        if extent := _native.extent(_native.Table.of_stream(shapes, is_one_shot=False)):
            geo["columns"][name]["bbox"] = extent
        return table.replace_schema_metadata({**table.schema.metadata, b"geo": json.dumps(geo)})


def as_wkb(frame: Any) -> Any:
    """The frame before its partitions are decoded, or `None` if it is not one of our results as we gave it."""
    tasks = last_tasks(frame)
    if not tasks or not all(map(decodes, tasks)):
        return None
    graph = Graph("wkb")
    return graph.frame(partitions_of(frame, graph), _wkb.attached(frame._meta, pyarrow.nulls(0)))


class LazyResult(dask_geopandas.GeoDataFrame):
    """A frame like any other, which is quicker to write."""

    def to_parquet(self, path: Any, *arguments: Any, **keywords: Any) -> Any:
        wkb_frame = as_wkb(self)
        if wkb_frame is None or arguments or KEYWORDS_ON_COLUMNS & keywords.keys():
            return super().to_parquet(path, *arguments, **keywords)
        return dask.dataframe.to_parquet(wkb_frame, path, engine=WritingEngine, **keywords)


def result_of(graph: Graph, partitions: list[TaskRef], model: Any) -> Any:
    """The lazy frame of partitions that are like `model`, which may hold WKB."""
    if _wkb.COLUMN not in model.columns:
        return graph.frame(partitions, model)
    decoded = [graph.add(_wkb.decoded, partition) for partition in partitions]
    return LazyResult(graph.frame(decoded, _wkb.decoded(model)).expr)
