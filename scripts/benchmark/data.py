"""Seeded columns of every type and order that is timed."""
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np

from benchmark.harness import Array

Random = np.random.Generator


def random_ids(random: Random, rows: int) -> Array:
    return random.integers(0, 2**64, rows, np.uint64)


def zipf(random: Random, rows: int, keys: int) -> Array:
    """Which of `keys` keys each row has, with a skew of 1.1."""
    weights = np.arange(1, keys + 1) ** -1.1
    return random.permutation(np.repeat(np.arange(keys), random.multinomial(rows, weights / weights.sum())))


def zipf_ids(random: Random, rows: int) -> Array:
    return random_ids(random, rows // 10)[zipf(random, rows, rows // 10)]


def strings(random: Random, rows: int, shortest: int, longest: int, keys: int = 0) -> Array:
    keys = keys or rows // 10
    letters = random.integers(ord("a"), ord("z") + 1, (keys, longest), np.uint8)
    letters[np.arange(longest) >= random.integers(shortest, longest + 1, (keys, 1))] = 0
    return letters.view(f"S{longest}")[zipf(random, rows, keys), 0]


def records(random: Random, rows: int) -> Array:
    table = np.zeros(rows, [("flag", "u1"), ("x", "u8"), ("energy", "f4")])
    table["x"] = random_ids(random, rows)
    return table


@dataclass
class Shape:
    make: Callable[[Random, int], Array]
    share: float = 1  # of the rows of a plain column
    file: str = "shape.h5"
    selector: str = "-c /x"
    attributes: dict[str, Any] = field(default_factory=dict)
    layout: dict[str, Any] = field(default_factory=dict)


def integers(kind: str) -> Shape:
    return Shape(lambda random, rows: random_ids(random, rows).astype(kind))


def floats(kind: str) -> Shape:
    return Shape(lambda random, rows: random.normal(0, 100, rows).astype(kind))


def half(random: Random, values: Array, missing: float) -> Array:
    return np.where(random.random(len(values)) < 0.5, values.dtype.type(missing), values)


SHAPES = {
    "random uint64": Shape(random_ids),
    **{kind: integers(kind) for kind in ("int64", "int32", "int16", "uint8")},
    **{kind: floats(kind) for kind in ("float64", "float32", "float16")},
    "big-endian int64": integers(">i8"),
    "big-endian float32": floats(">f4"),
    "whole floats": Shape(lambda random, rows: random.integers(-10**9, 10**9, rows).astype(float)),
    "sorted": Shape(lambda random, rows: np.sort(random_ids(random, rows))),
    "reversed": Shape(lambda random, rows: np.arange(rows)[::-1] / 3),
    "constant": Shape(lambda random, rows: np.full(rows, 42)),
    "long runs": Shape(lambda random, rows: np.repeat(random_ids(random, rows // 700 + 1), 700)[:rows]),
    "200 values": Shape(lambda random, rows: random.choice(random_ids(random, 200), rows)),
    "600 values": Shape(lambda random, rows: random.choice(random.normal(size=600), rows)),
    "Zipf": Shape(zipf_ids),
    "half NaN": Shape(lambda random, rows: half(random, random.normal(size=rows), np.nan)),
    "half fill values": Shape(lambda random, rows: half(random, random_ids(random, rows).astype("i4"), -1),
                              attributes={"_FillValue": np.int32(-1)}),
    "packed int16": Shape(integers("int16").make, attributes={
        "scale_factor": 0.01, "add_offset": 273.15, "_FillValue": np.int16(-32768)}),
    "compound field": Shape(records, selector="-c /x:x"),
    "one of N x 3": Shape(lambda random, rows: random.normal(size=(rows, 3)).astype("f4"), selector="-c '/x[1]'"),
    ".npy": Shape(random_ids, file="shape.npy", selector=""),
    "raw": Shape(random_ids, file="shape.bin", selector="--dtype uint64"),
    "chunks of 16": Shape(random_ids, layout={"chunks": (16,)}),
    "chunks of 100": Shape(random_ids, layout={"chunks": (100,)}),
    "chunks of 100, latest format": Shape(
        random_ids, layout={"chunks": (100,), "maxshape": (None,), "libver": "latest"}),
    "chunks of 100,000": Shape(random_ids, layout={"chunks": (100_000,)}),
    "one chunk": Shape(random_ids, layout={"chunks": "all"}),
    "strings of 2 to 8 bytes": Shape(lambda random, rows: strings(random, rows, 2, 8), 0.25),
    "strings of 8 to 40 bytes": Shape(lambda random, rows: strings(random, rows, 8, 40), 0.25),
    "strings of 100 to 300 bytes": Shape(lambda random, rows: strings(random, rows, 100, 300), 0.03),
    "variable strings of 8 to 40": Shape(lambda random, rows: strings(random, rows, 8, 40).astype(object), 0.1),
    "variable strings of 100 to 300": Shape(lambda random, rows: strings(random, rows, 100, 300).astype(object), 0.03),
}
