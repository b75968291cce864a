"""filter build and filter probe, against NumPy's exact answers."""
import os

import h5py
import numpy as np
import pytest

KEEPERS = ["blocked-bloom", "bloom", "cuckoo", "vacuum", "quotient", "cascade:memory=16384"]


def write(sf, name, /, **columns):
    with h5py.File(sf.folder / name, "w") as file:
        for key, values in columns.items():
            file[key] = values
    return name


@pytest.fixture
def tables(sf):
    """40,000 of the 100,000 probed keys are in the set, where each stands twice, far apart."""
    rng = np.random.default_rng(1)
    write(sf, "set.h5", id=np.tile(rng.permutation(60_000) - 20_000, 2).astype("int32"))
    keys = rng.permutation(100_000)
    write(sf, "big.h5", id=keys.astype("uint64"), real=keys.astype(">f4"), odd=keys % 2)
    return keys


def emitted(sf, name):
    with h5py.File(sf.folder / name) as file:
        return list(file["paths"].asstr()), file["file"][:], file["row"][:]


def check_bounds(answer, truth):
    assert answer["lower"] <= truth <= answer["upper"] <= answer["passed"]
    assert answer["lower"] <= answer["estimate"] <= answer["upper"]


@pytest.mark.parametrize("sketch", KEEPERS)
def test_no_member_is_lost_on_any_number_of_ranks(sf, tables, sketch):
    call = ["filter", "probe", "big.h5", "-c", "/real", "--in", "set.h5", "--sketch", sketch, "--confidence", 0.999]
    alone, together = sf.json(*call), sf.json(*call, "--emit", "rows.h5", ranks=3)
    assert {**alone, "job": 0} == {**together, "job": 0}
    assert alone["rows"] == 100_000 and 0.003 < alone["fpr"] <= 0.01
    check_bounds(alone, 40_000)
    assert alone["upper"] - alone["lower"] < 300
    rows = emitted(sf, "rows.h5")[2]
    assert len(rows) == alone["passed"] and np.isin(np.flatnonzero(tables < 40_000), rows).all()


@pytest.mark.parametrize("sketch", ["bloom:bytes=3000001,hashes=1", "quotient:keys=2e6", "cascade:keys=2e6,memory=1e5"])
def test_a_filter_of_many_slices_is_saved_as_one_rank_makes_it(sf, tables, sketch):
    for ranks in (0, 3):
        sf.json("filter", "build", "set.h5", "--sketch", sketch, "-o", f"{ranks}.sk", ranks=ranks)
    assert (sf.folder / "0.sk").read_bytes() == (sf.folder / "3.sk").read_bytes()
    answer = sf.json("filter", "probe", "big.h5", "-c", "/id", "--in", "3.sk", "--confidence", 0.999, ranks=2)
    check_bounds(answer, 40_000)


def test_chaotic_states_what_it_drops_and_several_ranks_add_little_to_it(sf, tables):
    sf.json("filter", "build", "set.h5", "--sketch", "chaotic", "-o", "c.sk", ranks=3)
    answer = sf.json("filter", "probe", "set.h5", "--in", "c.sk", "--confidence", 0.999)
    lost = 1 - answer["passed"] / 120_000
    assert 0.02 < lost < 0.04 and abs(answer["fnr"] - lost) < 3 * answer["fnr_standard_error"] < 0.02
    assert answer["lower"] <= answer["upper"] == 120_000
    assert sf.column("show", "c.sk")["rows"] == 120_000


def test_a_saved_filter_answers_as_a_fresh_one(sf, tables):
    built = sf.json("filter", "build", "set.h5", "--fpr", 0.001, "-o", "set.sk")
    call = ["filter", "probe", "big.h5", "-c", "/id", "--fpr", 0.001, "--in"]
    saved, fresh = sf.json(*call, "set.sk"), sf.json(*call, "set.h5")
    assert {**saved, "job": 0} == {**fresh, "job": 0}
    assert (built["bytes"], built["fpr"]) == (saved["bytes"], saved["fpr"]) and built["fpr"] <= 0.001
    assert 0 < (sf.folder / "set.sk").stat().st_size - built["bytes"] < 1000
    assert sf.column("scan", "big.h5", "-c", "/odd", "--where", "/id in set.sk")["rows"] == saved["passed"]
    assert "above --fpr" in sf.error("filter", "probe", "big.h5", "-c", "/id", "--in", "set.sk", "--fpr", 1e-4)


