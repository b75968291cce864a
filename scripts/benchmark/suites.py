"""Each suite prints one table; its docstring is the caption."""
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

import numpy as np

from benchmark import data, questions, storage
from benchmark.harness import Array, Columns, Harness, Question, figure, head, row
from benchmark.library import Library


def compare(bench: Harness, name: str, words: str, question: Question, rows: int) -> None:
    ours, peer = bench.seconds(f"{words} {question.options}", 2), bench.fastest_peer(question, 2)
    row(name, figure(rows / ours / 1e6),
        *((f"{peer[0]} {figure(rows / peer[1] / 1e6)}", f"{figure(peer[1] / ours)}x") if peer else ("", "")))


def headline(bench: Harness) -> None:
    """Millions of rows a second, on two processes or two threads."""
    head("Job", "sketchfold", "Fastest peer", "Ratio")
    random, rows = bench.random(), 5 * bench.rows
    jobs: dict[str, tuple[Callable[[], Columns], Question]] = {
        "distinct": (lambda: {"x": random.integers(0, rows // 3, rows, np.uint64)}, questions.distinct()),
        "top 100": (lambda: {"x": data.zipf_ids(random, rows // 2)}, questions.top()),
        "quantiles": (lambda: {"x": random.lognormal(size=rows)}, questions.quantiles()),
        "all three": (lambda: {"x": data.zipf_ids(random, rows // 2)}, questions.ALL),
        "distinct strings": (lambda: {"x": data.strings(random, rows // 10, 8, 40)}, questions.distinct()),
        "distinct, 1,000 groups": (
            lambda: {"x": data.random_ids(random, rows // 2), "g": random.integers(0, 1000, rows // 2, np.uint32)},
            questions.ask("--distinct --group-by g --error 0.016", ["uniqHLL12(x)"], ["approx_count_distinct(x)"],
                          "GROUP BY g")),
        "distinct, a million groups": (
            lambda: {"x": data.random_ids(random, rows // 4), "g": random.integers(0, 10**6, rows // 4, np.uint32)},
            questions.distinct("--group-by g --answers t.nc", "GROUP BY g")),
        "exact quantiles": (lambda: {"x": random.lognormal(size=rows)}, questions.EXACT_QUANTILES),
    }
    for name in filter(bench.wants, jobs):
        columns = jobs[name][0]()
        bench.write("t.h5", columns)
        bench.load_peers(columns)
        compare(bench, name, "scan t.h5 -c /x", jobs[name][1], len(columns["x"]))
    if bench.wants("IN, with building"):
        for table, keys in ("t", random.permutation(rows // 8)), ("o", random.permutation(rows // 13) - rows // 40):
            bench.write(f"{table}.h5", {"x": keys})
            bench.load_peers({"x": keys}, table)
        compare(bench, "IN, with building", "filter probe t.h5 --in o.h5", questions.SEMI_JOIN, rows // 8)
    if bench.wants("quantiles of each cell"):
        each_cell(bench)


def each_cell(bench: Harness) -> None:
    """Ten years of a daily map. The peer is xarray, with the array in its memory, by the fastest of its ways."""
    maps, shares = 280 + 8 * bench.random().standard_normal((3650, 180, 360), np.float32), [0.05, 0.5, 0.95, 0.99]
    bench.write("t.h5", {"x": maps}, chunks=(1, 180, 360))
    ours = bench.seconds(f"scan t.h5 --over 0 --quantiles {','.join(map(str, shares))} --answers t.nc", 2)
    beside = ["", ""]
    if bench.peers:
        import xarray
        whole = xarray.DataArray(maps)
        # NumPy alone uses one thread; dask gives it two, a band of the map each.
        ways = [(whole, True), *((whole.chunk(dim_1=band), False) for band in (1, 5, 15, 90))]
        peer = min(bench.best(lambda: array.quantile(shares, "dim_0", skipna=skips).compute(num_workers=2))
                   for array, skips in ways)
        beside = [f"xarray {figure(maps.size / peer / 1e6)}", f"{figure(peer / ours)}x"]
    row("quantiles of each cell", figure(maps.size / ours / 1e6), *beside)


def write_shape(bench: Harness, shape: data.Shape) -> Array:
    """Returns the values as a peer would hold them."""
    values = shape.make(bench.random(), int(bench.rows * shape.share))
    if shape.file.endswith(".npy"):
        np.save(bench.folder / shape.file, values)
    elif shape.file.endswith(".bin"):
        values.tofile(bench.folder / shape.file)
    else:
        layout = {"chunks": values.shape} if shape.layout.get("chunks") == "all" else shape.layout
        bench.write(shape.file, {"x": values}, shape.attributes, **layout)
    return values["x"] if values.dtype.names else values[:, 1] if values.ndim > 1 else values


def shapes(bench: Harness) -> None:
    """Nanoseconds a row on one core; in brackets, how many times faster than the fastest peer."""
    asked = {"distinct": questions.distinct(), "top 100": questions.top(), "quantiles": questions.quantiles()}
    head("Data", *asked)
    for name in filter(bench.wants, data.SHAPES):
        shape, cells = data.SHAPES[name], []
        values = write_shape(bench, shape)
        bench.load_peers({"x": values})
        for title, question in asked.items():
            if title == "quantiles" and values.dtype.kind in "SO":
                cells.append("")
                continue
            ours = bench.seconds(f"scan {shape.file} {shape.selector} {question.options}")
            peer = bench.fastest_peer(question, 1)
            cells.append(figure(ours / len(values) * 1e9) + (f" ({figure(peer[1] / ours)}x)" if peer else ""))
        row(name, *cells)


def from_files(bench: Harness) -> None:
    """How many times faster than the fastest peer on one core, when that has its table in memory, and in a file."""
    asked = [questions.distinct(), questions.top()]
    head("Data", "distinct, in memory", "in a file", "top 100, in memory", "in a file")
    for name in filter(bench.wants, data.SHAPES if bench.peers else []):
        if not re.search(r"^variable|^strings of 100|^chunks of (16|100)$", name):
            continue
        bench.load_peers({"x": write_shape(bench, data.SHAPES[name])})
        ours = [bench.seconds(f"scan {data.SHAPES[name].file} -c /x {question.options}") for question in asked]
        in_memory = [bench.fastest_peer(question, 1) for question in asked]
        bench.leave_peers_in_files()
        in_files = [bench.fastest_peer(question, 1) for question in asked]
        row(name, *(f"{figure(peer[1] / own)}x" for own, *both in zip(ours, in_memory, in_files)
                    for peer in both if peer))


def table(bench: Harness) -> None:
    """Millions of rows a second for questions on a table of Zipf values, on two processes or two threads."""
    random, rows = bench.random(), bench.rows
    columns = {"x": data.zipf_ids(random, rows), "name": data.strings(random, rows, 4, 12, 1000),
               **{f"g{groups}": random.integers(0, groups, rows, np.uint32) for groups in (10, 1000, 10**5, 10**6)}}
    bench.write("t.h5", columns)
    bench.load_peers(columns)
    head("Question", "sketchfold", "Fastest peer", "Ratio")
    for name in filter(bench.wants, questions.TABLE):
        compare(bench, name, "scan t.h5", questions.TABLE[name], rows)


def expressions(bench: Harness) -> None:
    """Millions of rows a second for expressions on a table of particles, on two processes or two threads."""
    random, rows = bench.random(), bench.rows * 5 // 4
    columns = {"x": data.random_ids(random, rows), "energy": random.lognormal(size=rows),
               **{f"v{axis}": random.normal(size=rows) for axis in "xyz"},
               "flag": random.integers(0, 10, rows, np.uint8), "site": random.integers(0, 100, rows, np.uint32)}
    bench.write("t.h5", columns)
    bench.load_peers(columns)
    head("Question", "sketchfold", "Fastest peer", "Ratio")
    for name in filter(bench.wants, questions.EXPRESSIONS):
        compare(bench, name, "scan t.h5", questions.EXPRESSIONS[name], rows)
    if bench.wants("the cost of stats"):
        usual = f"scan t.h5 -c energy --distinct --top 10 --quantiles {questions.RANKS}"
        cost = bench.seconds(f"{usual} --stats", 2) / bench.seconds(usual, 2) - 1
        row("the cost of stats beside the other default questions", f"{cost:+.0%}", "", "")


def joins(bench: Harness) -> None:
    """Millions of rows a second for an exact IN, with building the set, on two processes or two threads."""
    random, rows = bench.random(), bench.rows * 5 // 8
    kinds: dict[str, Callable[[int], Array]] = {
        "dense keys": random.permutation,
        "random 64-bit keys": lambda count: data.random_ids(random, count),
        "strings": lambda count: random.integers(ord("a"), ord("z") + 1, (count, 20), np.uint8).view("S20")[:, 0]}
    head("Keys", "sketchfold", "Fastest peer", "Ratio")
    for name in filter(bench.wants, kinds):
        keys = kinds[name](rows * 6 // 5)
        for table, values in ("t", random.permutation(keys[:rows])), ("o", keys[-rows * 3 // 5:]):
            bench.write(f"{table}.h5", {"x": values})
            bench.load_peers({"x": values}, table)
        compare(bench, name, "filter probe t.h5 --in o.h5 --exact", questions.SEMI_JOIN, rows)


def registry(bench: Harness) -> dict[str, list[str]]:
    """The names of each family's sketches, from the program's help."""
    text = " ".join(bench.run("scan --help").decode().split())
    return {family: names.split(", ") for family, names in re.findall(r"For (\w+): ([\w-]+(?:, [\w-]+)*)", text)}


def sketches(bench: Harness) -> None:
    """Nanoseconds a row on one core, for each sketch at its default size, on Zipf uint64 values."""
    values, library = data.zipf_ids(bench.random(), bench.rows), Library(bench.build)
    bench.write("t.h5", {"x": values})
    short, isas = values[:100_000], ["baseline", "avx2", "avx512"]
    isas = [isa for isa in isas
            if not subprocess.run(bench.command("--version", isa=isa), capture_output=True).returncode]
    head("Sketch", *(f"scan, {isa}" for isa in isas), "library", "library, 100,000 rows")
    for family, names in registry(bench).items():
        for name in filter(bench.wants, names if family != "filter" else []):
            words = f"scan t.h5 --sketch {name}" + " --count 1" * (family == "counts")
            times = [bench.seconds(words, isa=isa) / len(values) for isa in isas]
            times += [bench.best(lambda: library.sketch(name, part)) / len(part) for part in (values, short)]
            row(name, *(figure(time * 1e9) for time in times))


def filters(bench: Harness) -> None:
    """Nanoseconds a key on one core, through the library, at 1% false positives."""
    keys = bench.rows * 3 // 8
    head(f"Filter, of {keys:,} keys", "Build", "Probe")
    for name in filter(bench.wants, registry(bench)["filter"]):
        words = f"experiment filters --sketch {name} --error 0.01 --rows {keys} --parts 1 --trials 2 --format json"
        (point,) = json.loads(bench.run(words))["points"]
        row(name, figure(point["build_ns"]), figure(point["probe_ns"]))


def commands(bench: Harness) -> None:
    """Milliseconds for the whole command, start-up included, without mpirun."""
    random = bench.random()
    for name in "ab":
        bench.write(f"{name}.h5", {"x": data.zipf_ids(random, 100_000)})
        bench.run(f"scan {name}.h5 --sketch theta --top 10 --quantiles 0.5 --hash murmur3 -o {name}.sk")
    head("Command, on 100,000 rows", "ms")
    for words in filter(bench.wants, [
            "ls a.h5", "scan a.h5", "scan a.h5 -o c.sk", "show a.sk", "merge a.sk b.sk -o c.sk",
            "set a&b a=a.sk b=b.sk", "filter build a.h5 -o f.sk", "filter probe b.h5 --in a.h5",
            "generate zipf --rows 100k -o g.h5",
            "export a.sk --to datasketches --sketch theta -o a.bin", "import a.bin --from datasketches -o c.sk"]):
        row(f"`{words}`", figure(bench.best(lambda: bench.run(words), 9) * 1e3))


def archives(bench: Harness) -> None:
    """Seconds for the default questions on two processes."""
    random = bench.random()
    head("Input", "Seconds")
    if bench.wants("1,000 columns"):
        bench.write("t.h5", {f"c{i}": data.zipf_ids(random, 20_000) for i in range(1000)})
        row("1,000 columns of 20,000 rows", figure(bench.seconds("scan t.h5", 2)))
    if not bench.wants("10,000 files"):
        return
    for i in range(10_000):
        bench.write(f"part{i}.h5", {"x": data.zipf_ids(random, 2000)})
    row("10,000 files of 2,000 rows", figure(bench.seconds("scan 'part*.h5'", 2)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda i: bench.run(f"scan part{i}.h5 -o part{i}.sk"), range(10_000)))
    row("merging their 10,000 saved files", figure(bench.seconds("merge 'part*.sk' -o all.sk", 2)))


def cache(bench: Harness) -> None:
    """Milliseconds for the whole command, without mpirun: the default questions on 300 files of two columns."""
    random, rows = bench.random(), bench.rows // 400

    def write(day: int) -> None:
        bench.write(f"day{day:03}.h5", {"x": random.lognormal(size=rows), "user": data.zipf_ids(random, rows)})

    def milliseconds(options: str, runs: int) -> str:
        return figure(bench.best(lambda: bench.run(f"scan 'day*.h5' {options}"), runs) * 1e3)

    for day in range(300):
        write(day)
    head(f"Scan, {rows:,} rows a file", "ms")
    row("without a cache", milliseconds("", 3))
    row("filling the cache", milliseconds("--cache cache", 1))
    row("nothing has changed", milliseconds("--cache cache", 5))
    write(300)
    row("one file is new", milliseconds("--cache cache", 1))


def scaling(bench: Harness) -> None:
    """The default questions as the input grows. Memory is a process's largest resident set, mapped windows included."""
    head("Input", "Seconds, one process", "Seconds, two processes", "Speed-up", "Memory, MB", "Bytes sent")
    for layout, options in ("plain", ""), ("gzip", "--chunk 131072 --gzip 1"):
        for rows in bench.rows // 2, 5 * bench.rows:
            bench.run(f"generate uniform --keys 6e7 --rows {rows} --seed {bench.seed} {options} -o t.h5")
            one, two, job = bench.seconds("scan t.h5"), bench.seconds("scan t.h5", 2), bench.job("scan t.h5", 2)
            row(f"{rows:,} rows, {layout}", f"{one:.3f}", f"{two:.3f}", f"{one / two:.2f}",
                figure(job["peak_memory"] / 1e6), f"{job['bytes_sent']:,}")


SUITES = {suite.__name__: suite
          for suite in (headline, shapes, from_files, table, expressions, joins, sketches, filters, commands, archives,
                        cache, scaling, storage.formats, storage.latency, storage.cold)}
