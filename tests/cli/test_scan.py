"""The main job on one table of one or many files."""
import os
import resource

import h5py
import numpy as np
import pytest


def write(path, **columns):
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file[name] = values


def test_the_default_questions_hold_their_bounds(sf, tmp_path):
    values = np.random.default_rng(1).zipf(1.3, 300_000)
    write(tmp_path / "a.h5", x=values)
    result = sf.json("scan", "a.h5", "--confidence", "0.999", ranks=3)
    (column,) = result["columns"]
    assert (column["rows"], column["min"], column["max"]) == (len(values), values.min(), values.max())
    assert column["distinct"]["lower"] <= len(np.unique(values)) <= column["distinct"]["upper"]
    assert [item["value"] for item in column["top"]["items"]] == list(range(1, 11))
    for item in column["top"]["items"]:
        assert item["lower"] <= (values == item["value"]).sum() <= item["upper"]
    for item in column["quantiles"]["items"]:
        assert item["lower"] <= np.quantile(values, item["rank"], method="inverted_cdf") <= item["upper"]
    assert result["job"]["bytes_read"] == values.nbytes


@pytest.mark.parametrize("ranks", [0, 3])
def test_exact_counts_the_candidates_again(sf, tmp_path, ranks):
    rng = np.random.default_rng(2)
    values, sites, weights = rng.zipf(1.2, 200_000), rng.integers(0, 3, 200_000), rng.integers(0, 4, 200_000)
    write(tmp_path / "a.h5", x=values, site=sites, w=weights)
    columns = sf.json("scan", "a.h5", "-c", "/x", "--top", 5, "--exact", "--group-by", "site", "--weight", "w",
                      ranks=ranks)["columns"]
    assert [column["group"] for column in columns] == [0, 1, 2]
    for column in columns:
        counts = [weights[(values == value) & (sites == column["group"])].sum() for value in range(1, 6)]
        assert [(item["lower"], item["upper"]) for item in column["top"]["items"]] == [(n, n) for n in counts]


@pytest.mark.parametrize("first, second, kind", [
    (np.int8([-1, 1]), np.uint64([1, 2**63 - 1]), "int64"),
    (np.int8([0, 1]), np.uint64([1, 2**64 - 1]), "uint64"),
    (np.int64([-1, 1]), np.uint64([1, 2**63]), "float64"),
    (np.int64([-2**53, 1]), np.float32([1, 2.5]), "float64"),
])
@pytest.mark.parametrize("ranks", [0, 2])
def test_a_column_takes_the_narrowest_type_that_serves(sf, tmp_path, first, second, kind, ranks):
    write(tmp_path / "a.h5", x=first)
    write(tmp_path / "b.h5", x=second)
    column = sf.column("scan", "a.h5", "b.h5", ranks=ranks)
    assert (column["type"], column["min"], column["max"]) == (kind, first[0].item(), second[1].item())
    assert column["distinct"]["estimate"] == 3
    assert (column["top"]["items"][0]["value"], column["top"]["items"][0]["estimate"]) == (1, 2)


@pytest.mark.parametrize("second, words", [
    (np.float64([0.5]), "9007199254740993"),
    (np.array([b"text"]), "text"),
])
def test_columns_that_cannot_be_one_are_refused(sf, tmp_path, second, words):
    write(tmp_path / "a.h5", x=np.int64([1, 2**53 + 1, 2**60]))
    write(tmp_path / "b.h5", x=second)
    for ranks in (0, 2):
        assert words in sf.error("scan", "a.h5", "b.h5", ranks=ranks)


def test_counts_of_different_steps_are_refused(sf, tmp_path):
    np.save(tmp_path / "a.npy", np.array([1], "datetime64[s]"))
    np.save(tmp_path / "b.npy", np.array([1], "datetime64[ns]"))
    assert "datetime64[ns]" in sf.error("scan", "a.npy", "b.npy", "--raw")


def test_patterns_give_columns_and_a_name_pools_them(sf, tmp_path):
    write(tmp_path / "a.h5", **{"run1/e": [1, 2], "run2/e": [2, 3, 4]})
    result = sf.json("scan", "a.h5", "-c", "/run*/e", "-c", "/run1/e", "-c", "all=/run*/e", "-c", "all=/run2/*")
    assert [(c["name"], c["rows"], c["distinct"]["estimate"]) for c in result["columns"]] == [
        ("/run1/e", 2, 2), ("/run2/e", 3, 3), ("all", 5, 4)]


