"""--where, --group-by, --weight and --key against NumPy."""
import collections
import json
import operator
import subprocess

import h5py
import numpy as np
import pytest

ROWS = 30_000
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
             ">=": operator.ge}


@pytest.fixture
def table(tmp_path):
    """The same rows as sibling datasets with unlike chunks, a compound, .npy records and raw records."""
    rng = np.random.default_rng(7)
    rows = np.zeros(ROWS, [("user", ">u2"), ("site", "S6"), ("energy", "f8"), ("quality", "i1"), ("count", "f4")])
    rows["user"] = rng.integers(0, 40, ROWS)
    rows["site"] = rng.choice([b"", b"ab", b"a", b"north", b"s=1"], ROWS)
    rows["energy"] = np.where(rng.random(ROWS) < 0.2, np.nan, rng.integers(-20, 20, ROWS) / 4)
    rows["quality"] = rng.integers(-2, 3, ROWS)
    rows["count"] = rng.integers(0, 1000, ROWS)
    with h5py.File(tmp_path / "siblings.h5", "w") as file:
        for name, chunk in zip(rows.dtype.names, (1000, 777, 4096, None, 29_999)):
            file.create_dataset(f"t/{name}", data=rows[name], chunks=chunk and (chunk,), compression=chunk and "gzip")
    with h5py.File(tmp_path / "compound.h5", "w") as file:
        file.create_dataset("t", data=rows, chunks=(2500,), compression="gzip")
    np.save(tmp_path / "records.npy", rows)
    rows.tofile(tmp_path / "records.bin")
    return rows


INPUTS = [
    (["siblings.h5"], "/t/", 3),
    (["compound.h5"], "/t:", 2),
    (["records.npy"], ":", 0),
    (["records.bin", "--dtype", "user:>u2,site:S6,energy:float64,quality:int8,count:float32"], ":", 0),
]


def counts_of(column):
    return {tuple(item["value"]) if isinstance(item["value"], list) else item["value"]: item["estimate"]
            for item in column["top"]["items"]}


@pytest.mark.parametrize("words, prefix, ranks", INPUTS)
def test_all_four_together(sf, table, words, prefix, ranks):
    columns = sf.json("scan", *words, "--key", f"{prefix}site,{prefix}energy", "--where", f"{prefix}quality>=0",
                      "--where", "user != 3", "--group-by", "user", "--weight", "count", "--top", 200,
                      ranks=ranks)["columns"]
    assert [column["group"] for column in columns] == [user for user in range(40) if user != 3]
    for column in columns:
        kept = table[(table["quality"] >= 0) & (table["user"] == column["group"])]
        wanted = collections.Counter()
        for row in kept[~np.isnan(kept["energy"])]:
            wanted[row["site"].decode(), row["energy"]] += int(row["count"])
        assert (column["rows"], column["missing"]) == (len(kept), np.isnan(kept["energy"]).sum())
        assert counts_of(column) == +wanted


@pytest.mark.parametrize("symbol", OPERATORS)
def test_conditions_on_numbers_and_text(sf, table, symbol):
    compare = OPERATORS[symbol]
    for condition, kept in [(f"energy{symbol}1", compare(table["energy"], 1) & ~np.isnan(table["energy"])),
                            (f"quality {symbol} 0.5", compare(table["quality"], 0.5)),
                            (f"site {symbol} ab", compare(table["site"], b"ab"))]:
        assert sf.column("scan", "siblings.h5", "-c", "/t/user", "--where", condition)["rows"] == kept.sum()


def test_weighted_quantiles_per_group_with_a_missing_key(sf, table):
    columns = sf.json("scan", "compound.h5", "-c", "/t:user", "--group-by", "energy", "--weight", "count",
                      "--quantiles", "0.5", "--confidence", "0.999", ranks=3)["columns"]
    assert [column["group"] for column in columns] == [*np.arange(-20, 20) / 4, None]
    for column in columns:
        kept = table[np.isnan(table["energy"]) if column["group"] is None else table["energy"] == column["group"]]
        median = np.quantile(np.repeat(kept["user"], kept["count"].astype(int)), 0.5, method="inverted_cdf")
        (item,) = column["quantiles"]["items"]
        assert column["rows"] == len(kept) and item["lower"] <= median <= item["upper"]


