"""peer.py FOLDER EFFORT: measures Apache DataSketches as `sketchfold experiment` measures sketchfold.

The data has the same distributions, and is sketched in four parts that are merged in a binary tree. The CSV files
have the same columns. An effort of 0 is a trial run on tiny data.
"""
from __future__ import annotations

import csv
import math
import sys
from collections import deque
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Callable, Iterable, Iterator, Sequence

import datasketches as ds
import numpy as np

Row = dict[str, Any]
Make = Callable[[], Any]

PARTS = 4
EFFORT = float(sys.argv[2])
random = np.random.default_rng(9001)


def scaled(trials: float) -> range:
    return range(max(2, round(trials * EFFORT)))


def mean(name: str, samples: Sequence[float]) -> Row:
    middle, margin = fmean(samples), 1.96 * stdev(samples) / math.sqrt(len(samples))
    return {name: middle, f"{name}_lower": max(middle - margin, 0), f"{name}_upper": middle + margin}


def root_mean_square(name: str, samples: Sequence[float]) -> Row:
    return {key: math.sqrt(square) for key, square in mean(name, [sample**2 for sample in samples]).items()}


def fed(sketch: Any, values: Iterable[int]) -> Any:
    deque(map(sketch.update, values), maxlen=0)
    return sketch


def merged(sketches: Sequence[Any]) -> Any:
    if len(sketches) == 1:
        return sketches[0]
    left, right = merged(sketches[:len(sketches) // 2]), merged(sketches[len(sketches) // 2:])
    left.merge(right)
    return left


def count_distinct(name: str, lg_k: int, keys: range) -> tuple[int, float]:
    parts = [keys[part::PARTS] for part in range(PARTS)]
    if name == "cpc":
        result = fed(ds.cpc_union(lg_k), (fed(ds.cpc_sketch(lg_k), part) for part in parts)).get_result()
        return len(result.serialize()), result.get_estimate()
    if name == "hll":
        result = fed(ds.hll_union(lg_k), (fed(ds.hll_sketch(lg_k), part) for part in parts)).get_result(ds.HLL_4)
        return len(result.serialize_compact()), result.get_estimate()
    result = fed(ds.theta_union(lg_k), (fed(ds.update_theta_sketch(lg_k), part) for part in parts)).get_result()
    return len(result.serialize(compress=True)), result.get_estimate()


def fresh_keys(count: int) -> range:
    first = int(random.integers(2**62))
    return range(first, first + count)


def distinct() -> Iterator[Row]:
    for name, sizes in ("cpc", (6, 8, 10, 12)), ("hll", (7, 9, 11, 13)), ("theta", (7, 9, 11, 13)):
        for lg_k in sizes if EFFORT else sizes[:2]:
            rows = (200 if name == "cpc" else 100) << lg_k
            trials = [count_distinct(name, lg_k, fresh_keys(rows)) for _ in scaled(min(4e7 / rows, 500))]
            yield {"sketch": name, "rows": rows, "trials": len(trials), "bytes": fmean(size for size, _ in trials),
                   **root_mean_square("rse", [estimate / rows - 1 for _, estimate in trials])}


def evaluate_sets(rows: int, result: int) -> tuple[int, float]:
    keys, run = fresh_keys(rows), (rows - result) // 4
    x, y = keys[:3 * run + result], keys[2 * run:]
    a, b, c, d, e = (fed(ds.update_theta_sketch(13), part) for part in (
        x[:-len(x) // 3], x[len(x) // 3:], y[:-len(y) // 3], y[len(y) // 3:], keys[run:3 * run]))
    unions = (fed(ds.theta_union(13), pair).get_result() for pair in ((a, b), (c, d)))
    both = fed(ds.theta_intersection(), unions).get_result()
    a.trim()
    return len(a.compact().serialize(compress=True)), ds.theta_a_not_b().compute(both, e).get_estimate()


def sets() -> Iterator[Row]:
    rows = 200_000 if EFFORT else 20_000
    for share in 0.1, 0.01, 0.001:
        result = math.ceil(share * rows)
        trials = [evaluate_sets(rows, result) for _ in scaled(40)]
        yield {"sketch": "theta", "rows": rows, "share": share, "trials": len(trials),
               "bytes": fmean(size for size, _ in trials),
               **root_mean_square("rse", [estimate / result - 1 for _, estimate in trials])}


def zipf_tallies(rows: int, skew: float) -> tuple[list[list[int]], dict[int, int]]:
    weights = np.arange(1, 1_000_001, dtype=float) ** -skew
    data = random.choice(len(weights), rows, p=weights / weights.sum())
    values, counts = np.unique(data, return_counts=True)
    return [part.tolist() for part in np.array_split(data, PARTS)], dict(zip(values.tolist(), counts.tolist()))


def count_values(make: Make, parts: list[list[int]], truth: dict[int, int]) -> tuple[int, float]:
    sketch = merged([fed(make(), part) for part in parts])
    is_list = isinstance(sketch, ds.frequent_items_sketch)
    size = len(sketch.serialize(ds.PyLongsSerDe()) if is_list else sketch.serialize())
    return size, max(abs(sketch.get_estimate(value) - count) for value, count in truth.items())


def frequency() -> Iterator[Row]:
    def count_min(error: float) -> Make:
        return lambda: ds.count_min_sketch(5, ds.count_min_sketch.suggest_num_buckets(error))

    def frequent_items(lg_k: int) -> Make:
        return lambda: ds.frequent_items_sketch(lg_k)

    rows = 1_000_000 if EFFORT else 20_000
    makers = [("count-min", count_min(error)) for error in (0.03, 0.003, 0.0003)]
    makers += [("misra-gries", frequent_items(lg_k)) for lg_k in (7, 10, 13)]
    for skew in 0.7, 1, 1.5:
        data = [zipf_tallies(rows, skew) for _ in scaled(3)]
        for name, make in makers:
            trials = [count_values(make, parts, truth) for parts, truth in data]
            yield {"sketch": name, "rows": rows, "skew": skew, "trials": len(trials),
                   "bytes": fmean(size for size, _ in trials),
                   **mean("worst_error", [worst / rows for _, worst in trials])}


def rank_errors(make: Make, ordered: Any, ranks: Any) -> tuple[int, Any]:
    sketches = [make() for _ in range(PARTS)]
    for sketch, part in zip(sketches, np.array_split(random.permutation(ordered), PARTS)):
        sketch.update(part)
    sketch = merged(sketches)
    if isinstance(sketch, ds.tdigest_double):
        # Its quantile query is many times less accurate than its rank query, which says more about the digest.
        claimed = np.array([sketch.get_rank(value) for value in ordered[(ranks * len(ordered)).astype(int)]])
        return len(sketch.serialize()), abs(claimed - ranks)
    answers = np.array([sketch.get_quantile(rank) for rank in ranks], ordered.dtype)
    below, up_to = (np.searchsorted(ordered, answers, "left") / len(ordered),
                    np.searchsorted(ordered, answers, "right") / len(ordered))
    return len(sketch.serialize()), np.maximum(0, np.maximum(below - ranks, ranks - up_to))


def quantiles() -> Iterator[Row]:
    rows = 1_000_000 if EFFORT else 20_000
    far = np.array([1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 5e-4])
    ranks = np.concatenate([np.arange(1, 1000) / 1000, far, 1 - far])
    kinds = (("kll", ds.kll_doubles_sketch, (50, 200, 800), "f8"),
             ("low-discrepancy", ds.quantiles_doubles_sketch, (32, 128, 512), "f8"),
             ("req", ds.req_floats_sketch, (4, 12, 36), "f4"),
             ("t-digest", ds.tdigest_double, (50, 200, 800), "f8"))
    for name, kind, sizes, dtype in kinds:
        for k in sizes:
            trials = [rank_errors(lambda: kind(k), np.sort(1 + random.pareto(1, rows)).astype(dtype), ranks)
                      for _ in scaled(12)]
            yield {"sketch": name, "rows": rows, "trials": len(trials), "bytes": fmean(size for size, _ in trials),
                   **mean("worst_error", [float(errors.max()) for _, errors in trials]),
                   **root_mean_square("p999_error", [float(errors[998]) for _, errors in trials])}


def main() -> None:
    for experiment in distinct, sets, frequency, quantiles:
        rows = [{key: float(f"{cell:.5g}") if isinstance(cell, float) else cell for key, cell in row.items()}
                for row in experiment()]
        with Path(sys.argv[1], f"datasketches-{experiment.__name__}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
