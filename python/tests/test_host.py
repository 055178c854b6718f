"""The package as a guest in a process: streams, threads, signals, forks and workers.

What could hang or crash runs in a Python of its own, under a time limit.
"""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from samples import COUNTIES, EXTENDED, LAND, roads, scratch  # noqa: F401

import ogrcut

GRID = {"transform": (1, 0, 0, 0, -1, 2), "width": 3, "height": 2}
PRELUDE = f"""
import os, signal, threading, time
import ogrcut, pyarrow as pa, shapely
GRID, COUNTIES, EXTENDED, LAND = {GRID!r}, {COUNTIES!r}, {EXTENDED!r}, {LAND!r}
batch = pa.record_batch({{"geometry": [shapely.LineString([(0.5, 0.5), (2.5, 0.5)]).wkb]}})
def endless():
    return pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))
"""


def in_python(code):
    words = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def reader_of(batches):
    return pa.RecordBatchReader.from_batches(pa.table(roads().to_arrow()).schema, batches)


def test_a_result_is_read_again_and_again():
    cells = ogrcut.grid(roads(), cell_size=1)
    for _ in range(3):
        assert duckdb.sql("select count(*) from cells").fetchall() == [(4,)] and pa.table(cells).num_rows == 4


def test_a_one_shot_source_is_used_up_by_the_first_batch_and_not_before():
    pulled = []

    def batches():
        pulled.append(1)
        yield from pa.table(roads().to_arrow()).to_batches()

    cells = ogrcut.grid(reader_of(batches()), **GRID)
    pa.RecordBatchReader.from_stream(cells).close()
    assert cells._repr_png_() is None and not pulled
    assert duckdb.sql("select count(*) from cells").fetchall() == [(4,)] and cells.summary.rows_out == 4
    with pytest.raises(ogrcut.Error, match="can be read once"):
        cells.to_geopandas()


def test_a_summary_or_an_extent_does_not_cost_a_one_shot_source_its_rows():
    for grid in GRID, {"cell_size": 1}:
        cells = ogrcut.grid(reader_of(pa.table(roads().to_arrow()).to_batches()), **grid)
        assert cells.summary.rows_out == len(cells.to_geopandas()) == 4


def test_an_exception_in_the_source_is_the_runs():
    def batches():
        yield from pa.table(roads().to_arrow()).to_batches()
        raise KeyError("the feed broke")

    with pytest.raises(ogrcut.Error, match="the feed broke"):
        ogrcut.grid(reader_of(batches()), "cells.parquet", **GRID)
    assert not Path("cells.parquet").exists()
    with pytest.raises(Exception, match="the feed broke"):
        pa.table(ogrcut.grid(reader_of(batches()), **GRID))


def test_half_read_streams_end_their_threads_and_let_python_exit():
    assert (
        in_python("""
        threads = lambda: len(os.listdir("/proc/self/task")) if os.path.exists("/proc") else 0
        def half_read():
            reader = pa.RecordBatchReader.from_stream(ogrcut.grid(endless(), **GRID))
            reader.read_next_batch()
            return reader
        half_read().close()
        before = threads()
        for _ in range(20):
            half_read().close()
            half_read()
            ogrcut.grid(endless(), **GRID)
        time.sleep(0.2)
        print(threads() <= before)
        left_open, never_read = half_read(), ogrcut.grid(endless(), **GRID)
    """)
        == "True"
    )


@pytest.mark.parametrize(
    "call",
    [
        'ogrcut.grid(COUNTIES, "big.parquet", cell_size=0.0001)',
        "ogrcut.grid(endless(), **GRID).to_geopandas()",
        "pa.table(ogrcut.grid(endless(), **GRID))",
        'ogrcut.clip(endless(), LAND, assign="one", tmp_dir=".")',
        'ogrcut.clip(endless(), LAND, tmp_dir=".").summary',
    ],
)
def test_ctrl_c_stops_a_run_and_leaves_nothing(call):
    assert (
        in_python(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits an ignored one.
        threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            try:
                {call}
            finally:
                time.sleep(0.1)
        except KeyboardInterrupt:
            print(os.listdir(), ogrcut.grid(batch, **GRID).summary.rows_out)
    """)
        == "['data'] 3"
    )


def test_a_forked_child_can_call_and_can_read_its_parents_result():
    assert (
        in_python("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        calls = lambda: [ogrcut.match(COUNTIES, LAND), ogrcut.flatten(COUNTIES), ogrcut.extend(COUNTIES)]
        wanted = [result.summary.rows_out for result in calls()]
        waiting = ogrcut.grid(batch, **GRID)
        if (child := os.fork()) == 0:
            is_right = pa.table(waiting).num_rows == 3 and [result.summary.rows_out for result in calls()] == wanted
            os._exit(0 if is_right else 1)
        print(os.waitpid(child, 0)[1], pa.table(waiting).num_rows)
    """)
        == "0 3"
    )


def test_signal_handlers_and_the_allocator_stay_the_hosts():
    assert (
        in_python("""
        import ctypes
        malloc = lambda library: ctypes.cast(ctypes.CDLL(library).malloc, ctypes.c_void_p).value
        heard = []
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda number, _: heard.append(number))
        ogrcut.clip(EXTENDED, LAND, assign="one")
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.raise_signal(number)
        print(len(heard) == 3, malloc(None) == malloc(ogrcut._native.__file__))
    """)
        == "True True"
    )


def test_workers_start_from_standard_input_and_need_no_other_package():
    code = f"""
import sys, ogrcut
print(ogrcut.clip({EXTENDED!r}, {LAND!r}, isolate=True).summary.cut, "pyarrow" in sys.modules, "pandas" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-"], input=code, capture_output=True, text=True, timeout=120)
    count, *imported = done.stdout.split()
    assert int(count) > 5 and imported == ["False", "False"], done.stderr


def test_threads_call_at_once():
    def pieces(size):
        return ogrcut.clip(ogrcut.grid(COUNTIES, cell_size=size), LAND, assign="one").to_geopandas().geometry.to_wkb()

    sizes = [0.2, 0.3, 0.4, 0.5]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(list, pool.map(pieces, sizes))) == [list(pieces(size)) for size in sizes]


def test_the_thread_that_imported_the_package_may_end():
    code = f"""
import threading
def count():
    import ogrcut
    print(ogrcut.dissolve({COUNTIES!r}).summary.rows_out)
for _ in range(3):
    (thread := threading.Thread(target=count)).start()
    thread.join()
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120).stdout.split() == [b"1"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_result_that_is_dropped_gives_its_memory_back():
    held, freed = in_python("""
        resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        square = pa.table({"geometry": [shapely.box(0, 0, 1200, 1200).wkb]})
        cells = pa.table(ogrcut.grid(square, transform=(1, 0, 0, 0, -1, 1200), width=1200, height=1200))
        held, before = cells.nbytes, resident()
        del cells
        print(held, before - resident())
    """).split()
    assert int(freed) > int(held) / 2 > 50e6
