# Made by python/make_stubs.py.
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, overload

from typing_extensions import Unpack

from ._commands import formats as formats
from ._layers import DaskFrame, Layer, Path
from ._messages import OgrcutWarning as OgrcutWarning
from ._native import Error as Error
from ._rasters import Raster
from ._result import Result as Result
from ._summary import Summary as Summary

__version__: str
# A text, a code, or an object of pyproj's or rasterio's.
_Crs: TypeAlias = object

class _Shared(TypedDict, total=False):
    layer: str | None
    all_layers: bool
    where: str | None
    fields: str | Sequence[str] | None
    bbox: Sequence[float] | None
    oo: Mapping[str, object] | str | Sequence[str] | None
    input_crs: _Crs | None
    geometry_column: str | None
    format: str | None
    output_layer: str | None
    output_crs: _Crs | None
    output_geometry_column: str | None
    co: Mapping[str, object] | str | Sequence[str] | None
    lco: Mapping[str, object] | str | Sequence[str] | None
    explode: bool
    geometry_encoding: Literal["wkb", "geoarrow"]
    issues_file: Path | None
    allow_empty: bool
    preview: Path | None
    preview_column: str | None
    split_by: str | None
    no_geometry: bool
    label_column: str | None
    overlay_label_column: str | None
    overwrite: bool
    invalid: Literal["repair", "skip", "fail"]
    threads: int | None
    memory: float | str | None
    batch_rows: int | None
    tmp_dir: Path | None
    config: Mapping[str, object] | str | Sequence[str] | None
    debug: bool
    progress: bool

