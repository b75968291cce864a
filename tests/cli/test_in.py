"""Exact IN and NOT IN, the rows that they emit, and the bounds under a filter, against NumPy."""
import h5py
import numpy as np
import pytest

from test_filter import emitted, write

ROWS = 150_000
SMALL = ["--memory", "1M"]


def make_keys(kind, rng):
    ids = rng.permutation(ROWS)
    if kind == "dense":
        return ids - 1000
    if kind == "text":
        return np.char.add(b"user-", ids.astype("S"))
    return ids * 0.37 if kind == "real" else rng.integers(0, 2**64, ROWS, np.uint64)


@pytest.mark.parametrize("kind, options, ranks", [("dense", [], 2), ("random", [], 0), ("random", SMALL, 3),
                                                  ("real", SMALL, 0), ("text", [], 3), ("text", SMALL, 0)])
def test_exact_in_and_not_in(sf, kind, options, ranks):
    rng = np.random.default_rng(2)
    keys = make_keys(kind, rng)
    members, probed = np.tile(keys[:100_000], 2), keys[rng.integers(60_000, ROWS, 40_000)]
    inside = np.isin(probed, members)
    if kind == "real":
        probed[:7], inside[:7] = np.nan, False
    outside = ~inside & (probed == probed)
    write(sf, "set.h5", id=members)
    write(sf, "big.h5", id=probed, row=np.arange(len(probed)))
    for flags, wanted in ([], inside), (["--invert"], outside):
        answer = sf.json("filter", "probe", "big.h5", "-c", "id", "--in", "set.h5", "--exact", *flags, *options,
                         "--emit", "rows.h5", ranks=ranks)
        assert (answer["parts"] > 1) == bool(options) and answer["exact"]
        assert [answer[key] for key in ("passed", "lower", "upper", "rows")] == [wanted.sum()] * 3 + [len(probed)]
        assert np.array_equal(np.sort(emitted(sf, "rows.h5")[2]), np.flatnonzero(wanted))
    wanted = outside | (np.arange(len(probed)) < 100)
    column = sf.column("scan", "big.h5", "-c", "row", "--where", "id not in set.h5 or row < 100", "--stats", *options,
                       ranks=ranks)
    assert (column["rows"], column["stats"]["sum"]) == (wanted.sum(), np.flatnonzero(wanted).sum())
    assert "false_rows" not in column


def test_exact_in_of_tuples(sf):
    write(sf, "set.h5", name=[b"a", b"ab", b"b"], n=[1, 2, 3])
    write(sf, "big.h5", name=[b"a", b"a", b"ab", b"b", b"b"], n=[1.0, 2.0, 2.0, 3.5, np.nan])
    answer = sf.json("filter", "probe", "big.h5", "--key", "name,n", "--in", "set.h5", "--exact", "--emit", "rows.h5")
    assert (answer["passed"], answer["missing"], list(emitted(sf, "rows.h5")[2])) == (2, 1, [0, 2])


def test_an_empty_set_holds_nothing(sf):
    write(sf, "set.h5", id=np.zeros(0, "int32"))
    write(sf, "big.h5", id=[0, 1, 2])
    assert sf.json("filter", "probe", "big.h5", "--in", "set.h5", "--exact", "--invert")["passed"] == 3
    assert sf.column("scan", "big.h5", "--where", "id in set.h5")["rows"] == 0


