"""compare: its distances against exact ones, and what it says of them."""
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr


def save(sf, name, *options, **columns):
    with h5py.File(sf.folder / f"{name}.h5", "w") as file:
        file.update(columns)
    sf.text("scan", f"{name}.h5", *options, "-o", f"{name}.sk")


def distance(a, b, a_weights=None, b_weights=None):
    _, kinds = np.unique(np.concatenate([a, b]), return_inverse=True)
    ours = np.bincount(kinds[:len(a)], a_weights, kinds.max() + 1)
    theirs = np.bincount(kinds[len(a):], b_weights, kinds.max() + 1)
    change = ours / ours.sum() - theirs / theirs.sum()
    return np.abs(change).sum() / 2 if a.dtype.kind == "S" else np.abs(np.cumsum(change)).max()


def holds(entry, truth):
    return entry["distance"]["lower"] - 1e-9 <= truth <= entry["distance"]["upper"] + 1e-9


def draw(random, trial, rows, shift):
    """Smooth, tied, heavy-tailed, in order, or text with a long tail."""
    return [lambda: random.normal(shift, 1, rows), lambda: random.poisson(3 + shift, rows),
            lambda: random.pareto(1 + shift, rows), lambda: np.sort(random.uniform(shift, 9, rows)),
            lambda: random.zipf(1.4 + shift / 3, rows).astype("S20")][trial % 5]()


@pytest.mark.parametrize("sketch", ["tails", "kll", "gk", "spline"])
def test_the_bounds_hold_at_their_confidence(sf, sketch):
    random = np.random.default_rng(1)
    sizes = [(int(10 ** random.uniform(1, 4.7)), int(10 ** random.uniform(3, 4.7))) for _ in range(60)]
    a = {f"c{i}": draw(random, i, rows, 0) for i, (rows, _) in enumerate(sizes)}
    b = {f"c{i}": draw(random, i, rows, i % 3 * 0.2) for i, (_, rows) in enumerate(sizes)}
    for name, columns in ("a", a), ("b", b):
        save(sf, name, "--sketch", f"{sketch}:error=0.02", "--top", 10, **columns)
    entries = sf.json("compare", "a.sk", "b.sk", "--confidence", 0.9)["columns"]
    truths = [distance(a[entry["name"][1:]], b[entry["name"][1:]]) for entry in entries]
    estimates = [entry["distance"]["estimate"] for entry in entries]
    assert sum(map(holds, entries, truths)) >= 0.9 * len(sizes) and estimates == sorted(estimates, reverse=True)
    widths = [entry["distance"]["upper"] - entry["distance"]["lower"] for entry in entries]
    assert 0 < np.median(widths) < 0.15 and np.median(np.abs(np.subtract(estimates, truths))) < 0.02


@pytest.mark.parametrize("trial", range(5))
def test_each_group_is_compared_with_the_rest(sf, trial):
    """One group has nearly all the rows, some are small, and one is odd."""
    random = np.random.default_rng(trial)
    sizes = [100000, 3000, 3000, 3000, 300, 40]
    x = np.concatenate([draw(random, trial, rows, 3 * (group == 2)) for group, rows in enumerate(sizes)])
    g, w = np.repeat(range(6), sizes), random.uniform(0.5, 2, len(x)) if trial % 2 else np.ones(len(x), int)
    save(sf, "a", "-c", "x", "--group-by", "g", "--weight", "w", x=x, g=g, w=w)
    entries = sf.json("compare", "a.sk")["columns"]
    assert entries[0]["group"] == 2 and len(entries) == 6
    for entry in entries:
        own = g == entry["group"]
        assert holds(entry, distance(x[~own], x[own], w[~own], w[own]))
        assert entry["distance"]["upper"] - entry["distance"]["lower"] < 0.2
        assert (entry["before"]["rows"], entry["after"]["rows"]) == ((~own).sum(), own.sum())
        for shift in entry.get("shifts", {"items": []})["items"]:
            assert w[~own & (x <= shift["before_upper"])].sum() >= shift["rank"] * w[~own].sum() * (1 - 1e-9)
            assert w[~own & (x < shift["before_lower"])].sum() < shift["rank"] * w[~own].sum()