def match(
    input: Layer | Sequence[Layer],
    overlay: Layer,
    output: Path | None = None,
    *,
    precision: float | str | None = None,
    max_distance: float | str = "auto",
    assign: Literal["auto", "one", "largest", "many"] | None = None,
    drop_unassigned: bool = False,
    isolate: bool = False,
    match_column: str | None = None,
    input_match_column: str | None = None,
    overlay_match_column: str | None = None,
    carry_column: str | Sequence[str] | None = None,
    overlay_layer: str | None = None,
    overlay_where: str | None = None,
    overlay_crs: _Crs | None = None,
    overlay_geometry_column: str | None = None,
    merge: bool = False,
    overlay_include: str | Sequence[str] | None = None,
    overlay_exclude: str | Sequence[str] | None = None,
    input_include: str | Sequence[str] | None = None,
    input_exclude: str | Sequence[str] | None = None,
    prefer: Literal["input", "overlay"] | None = None,
    snap: float | str | None = None,
    overlaps: Literal["auto", "longest-border", "largest", "smallest", "first"] = "auto",
    gap_width: float | str | None = None,
    nearness: Literal["ground", "plane"] = "ground",
    fixed: Layer | None = None,
    fixed_layer: str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def stitch(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    check: bool = False,
    min_area: float | str | None = None,
    snap: float | str | None = None,
    overlaps: Literal["auto", "longest-border", "largest", "smallest", "first"] = "auto",
    gap_width: float | str | None = None,
    nearness: Literal["ground", "plane"] = "ground",
    fixed: Layer | None = None,
    fixed_layer: str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def extend(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    extent: Sequence[float] | None = None,
    distance: float | str | None = None,
    precision: float | str | None = None,
    snap: float | str | None = None,
    overlaps: Literal["auto", "longest-border", "largest", "smallest", "first"] = "auto",
    gap_width: float | str | None = None,
    nearness: Literal["ground", "plane"] = "ground",
    fixed: Layer | None = None,
    fixed_layer: str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def mosaic(
    input: Layer | Sequence[Layer],
    overlay: Layer,
    output: Path | None = None,
    *,
    original: Layer | Sequence[Layer] | None = None,
    original_layer: str | None = None,
    assign: Literal["auto", "one", "largest", "many"] | None = None,
    drop_unassigned: bool = False,
    isolate: bool = False,
    match_column: str | None = None,
    input_match_column: str | None = None,
    overlay_match_column: str | None = None,
    carry_column: str | Sequence[str] | None = None,
    overlay_layer: str | None = None,
    overlay_where: str | None = None,
    overlay_crs: _Crs | None = None,
    overlay_geometry_column: str | None = None,
    merge: bool = False,
    overlay_include: str | Sequence[str] | None = None,
    overlay_exclude: str | Sequence[str] | None = None,
    input_include: str | Sequence[str] | None = None,
    input_exclude: str | Sequence[str] | None = None,
    prefer: Literal["input", "overlay"] | None = None,
    snap: float | str | None = None,
    overlaps: Literal["auto", "longest-border", "largest", "smallest", "first"] = "auto",
    gap_width: float | str | None = None,
    nearness: Literal["ground", "plane"] = "ground",
    fixed: Layer | None = None,
    fixed_layer: str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def clip(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def clip(
    input: Layer | Sequence[Layer],
    overlay: Layer | None = None,
    output: Path | None = None,
    *,
    assign: Literal["mask", "largest", "all", "one", "union", "many"] | None = None,
    box: Sequence[float] | None = None,
    keep_whole: bool = False,
    erase: bool = False,
    original: Layer | None = None,
    original_layer: str | None = None,
    match_column: str | None = None,
    input_match_column: str | None = None,
    overlay_match_column: str | None = None,
    carry_column: str | Sequence[str] | None = None,
    overlay_layer: str | None = None,
    overlay_where: str | None = None,
    overlay_crs: _Crs | None = None,
    overlay_geometry_column: str | None = None,
    part: tuple[int, int] | str | None = None,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    step: Literal["inputs", "assign", "clip", "outputs"] | None = None,
    name: str | None = None,
    isolate: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def grid(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def grid(
    input: Layer,
    output: Path | None = None,
    *,
    raster: Raster | Sequence[Raster] | None = None,
    transform: Sequence[float] | None = None,
    width: int | None = None,
    height: int | None = None,
    cell_size: float | str | None = None,
    grid_crs: _Crs | None = None,
    extent: Sequence[float] | None = None,
    attribute: bool = False,
    band: int | Sequence[int] | None = None,
    column: str | Sequence[str] | None = None,
    band_names: bool = False,
    mosaic: bool = False,
    curve: Path | None = None,
    raster_crs: _Crs | None = None,
    sum_raster: Path | None = None,
    sum_column: str | None = None,
    raw_values: bool = False,
    drop_outside: bool = False,
    max_pieces: int | None = None,
    part: tuple[int, int] | str | None = None,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def split(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def split(
    input: Layer,
    blade: Layer | None = None,
    output: Path | None = None,
    *,
    extract: Literal["pieces", "points"] = "pieces",
    tolerance: float | str = "0",
    nearest: bool = False,
    max_length: float | str | None = None,
    part: tuple[int, int] | str | None = None,
    blade_layer: str | None = None,
    blade_where: str | None = None,
    blade_crs: _Crs | None = None,
    blade_geometry_column: str | None = None,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def zonal(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def zonal(
    input: Layer,
    output: Path | None = None,
    *,
    raster: Raster | Sequence[Raster],
    band: int | Sequence[int] | None = None,
    column: str | Sequence[str] | None = None,
    band_names: bool = False,
    mosaic: bool = False,
    curve: Path | None = None,
    raster_crs: _Crs | None = None,
    stat: str | Sequence[str] | None = None,
    weights: Raster | None = None,
    cell_weight: Literal["area", "fraction"] = "area",
    above: float | Sequence[float] | None = None,
    equal: Literal["all"] | float | Sequence[float] | None = None,
    group_by: str | Sequence[str] | None = None,
    long: bool = False,
    measure: bool = False,
    part: tuple[int, int] | str | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def transfer(source: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def transfer(
    source: Layer,
    target: Layer,
    output: Path | None = None,
    *,
    sum: str | Sequence[str] | None = None,
    mean: str | Sequence[str] | None = None,
    measure: bool = False,
    majority: str | Sequence[str] | None = None,
    weights: Layer | Raster | None = None,
    weights_layer: str | None = None,
    min_share: float | str | None = None,
    preserve_total: bool = False,
    round: bool = False,
    target_layer: str | None = None,
    target_where: str | None = None,
    target_crs: _Crs | None = None,
    target_geometry_column: str | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def overlay(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def overlay(
    input: Layer,
    overlay: Layer,
    output: Path | None = None,
    *,
    how: Literal["intersection", "identity", "difference", "union", "symdiff"] = "intersection",
    min_width: float | str | None = None,
    overlay_fields: str | Sequence[str] | None = None,
    overlay_layer: str | None = None,
    overlay_where: str | None = None,
    overlay_crs: _Crs | None = None,
    overlay_geometry_column: str | None = None,
    part: tuple[int, int] | str | None = None,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
def flatten(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    keep: str | None = None,
    snap: float | str | None = None,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def dissolve(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def dissolve(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    group_by: str | Sequence[str] | None = None,
    sum: str | Sequence[str] | None = None,
    mean: str | Sequence[str] | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def simplify(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    tolerance: float | str | None = None,
    keep: float | str | None = None,
    round: float | str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def borders(
    input: Layer | Sequence[Layer],
    output: Path | None = None,
    *,
    levels: str | Sequence[str] | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
@overload
def labels(input: DaskFrame, *others: Any, **keywords: Any) -> Any: ...
@overload
def labels(
    input: Layer,
    output: Path | None = None,
    *,
    part: tuple[int, int] | str | None = None,
    **shared: Unpack[_Shared],
) -> Result: ...
def change(
    old: Layer,
    new: Layer,
    output: Path | None = None,
    *,
    min_share: float | str = "0.8",
    same: float | str = "0.98",
    code_column: str | None = None,
    name_column: str | None = None,
    new_layer: str | None = None,
    new_where: str | None = None,
    new_crs: _Crs | None = None,
    new_geometry_column: str | None = None,
    measure: bool = False,
    **shared: Unpack[_Shared],
) -> Result: ...
def process(
    *,
    features: Path,
    rasters: Path,
    directory: Path | None = None,
    raw_values: bool = False,
    drop_outside: bool = False,
    max_pieces: int | None = None,
    overwrite: bool = False,
    measure: bool = False,
    share: str | Sequence[str] | None = None,
    invalid: Literal["repair", "skip", "fail"] = "repair",
    threads: int | None = None,
    memory: float | str | None = None,
    batch_rows: int | None = None,
    tmp_dir: Path | None = None,
    config: Mapping[str, object] | str | Sequence[str] | None = None,
    debug: bool = False,
    progress: bool = False,
) -> list[Summary]: ...
def worker(
    folder: Path,
    shards: str | Sequence[str] | None = None,
    *,
    list: bool = False,
    invalid: Literal["repair", "skip", "fail"] = "repair",
    threads: int | None = None,
    memory: float | str | None = None,
    batch_rows: int | None = None,
    tmp_dir: Path | None = None,
    config: Mapping[str, object] | str | Sequence[str] | None = None,
    debug: bool = False,
    progress: bool = False,
) -> list[str]: ...
