"""The CSV files of a run, and the figures that the two talks quote."""
from __future__ import annotations

import csv
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

# Bits x (relative standard error)^2 of any known mergeable distinct sketch (Pettie and Wang, arXiv 2007.08051).
DISTINCT_FLOOR = 1.98
# A standard error from fewer trials is too uncertain to show.
LEAST_TRIALS = 10
# Sketch, relative standard error, bytes.
QUOTED_DISTINCT = (("hll", 0.01, 10e3), ("hll", 0.0001, 50e6), ("cpc", 0.01, 2.5e3), ("cpc", 0.0001, 20e6))
# Bytes, hashes, false positives and time saved over an exact set.
QUOTED_BLOOM = ((3e6, 1, 0.46, 0.75), (5e6, 2, 0.278, 0.57), (10e6, 3, 0.08, 0.17),
                (13e6, 3, 0.043, 0.02), (15e6, 3, 0.03, 0.04), (15e6, 4, 0.024, -0.16))


class NotMeasured(LookupError):
    """The run has no row for a figure or a claim, which is then left out."""


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]

    def __getitem__(self, key: str) -> float:
        return float(self.cells[key] or math.nan)

    @property
    def name(self) -> str:
        return self.cells.get("sketch") or self.cells["method"]

    def interval(self, key: str) -> tuple[float, float]:
        return (self[f"{key}_lower"], self[f"{key}_upper"]) if f"{key}_lower" in self.cells else (math.nan, math.nan)


class Rows(list[Row]):
    def where(self, name: str = "", **wanted: float) -> Rows:
        return Rows(row for row in self if name in ("", row.name) and all(row[key] == wanted[key] for key in wanted))

    def among(self, names: Sequence[str]) -> Rows:
        return Rows(row for name in names for row in self.where(name))

    def one(self, name: str = "", **wanted: float) -> Row:
        return self.where(name, **wanted).required()[-1]

    def required(self) -> Rows:
        if not self:
            raise NotMeasured
        return self

    def names(self) -> list[str]:
        return list(dict.fromkeys(row.name for row in self))

    def column(self, key: str) -> list[float]:
        return [row[key] for row in self]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def column(self) -> str:
        """The user's column, if the run was on one."""
        path = self.folder / "column.txt"
        return path.read_text().strip() if path.exists() else ""

    def rows(self, *names: str) -> Rows:
        """The rows of those of the named files that exist."""
        paths = [path for name in names if (path := self.folder / f"{name}.csv").exists()]
        return Rows(Row(cells) for path in paths for cells in csv.DictReader(path.read_text().splitlines()))

    def distinct_sizes(self) -> Rows:
        return self.rows("distinct", "distinct-1pct", "distinct-0.01pct")