def test_without_a_column_each_answers_what_it_can(sf, tmp_path):
    write(tmp_path / "a.h5", name=[b"a", b"b"], x=[1, 2])
    result = sf.json("scan", "a.h5", "--quantiles", "0.5")
    assert {c["name"]: "quantiles" in c for c in result["columns"]} == {"/name": False, "/x": True}
    assert "/name" in sf.error("scan", "a.h5", "-c", "/name", "--quantiles", "0.5")


def test_a_file_named_twice_is_refused(sf, tmp_path):
    write(tmp_path / "a.h5", x=[1])
    os.symlink("a.h5", tmp_path / "link.h5")
    message = sf.error("scan", "a.h5", "link.h5", ranks=2)
    assert "link.h5" in message and "twice" in message


def damage_last_chunk(path):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", data=np.arange(10**6, 10**6 + 8000), chunks=(1000,), compression="gzip")
        chunk = dataset.id.get_chunk_info(7)
    with open(path, "r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"\xff" * 16)


@pytest.mark.parametrize("ranks", [0, 3])
def test_bad_files_fail_by_name_or_are_left_out_whole(sf, tmp_path, ranks):
    write(tmp_path / "a.h5", x=np.arange(100))
    damage_last_chunk(tmp_path / "damaged.h5")
    write(tmp_path / "other.h5", y=[1])
    assert "damaged.h5" in sf.error("scan", "a.h5", "damaged.h5", ranks=ranks)
    result = sf.json("scan", "a.h5", "damaged.h5", "other.h5", "absent.h5", "-c", "/x", "--skip-bad-files", ranks=ranks)
    assert [(c["rows"], c["max"]) for c in result["columns"]] == [(100, 99)]
    assert all(name in str(result["skipped_files"]) for name in ("damaged.h5", "other.h5", "absent.h5"))
    assert "no input can be read" in sf.error("scan", "damaged.h5", "--skip-bad-files", ranks=ranks)


@pytest.mark.parametrize("ranks, options", [(0, []), (3, ["-c", "/*"]), (2, ["--where", "a >= 0"])])
def test_a_column_that_one_file_cannot_give_has_no_answer(sf, tmp_path, ranks, options):
    for name, middle in ("1.h5", [7, 8]), ("2.h5", h5py.ExternalLink("gone.h5", "/m")), ("3.h5", h5py.SoftLink("/no")):
        write(tmp_path / name, a=[1, 2], m=middle, z=[5, 6])
    result = sf.json("scan", "?.h5", *options, "-o", "all.sk", ranks=ranks)
    assert [(c["name"], c["rows"], c["max"]) for c in result["columns"]] == [("/a", 6, 2), ("/z", 6, 6)]
    (skipped,) = result["skipped_columns"]
    assert skipped["name"] == "/m" and "in 2.h5 and 1 more" in skipped["reason"] and "gone.h5" in skipped["reason"]
    assert "gone.h5" in sf.error("show", "all.sk", "-c", "m")
    assert "gone.h5" in sf.error("scan", "?.h5", "-c", "/m")


@pytest.mark.parametrize("pattern", ["/part*/in/id", "/**/id", "**id", "/part*/in/**"])
def test_a_broken_link_that_may_hide_matches_is_not_passed_over(sf, tmp_path, pattern):
    write(tmp_path / "a.h5", **{"part0/in/id": [1], "part1": h5py.ExternalLink("gone.h5", "/"), "other": [2]})
    assert "gone.h5" in sf.error("scan", "a.h5", "-c", f"id={pattern}")
    (skipped,) = sf.json("scan", "a.h5", "-c", pattern)["skipped_columns"]
    assert skipped["name"].startswith("/part1")
    assert sf.column("scan", "a.h5", "-c", "id=/part0/**")["rows"] == 1


def test_files_with_no_readable_column_in_common_are_refused(sf, tmp_path):
    write(tmp_path / "1.h5", a=[1], b=h5py.SoftLink("/no"))
    write(tmp_path / "2.h5", b=[1], a=h5py.SoftLink("/no"))
    assert "no column can be read whole" in sf.error("scan", "?.h5", ranks=2)


def test_a_column_that_only_some_files_have_says_so(sf, tmp_path):
    write(tmp_path / "1.h5", a=[1], b=[2])
    write(tmp_path / "2.h5", a=[1])
    result = sf.json("scan", "?.h5", "-o", "all.sk", ranks=2)
    assert result["partial_columns"] == [{"name": "/b", "files": 1, "of": 2}]
    assert "partial_columns" not in sf.json("show", "all.sk", "-c", "/a")
    assert "only 1 of 2: 1 without this column" in sf.text("show", "all.sk", "-c", "/b")
    assert "Only 1 of the 2 files" in sf.json("set", "b", "b=all.sk:/b")["note"]
    assert '"partial_columns","/b"' in sf.text("show", "all.sk", "--format", "csv")
    assert "only 1 of 2: 1 skipped" in sf.text("scan", "1.h5", "absent.h5", "--skip-bad-files")


def test_the_matches_of_a_pattern_answer_what_they_can(sf, tmp_path):
    write(tmp_path / "a.h5", **{"obs/n": [1, 2, 3], "obs/name": [b"x"], "obs/t": np.zeros(1, "i4,f4"), "other": [4]})
    scanned = sf.json("scan", "a.h5", "-c", "obs/*", "--quantiles", 0.5)["columns"]
    assert {c["name"]: "quantiles" in c for c in scanned} == {
        "/obs/n": True, "/obs/name": False, "/obs/t:f0": True, "/obs/t:f1": True}
    assert "need numbers" in sf.error("scan", "a.h5", "-c", "/oth*", "-c", "/obs/name", "--quantiles", 0.5)
    both = sf.json("scan", "a.h5", "-c", "/other", "-c", "/obs/name", "--quantiles", 0.5, "--distinct")["columns"]
    assert [("quantiles" in c, "distinct" in c) for c in both] == [(True, True), (False, True)]
    sf.text("scan", "a.h5", "--quantiles", 0.5, "-o", "a.sk")
    assert sf.json("show", "a.sk", "-c", "obs/*", "--quantiles", 0.5)["columns"] == scanned
    assert sf.json("merge", "a.sk", "-c", "/obs/n*", "-o", "b.sk")["columns"] == 2


@pytest.mark.parametrize("words, said", [
    (["-c", "x,t"], "-c may be repeated"),
    (["--where", "x in 1,2"], "goes in brackets"),
    (["--where", "x"], "quote < and > for the shell"),
    (["--key", "x,t", "--count", "1"], "has 2 parts"),
])
def test_a_natural_mistake_is_told_what_to_do(sf, tmp_path, words, said):
    np.save(tmp_path / "a.npy", np.zeros(1, [("x", "i4"), ("t", "M8[D]")]))
    assert said in sf.error("scan", "a.npy", *words)


def test_more_files_than_may_be_open(sf, tmp_path):
    for i in range(400):
        write(tmp_path / f"{i}.h5", x=[i, i + 1])
    column = sf.column("scan", "*.h5", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert (column["rows"], column["min"], column["max"]) == (800, 0, 400)


@pytest.mark.parametrize("words, said", [
    (["--distinkt"], "did you mean --distinct?"),
    (["--distinct", "--frobnicate", "--top", "3"], "--frobnicate is not an option here; 'sketchfold scan --help'"),
    (["-quantiles", "0.5"], "did you mean --quantiles?"),
    (["--top"], "--top needs K"),
    (["-c"], "--column needs COLUMN"),
    (["--distinct=yes"], "--distinct takes no value"),
    (["--group", "x"], "spell it out"),
    (["-o", "answers.csv"], "--format csv >"),
    (["-o", "-"], "standard output"),
    (["--top", "many"], "--top"),
    (["--sketch", "hlll"], "hll"),
    (["--where", "x > (1"], "expected a closing bracket"),
    (["--over", ","], "names or numbers of axes"),
    (["--checkpoint-every", "5"], "--checkpoint DIR"),
])
def test_a_wrong_call_gets_one_line(sf, tmp_path, words, said):
    write(tmp_path / "a.h5", x=[1])
    assert said in sf.error("scan", "a.h5", *words, status=2, ranks=2)


def test_help_and_version(sf):
    assert "Examples" in sf.text("--help") and "Examples" in sf.text("scan", "--help")
    assert sf.text("scan", "--help", ranks=2).count("Usage:") == 1
    assert sf.text("--version").startswith("sketchfold ")
    assert sf.text("help", "filter", "probe") == sf.text("filter", "probe", "--help")
    assert "scan" in sf.error("scna", status=2)


@pytest.mark.parametrize("width", [7, 8, 21, 64, 65])
def test_text_gives_one_sketch_however_it_is_stored_or_asked(sf, tmp_path, width):
    rng = np.random.default_rng(width)
    texts = np.array([rng.bytes(width).replace(b"\0", b"a")[:n] for n in rng.integers(0, width + 1, 5000)], f"S{width}")
    texts = np.char.encode(np.char.decode(texts, "ascii", "ignore")).astype(f"S{width}")
    np.save(tmp_path / "a.npy", texts)
    write(tmp_path / "a.h5", x=[bytes(text) for text in texts])
    columns = [sf.column("scan", name, "--distinct", *more)
               for name, more in [("a.npy", []), ("a.npy", ["--top", 1]), ("a.h5", [])]]
    for column in columns:
        assert (column["min"], column["max"]) == (min(texts).decode(), max(texts).decode())
        assert column["distinct"] == columns[0]["distinct"]


def test_a_hard_link_is_a_file_named_twice(sf, tmp_path):
    write(tmp_path / "a.h5", x=[1])
    (tmp_path / "b.h5").hardlink_to(tmp_path / "a.h5")
    assert "b.h5: it is named twice (first as a.h5)" in sf.error("scan", "a.h5", "b.h5")


def test_a_pattern_may_match_nothing_in_some_files_but_not_in_all(sf, tmp_path):
    write(tmp_path / "a.h5", gas=[1, 2])
    write(tmp_path / "b.h5", gas=[3], stars=[4, 5, 6])
    found = sf.json("scan", "a.h5", "b.h5", "-c", "/star*")
    assert (found["columns"][0]["rows"], found["partial_columns"][0]["files"]) == (3, 1)
    assert "no column /dust*" in sf.error("scan", "a.h5", "b.h5", "-c", "/star*", "-c", "/dust*")


def test_a_key_with_a_missing_part_is_a_missing_row(sf, tmp_path):
    write(tmp_path / "a.h5", a=[1, 2, 3], b=[1, np.nan, 2])
    for question in ["--distinct"], ["--top", 2], ["--distinct", "--group-by", "a > 0"]:
        column = sf.column("scan", "a.h5", "--key", "a,b", *question)
        assert (column["rows"], column["missing"]) == (3, 1)


def test_the_same_bytes_give_the_same_samples_under_any_name(sf, tmp_path):
    values = np.random.default_rng(1).normal(size=3_000_000)
    (tmp_path / "elsewhere").mkdir()
    found = []
    for name in "a.npy", "elsewhere/b.npy":
        np.save(tmp_path / name, values)
        found.append(sf.column("scan", name, "--quantiles", "0.3,0.5,0.7")["quantiles"])
    assert found[0] == found[1] and not found[0]["exact"]


def test_peak_memory_is_not_that_of_the_parent(sf, tmp_path):
    write(tmp_path / "a.h5", x=[1])
    held = np.ones(300_000_000, "u1")
    assert sf.json("scan", "a.h5", preexec_fn=lambda: None)["job"]["peak_memory"] < held.nbytes


def test_a_condition_passes_over_unwritten_storage_at_once(sf, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name, fill, start in ("x", 7, [1, 2, 3]), ("flag", 1, [0, 1, 1]):
            file.create_dataset(name, (10**13,), "i4", chunks=(1000,), fillvalue=fill)[:3] = start
    entries = sf.json("scan", "a.h5", "-c", "x", "--where", "x > 2", "--group-by", "flag", "--top", 1, timeout=30)
    assert [(e["group"], e["rows"], e["min"], e["max"]) for e in entries["columns"]] == [(1, 10**13 - 2, 3, 7)]