def test_text_grouped_by_text(sf, tmp_path):
    rng = np.random.default_rng(3)
    names = np.array([b"x" * n for n in (0, 1, 9, 3000, 40_000)], object)[rng.integers(0, 5, 600)]
    sites = np.array([b"b", b"a", "é".encode()], object)[rng.integers(0, 3, 600)]
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("name", data=names, dtype=h5py.string_dtype())
        file.create_dataset("site", data=sites, dtype=h5py.string_dtype())
    columns = sf.json("scan", "a.h5", "-c", "/name", "--group-by", "/site", ranks=2)["columns"]
    assert [column["group"] for column in columns] == ["a", "b", "é"]
    for column in columns:
        assert counts_of(column) == collections.Counter(n.decode() for n in names[sites == column["group"].encode()])


def test_arrays_with_unlike_chunks_pair_up_by_row(sf, tmp_path):
    values = np.arange(60 * 70).reshape(60, 70)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(7, 9))
        file.create_dataset("same", data=values % 5, chunks=(7, 9))
        file.create_dataset("other", data=values % 5, chunks=(16, 4))
    for by in ("same", "other"):
        columns = sf.json("scan", "a.h5", "-c", "/x", "--group-by", by, ranks=3)["columns"]
        assert [(c["rows"], c["min"], c["max"]) for c in columns] == [(840, g, 4195 + g) for g in range(5)]


