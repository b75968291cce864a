#!/usr/bin/env python3
"""compare_quantiles.py [SKETCHFOLD]: kll and t-digest beside Apache DataSketches', on the same values and one core.

Run it with a Python that has the packages numpy and datasketches. Accuracy is the largest rank error, averaged over
trials, after the same binary merge tree; ours has the finest error, from a ladder, that is no larger than theirs.
Speed is processor time for each value of an array in memory, with both sides at their default sizes.
"""
from __future__ import annotations

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import datasketches as ds
import numpy as np

PROGRAM = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).parent.parent / "build" / "sketchfold")
ACCURACY_ROWS, SPEED_ROWS, TRIALS = 300_000, 10_000_000, 40
RANKS = np.arange(1, 1000) / 1000
random = np.random.default_rng(9001)


def ours(values: Any, *options: str) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/values.npy", values)
        call = [PROGRAM, "experiment", "quantiles", f"{folder}/values.npy", f"--rows={len(values)}", "--format=csv"]
        output = subprocess.run([*call, *options], check=True, stdout=subprocess.PIPE, text=True).stdout
    return list(csv.DictReader(output.splitlines()))


def their_trial(values: Any, ordered: Any, parts: int) -> tuple[int, float]:
    sketches = [ds.kll_doubles_sketch(200) for _ in range(parts)]
    for sketch, part in zip(sketches, np.array_split(values, parts)):
        sketch.update(part)
    while len(sketches) > 1:
        for left, right in zip(sketches[::2], sketches[1::2]):
            left.merge(right)
        sketches = sketches[::2]
    found = np.searchsorted(ordered, sketches[0].get_quantiles(RANKS.tolist()), "right") / len(ordered)
    return len(sketches[0].serialize()), float(np.abs(found - RANKS).max())


def compare_accuracy() -> None:
    values = random.lognormal(size=ACCURACY_ROWS)
    ordered = np.sort(values)
    ladder = ",".join(f"{error:.3g}" for error in np.geomspace(0.008, 0.024, 8))
    print("kll, parts  their bytes  their error  our bytes  our error")
    for parts in 1, 4, 16, 64:
        trials = [their_trial(values, ordered, parts) for _ in range(TRIALS)]
        size, error = fmean(size for size, _ in trials), fmean(error for _, error in trials)
        rows = ours(values, "--sketch=kll", f"--error={ladder}", f"--parts={parts}", f"--trials={TRIALS}")
        fitting = next(row for row in rows if float(row["bytes"]) <= size)
        our_size, our_error = float(fitting["bytes"]), float(fitting["worst_error"])
        print(f"{parts:10} {size:12.0f} {error:12.2%} {our_size:10.0f} {our_error:10.2%}")


def compare_speed() -> None:
    values = random.lognormal(size=SPEED_ROWS)
    print("    sketch     their ns       our ns      ratio")
    for name, sketch in ("kll", ds.kll_doubles_sketch(200)), ("t-digest", ds.tdigest_double(200)):
        start = time.process_time()
        sketch.update(values)
        theirs = (time.process_time() - start) * 1e9 / len(values)
        our_time = float(ours(values, f"--sketch={name}", "--error=0.01", "--parts=1", "--trials=3")[0]["update_ns"])
        print(f"{name:>10} {theirs:12.1f} {our_time:12.2f} {theirs / our_time:10.1f}")


if __name__ == "__main__":
    compare_accuracy()
    compare_speed()
