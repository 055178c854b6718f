"""The account of a run."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Summary:
    """What a run did. The fields are the keys that the command line's `--json` prints."""

    __module__ = "ogrcut"

    rows_in: int
    rows_out: int
    cut: int
    dropped: int
    repaired: int
    issues: dict[str, int]
    output: str | None
    output_layer: str | None
    issues_output: str | None
    issues_layer: str | None
    work_folder: str | None
    notes: list[str]
    warnings: list[str]
    defects: int | None = None
    changes: dict[str, int] = field(default_factory=dict)
    without_partner: dict[str, int] = field(default_factory=dict)
    cells: list[int] | None = None
    outside: float | None = None
    gained_m2: float | None = None
    lost_m2: float | None = None
    outputs: list[str] = field(default_factory=list)
    layers: list["Summary"] = field(default_factory=list)


def read_summary(account: dict[str, Any]) -> Summary:
    return Summary(**{**account, "layers": [read_summary(layer) for layer in account.get("layers", [])]})
