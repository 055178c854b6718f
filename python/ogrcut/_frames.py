"""From a GeoDataFrame to Arrow and back, with its index and its types. It needs geopandas and pyarrow."""

import functools
import json
from dataclasses import dataclass
from typing import Any

try:
    import geopandas
    import numpy
    import pandas
    import pyarrow
    import pyproj
    import shapely
except ImportError as error:
    raise ImportError(f"frames need {error.name}: pip install geopandas pyarrow") from error

from . import _wkb


@dataclass(frozen=True)
class Pattern:
    """What Arrow does not keep of the frame that a result's rows come from."""

    index: Any
    # The column that holds each row's place in `index`.
    position_column: str | None
    index_columns: list[str]
    # For each column of the table: its label, dtype and Arrow type.
    columns: dict[str, tuple[Any, Any, Any]]
    geometry_name: str


def as_frame(layer: Any) -> Any:
    if isinstance(layer, geopandas.GeoDataFrame):
        if layer.active_geometry_name is None:
            raise ValueError("the frame has no active geometry column; choose one with set_geometry")
        return layer
    return geopandas.GeoDataFrame(geometry=layer)


def geometry_column(name: str, shapes: Any, array: Any = None) -> tuple[Any, Any, dict[str, Any]]:
    """Its field, its array, and what GeoParquet's metadata says of it. `array` is its WKB, if that is at hand."""
    crs = shapes.crs.to_json_dict() if shapes.crs else None
    marks = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": json.dumps({"crs": crs})}
    if array is None:
        array = pyarrow.array(shapely.to_wkb(numpy.asarray(shapes.array), flavor="iso"), pyarrow.binary())
    types = sorted({type_name for type_name, _ in _wkb.types_in(array)})
    return (
        pyarrow.field(name, array.type, metadata=marks),
        array,
        {"encoding": "WKB", "crs": crs, "geometry_types": types},
    )


def class_names(dtype: Any) -> list[str] | None:
    """The text of categories whose type Arrow's dictionaries lose, as those of `pandas.cut` do."""
    kinds = (pandas.IntervalDtype, pandas.PeriodDtype)
    is_lost = isinstance(dtype, pandas.CategoricalDtype) and isinstance(dtype.categories.dtype, kinds)
    return [str(category) for category in dtype.categories] if is_lost else None


def attribute_column(name: str, values: Any) -> Any:
    """A copy, since Arrow would share the frame's numbers, and see later edits."""
    if (names := class_names(values.dtype)) is not None:
        values = values.array.rename_categories(names)
    try:
        return pyarrow.array(values.copy(), from_pandas=True)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise ValueError(f"its column {name} has no Arrow type ({error}); convert it, as with astype(str)") from error


def named_levels(frame: Any) -> list[Any]:
    return [level for level in frame.index.names if level is not None and level not in frame.columns]


def to_table(frame: Any, position_column: str | None) -> tuple[Any, Pattern]:
    """The frame's columns, after the levels of its index that have a name of their own."""
    levels, wkb = named_levels(frame), {}
    if _wkb.COLUMN in frame.columns:
        frame, wkb = frame.drop(columns=_wkb.COLUMN), {frame.active_geometry_name: _wkb.array_of(frame)}
    fields, arrays, described, columns = [], [], {}, {}
    for label, values in [*((level, frame.index.get_level_values(level)) for level in levels), *frame.items()]:
        name = str(label)
        if values.dtype.name == "geometry":
            field, array, described[name] = geometry_column(name, values, wkb.get(label))
        else:
            array = attribute_column(name, values)
            field = pyarrow.field(name, array.type)
        fields.append(field)
        arrays.append(array)
        columns[name] = (label, values.dtype, array.type)
    if position_column:
        fields.append(pyarrow.field(position_column, pyarrow.int64()))
        arrays.append(pyarrow.array(numpy.arange(len(frame), dtype="int64")))
    primary = str(frame.active_geometry_name)
    geo = json.dumps({"version": "1.1.0", "primary_column": primary, "columns": described})
    table = pyarrow.Table.from_arrays(arrays, schema=pyarrow.schema(fields, metadata={"geo": geo}))
    return table, Pattern(
        frame.index.copy(deep=True), position_column, [str(level) for level in levels], columns, primary
    )


@functools.lru_cache(maxsize=32)
def crs_in(extension_metadata: bytes) -> Any:
    crs = json.loads(extension_metadata or b"{}").get("crs")
    return pyproj.CRS.from_user_input(crs) if crs else None


