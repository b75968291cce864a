"""Expressions through the command line, against NumPy. tests/job/expression has the language itself."""
import collections

import numpy as np
import pytest

from test_filter import write


@pytest.fixture
def table(sf):
    rng = np.random.default_rng(5)
    rows = 9000
    columns = {"x": rng.normal(size=rows), "n": rng.integers(-50, 50, rows), "mass": rng.lognormal(size=rows) * 1e-20,
               "gap": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
               "city": rng.choice([b"New York", b"Oslo", b"Trinidad and Tobago"], rows),
               "id": rng.integers(2**63, 2**64 - 1, rows, np.uint64)}
    write(sf, "t.h5", **columns)
    return columns


@pytest.mark.parametrize("condition, truth", [
    ("x * 2 - 1 > n % 3 or city = New York", lambda t: (t["x"] * 2 - 1 > t["n"] % 3) | (t["city"] == b"New York")),
    ("not (gap > 0) and n between -5 and 20", lambda t: (t["gap"] <= 0) & (t["n"] >= -5) & (t["n"] <= 20)),
    ("gap is null or city not like '%and%'", lambda t: np.isnan(t["gap"]) | (t["city"] != b"Trinidad and Tobago")),
    ("(id + 1) % 2 = 0 and n not in (1, 2)", lambda t: (t["id"] % np.uint64(2) == 1) & ~np.isin(t["n"], [1, 2])),
    ("abs(n) < 2 and n ^ 41 > 0", lambda t: t["n"] == 1),
])
def test_conditions(sf, table, condition, truth):
    column = sf.column("scan", "t.h5", "-c", "x", "--where", condition, "--stats")
    wanted = table["x"][truth(table)]
    assert (column["rows"], column["stats"]["sum"]) == (len(wanted), pytest.approx(wanted.sum()))


def test_two_bins_and_a_weight_are_a_histogram(sf, table):
    cells = sf.json("scan", "t.h5", "--let", "r = hypot(x, n)", "-c", "r", "--group-by", "bin(x, 0.5), bin(n, 25)",
                    "--weight", "mass * 3", "--stats", ranks=2)["columns"]
    wanted = collections.Counter()
    for x, n, mass in zip(table["x"], table["n"], table["mass"]):
        wanted[np.floor(2 * x) / 2, n // 25 * 25] += 3 * mass
    assert {tuple(cell["group"]): cell["weight"] for cell in cells} == pytest.approx(dict(wanted), rel=1e-6, abs=0)


def test_an_overflow_is_an_error(sf, table):
    assert "/id * 2 overflows" in sf.error("scan", "t.h5", "--let", "twice = id * 2", "-c", "twice", ranks=2)


def test_spacing_does_not_part_two_results(sf, table):
    for name, condition in {"a": "x<0 OR n=1", "b": "not( 0.0>/x or n==1 )", "c": "x < 0 or n = 1"}.items():
        sf.text("scan", "t.h5", "-c", "x", "--where", condition, "-o", f"{name}.sk")
    assert sf.json("show", "a.sk")["where"] == sf.json("show", "c.sk")["where"]
    sf.text("merge", "a.sk", "b.sk", "-o", "all.sk")
    assert sf.column("show", "all.sk")["rows"] == len(table["x"])
    assert "t.h5" in sf.error("merge", "a.sk", "c.sk", "-o", "twice.sk")
