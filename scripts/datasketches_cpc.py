"""datasketches_cpc.py [POOLS]: measures bits x RSE^2 of Apache DataSketches' CPC after a merge, 1,000 trials a pool.

Its Python package takes one key a call, which is too slow to give each trial its own million keys. So a pool sketches
1,024 disjoint parts once, and each of its trials merges 32 of them, chosen at random. Trials of one pool share a few
parts; the pools share nothing, so the interval comes from the spread between them.
"""
from __future__ import annotations

import math
import random
import sys
from collections import deque
from statistics import fmean, stdev

import datasketches as ds

LOG_ROWS = 12  # The size nearest to an error of 1%.
PARTS, PARTS_MERGED, PART_KEYS, TRIALS = 1024, 32, 32768, 1000
KEYS = PARTS_MERGED * PART_KEYS


def measure_pool(pool: int) -> tuple[float, float]:
    """The mean encoded bytes, and the mean squared relative error."""
    parts = [ds.cpc_sketch(LOG_ROWS) for _ in range(PARTS)]
    for number, part in enumerate(parts, start=pool * PARTS):
        deque(map(part.update, range(number * PART_KEYS, (number + 1) * PART_KEYS)), maxlen=0)
    chooser = random.Random(pool)
    sizes, squares = [], []
    for _ in range(TRIALS):
        union = ds.cpc_union(LOG_ROWS)
        for part in chooser.sample(parts, PARTS_MERGED):
            union.update(part)
        merged = union.get_result()
        sizes.append(len(merged.serialize()))
        squares.append((merged.get_estimate() / KEYS - 1) ** 2)
    return fmean(sizes), fmean(squares)


def main() -> None:
    pools = [measure_pool(pool) for pool in range(max(2, int(sys.argv[1])) if len(sys.argv) > 1 else 50)]
    products = [8 * size * square for size, square in pools]
    margin = 1.96 * stdev(products) / math.sqrt(len(pools))
    print(f"{len(pools) * TRIALS:,} trials of {KEYS:,} keys: {fmean(size for size, _ in pools):,.0f} bytes, "
          f"RSE {math.sqrt(fmean(square for _, square in pools)):.3%}, "
          f"bits x RSE^2 {fmean(products):.3f} ({fmean(products) - margin:.3f} to {fmean(products) + margin:.3f})")


if __name__ == "__main__":
    main()
