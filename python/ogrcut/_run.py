"""A command in progress, which stops when it is interrupted or forgotten."""

import atexit
import json
import os
import sys
import time
import weakref
from collections.abc import Iterator
from typing import Any

from . import _native

WORKER = [sys.executable, "-S", os.path.join(os.path.dirname(os.path.abspath(__file__)), "_worker.py")]
POLL_SECONDS = 0.05
STOP_SECONDS = 2.0
BAR_SECONDS = 0.1
BAR_WIDTH = 30


def stop(native: _native.Run) -> None:
    """A run that is slow to stop goes on cleaning up by itself, and Python waits a little more for it at exit."""
    if not native.stop(STOP_SECONDS):
        atexit.register(native.stop, 5 * STOP_SECONDS)


class Bar:
    """One line on standard error, which notebooks redraw as terminals do."""

    def __init__(self) -> None:
        self.drawn_at: float | None = None

    def draw(self, progress: tuple[str, int, int | None] | None, *, is_last: bool) -> None:
        is_due = is_last or self.drawn_at is None or time.monotonic() - self.drawn_at > BAR_SECONDS
        if progress is None or not is_due:
            return
        stage, done, total = progress
        line = f"{done:,}"
        if total:
            line = f"[{'#' * (BAR_WIDTH * min(done, total) // total):{BAR_WIDTH}}] {done:,}/{total:,}"
        print(f"\r{stage:>8} {line:<{2 * BAR_WIDTH}}", end="\n" if is_last else "", file=sys.stderr, flush=True)
        self.drawn_at = time.monotonic()


class Run:
    """It has come as far as the schema of its rows, or else to its end."""

    def __init__(self, native: _native.Run, *, shows_progress: bool = False) -> None:
        self.native = native
        self.bar = Bar() if shows_progress else None
        self.stop = weakref.finalize(self, stop, native)
        self.account: Any = None
        first = self.next_event()
        self.schema = first if isinstance(first, _native.Schema) else None

    def next_event(self) -> _native.Schema | _native.Batch | None:
        """`None` at the end, when `account` is set."""
        event = None
        try:
            while event is None:
                event = self.native.poll(POLL_SECONDS)
                if self.bar:
                    self.bar.draw(self.native.progress, is_last=isinstance(event, str))
        except BaseException:
            self.stop()
            raise
        if not isinstance(event, str):
            return event
        self.account = json.loads(event)
        self.stop()
        return None

    def batches(self) -> Iterator[_native.Batch]:
        self.native.resume()
        try:
            while isinstance(batch := self.next_event(), _native.Batch):
                yield batch
        finally:
            self.stop()