@pytest.fixture
def days(sf):
    random = np.random.default_rng(1)
    rows = 50000
    save(sf, "a", same=random.normal(size=rows), moved=random.normal(size=rows), city=np.array([b"Lyon", b"Oslo"] * 50),
         broke=np.ones(9), went=[1])
    save(sf, "b", same=random.normal(size=rows), moved=random.normal(0.5, size=rows),
         city=np.array([b"Lyon"] * 70 + [b"Pisa"] * 30), broke=np.full(9, np.nan), came=[1])


def test_the_table_says_what_moved_and_hides_no_doubt(sf, days):
    rows = map(str.split, sf.text("compare", "a.sk", "b.sk").splitlines())
    lines = {row[0]: " ".join(row[1:]) for row in rows if row}
    assert list(lines)[1:5] == ["/broke", "/city", "/moved", "/same"]
    assert lines["/broke"] == "1 exact missing 0% → 100%"
    assert lines["/city"] == "0.5 exact Oslo went 50% → 0%, Pisa came 0% → 30%, Lyon 50% → 70%"
    assert "p50" in lines["/moved"] and "mean" in lines["/moved"]
    assert lines["/same"].startswith("none seen at most 0.0") and "→" not in lines["/same"]
    assert sf.json("compare", "a.sk", "b.sk")["unmatched_columns"] == [
        {"name": "/went", "reason": "it went"}, {"name": "/came", "reason": "it came"}]


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_check_fails_only_on_what_is_certain(sf, days, ranks):
    assert sf.run("compare", "a.sk", "b.sk", "-c", "same", "--fail-above", 0, ranks=ranks).returncode == 0
    done = sf.run("compare", "a.sk", "b.sk", "--fail-above", 0.3, ranks=ranks)
    assert done.returncode == 3 and "/moved" in done.stdout and "2 of 4 distances are above 0.3" in done.stderr


def test_comparisons_go_to_files(sf, days):
    for name in "out.csv", "out.nc":
        assert sf.run("compare", "a.sk", "b.sk", "--answers", name, "--fail-above", 0.1).returncode == 3
    frame = pd.read_csv(sf.folder / "out.csv")
    assert frame["column"].tolist() == ["/broke", "/city", "/moved", "/same"] and frame["distance"][1] == 0.5
    assert xr.load_dataset(sf.folder / "out.nc")["city_distance"] == 0.5


def test_groups_pair_by_their_keys(sf):
    save(sf, "a", "-c", "x", "--group-by", "g", g=[1, 1, 2, 3], x=[1, 2, 5, 5])
    save(sf, "b", "-c", "x", "--group-by", "g", g=[1, 1, 3, 4], x=[1, 3, 5, 5])
    entries = sf.json("compare", "a.sk", "b.sk")["columns"]
    assert [(entry["group"], entry["distance"]["estimate"], entry["after"]["rows"]) for entry in entries] == [
        (2, 1, 0), (4, 1, 1), (1, 0.5, 2), (3, 0, 1)]


def test_what_cannot_be_compared_is_refused(sf):
    x = np.random.default_rng(1).normal(size=50000)
    save(sf, "plain", x=x)
    save(sf, "text", x=[b"a"])
    save(sf, "counted", "--distinct", x=x)
    save(sf, "digest", "--sketch", "t-digest", x=x)
    assert "no groups" in sf.error("compare", "plain.sk", status=2)
    assert "cannot compare" in sf.error("compare", "plain.sk", "text.sk")
    assert "without --quantiles" in sf.error("compare", "plain.sk", "counted.sk")
    assert "needs bounds" in sf.error("compare", "plain.sk", "digest.sk", "--fail-above", 0.1)
    assert sf.column("compare", "plain.sk", "digest.sk")["distance"]["upper"] is None