def test_scan_sizes_a_filter_too(sf, tables):
    sf.text("scan", "set.h5", "--sketch", "bloom", "-o", "set.sk", ranks=2)
    assert 0.007 < sf.json("filter", "probe", "big.h5", "-c", "/id", "--in", "set.sk")["fpr"] <= 0.01
    assert "one set" in sf.error("scan", "big.h5", "-c", "/id", "--group-by", "/odd", "--sketch", "bloom", status=2)


def test_merged_filters_state_the_rate_that_they_have(sf, tables):
    for name, keys in {"a": np.arange(2_000), "b": np.arange(2_000, 40_000)}.items():
        sf.json("filter", "build", write(sf, f"{name}.h5", id=keys), "-o", f"{name}.sk", "--fpr", 0.01,
                "--sketch", "blocked-bloom:keys=35000")
    sf.text("merge", "a.sk", "b.sk", "-o", "both.sk")
    answer = sf.json("filter", "probe", "big.h5", "-c", "/id", "--in", "both.sk", "--confidence", 0.999)
    assert answer["fpr"] == pytest.approx((answer["passed"] - 40_000) / 60_000, rel=0.1)
    check_bounds(answer, 40_000)


def test_the_bounds_hold_when_half_the_rows_are_one_false_positive(sf, tables):
    sf.json("filter", "probe", "big.h5", "-c", "/id", "--in", "set.h5", "--emit", "rows.h5")
    impostor = tables[emitted(sf, "rows.h5")[2]].max()
    assert impostor >= 40_000
    write(sf, "hot.h5", id=np.concatenate([tables, np.full(100_000, impostor)]))
    answer = sf.json("filter", "probe", "hot.h5", "--in", "set.h5")
    check_bounds(answer, 40_000)
    assert answer["lower"] > 39_000


def test_emit_names_files_and_rows_past_missing_and_unwanted_ones(sf):
    write(sf, "set.h5", id=np.array([3, 5, 8]))
    write(sf, "a.h5", id=np.array([3, np.nan, 4, 5, 8]), keep=np.array([1, 1, 1, 1, 0]))
    write(sf, "b.h5", id=np.array([[1, 8], [3, 9]], "uint8"), keep=np.ones((2, 2)))
    sf.json("filter", "probe", "set.h5", "--in", "set.h5", "--emit", "rows.h5")
    answer = sf.json("filter", "probe", "a.h5", "b.h5", "-c", "/id", "--where", "/keep = 1", "--in", "set.h5",
                     "--emit", "rows.h5", ranks=7)
    assert [answer[key] for key in ("rows", "missing", "passed", "lower", "upper", "exact")] == [8, 1, 4, 4, 4, True]
    paths, files, rows = emitted(sf, "rows.h5")
    assert (paths, list(files), list(rows)) == (["a.h5", "b.h5"], [0, 0, 1, 1], [0, 3, 1, 2])


def test_strings_keys_and_conditions_on_the_set(sf):
    names = [f"gene-{i}" for i in range(3000)]
    write(sf, "set.h5", name=np.array(names[:2000], "S12"), run=np.arange(2000) % 4)
    write(sf, "big.h5", name=np.array(names, h5py.string_dtype()), run=np.arange(3000) % 2.0)
    call = ["filter", "probe", "big.h5", "--in", "set.h5", "--fpr", 1e-6]
    assert sf.json(*call, "-c", "/name")["passed"] == 2000
    assert sf.json(*call, "-c", "/name", "--in-where", "/run = 3")["passed"] == 500
    assert sf.json(*call, "-c", "/name", "--in-where", "/run = 9")["upper"] == 0
    assert sf.json(*call, "--key", "/name,/run")["passed"] == 1000
    assert "keys of (numbers, text)" in sf.error(*call, "--key", "/name,/run", "--in-key", "/run,/name")
    assert "holds numbers and the set set.h5 holds text" in sf.error(*call, "-c", "/run", "--in-column", "/name")


