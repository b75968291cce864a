"""export and import: their refusals, and both directions against the real Apache DataSketches."""
import json
import os
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

SIZES = (0, 1, 5, 200, 30000)
HASHED = ("--hash", "murmur3")


@pytest.fixture
def theirs(sf):
    python = os.environ.get("SKETCHFOLD_DATASKETCHES_PYTHON")
    if not python:
        pytest.skip("set SKETCHFOLD_DATASKETCHES_PYTHON to a Python that has datasketches")

    def ask(requests):
        done = subprocess.run([python, "-B", Path(__file__).with_name("their_side.py")], input=json.dumps(requests),
                              cwd=sf.folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)
    return ask


def typed(numbers, items):
    if items == "string":
        return np.array([f"clé {n}" for n in numbers], "U20")
    return (numbers / 4 if "float" in items else numbers).astype(items)


def columns(sf, items, draw):
    """For each size, our file and theirs."""
    made = {n: [typed(draw(n, side), items) for side in range(2)] for n in SIZES}
    for n, (our_values, their_values) in made.items():
        np.save(sf.folder / f"ours{n}.npy", our_values)
        np.save(sf.folder / f"theirs{n}.npy", their_values)
    return made


def overlapping(n, side):
    return np.random.default_rng(side).permutation(n) + side * (n // 2) - 3


def skewed(n, side):
    return np.random.default_rng(side).zipf(1.3, n) % 100000


def export(sf, sketch, n, *options, items=None):
    sf.text("scan", f"ours{n}.npy", "--sketch", sketch, *options, "-o", f"ours{n}.sk")
    sf.text("export", f"ours{n}.sk", "--to", "datasketches", "--sketch", sketch, "-o", f"ours{n}.bin",
            *(("--type", items) if items else ()))


def import_and_merge(sf, n, *options):
    sf.text("import", f"theirs{n}.bin", "--from", "datasketches", *options, "-o", f"theirs{n}.sk")
    sf.text("merge", f"ours{n}.sk", f"theirs{n}.sk", "-o", f"both{n}.sk")


def exchange(sf, theirs, sketch, items, form=""):
    """Their answers for our images; their own images are left in the folder."""
    reads = [[sketch, items, f"theirs{n}.npy", f"ours{n}.bin"] for n in SIZES]
    makes = [[sketch, items, f"theirs{n}.npy", f"theirs{n}.bin", form] for n in SIZES]
    return dict(zip(SIZES, theirs(reads + makes)))


@pytest.mark.parametrize("sketch, items, form", [
    ("theta", "int64", "ordered"), ("theta", "string", "packed"), ("theta", "float64", "unordered"),
    ("hll", "int32", "HLL_4"), ("hll", "string", "HLL_6"), ("hll", "float32", "HLL_8 updatable"),
    ("hll", "int64", "HLL_4 updatable union"), ("hll", "int64", "HLL_8 union")])
def test_distinct_counts_unite_over_overlapping_keys(sf, theirs, sketch, items, form):
    made = columns(sf, items, overlapping)
    for n in SIZES:
        export(sf, sketch, n, *HASHED)
    for n, answers in exchange(sf, theirs, sketch, items, form).items():
        union = len(np.union1d(*made[n]))
        assert answers == pytest.approx([n, union], rel=0.04 if n > 200 else 1e-4)
        import_and_merge(sf, n)
        alone = sf.column("show", f"theirs{n}.sk")
        assert (alone["rows"], alone["min"]) == (None, None)
        assert alone["distinct"]["estimate"] == pytest.approx(n, rel=0.05)
        assert sf.column("show", f"both{n}.sk")["distinct"]["estimate"] == pytest.approx(union, rel=0.05)
        if sketch == "theta":
            shared = sf.json("set", "a & b", f"a=ours{n}.sk", f"b=theirs{n}.sk", "--confidence", "0.999")
            assert shared["lower"] <= 2 * n - union <= shared["upper"] <= 1.1 * (2 * n - union)


def check_quantiles(found, values):
    if len(values):
        low, median, high = found
        assert (low, high) == (values.min(), values.max())
        slack = 0.02 + 1 / len(values)
        assert (values < median).mean() - slack <= 0.5 <= (values <= median).mean() + slack


@pytest.mark.parametrize("sketch, items", [("kll", "float64"), ("kll", "float32"), ("kll", "int32"),
                                           ("t-digest", "float64"), ("t-digest", "float32")])
def test_quantiles_go_both_ways(sf, theirs, sketch, items):
    made = columns(sf, items, overlapping)
    for n in SIZES:
        export(sf, sketch, n, items=items)
    for n, (alone, merged) in exchange(sf, theirs, sketch, items).items():
        our_values, their_values = made[n]
        assert (alone["weight"], merged["weight"]) == (n, 3 * n)
        check_quantiles(alone["quantiles"], our_values)
        check_quantiles(merged["quantiles"], np.concatenate([our_values, their_values, their_values]))
        import_and_merge(sf, n, "--type", items)
        for name, values in (f"theirs{n}.sk", their_values), (f"both{n}.sk", np.concatenate(made[n])):
            shown = sf.column("show", name, "--quantiles", "0.5")
            check_quantiles([shown["min"], shown["quantiles"]["items"][0]["value"], shown["max"]], values)


def check_counts(bounds, values):
    counts = Counter(values.tolist())
    assert all(lower <= counts[value] <= upper for value, (lower, upper) in bounds.items())
    assert {value for value, count in counts.items() if count > 0.01 * len(values)} <= set(bounds)


@pytest.mark.parametrize("items", ["int64", "string", "float64"])
def test_frequent_items_go_both_ways(sf, theirs, items):
    made = columns(sf, items, skewed)
    for n in SIZES:
        export(sf, "misra-gries", n)
    for n, answers in exchange(sf, theirs, "misra-gries", items).items():
        both = np.concatenate(made[n])
        for answer, values in zip(answers, (made[n][0], both)):
            assert answer["weight"] == len(values)
            check_counts({value: (lower, upper) for value, _, lower, upper in answer["items"]}, values)
        import_and_merge(sf, n, "--type", items)
        for name, values in (f"theirs{n}.sk", made[n][1]), (f"both{n}.sk", both):
            listed = sf.column("show", name, "--top", "200")["top"]["items"]
            check_counts({item["value"]: (item["lower"], item["upper"]) for item in listed}, values)


def test_an_xxh3_sketch_is_refused_with_a_command_that_works(sf):
    np.save(sf.folder / "it's data.npy", np.array([(1,), (2,)], [("id", "i8")]))
    sf.text("scan", "it's data.npy", "--sketch", "hll", "-o", "a.sk")
    message = sf.error("export", "a.sk", "--to", "datasketches", "--sketch", "hll", "-o", "a.bin")
    assert "twice" in message and not (sf.folder / "a.bin").exists()
    sf.text(*shlex.split(message.split("with: sketchfold ")[1]))
    assert sf.json("export", "new.sk", "--to", "datasketches", "-o", "a.bin")["sketch"] == "hll"


def test_types_are_asked_for_and_values_never_change_silently(sf):
    np.save(sf.folder / "wide.npy", np.array([1, 2**53 + 1]))
    sf.text("scan", "wide.npy", "--sketch", "kll", "-o", "wide.sk")
    assert "9007199254740993 exactly; --type int64" in sf.error("export", "wide.sk", "-o", "wide.kll")
    sf.text("export", "wide.sk", "--type", "int64", "-o", "wide.kll")
    assert "give --type float64" in sf.error("import", "wide.kll", "-o", "back.sk", status=2)
    assert "not of --type float32" in sf.error("import", "wide.kll", "--type", "float32", "-o", "back.sk")
    sf.text("import", "wide.kll", "--type", "int64", "-o", "back.sk", ranks=2)
    assert sf.column("show", "back.sk")["max"] == 2**53 + 1
    sf.text("scan", "wide.npy", "--sketch", "t-digest", "-o", "wide.sk")
    assert "rounded" in sf.json("export", "wide.sk", "-o", "wide.bin")["note"]


def test_a_column_and_a_group_are_chosen_and_no_input_is_replaced(sf):
    np.save(sf.folder / "t.npy", np.array([(i % 3, i, i) for i in range(10)], [(name, "i8") for name in "gxy"]))
    sf.text("scan", "t.npy", "-c", ":x", "-c", ":y", "--group-by", ":g", "--sketch", "theta", *HASHED, "--seed", "5",
            "-o", "t.sk")
    assert "-c" in sf.error("export", "t.sk", "-o", "t.bin", status=2)
    assert "--group" in sf.error("export", "t.sk", "-c", ":x", "-o", "t.bin", status=2)
    chosen = ("export", "t.sk", "-c", ":x", "--group", "0", "-o")
    for kept in "t.sk", "t.npy":
        assert kept in sf.error(*chosen, kept)
    sf.text(*chosen, "t.bin")
    assert "--seed" in sf.error("import", "t.bin", "-o", "a.sk")
    for name in "a.sk", "b.sk":
        sf.text("import", "t.bin", "--seed", "5", "-o", name)
    assert sf.column("show", "a.sk")["distinct"]["estimate"] == 4
    assert "t.bin" in sf.error("merge", "a.sk", "b.sk", "-o", "twice.sk")


def test_damaged_and_foreign_files_are_refused(sf):
    np.save(sf.folder / "ours1.npy", np.arange(5000))
    export(sf, "hll", 1, *HASHED)
    image = bytearray((sf.folder / "ours1.bin").read_bytes())
    image[1000] ^= 1
    for content, words in (image, "damaged"), (image[:-1], "cut short"), (b"", "too short"), (b"AgMDAAAa", "base64"):
        (sf.folder / "bad.bin").write_bytes(content)
        assert words in sf.error("import", "bad.bin", "-o", "bad.sk")
    assert not (sf.folder / "bad.sk").exists()


def repeated_values(sf, others):
    """Four fifths are 200, and the others lie on both sides of it."""
    values = np.concatenate([np.full(4 * others, 200.0), np.linspace(100, 599, others).round(2)])
    np.save(sf.folder / "ours0.npy", np.random.default_rng(1).permutation(values))
    export(sf, "t-digest", 0)


@pytest.mark.parametrize("others", [5, 20000])
def test_a_repeated_value_of_a_t_digest_is_not_interpolated_across(sf, theirs, others):
    repeated_values(sf, others)
    ((alone, _),) = theirs([("t-digest", "float64", "ours0.npy", "ours0.bin")])
    assert alone["quantiles"] == [100, 200, 599]


def test_a_repeated_value_of_a_t_digest_comes_back(sf):
    repeated_values(sf, 20000)
    sf.text("import", "ours0.bin", "--type", "float64", "-o", "back.sk")
    items = sf.column("show", "back.sk", "--quantiles", "0.1,0.5,0.8")["quantiles"]["items"]
    assert [item["value"] for item in items] == [200] * 3