def geoarrow_marks(field: Any) -> tuple[str, bytes]:
    """The extension's name and metadata, whether or not pyarrow knows that extension."""
    if isinstance(field.type, pyarrow.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    marks = field.metadata or {}
    return marks.get(b"ARROW:extension:name", b"").decode(), marks.get(b"ARROW:extension:metadata", b"")


def without_views(kind: Any) -> Any:
    """The type with plain text and bytes for their views, which Polars gives and pandas cannot take within a list."""
    types = pyarrow.types

    def plain(field: Any) -> Any:
        return field.with_type(without_views(field.type))

    if types.is_dictionary(kind):
        return pyarrow.dictionary(kind.index_type, without_views(kind.value_type), kind.ordered)
    if types.is_struct(kind):
        return pyarrow.struct([plain(field) for field in kind])
    if types.is_map(kind):
        return pyarrow.map_(plain(kind.key_field), plain(kind.item_field), kind.keys_sorted)
    if types.is_fixed_size_list(kind):
        return pyarrow.list_(plain(kind.value_field), kind.list_size)
    if types.is_list(kind) or types.is_large_list(kind):
        return (pyarrow.list_ if types.is_list(kind) else pyarrow.large_list)(plain(kind.value_field))
    return {"string_view": pyarrow.large_string(), "binary_view": pyarrow.large_binary()}.get(str(kind), kind)


def to_values(field: Any, column: Any, dtype: Any) -> Any:
    """`dtype` is the one that the column had in the user's frame, if it is unchanged."""
    extension, metadata = geoarrow_marks(field)
    if extension == "geoarrow.wkb":
        return geopandas.array.from_wkb(column.to_numpy(), crs=crs_in(metadata))
    if extension.startswith("geoarrow.") and extension != "geoarrow.box":
        return geopandas.GeoDataFrame.from_arrow(pyarrow.table([column], schema=pyarrow.schema([field]))).geometry.array
    if hasattr(dtype, "__from_arrow__"):
        return dtype.__from_arrow__(column)
    if column.null_count and (pyarrow.types.is_integer(field.type) or pyarrow.types.is_boolean(field.type)):
        nullable = pandas.array(numpy.empty(0, field.type.to_pandas_dtype())).dtype
        return nullable.__from_arrow__(column)
    plain = without_views(column.type)
    values = (column if plain == column.type else column.cast(plain)).to_pandas()
    if isinstance(dtype, pandas.CategoricalDtype):
        values = values.cat.set_categories(class_names(dtype) or dtype.categories)
        return pandas.Categorical.from_codes(values.cat.codes, dtype=dtype)
    return values


def to_frame(stream: Any, pattern: Pattern | None, *, keeps_wkb: bool = False) -> Any:
    """A GeoDataFrame, or a DataFrame if there is no geometry. Each row gets the index of the row that it came from.

    With `keeps_wkb`, an active geometry that comes as WKB stays so, as `_wkb` describes.
    """
    table = pyarrow.table(stream)
    known = pattern.columns if pattern else {}
    index = None
    if pattern and pattern.position_column in table.column_names:
        positions = table[pattern.position_column]
        table = table.drop_columns(pattern.position_column)
        if not positions.null_count:
            index = pattern.index.take(positions.to_numpy())
            table = table.drop_columns([name for name in pattern.index_columns if name in table.column_names])
    columns, wkb = {}, None
    for at, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        label, dtype, arrow_type = known.get(field.name, (field.name, None, None))
        extension, metadata = geoarrow_marks(field)
        if keeps_wkb and extension == "geoarrow.wkb" and at == table.num_columns - 1:
            columns[label], wkb = _wkb.null_geometry(len(column), crs_in(metadata)), column
        else:
            columns[label] = to_values(field, column, dtype if arrow_type == field.type else None)
    frame = pandas.DataFrame(columns, copy=False)
    if index is not None:
        frame.index = index
    shapes = [label for label, values in columns.items() if values.dtype.name == "geometry"]
    frame = geopandas.GeoDataFrame(frame, geometry=shapes[-1]) if shapes else frame
    return frame if wkb is None else _wkb.attached(frame, wkb)


def stacked(frames: list[Any]) -> Any:
    """As one frame, in the CRS of the first."""
    crs = frames[0].crs
    alike = [frame.to_crs(crs) if crs and frame.crs else frame.set_crs(crs, allow_override=True) for frame in frames]
    return pandas.concat(alike, ignore_index=True)
