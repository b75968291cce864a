"""For the demo: prints the JSON answers on standard input beside the exact ones for a raw file of uint32."""
from __future__ import annotations

import json
import math
import sys
from array import array
from bisect import bisect_left
from collections import Counter
from fractions import Fraction
from itertools import accumulate
from pathlib import Path


def show(question: str, exact: int, estimate: float, bounds: dict[str, float]) -> None:
    lower, upper = bounds["lower"], bounds["upper"]
    verdict = "yes" if lower <= exact <= upper else "no"
    print(f"{question:<16}{exact:>11,}{estimate:>11,.0f}{lower:>13,.0f} to {upper:<11,.0f}{verdict}")


def main() -> None:
    rows = array("I", Path(sys.argv[1]).read_bytes())
    counts = Counter(rows)
    values = sorted(counts)
    at_or_below = list(accumulate(counts[value] for value in values))
    (column,) = json.load(sys.stdin)["columns"]

    print(f"{'':<16}{'exact':>11}{'estimate':>11}{'bounds':>18}{'':<10}within")
    show("distinct values", len(values), column["distinct"]["estimate"], column["distinct"])
    for item in column["top"]["items"][:5]:
        show(f"count of {item['value']}", counts[item["value"]], item["estimate"], item)
    for item in column["quantiles"]["items"]:
        wanted = math.ceil(Fraction(str(item["rank"])) * len(rows))
        show(f"quantile {item['rank']:g}", values[bisect_left(at_or_below, wanted)], item["value"], item)


if __name__ == "__main__":
    main()