def test_each_match_of_a_pattern_is_steered_by_its_own_sibling(sf, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["a/x"], file["a/q"], file["b/x"], file["b/q"] = [1, 2], [0, 1], [3, 4, 5], [1, 1, 0]
    for condition in ("q = 0", "/*/q = 0"):
        column = sf.column("scan", "a.h5", "-c", "x=/*/x", "--where", condition)
        assert (column["rows"], column["min"], column["max"]) == (2, 1, 5)


def test_group_keys_meet_across_types_and_files(sf, tmp_path):
    np.save(tmp_path / "a.npy", np.array([(1, 10), (-1, 20)], [("g", "i1"), ("x", "i4")]))
    np.save(tmp_path / "b.npy", np.array([(1, 10.5), (0.5, 20)], [("g", "f4"), ("x", "f8")]))
    np.save(tmp_path / "c.npy", np.zeros(0, [("g", "f4"), ("x", "f8")]))
    columns = sf.json("scan", "?.npy", "-c", ":x", "--group-by", ":g")["columns"]
    assert [(c["group"], c["rows"], c["max"]) for c in columns] == [(-1, 1, 20), (0.5, 1, 20), (1, 2, 10.5)]
    columns = sf.json("scan", "?.npy", "-c", ":x", "--per-file", ranks=2)["columns"]
    assert [(c["group"], c["rows"]) for c in columns] == [("a.npy", 2), ("b.npy", 2), ("c.npy", 0)]


def test_a_key_keeps_its_parts_apart(sf, tmp_path):
    np.save(tmp_path / "a.npy", np.array([("ab", "c"), ("a", "bc"), ("ab", "c")], [("a", "S2"), ("b", "S2")]))
    assert counts_of(sf.column("scan", "a.npy", "--key", ":a,:b")) == {("ab", "c"): 2, ("a", "bc"): 1}


@pytest.mark.parametrize("weights, words", [
    (np.int8([1, 1, -3]), "row 2 has the weight -3"),
    (np.float32([1, np.inf, 1]), "row 1 has the weight inf"),
    (np.float64([np.nan, 1, 1]), "row 0 has no weight"),
    (np.uint64([2**63, 2**63, 1]), "2^64"),
    (np.array([b"1"] * 3), "text"),
    (np.int8([1, 1]), "/x has the shape 3 but /w has 2"),
])
def test_bad_weights_are_refused(sf, tmp_path, weights, words):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"], file["w"] = [1, 2, 3], weights
    assert words in sf.error("scan", "a.h5", "-c", "/x", "--weight", "/w")


def test_huge_weights_stay_exact(sf, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"], file["w"] = [1, 2, 1], np.uint64([2**62, 5, 2**62 + 1])
    assert counts_of(sf.column("scan", "a.h5", "-c", "/x", "--weight", "/w", ranks=2)) == {1: 2**63 + 1, 2: 5}


def test_a_saved_filter_is_a_condition(sf, table, tmp_path):
    np.save(tmp_path / "some.npy", np.float64([1, 5, 39]))
    sf.text("filter", "build", "some.npy", "-o", "some.sk", "--fpr", "0.0001")
    result = sf.json("scan", "siblings.h5", "-c", "/t/site", "--where", "user in some.sk", ranks=2)
    assert result["columns"][0]["rows"] == np.isin(table["user"], [1, 5, 39]).sum()
    assert "where_fpr" not in result  # So few keys are kept whole.
    assert "text" in sf.error("scan", "siblings.h5", "-c", "/t/user", "--where", "site in some.sk")


@pytest.mark.parametrize("groups, kind, weighted", [(30, "i8", False), (700, "f8", True), (9000, "i8", True),
                                                    (9000, "u4", False), (40, "S9", False), (3000, "S30", True)])
def test_every_row_reaches_its_group_however_many_there_are(sf, tmp_path, groups, kind, weighted):
    rng, count = np.random.default_rng(groups), 600_000
    rows = np.zeros(count, [("g", "i4"), ("x", kind), ("w", "u1")])
    # Most groups are small, some are large, and more keep coming.
    rows["g"] = rng.random(count) ** 4 * np.linspace(groups / 3, groups, count)
    values = rows["g"] * 3 + rng.integers(0, 3, count)
    rows["x"], rows["w"] = values, rng.integers(1, 9, count) if weighted else 1
    np.save(tmp_path / "a.npy", rows)
    columns = sf.json("scan", "a.npy", "-c", ":x", "--group-by", ":g", "--top", 3,
                      *(["--weight", ":w"] if weighted else []), ranks=3 * (groups == 9000))["columns"]
    found = {(column["group"], int(value)): total for column in columns for value, total in counts_of(column).items()}
    assert found == {(value // 3, value): total for value, total in enumerate(np.bincount(values, rows["w"])) if total}


@pytest.mark.parametrize("ranks", [2, 5])
def test_groups_that_ranks_share_or_hold_alone_come_once_and_in_order(sf, tmp_path, ranks):
    """There are enough for several pieces, and each rank's keys start and end elsewhere."""
    rng, count = np.random.default_rng(ranks), 150_000
    rows = np.zeros(count, [("g", "i4"), ("x", "i8"), ("y", "f8")])
    rows["g"] = np.abs(np.arange(count) - 60_000) // 6 + rng.integers(0, 4000, count)
    rows["x"], rows["y"] = rng.integers(0, 9, count), np.where(rng.random(count) < 0.9, np.nan, 1)
    np.save(tmp_path / "a.npy", rows)
    words = "scan", "a.npy", "-c", ":x", "-c", ":y", "--group-by", ":g", "--distinct"
    columns = sf.json(*words, ranks=ranks)["columns"]
    assert columns == sf.json(*words)["columns"]
    keys, distinct = np.unique(np.unique(rows["g"] * 9 + rows["x"]) // 9, return_counts=True)
    assert [(c["group"], c["distinct"]["estimate"]) for c in columns[:len(keys)]] == list(zip(keys, distinct))


def test_large_groups_have_the_same_answers_on_any_ranks(sf, tmp_path):
    rng, count = np.random.default_rng(3), 400_000
    rows = np.zeros(count, [("g", "i4"), ("x", "i8")])
    rows["g"], rows["x"] = np.arange(count) // 1000 + rng.integers(0, 9, count), rng.integers(0, 2**40, count)
    np.save(tmp_path / "a.npy", rows)
    words = "scan", "a.npy", "-c", ":x", "--group-by", ":g", "--distinct", "-o"
    columns = sf.json(*words, "one.sk")["columns"]
    assert sum(not column["distinct"]["exact"] for column in columns) > 390
    assert sf.json(*words, "four.sk", ranks=4)["columns"] == columns
    assert sf.json("show", "four.sk")["columns"] == columns


def words_of(rng, count, longest, letters=b"ab"):
    """Every length, with many shared beginnings."""
    return [bytes(rng.choice(list(letters), length, p=[0.9] + [0.1 / (len(letters) - 1)] * (len(letters) - 1)).tolist())
            for length in rng.integers(0, longest + 1, count)]


@pytest.mark.parametrize("longest, letters", [(16, b"ab"), (40, b"ab"), (300, b"ab"), (20, b"a\x01\x02\x03")])
def test_keys_of_any_length_keep_their_parts(sf, tmp_path, longest, letters):
    rng = np.random.default_rng(longest)
    rows = np.zeros(200, [("i", "i8"), ("a", f"S{longest}"), ("u", "u8"), ("b", "S3")])
    rows["a"], rows["b"] = words_of(rng, 200, longest, letters), words_of(rng, 200, 3)
    rows["i"] = rng.integers(-2**63, 2**63, 200) >> rng.integers(0, 64, 200)
    rows["u"] = rows["i"].astype("u8")
    np.save(tmp_path / "a.npy", np.tile(rows, 20))
    wanted = {(i, a.decode(), u, b.decode()) for i, a, u, b in rows.tolist()}
    column, = sf.json("scan", "a.npy", "--key", ":i,:a,:u,:b", "--top", 200)["columns"]
    assert set(counts_of(column)) == wanted
    column, = sf.json("scan", "a.npy", "--key", ":i,:a,:u,:b", "--distinct", ranks=2)["columns"]
    assert column["distinct"]["estimate"] == len(wanted)
    assert (tuple(column["min"]), tuple(column["max"])) == (min(wanted), max(wanted))


@pytest.mark.parametrize("longest", [16, 24])
def test_texts_that_begin_alike_compare_and_group_apart(sf, tmp_path, longest):
    words = words_of(np.random.default_rng(3), 5000, longest)
    np.save(tmp_path / "a.npy", np.array([(word,) for word in words], [("t", "S24")]))
    columns = sf.json("scan", "a.npy", "-c", ":t", "--group-by", ":t", "--distinct")["columns"]
    found = [(column["group"].encode(), column["rows"]) for column in columns]
    assert found == sorted(collections.Counter(words).items())
    for symbol, compare in OPERATORS.items():
        column, = sf.json("scan", "a.npy", "-c", ":t", "--where", f":t {symbol} aaaaaaaab", "--distinct")["columns"]
        assert column["rows"] == sum(compare(word, b"aaaaaaaab") for word in words)


def test_groups_stop_at_their_memory_budget(sf, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(600_000).astype([("g", "i8")]))
    assert "--memory" in sf.error("scan", "a.npy", "--group-by", ":g", "--memory", "2M", ranks=2)


def test_a_misspelt_column_of_a_condition_gets_the_nearest_name(sf, table):
    assert "/t/quality" in sf.error("scan", "siblings.h5", "--where", "/t/qualty = 0")
    assert "no column good" in sf.error("scan", "siblings.h5", "-c", "/t/user", "--where", "quality = good")


def test_a_filter_that_only_rank_0_sees_is_a_filter_on_all(sf, tmp_path):
    (tmp_path / "run=1").mkdir()
    (tmp_path / "elsewhere").mkdir()
    np.save(tmp_path / "all.npy", np.arange(1000))
    sf.text("filter", "build", "all.npy", "--where", "values < 10", "-o", "run=1/few.sk")
    scan = ["scan", tmp_path / "all.npy", "--where", "values in run=1/few.sk", "--format", "json"]
    command = [*sf.command(*scan, ranks=1), ":", "-n", "1", "-wdir", tmp_path / "elsewhere", *sf.command(*scan)]
    printed = subprocess.check_output(command, cwd=tmp_path, env=sf.env, stdin=subprocess.DEVNULL, timeout=60)
    assert json.loads(printed)["columns"][0]["rows"] == 10


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8"])
def test_a_decimal_means_the_value_that_prints_as_it(sf, tmp_path, dtype):
    np.save(tmp_path / "x.npy", np.array([0.05, 0.1, 0.1, 0.7], dtype))
    wanted = {"= 0.1": 2, "!= 0.1": 2, "<= 0.1": 3, "> 0.1": 1, ">= 0.7": 1, "< 0.7": 3, "< 1e300": 4}
    assert {test: sf.column("scan", "x.npy", "--where", f"values {test}")["rows"] for test in wanted} == wanted


@pytest.mark.parametrize("condition, rows", [("s <> b", 2), ("s<>b", 2), ("s == b", 1), (r"p\<0.05 = 1", 2),
                                             (r"a\=b>1", 1)])
def test_symbols_in_conditions(sf, condition, rows):
    with h5py.File(sf.folder / "a.h5", "w") as file:
        file.update({"s": [b"a", b"b", b"c"], "p<0.05": [1, 1, 0], "a=b": [0, 1, 2]})
    assert sf.column("scan", "a.h5", "-c", "s", "--where", condition)["rows"] == rows
