"""What a command returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._call import POSITION_COLUMN, Call
from ._layers import Rereadable
from ._messages import warn
from ._run import Run
from ._summary import Summary, read_summary

if TYPE_CHECKING:
    import geopandas

# A notebook shows no picture of a result with more rows.
MAX_PICTURE_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    """Batches as an Arrow stream, without the columns that are `hidden`."""

    schema: _native.Schema
    batches: Iterable[_native.Batch]
    hidden: tuple[str, ...] = ()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        shown = [place for place, name in enumerate(self.schema.names) if name not in self.hidden]
        return self.schema.export(iter(self.batches), shown)


class Result(Rereadable):
    """The rows that a command gives, with its issues and its summary.

    Any library that takes an Arrow stream can read it, again and again. A command that streams does its work as
    it is read, and anew for each reading. The others have done theirs, as has any with `output`.
    """

    __module__ = "ogrcut"

    def __init__(self, call: Call, on_warning: Callable[[str], None] = warn) -> None:
        self._call = call
        self._on_warning = on_warning
        self._summary: Summary | None = None
        self._issues: list[Rows] = []
        self._held: list[_native.Batch] | None = None
        run = call.start()
        self._schema = run.schema
        # A run that has checked the arguments, and waits to give its rows to the first reader.
        self._waiting = [run] if run.schema else []
        if not run.schema:
            self._finish(run)
        elif not call.is_lazy:
            self._held = list(self._batches())

    def _finish(self, run: Run) -> None:
        if self._summary is None:
            self._issues = [Rows(schema, batches) for schema, batches in run.native.take_issues()]
            self._summary = read_summary(run.account)
            for message in self._summary.warnings:
                self._on_warning(message)

    def _batches(self) -> Iterator[_native.Batch]:
        if self._held is not None:
            yield from self._held
            return
        self._call.files.check()
        try:
            run = self._waiting.pop()
        except IndexError:
            run = self._call.start()
        if not run.native.is_in_this_process:
            run = self._call.start()
        if run.schema != self._schema:
            raise _native.Error("the columns or the CRS of a layer have changed since the call; call again")
        yield from run.batches()
        self._finish(run)

    def _rows(self) -> tuple[_native.Schema, Iterator[_native.Batch]]:
        if self._schema:
            return self._schema, self._batches()
        summary = self.summary
        if summary.output is None or summary.outputs or summary.layers:
            raise _native.Error("this call has no single table of rows; see its summary and its issues")
        run = Run(_native.Run.read_back(summary.output, summary.output_layer))
        assert run.schema
        return run.schema, run.batches()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """The rows, with geometry as GeoArrow. Nothing is read until the first batch is asked for."""
        return Rows(*self._rows(), hidden=(POSITION_COLUMN,)).__arrow_c_stream__()

    def to_geopandas(self) -> "geopandas.GeoDataFrame":
        """All the rows. Those from a GeoDataFrame keep its index and types; a plain table gives a DataFrame."""
        return self._to_frame(keeps_wkb=False)

    def _to_frame(self, *, keeps_wkb: bool) -> Any:
        from . import _frames

        schema, batches = self._rows()
        return _frames.to_frame(Rows(schema, list(batches)), self._call.pattern, keeps_wkb=keeps_wkb)

    @property
    def summary(self) -> Summary:
        """The counts, notes and warnings of the whole run, which is done now if it has not been."""
        if self._summary is None and self._call.is_one_shot:
            self._held = list(self._batches())
        elif self._summary is None:
            for _ in self._batches():
                pass
        assert self._summary
        return self._summary

    @property
    def issues(self) -> "geopandas.GeoDataFrame":
        """A row for each thing that happened to a feature and that you should look at."""
        from . import _frames

        _ = self.summary
        frames = [_frames.to_frame(rows, None) for rows in self._issues]
        return frames[0] if len(frames) == 1 else _frames.stacked(frames)

    def __repr__(self) -> str:
        name = self._call.command.name
        if (summary := self._summary) is None:
            return f"<ogrcut.Result of {name}, not read yet>"
        issues = ", ".join(f"{count:,} {kind}" for kind, count in summary.issues.items()) or "none"
        return f"<ogrcut.Result of {name}: rows {summary.rows_out:,}; issues {issues}>"

    def _repr_png_(self) -> bytes | None:
        """Notebooks call this. It uses up no stream, and gives up on a large result or a plain table."""
        if self._held is None and self._call.is_one_shot:
            return None
        try:
            schema, batches = self._rows()
            few, rows = [], 0
            for batch in batches:
                few.append(batch)
                if (rows := rows + len(batch)) > MAX_PICTURE_ROWS:
                    return None
            tables = [_native.Table.of_stream(each, is_one_shot=False) for each in (Rows(schema, few), self._issues[0])]
            return _native.picture(*tables)
        except _native.Error:
            return None
