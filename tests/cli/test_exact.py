"""--exact gives NumPy's numbers, by further passes."""
import h5py
import numpy as np
import pytest

SHARES = [0.0007, 0.25, 0.5, 0.9991]
ASKED = ",".join(map(str, SHARES))


def write(sf, **columns):
    with h5py.File(sf.folder / "a.h5", "w") as file:
        for name, values in columns.items():
            file[name] = values


def quantiles(values, shares=SHARES, weights=None):
    order = np.argsort(values, kind="stable")
    running = np.cumsum(np.ones(len(values)) if weights is None else weights[order], dtype=np.longdouble)
    return values[order][np.searchsorted(running, np.multiply(shares, running[-1]) * (1 - 1e-15))].tolist()


def answered(entry):
    assert entry["quantiles"]["exact"]
    return [item["value"] for item in entry["quantiles"]["items"]]


@pytest.mark.parametrize("ranks", [0, 3])
def test_every_question_takes_one_more_pass_and_is_saved(sf, ranks):
    x = np.random.default_rng(1).zipf(1.2, 600_000) % 10**7
    write(sf, x=x)
    questions = "--distinct", "--top", 3, "--count", 700, "--quantiles", ASKED, "--rank", 12345, "--histogram", 5
    said = sf.json("scan", "a.h5", *questions, "--exact", "-o", "a.sk", ranks=ranks)
    assert said["job"]["passes"] == 2 and said["job"]["bytes_sent"] < 4e6
    assert said["columns"][0]["distinct"]["repeats"] == len(x) - len(np.unique(x))
    for entry in said["columns"][0], sf.column("show", "a.sk", *questions):
        assert all(entry[name]["exact"] for name in ("distinct", "top", "counts", "ranks", "histogram"))
        assert answered(entry) == quantiles(x)
        assert entry["distinct"]["estimate"] == len(np.unique(x))
        assert [item["estimate"] for item in entry["top"]["items"]] == np.bincount(x[x < 4])[1:].tolist()
        assert entry["counts"]["items"][0]["estimate"] == (x == 700).sum()
        assert entry["ranks"]["items"][0]["estimate"] == (x <= 12345).mean()
        assert [item["estimate"] for item in entry["histogram"]["items"]] == np.histogram(x, 5)[0].tolist()
    assert not sf.column("show", "a.sk", "--quantiles", 0.7)["quantiles"]["exact"]


def test_a_merge_is_an_estimate_again(sf):
    for day in "ab":
        np.save(sf.folder / f"{day}.npy", np.random.default_rng(ord(day)).permutation(100_000))
        sf.text("scan", f"{day}.npy", "--distinct", "--quantiles", 0.5, "--exact", "-o", f"{day}.sk")
    sf.text("merge", "a.sk", "b.sk", "-o", "both.sk")
    entry = sf.column("show", "both.sk", "--distinct", "--quantiles", 0.5)
    assert not entry["distinct"]["exact"] and not entry["quantiles"]["exact"]


def test_interpolation_and_times(sf):
    x = np.random.default_rng(2).lognormal(size=200_001)
    write(sf, x=x)
    assert answered(sf.column("scan", "a.h5", "--quantiles", ASKED, "--exact", "--interpolate")) == \
        np.quantile(x, SHARES).tolist()
    times = np.datetime64("2001-01-01T00:00:00") + (x * 1e6).astype("m8[s]")
    np.save(sf.folder / "t.npy", times)
    assert answered(sf.column("scan", "t.npy", "--quantiles", ASKED, "--exact")) == \
        [time.isoformat() for time in quantiles(times)]


@pytest.mark.parametrize("ranks", [0, 3])
def test_groups_with_real_weights_and_a_condition(sf, ranks):
    rng = np.random.default_rng(3)
    x, g, w = rng.normal(size=400_000), rng.zipf(2, 400_000) % 50, 1e-20 * rng.random(400_000)
    write(sf, x=x, g=g, w=w)
    entries = sf.json("scan", "a.h5", "-c", "x", "--group-by", "g", "--weight", "w", "--where", "x > -1",
                      "--quantiles", ASKED, "--exact", ranks=ranks)["columns"]
    assert len(entries) == 50
    for entry in entries:
        rows = (g == entry["group"]) & (x > -1)
        assert answered(entry) == quantiles(x[rows], weights=w[rows])


@pytest.mark.parametrize("ranks, chunks, memory", [(0, None, "1G"), (2, None, "2M"), (3, (1, 8, 8), "2M")])
def test_cells_in_any_memory(sf, ranks, chunks, memory):
    x = np.random.default_rng(4).normal(280, 9, (5000, 16, 16)).astype("f4")
    with h5py.File(sf.folder / "a.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=chunks, compression=chunks and "gzip")
    sf.text("scan", "a.h5", "--over", 0, "--quantiles", ASKED, "--exact", "--memory", memory, "--answers", "out.nc",
            ranks=ranks)
    with h5py.File(sf.folder / "out.nc") as out:
        assert (out["x_quantile"][()] == np.sort(x, 0)[[3, 1249, 2499, 4995]]).all()


def test_rows_that_cannot_be_kept_cost_a_pass(sf):
    sf.text("generate", "permutation", "--rows", "20M", "-o", "p.npy")
    said = sf.json("scan", "p.npy", "--quantiles", "0.25,0.5", "--exact", "--memory", "1M")
    assert answered(said["columns"][0]) == [4_999_999, 9_999_999] and said["job"]["passes"] == 3


def test_what_stays_an_estimate_says_why(sf):
    rng = np.random.default_rng(5)
    write(sf, ids=rng.integers(0, 10**8, 50_000), reals=rng.random(50_000))
    entries = sf.json("scan", "a.h5", "--distinct", "--exact", "--memory", "10M")["columns"]
    ids, reals = (entry["distinct"] for entry in entries)
    assert not ids["exact"] and "--memory" in ids["reason"]
    assert not reals["exact"] and "integers" in reals["reason"]
    assert sf.column("scan", "a.h5", "-c", "ids", "--distinct", "--exact", "--memory", "13M")["distinct"]["exact"]
