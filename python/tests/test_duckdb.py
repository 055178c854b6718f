"""DuckDB's relations and streams, each in a Python of its own, since they could hang or crash.

scripts/test runs this on DuckDB 1.5 and on the newest.
"""

import subprocess
import sys
import textwrap

import duckdb
from samples import scratch  # noqa: F401

PRELUDE = """
import duckdb, ogrcut, pyarrow as pa
GRID = {"transform": (1, 0, 0, 0, -1, 2), "width": 3, "height": 2}
def roads(count): return duckdb.sql(f"select 1 as n, 'LINESTRING (0.5 0.5, 2.5 0.5)' as geometry from range({count})")
def square(): return duckdb.sql("select 'POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))' as geometry")
"""


def printed(code):
    same_duckdb = f"assert duckdb.__version__ == {duckdb.__version__!r}\n"
    words = [sys.executable, "-c", PRELUDE + same_duckdb + textwrap.dedent(code)]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_two_relations_of_one_connection():
    assert (
        printed("print({ogrcut.clip(roads(10), square(), assign='mask').summary.rows_out for _ in range(30)})")
        == "{10}"
    )


def test_a_lazy_result_goes_through_sql_and_back():
    code = """
        cells = ogrcut.grid(roads(5000), **GRID)
        again = ogrcut.grid(duckdb.sql("select n, geometry from cells where index_i > 0"), **GRID)
        print(duckdb.sql("select count(*) from again").fetchall()[0][0], pa.table(again).num_rows)
    """
    assert printed(code) == "10000 10000"


def test_a_relation_is_taken_at_the_call():
    code = """
        roads(2).create("kept")
        cells = ogrcut.grid(duckdb.table("kept"), **GRID)
        duckdb.sql("delete from kept")
        print(cells.summary.rows_out, pa.table(cells).num_rows)
    """
    assert printed(code) == "6 6"


def test_a_reader_is_used_before_a_relation_ends_it():
    code = """
        target = square()
        print(pa.table(ogrcut.transfer(roads(10).to_arrow_reader(), target, sum="n"))["n"].to_pylist())
    """
    assert printed(code) == "[10.0]"


def test_a_result_is_queried_again_and_again():
    code = """
        cells = ogrcut.grid(roads(2), **GRID)
        print([duckdb.sql("select count(*) from cells").fetchall()[0][0] for _ in range(3)])
    """
    assert printed(code) == "[6, 6, 6]"


def test_one_query_reads_a_result_whose_source_can_be_read_once():
    code = """
        cells = ogrcut.grid(pa.table(roads(2)).to_reader(), **GRID)
        print(duckdb.sql("select count(*) from cells").fetchall()[0][0], cells.summary.rows_out)
    """
    assert printed(code) == "6 6"
