"""A column of every type goes to every format that is listed as writable. Each value is kept, or warned of."""

import datetime as dt
import decimal
import glob
import json
import math
import os
import re
import shutil
import socket
import tempfile
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from conftest import run, table

NOON = dt.datetime(2020, 1, 2, 12, 4, 5)
# One trait for each column, so that a warning about one excuses no other. A null follows each value.
COLUMNS = {
    "flag": pa.array([True]),
    "int8": pa.array([-128], pa.int8()),
    "uint16": pa.array([65535], pa.uint16()),
    "int32": pa.array([2**31 - 1], pa.int32()),
    "int64": pa.array([2**40 + 1]),
    "past53": pa.array([2**53 + 1]),
    "int_max": pa.array([2**63 - 1], pa.uint64()),
    "float32": pa.array([0.5], pa.float32()),
    "short": pa.array([1.25]),
    "third": pa.array([2 / 3]),
    "zeros": pa.array([-69.10000000000001]),
    "tiny": pa.array([1.2345678e-20]),
    "huge": pa.array([1e300]),
    "nan": pa.array([math.nan]),
    "inf": pa.array([math.inf]),
    "money": pa.array([decimal.Decimal("1.25")]),
    "wide": pa.array([decimal.Decimal("12345678901234567890.5")]),
    "words": pa.array(['é "q", <&> 日本']),
    "code": pa.array(["01"]),
    "spaces": pa.array([" x "]),
    "empty": pa.array([""]),
    "lines": pa.array(["a\nb"]),
    "bell": pa.array(["a\ab"]),
    "long": pa.array(["é" * 300]),
    "category": pa.array(["road"]).dictionary_encode(),
    "bytes": pa.array([b"\0\xff"]),
    "uuid": pa.array([uuid.UUID(int=2**127 + 5).bytes], pa.uuid()),
    "day": pa.array([NOON.date()]),
    "old_day": pa.array([dt.date(1850, 1, 2)]),
    "day64": pa.array([NOON.date()], pa.date64()),
    "clock": pa.array([dt.time(1, 2, 3)], pa.time32("s")),
    "clock_ms": pa.array([dt.time(1, 2, 3, 456000)], pa.time32("ms")),
    "seconds": pa.array([NOON], pa.timestamp("s")),
    "millis": pa.array([NOON.replace(microsecond=678000)], pa.timestamp("ms")),
    "micros": pa.array([NOON.replace(microsecond=678901)], pa.timestamp("us")),
    "zoned": pa.array([NOON], pa.timestamp("ms", "Europe/Paris")),
    "span": pa.array([dt.timedelta(seconds=5)], pa.duration("ms")),
    "numbers": pa.array([[1, 2]]),
    "reals": pa.array([[2 / 3]]),
    "texts": pa.array([["a", "b"]]),
    "record": pa.array([{"a": 1}]),
}
# No format may need a warning for these, except MapInfo for their nulls.
PLAIN = {"int8", "uint16", "int32", "int64", "short", "words", "code", "category", "uuid"}
WRITABLE = [each for each in json.loads(run("ogrcut", "formats", "--json")) if each["write"]]
TARGETS = [(each["name"], f"out.{each['extensions'][0]}" if each["extensions"] else None) for each in WRITABLE]


@pytest.fixture
def postgis():
    programs = Path(max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=shutil.which("initdb"))).parent
    as_user = ["runuser", "-u", "nobody", "--"] if os.geteuid() == 0 else []
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        run(*as_user, programs / "initdb", "-A", "trust", "-U", "tester", "-E", "UTF8", "-N", "data", cwd=folder)
        control = [*as_user, programs / "pg_ctl", "-w", "-D", "data", "-l", "log"]
        run(*control, "-o", f"-p {port} -h 127.0.0.1 -k '' -F", "start", cwd=folder)
        try:
            connection = f"PG:host=127.0.0.1 port={port} user=tester dbname=postgres"
            run("ogrinfo", "-q", connection, "-sql", "CREATE EXTENSION postgis")
            yield connection
        finally:
            run(*control, "-m", "immediate", "stop", cwd=folder)