def test_a_skipped_file_of_the_set_is_listed(sf, tables):
    (sf.folder / "bad.h5").write_bytes(b"not data")
    answer = sf.json("filter", "probe", "big.h5", "-c", "/id", "--in", "set.h5", "--in", "bad.h5", "--skip-bad-files")
    assert [file["path"] for file in answer["skipped_files"]] == ["bad.h5"]


@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 400e9, reason="here it would fit")
def test_a_filter_that_cannot_fit_is_refused_with_its_size(sf, tables):
    message = sf.error("filter", "build", "set.h5", "-o", "x.sk", "--sketch", "bloom:bytes=137e9,hashes=1", ranks=2)
    assert "137 GB" in message and not (sf.folder / "x.sk").exists()


@pytest.mark.parametrize("words, status, said", [
    ("build big.h5 -o x.sk", 2, "name one with -c"),
    ("build set.h5", 2, "-o OUT.sk"),
    ("build set.h5 -o set.h5", 1, "set.h5"),
    ("build set.h5 -o x.sk --sketch hll", 2, "not a filter"),
    ("build set.h5 -o x.sk --fpr 1e-8", 2, "quotient goes lower"),
    ("build set.h5 -o x.sk --sketch bloom:bytes=100 --fpr 0.1", 2, "either"),
    ("build set.h5 -o x.sk --sketch chaotic:hash=100", 2, "64 or 128"),
    ("build set.h5 -o x.sk --sketch cascade:memory=16384 --spill-dir nowhere", 1, "nowhere"),
    ("probe set.h5", 2, "--in"),
    ("probe set.h5 --in big.h5", 2, "--in-column"),
    ("probe set.h5 --in absent.sk", 1, "absent.sk"),
    ("probe big.h5 -c /id --in set.h5 --emit set.h5", 1, "set.h5"),
    ("probe set.h5 --in set.h5 --emit big.h5", 1, "not overwritten"),
    ("probe big.h5 -c all=/*d --in set.h5 --emit rows.h5", 2, "one at a time"),
])
def test_a_wrong_call_says_what_to_do(sf, tables, words, status, said):
    assert said in sf.error("filter", *words.split(), status=status)


def test_a_failure_on_one_rank_leaves_no_file_and_no_rank_waiting(sf, tables):
    sf.text("scan", "set.h5", "--distinct", "-o", "count.sk")
    call = ["filter", "probe", "big.h5", "-c", "/id", "--emit", "rows.h5", "--in"]
    assert "holds no filter" in sf.error(*call, "count.sk", ranks=2)
    assert "nowhere" in sf.error(*call, "set.h5", "--spill-dir", "nowhere", ranks=2)
    assert sorted(path.name for path in sf.folder.iterdir()) == ["big.h5", "count.sk", "set.h5"]


def test_a_file_of_several_filters_says_how_to_take_one_out(sf):
    sf.text("generate", "a=sequence", "b=sequence", "--rows", 10, "-o", "two.h5")
    sf.text("scan", "two.h5", "--sketch", "bloom", "-o", "two.sk")
    call = ["filter", "probe", "two.h5", "-c", "a", "--in"]
    assert "sketchfold merge two.sk -c COLUMN" in sf.error(*call, "two.sk")
    sf.text("merge", "two.sk", "-c", "b", "-o", "one.sk")
    assert sf.json(*call, "one.sk")["passed"] == 10


@pytest.mark.parametrize("sketch, rate", [("blocked-bloom", 0.01), ("bloom", 1e-6), ("quotient", 1e-3)])
def test_a_merge_far_above_the_rate_of_its_parts_is_refused(sf, sketch, rate):
    for part in range(7):
        write(sf, f"{part}.h5", id=np.arange(5000) + 5000 * part)
        sf.text("filter", "build", f"{part}.h5", "--sketch", sketch, "--fpr", rate, "-o", f"own{part}.sk")
        sf.text("filter", "build", f"{part}.h5", "--sketch", f"{sketch}:keys=35000", "--fpr", rate,
                "-o", f"all{part}.sk")
    assert f"--sketch {sketch}:keys=N" in sf.error("merge", "own?.sk", "-o", "merged.sk")
    assert not (sf.folder / "merged.sk").exists()
    assert sf.json("merge", "all?.sk", "-o", "merged.sk")["fpr"] < 1.2 * rate
