"""Writing cells as a plain BigTIFF, with what GDAL should know of them in a file beside it."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy

STRIP_BYTES = 1 << 18
MAX_BANDS = 65_535
SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}
# Types that some versions of GDAL lack.
WIDER = {"bool": "uint8", "int8": "int16", "float16": "float32"}
# By the letters of `struct`.
TAG_TYPES = {"H": 3, "I": 4, "Q": 16}


@dataclass
class Band:
    description: str | None = None
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass
class Cells:
    name: str
    height: int
    width: int
    dtype: Any
    # x = a*column + b*row + c and y = d*column + e*row + f.
    transform: Sequence[float]
    crs: str | None
    bands: list[Band]
    # Arrays that together hold each band's rows, band after band.
    blocks: Iterable[Any]
    metadata: dict[str, str] = field(default_factory=dict)

    def write(self, path: str) -> None:
        own = numpy.dtype(self.dtype)
        dtype = numpy.dtype(WIDER.get(own.name, own)).newbyteorder("<")
        if dtype.kind not in SAMPLE_FORMATS:
            raise ValueError(f"its cells are {own}, and must be real numbers")
        if not (self.height and self.width and 0 < len(self.bands) <= MAX_BANDS):
            raise ValueError(f"it must have cells, in 1 to {MAX_BANDS:,} bands")
        with open(path, "wb") as file:
            file.write(self.header(dtype))
            for block in self.blocks:
                file.write(numpy.ascontiguousarray(block, dtype).data)
        ElementTree(self.description()).write(f"{path}.aux.xml", encoding="utf-8")

    def header(self, dtype: Any) -> bytes:
        """All that comes before the cells."""
        count, row_bytes = len(self.bands), self.width * dtype.itemsize
        strip_rows = min(self.height, max(1, STRIP_BYTES // row_bytes))
        sizes = [row_bytes * min(strip_rows, self.height - row) for row in range(0, self.height, strip_rows)] * count

        def with_cells_at(start: int) -> bytes:
            tags = [
                (256, "I", [self.width]),
                (257, "I", [self.height]),
                (258, "H", [8 * dtype.itemsize] * count),
                (259, "H", [1]),  # not compressed
                (262, "H", [1]),  # grey
                (273, "Q", numpy.cumsum([start, *sizes[:-1]]).tolist()),
                (277, "H", [count]),
                (278, "I", [strip_rows]),
                (279, "Q", sizes),
                (284, "H", [2]),  # band after band
                (338, "H", [0] * (count - 1)),  # no band is alpha
                (339, "H", [SAMPLE_FORMATS[dtype.kind]] * count),
            ]
            return directory([tag for tag in tags if tag[2]])

        return with_cells_at(len(with_cells_at(0)))

    def description(self) -> Element:
        root = Element("PAMDataset")
        a, b, c, d, e, f = map(float, self.transform[:6])
        add_texts(root, self.metadata, SRS=self.crs, GeoTransform=", ".join(map(repr, (c, a, b, f, d, e))))
        for number, band in enumerate(self.bands, 1):
            element = SubElement(root, "PAMRasterBand", band=str(number))
            facts = {"Description": band.description, "NoDataValue": band.nodata}
            add_texts(element, band.metadata, **facts, Scale=band.scale, Offset=band.offset)
        return root


def directory(tags: list[tuple[int, str, list[int]]]) -> bytes:
    """The start of the file, its one list of tags, and the values that are too long for that."""
    head = struct.pack("<2sHHHQQ", b"II", 43, 8, 0, 16, len(tags))
    tail, tail_start = b"", len(head) + 20 * len(tags) + 8
    for tag, letter, values in tags:
        content = struct.pack(f"<{len(values)}{letter}", *values)
        if len(content) > 8:
            content, tail = struct.pack("<Q", tail_start + len(tail)), tail + content
        head += struct.pack("<HHQ8s", tag, TAG_TYPES[letter], len(values), content)
    return head + bytes(8) + tail


def add_texts(element: Element, metadata: dict[str, str], **texts: object) -> None:
    for name, text in texts.items():
        if text is not None:
            SubElement(element, name).text = str(text)
    items = SubElement(element, "Metadata")
    for key, text in metadata.items():
        SubElement(items, "MDI", key=key).text = text