def write_input():
    columns = {name: pa.concat_arrays([values, pa.nulls(1, values.type)]) for name, values in COLUMNS.items()}
    feather.write_feather(table(**columns), "in.arrow")


def read_with_ogrinfo(dataset):
    """Each column's two values. They come as SQL literals in hex, or ogrinfo would round numbers and trim text."""
    literals = ", ".join(f'hex(quote("{name}")) AS "x_{name}"' for name in COLUMNS)
    shown = run("ogrinfo", "-ro", "-q", dataset, "-dialect", "SQLite", "-sql", f"SELECT {literals} FROM out")
    cells = {name: re.findall(rf"x_{name} \(String\) = (\w*)", shown) for name in COLUMNS}
    return {name: [bytes.fromhex(cell).decode() for cell in pair] for name, pair in cells.items()}


def is_same(literal, value):
    text = literal[1:-1].replace("''", "'") if literal.startswith("'") else literal
    if isinstance(value, float):
        # SQLite has no NaN of its own to show one with.
        return text.lower() in ("nan", "null") if math.isnan(value) else text != "NULL" and float(text) == value
    if isinstance(value, (int, decimal.Decimal)):
        return decimal.Decimal(text) == value
    if isinstance(value, dt.date):
        found = dt.datetime.fromisoformat(text.replace("/", "-").replace("Z", "+00:00"))
        wanted = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
        return (found if wanted.tzinfo else found.replace(tzinfo=None)) == wanted
    if isinstance(value, dt.time):
        return dt.time.fromisoformat(text) == value
    if isinstance(value, dict):
        return json.loads(text) == value
    if isinstance(value, list):
        items = json.loads(text) if text.startswith("[") else text.partition(":")[2].removesuffix(")").split(",")
        return list(map(type(value[0]), items)) == value
    return text == (f"X'{value.hex().upper()}'" if isinstance(value, bytes) else str(value))


@pytest.mark.parametrize("name, dataset", [*TARGETS, ("MapInfo File", "out.mif")])
def test_each_value_is_kept_or_warned_of(name, dataset, request):
    write_input()
    dataset = dataset or request.getfixturevalue("postgis")
    layer = ["--output-layer", "out"] if dataset.startswith("PG:") else []
    said = run("ogrcut", "grid", "in.arrow", dataset, "-f", name, *layer, "--cell-size", 90)
    warnings = [line for line in said.splitlines() if line.startswith("warning:")]
    named = [re.split(r"in columns? |as text: |so column ", line)[1:] for line in warnings]
    warned = {word for parts in named for part in parts for word in re.findall(r"\w+", part)} & set(COLUMNS)
    if name in ("Parquet", "Arrow"):
        kept = pq.read_table(dataset) if name == "Parquet" else feather.read_table(dataset)
        for column, values in COLUMNS.items():
            assert repr(kept[column].to_pylist()) == repr([*values.to_pylist(), None]), column
        assert warnings == []
        return
    assert name == "MapInfo File" or not warned & PLAIN, said
    cells = read_with_ogrinfo(dataset)
    if "JSON" in name:
        # GDAL rounds a time to the millisecond as it reads, whatever the file holds.
        cells["micros"][0] = re.search(r'"micros":"(.*?)"', Path(dataset).read_text())[1]
    for column, (first, second) in cells.items():
        if column not in warned:
            assert is_same(first, COLUMNS[column][0].as_py()) and second in ("NULL", "''"), (column, first, second)


def test_a_format_that_is_not_listed_still_works_when_named_and_says_so():
    write_input()
    assert "not among the formats" in run(
        "ogrcut", "grid", "in.arrow", "out.gmt", "--cell-size", 90, "--fields", "code"
    )
    assert "01" in run("ogrinfo", "-al", "out.gmt")