@pytest.mark.parametrize("ranks", [0, 2])
def test_emitted_columns_keep_their_types_and_meanings(sf, ranks):
    ids = np.arange(600)
    columns = {"id": ids.astype("uint16"), "single": np.where(ids == 6, np.nan, ids / 7).astype("float32"),
               "huge": ids.astype("uint64") + np.uint64(2**64 - 600), "word": (ids % 11).astype("S3"),
               "long": np.array(["é" * i for i in ids], h5py.string_dtype()), "gaps": (ids // 2 % 256).astype("uint8"),
               "day": ids.astype("int32"), "xyz": np.arange(1800, dtype="float32").reshape(-1, 3)}
    write(sf, "big.h5", **columns)
    with h5py.File(sf.folder / "big.h5", "a") as file:
        file["gaps"].attrs.update({"_FillValue": np.uint8(3), "units": "K"})
        file["word"].attrs["_FillValue"] = np.bytes_("5")
        file["day"].attrs.update({"units": "days since 1000-01-01", "calendar": "noleap"})
    write(sf, "set.h5", id=ids[::2])
    call = ["filter", "probe", "big.h5", "-c", "id", "--in", "set.h5", "--exact", "--emit", "rows.h5", "--emit-columns"]
    sf.text(*call, "id")
    assert sf.json(*call, ", ".join(columns), ranks=ranks)["passed"] == 300
    with h5py.File(sf.folder / "rows.h5") as file:
        assert set(file) == set(columns)
        for name in "id", "single", "huge", "xyz":
            assert file[name].dtype == columns[name].dtype
            assert np.array_equal(file[name], columns[name][::2], equal_nan=True)
        assert list(file["long"].asstr()) == list(columns["long"][::2])
    for name in "gaps", "word", "day":
        ours = sf.column("scan", "rows.h5", "-c", name, "--distinct")
        theirs = sf.column("scan", "big.h5", "-c", name, "--where", "id % 2 = 0", "--distinct")
        for key in "rows", "missing", "min", "max", "units", "calendar":
            assert ours.get(key) == theirs.get(key), (name, key)


def test_what_cannot_be_exact_is_refused(sf):
    write(sf, "set.h5", id=np.random.default_rng(1).integers(0, 2**62, 100_000))
    write(sf, "big.h5", id=np.arange(10), other=np.arange(10), cube=np.zeros((10, 2, 2)))
    sf.text("filter", "build", "set.h5", "-o", "set.sk")
    probe, scan = ["filter", "probe", "big.h5", "-c", "id"], ["scan", "big.h5", "-c", "id"]
    assert "own keys" in sf.error(*probe, "--in", "set.sk", "--exact", status=2)
    assert "--emit" in sf.error(*probe, "--in", "set.h5", "--emit-columns", "id", status=2)
    assert "/other" in sf.error(*probe, "--in", "set.h5", "--emit", "rows.h5", "--emit-columns", "othre")
    assert "for each row" in sf.error(*probe, "--in", "set.h5", "--emit", "rows.h5", "--emit-columns", "cube")
    assert "one column" in sf.error(*scan, "--where", "id in big.h5", status=2)
    assert "only choose rows" in sf.error(*scan, "--group-by", "id in set.sk")
    assert "true members" in sf.error("filter", "build", "big.h5", "-c", "id", "--where", "other in set.sk",
                                      "-o", "again.sk", status=2)
    for words, reason in ((["--where", "id in set.h5 or other in set.h5"], "only one column"),
                          (["--where", "id in set.h5", "--checkpoint", "state"], "--checkpoint")):
        done = sf.run(*scan, *SMALL, *words)
        assert done.returncode == 1 and reason in done.stderr


@pytest.fixture
def skewed(sf):
    """One false positive of the filter has a third of the rows, and most of the weight."""
    write(sf, "set.h5", id=np.arange(5000))
    write(sf, "others.h5", id=np.arange(5000, 50_000))
    sf.text("filter", "build", "set.h5", "-o", "set.sk")
    sf.text("filter", "probe", "others.h5", "--in", "set.sk", "--emit", "rows.h5")
    rng = np.random.default_rng(3)
    ids = rng.permutation(np.concatenate([np.arange(40_000), np.full(20_000, 5000 + emitted(sf, "rows.h5")[2][0])]))
    table = {"id": ids, "twin": rng.permutation(ids), "g": ids % 3, "w": np.where(ids < 5000, 0.001, 2.5)}
    write(sf, "big.h5", **table)
    return table


@pytest.mark.parametrize("condition, truth, ranks", [
    ("id in set.sk", lambda t: t["id"] < 5000, 2),
    ("id not in set.sk", lambda t: t["id"] >= 5000, 0),
    ("id in set.sk and twin not in set.sk or g = 1",
     lambda t: (t["id"] < 5000) & (t["twin"] >= 5000) | (t["g"] == 1), 0),
])
def test_bounds_allow_for_a_heavy_false_key(sf, skewed, condition, truth, ranks):
    for weights in [], ["--weight", "w"]:
        for group in sf.json("scan", "big.h5", "-c", "id", "--where", condition, "--group-by", "g", *weights,
                             "--distinct", "--quantiles", 0.5, ranks=ranks)["columns"]:
            rows = truth(skewed) & (skewed["g"] == group["group"])
            assert group["rows"] - group.get("false_rows", 0) <= rows.sum() <= group["rows"] + group.get("lost_rows", 0)
            order = np.argsort(skewed["id"][rows])
            ids, below = skewed["id"][rows][order], np.cumsum((skewed["w"] if weights else rows)[rows][order])
            assert group["distinct"]["lower"] <= len(np.unique(ids)) <= group["distinct"]["upper"]
            (median,), true = group["quantiles"]["items"], ids[np.searchsorted(below, below[-1] / 2)]
            assert median["lower"] is None or median["lower"] <= true
            assert median["upper"] is None or median["upper"] >= true


def test_the_bound_is_close_on_even_keys_and_lasts_through_a_merge(sf, skewed):
    for part in 0, 1:
        write(sf, f"{part}.h5", id=np.arange(part, 40_000, 2))
        sf.text("scan", f"{part}.h5", "--where", "id in set.sk", "-o", f"{part}.sk")
    sf.text("merge", "0.sk", "1.sk", "-o", "both.sk")
    column = sf.column("show", "both.sk")
    assert column["rows"] - 5000 <= column["false_rows"] < 3 * (column["rows"] - 5000)
    answer = sf.json("filter", "probe", "big.h5", "-c", "id", "--where", "id in set.sk", "--in", "others.h5", "--exact")
    assert answer["passed"] > 20_000 and answer["lower"] == 0 and not answer["exact"]
