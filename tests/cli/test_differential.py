"""Random small files and random mixes of options, against NumPy, on several numbers of ranks.

Each seed is one case. SKETCHFOLD_SEEDS=1000:5000 runs others.
"""
import json
import math
import operator
import os
import random
import zlib
from collections import Counter, defaultdict

import h5py
import netCDF4
import numpy as np
import pytest

SEEDS = range(*map(int, os.environ.get("SKETCHFOLD_SEEDS", "0:80").split(":")))
AXES = ["step", "row", "col"]
WORDS = ["", "a", "ab", "NA", "New York", "it's", "x" * 30, "é"]
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
               ">=": operator.ge}
EPOCH = np.datetime64("2001-01-01T00:00:00")
FILL = 99


def make_column(pick, rng, kind, shape, spread):
    """A masked array of about `spread` different values."""
    codes = rng.integers(0, spread, shape) if pick.random() < 0.5 else rng.zipf(1.4, shape) % spread
    if kind == "text":
        values = np.array(WORDS + [f"w{code}" for code in range(spread)], object)[codes]
    elif kind == "time":
        values = EPOCH + codes * np.timedelta64(101, "h")
    elif kind[0] == "f":
        values = ((codes - spread // 3) / 4).astype(kind)
    elif kind == "large":
        values = codes + 2**60
    else:
        values = (codes - (spread // 3 if kind[0] == "i" else 0)).astype(kind)
        values[values == FILL] = 0
    return np.ma.array(values, mask=rng.random(shape) < (0 if kind == "text" else pick.choice([0, 0, 0.1, 0.9])))


def encode(pick, column):
    """The stored values, and the attributes that give them their meaning."""
    if column.dtype == object:
        return np.char.encode(column.data.astype(str)), {}
    attributes = {}
    if column.dtype.kind == "M":
        unit, letter = pick.choice([("hours", "h"), ("minutes", "m"), ("seconds", "s")])
        start = pick.choice(["1970-01-01", "2000-06-01"])
        column = np.ma.array((column.data - np.datetime64(start)) // np.timedelta64(1, letter), mask=column.mask)
        attributes["units"] = f"{unit} since {start}"
    elif column.dtype == "f4":
        attributes["units"] = pick.choice(["K", "kelvin"])
    if column.dtype.kind == "f":
        return column.filled(np.nan), attributes
    return column.filled(FILL), {**attributes, "_FillValue": column.dtype.type(FILL)}


def chunks_for(pick, shape):
    return tuple(pick.randint(max(1, length // 8), length) for length in shape)


def write_hdf5(pick, path, arrays):
    with h5py.File(path, "w", libver=pick.choice(["earliest", "latest"])) as file:
        for name, (values, attributes, axes) in arrays.items():
            layout = {}
            if pick.random() < 0.7:
                layout = dict(chunks=chunks_for(pick, values.shape), compression=pick.choice([None, "gzip"]),
                              shuffle=pick.random() < 0.5)
            if values.dtype.kind == "S" and pick.random() < 0.5:
                values, layout = values.astype(object), dict(dtype=h5py.string_dtype())
            elif pick.random() < 0.2:
                values = values.astype(values.dtype.newbyteorder(">"))
            dataset = file.create_dataset(name, data=values, **layout)
            dataset.attrs.update(attributes)
            if name in AXES:
                dataset.make_scale(name)
            for number, axis in enumerate(axes if name not in AXES else ()):
                dataset.dims[number].attach_scale(file[axis])


def write_netcdf3(pick, path, arrays):
    with netCDF4.Dataset(path, "w", format="NETCDF3_64BIT_DATA") as file:
        # The unlimited dimension must come first.
        has_records = pick.random() < 0.7 and all("step" not in axes[1:] for _, _, axes in arrays.values())
        for name, (values, attributes, axes) in arrays.items():
            if name in AXES:
                file.createDimension(name, None if has_records and name == "step" else len(values))
            if values.dtype.kind == "S":
                file.createDimension(f"{name}_length", 32)
                values, axes = values.astype("S32", order="C")[..., None].view("S1"), [*axes, f"{name}_length"]
            variable = file.createVariable(name, values.dtype, axes, fill_value=attributes.pop("_FillValue", None))
            variable.setncatts(attributes)
            variable[:] = values


def write_zarr(pick, path, arrays):
    path.mkdir()
    (path / ".zgroup").write_text('{"zarr_format": 2}')
    for name, (values, attributes, axes) in arrays.items():
        (path / name).mkdir()
        chunks, order, fill = chunks_for(pick, values.shape), pick.choice("CF"), attributes.pop("_FillValue", None)
        (path / name / ".zattrs").write_text(json.dumps({**attributes, "_ARRAY_DIMENSIONS": axes}))
        (path / name / ".zarray").write_text(json.dumps({
            "zarr_format": 2, "shape": values.shape, "chunks": chunks, "dtype": values.dtype.str, "order": order,
            "compressor": {"id": "zlib", "level": 1}, "filters": None, "fill_value": fill and int(fill)}))
        padded = np.pad(values, [(0, -length % chunk) for length, chunk in zip(values.shape, chunks)], "edge")
        for place in np.ndindex(*np.floor_divide(padded.shape, chunks)):
            chunk = padded[tuple(slice(at * size, (at + 1) * size) for at, size in zip(place, chunks))]
            (path / name / ".".join(map(str, place))).write_bytes(zlib.compress(chunk.tobytes(order), 1))


class Case:
    """A table in files, a call of scan, and each row as that call should see it."""

    def __init__(self, seed, folder):
        self.pick = pick = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.shape = pick.choice([[pick.choice([1, 7, 700, 9000, 40_000])], [pick.randint(1, 900), pick.randint(1, 5)],
                                  [pick.randint(1, 60), pick.randint(1, 9), pick.randint(1, 9)]])
        self.axes = AXES[:len(self.shape)]
        self.kind = pick.choice(["i2", "u1", "i4", "u8", "large", "f4", "f4", "f8", "text", "time"])
        self.columns, self.stored = {}, {}
        for axis, length in zip(self.axes, self.shape):
            self.add(axis, np.ma.array(np.arange(length) * 10.0), [axis])
        spread = pick.choice([3, 40, 5000])
        self.add("x", make_column(pick, self.rng, self.kind, self.shape, spread), self.axes)
        for name, kind in ("k", "i4"), ("s", "text"), ("y", "f8"), ("t", "time"), ("w", pick.choice(["u1", "f8"])):
            axes = self.axes if pick.random() < 0.5 else pick.sample(self.axes, pick.randint(1, len(self.axes)))
            shape = [self.shape[self.axes.index(axis)] for axis in axes]
            column = make_column(pick, self.rng, kind, shape, pick.choice([2, 9, 60]))
            self.add(name, np.ma.array(abs(column.data) * pick.choice([1, 1, 0.3])) if name == "w" else column, axes)
        self.write(folder)

    def add(self, name, column, axes):
        self.stored[name] = column, axes
        ordered = column.transpose([axes.index(axis) for axis in self.axes if axis in axes])
        ordered = ordered.reshape([length if axis in axes else 1 for axis, length in zip(self.axes, self.shape)])
        self.columns[name] = np.ma.array(np.broadcast_to(ordered.data, self.shape).ravel(),
                                         mask=np.broadcast_to(np.ma.getmaskarray(ordered), self.shape).ravel())

    def write(self, folder):
        """Files that join along the first axis."""
        pick, steps = self.pick, self.shape[0]
        cuts = [0, *sorted(pick.sample(range(1, steps), min(pick.randint(0, 2), steps - 1))), steps]
        self.files = []
        for number, part in enumerate(map(slice, cuts, cuts[1:])):
            arrays = {name: (*encode(pick, column[tuple(part if axis == "step" else slice(None) for axis in axes)]),
                             axes) for name, (column, axes) in self.stored.items()}
            write, extension = pick.choice([(write_hdf5, "h5"), (write_netcdf3, "nc"), (write_zarr, "zarr")])
            self.files.append(f"{number}.{extension}")
            write(pick, folder / self.files[-1], arrays)
        self.columns["file"] = np.ma.array(np.repeat(self.files, np.diff(cuts) * math.prod(self.shape[1:])))

    def number(self, depth):
        """An expression, and its value for each row."""
        pick = self.pick
        if not depth:
            name = pick.choice(["k", "y", *self.axes])
            return name, self.columns[name]
        (left, a), (right, b) = self.number(depth - 1), self.number(pick.randrange(depth))
        return pick.choice([(f"({left} + {right})", a + b), (f"({left} - 2 * {right})", a - 2 * b),
                            (f"abs({left})", abs(a)), (f"floor({left} / 4)", np.ma.floor(a / 4))])

    def condition(self, depth):
        """Its text, the rows where it is true, and those where it is false."""
        pick = self.pick
        if depth:
            (left, yes, no), (right, also, nor) = self.condition(depth - 1), self.condition(pick.randrange(depth))
            return pick.choice([(f"({left} and {right})", yes & also, no | nor),
                                (f"({left} OR {right})", yes | also, no & nor), (f"not ({left})", no, yes)])
        name = pick.choice(["x", "s", "t", None, None])
        text, values = (name, self.columns[name]) if name else self.number(pick.randint(0, 2))
        present, values = ~np.ma.getmaskarray(values), values.data
        low, high = sorted(pick.choices(values[present] if present.any() else self.usual(values), k=2))
        sign = pick.choice(list(COMPARISONS))
        text, holds = pick.choice([
            (f"{text} {sign} {literal(low)}", COMPARISONS[sign](values, low)),
            (f"{text} between {literal(low)} and {literal(high)}", (values >= low) & (values <= high)),
            (f"{text} not in ({literal(low)}, {literal(high)})", (values != low) & (values != high)),
            (f"{text} is not missing", None)])
        return (text, present, ~present) if holds is None else (text, holds & present, ~holds & present)

    @staticmethod
    def usual(values):
        return [EPOCH] if values.dtype.kind == "M" else [values.dtype.type(1)]

    def key(self, name):
        columns = self.columns
        months = np.ma.array(columns["t"].data.astype("M8[M]").astype(int) % 12 + 1, mask=columns["t"].mask)
        return {"bin(y, 2.5)": np.ma.floor(columns["y"] / 2.5) * 2.5, "month(t)": months,
                "file()": columns["file"]}.get(name, columns.get(name))

    def choose_table(self):
        """The options that say which rows count, and how. Fills `groups` with each group's values and weights."""
        pick, words = self.pick, []
        self.values, kept = plain(self.columns["x"]), np.ones(len(self.columns["x"]), bool)
        if pick.random() < 0.15:
            self.kind, words = "tuple", ["--key", "x,k"]
            self.values = [None if None in pair else pair for pair in zip(self.values, plain(self.columns["k"]))]
        elif pick.random() < 0.2 and self.kind in ("i2", "i4", "f8"):
            text, values = self.number(1)
            self.values, words = plain(self.columns["x"] + values), ["--let", f"z = x + {text}", "-c", "z"]
        else:
            words = ["-c", "x"]
        for _ in range(pick.choice([0, 0, 1, 1, 2])):
            text, holds, _ = self.condition(pick.randint(0, 2))
            words += ["--where", text]
            kept &= holds
        keys = pick.sample(["k", "s", "t", "bin(y, 2.5)", "month(t)", "file()"], pick.choice([0, 0, 1, 1, 2, 3]))
        for key in keys:
            words += ["--group-by", key]
        parts = [plain(self.key(key)) for key in keys]
        if len(self.axes) > 1 and pick.random() < 0.5:
            over = ["step", *pick.sample(self.axes[1:], pick.randrange(len(self.axes) - 1))]
            words += ["--over", ",".join(over)]
            parts += [plain(self.columns[axis]) for axis in self.axes if axis not in over]
        self.is_weighted = pick.random() < 0.35
        words += ["--weight", "w"] if self.is_weighted else []
        weights = plain(self.columns["w"]) if self.is_weighted else [1] * len(kept)
        self.groups = defaultdict(list)
        for row in np.flatnonzero(kept):
            self.groups[tuple(part[row] for part in parts)].append((self.values[row], weights[row]))
        return words

    def choose_questions(self):
        pick = self.pick
        self.is_number = self.kind not in ("text", "tuple", "time")
        offered = [["--distinct"], ["--top", pick.choice([1, 5])]]
        present = [value for value in self.values if value is not None]
        if present and self.kind not in ("text", "tuple"):
            low, high = sorted(pick.choices(present, k=2))
            offered += [[f"--count={low}"], [f"--rank={high}"], ["--quantiles", f"0,{pick.random():.3},0.5,0.99,1"]]
            offered += [[f"--histogram={low}:{high}:{pick.choice([1, 4])}"]] if low < high and self.is_number else []
        offered += [["--stats"]] if self.is_number else []
        return [word for question in pick.sample(offered, pick.randint(1, len(offered))) for word in question]


def choose_tuning(pick, questions):
    """Options that must change no guarantee."""
    offered = [["--error", 0.05], ["--seed", 7], ["--balance"]]
    offered += [["--sketch", pick.choice(["hll", "theta"])]] if "--distinct" in questions else []
    offered += [["--sketch", pick.choice(["kll", "gk", "spline"])]] if "--quantiles" in questions else []
    return [word for option in offered if pick.random() < 0.2 for word in option]


def literal(value):
    return "'" + str(value).replace("'", "''") + "'" if isinstance(value, (str, np.datetime64)) else str(value)


def plain(column):
    """As JSON has them."""
    values = np.datetime_as_string(column.data) if column.dtype.kind == "M" else column.data
    return [None if gone else value for value, gone in zip(values.tolist(), np.ma.getmaskarray(column))]


def hashable(value):
    return tuple(value) if isinstance(value, list) else value


def check_bounds(answer, truth):
    slack = 1e-5 * abs(truth) if isinstance(truth, float) else 0
    assert answer["lower"] - slack <= truth <= answer["upper"] + slack, (answer, truth)


def check_entry(entry, rows, is_exact):
    counts = Counter()
    for value, weight in rows:
        if value is not None and weight:
            counts[value] += weight
    total = sum(counts.values())
    assert (entry["rows"], entry["missing"]) == (len(rows), sum(value is None for value, _ in rows))
    assert entry.get("weight", total) == pytest.approx(total, rel=1e-6)
    assert [hashable(entry[end]) for end in ("min", "max")] == [min(counts, default=None), max(counts, default=None)]

    def mass(test):
        return sum(weight for value, weight in counts.items() if test(value))

    def items(question):
        return entry[question]["items"] if question in entry and total else []

    if "distinct" in entry:
        check_bounds(entry["distinct"], len(counts))
    for item in items("top") + items("counts"):
        check_bounds(item, counts[hashable(item["value"])])
    if items("top"):
        listed = {hashable(item["value"]) for item in items("top")}
        most_left_out = max((count for value, count in counts.items() if value not in listed), default=0)
        assert most_left_out <= entry["top"]["cutoff"] * (1 + 1e-5)
        assert not entry["top"]["proven"] or most_left_out <= min(map(counts.get, listed)) * (1 + 1e-5)
    for item in items("quantiles"):
        assert mass(lambda value: value < item["lower"]) <= (item["rank"] + 1e-6) * total, item
        assert mass(lambda value: value <= item["upper"]) >= (item["rank"] - 1e-6) * total, item
        assert not is_exact or item["lower"] == item["value"] == item["upper"]
    for item in items("ranks"):
        check_bounds(item, mass(lambda value: value <= item["value"]) / total)
    for item in items("histogram"):
        below_end = operator.le if item is items("histogram")[-1] else operator.lt
        check_bounds(item, mass(lambda value: item["low"] <= value and below_end(value, item["high"])))
        assert item["lower"] == pytest.approx(item["upper"], rel=1e-5)
    if "stats" in entry and total:
        mean = math.fsum(value * weight for value, weight in counts.items()) / total
        spread = math.sqrt(math.fsum((value - mean)**2 * weight for value, weight in counts.items()) / total)
        slack = 1e-12 * max(map(abs, counts))
        assert [entry["stats"]["sum"] / total, entry["stats"]["mean"], entry["stats"]["std"]] == pytest.approx(
            [mean, mean, spread], rel=1e-6, abs=slack)


@pytest.mark.parametrize("seed", SEEDS)
def test_answers_agree_with_numpy(sf, seed):
    case = Case(seed, sf.folder)
    table, questions = case.choose_table(), [*case.choose_questions(), "--confidence", 0.999999999]
    table += choose_tuning(case.pick, questions)
    sf.env.update(SKETCHFOLD_ISA=case.pick.choice(["", "", "baseline"]), SKETCHFOLD_MMAP=case.pick.choice("01"))
    ranks, way = case.pick.choice([0, 0, 0, 0, 0, 0, 2, 3, 5]), case.pick.choice(["scan", "exact", "merge", "cache"])
    print("sketchfold scan", *case.files, *(repr(word) for word in table + questions), f"# {way}, {ranks} ranks")
    if way == "merge":
        for file in case.files:
            sf.text("scan", file, *table, *questions, "-o", f"{file}.sk")
        sf.text("merge", *(f"{file}.sk" for file in case.files), "-o", "all.sk", ranks=ranks)
        found = sf.json("show", "all.sk", *questions)
    else:
        extra = {"exact": ["--exact"], "cache": ["--cache", "cache"]}.get(way, [])
        if way == "cache":
            sf.text("scan", case.files[0], *table, *questions, *extra)
        found = sf.json("scan", *case.files, *table, *extra, *questions, ranks=ranks)

    entries = [entry for entry in found["columns"] if entry["rows"]]
    groups = [tuple(group) if isinstance(group, list) else (group,) for group in
              (entry.get("group", []) for entry in entries)]
    assert Counter(groups) == Counter(list(case.groups))
    for group, entry in zip(groups, entries):
        assert {question.strip("-").split("=")[0].rstrip("s") for question in map(str, questions[:-2])
                if question.startswith("--")} <= {key.rstrip("s") for key in entry}
        check_entry(entry, case.groups[group], way == "exact")
