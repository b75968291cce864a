"""scan -o, show and merge."""
import os
import resource
import shutil
import signal
import stat
from pathlib import Path

import h5py
import numpy as np
import pytest

GUARDS = Path(__file__).resolve().parents[1] / "guards"


def write(sf, path, **columns):
    with h5py.File(sf.folder / path, "w") as file:
        file.update(columns)


def days(sf, count, *options):
    """Day N holds 1000 N up to 1000 N + 1999, so that neighbours overlap by half."""
    for day in range(count):
        write(sf, f"day{day}.h5", x=np.arange(2000) + 1000 * day, g=np.arange(2000) % 3 + day)
        sf.text("scan", f"day{day}.h5", "-c", "/x", *options, "-o", f"day{day}.sk")


def test_show_repeats_the_scan_and_answers_new_questions(sf):
    write(sf, "a.h5", x=np.random.default_rng(1).zipf(1.5, 50000), name=np.array([b"a", b"b"]))
    scanned = sf.json("scan", "a.h5", "-o", "a.sk")
    (sf.folder / "a.h5").rename(sf.folder / "gone.h5")
    shown = sf.json("show", "a.sk")
    assert shown["columns"] == scanned["columns"]
    assert [Path(file["path"]).name for file in shown["inputs"]] == ["a.h5"] and shown["seed"] == 9001
    column = sf.column("show", "a.sk", "-c", "/x", "--top", 2, "--quantiles", 0.1, "--count", 1, ranks=2)
    assert [item["value"] for item in column["top"]["items"]] == [1, 2] and "distinct" not in column
    assert column["quantiles"]["items"][0]["value"] == 1
    assert column["counts"]["items"] == column["top"]["items"][:1]
    assert "need numbers" in sf.error("show", "a.sk", "-c", "/name", "--rank", 1)
    assert "'/name'" in sf.error("show", "a.sk", "-c", "/nam")


def test_show_says_how_to_get_a_missing_sketch(sf):
    days(sf, 1, "--distinct")
    assert "scan the data again with --top" in sf.error("show", "day0.sk", "--top", 3)
    assert "not a saved sketch" in sf.error("show", "day0.h5")


@pytest.mark.parametrize("ranks", [0, 3, 7])
def test_merge_equals_one_scan(sf, ranks):
    days(sf, 5, "--distinct", "--group-by", "/g")
    (sf.folder / "list").write_bytes(b"day3.sk\r\n\r\nday4.sk\r\n")
    said = sf.json("merge", "day[012].sk", "--files-from", "list", "-o", "all.sk", ranks=ranks)
    assert (said["sketch_files"], said["data_files"], said["groups"]) == (5, 5, 7)
    whole = sf.json("scan", "day*.h5", "-c", "/x", "--distinct", "--group-by", "/g")
    assert sf.json("show", "all.sk")["columns"] == whole["columns"]


@pytest.mark.parametrize("ranks", [0, 2])
def test_an_input_is_not_counted_twice(sf, ranks):
    days(sf, 2)
    sf.text("merge", "day0.sk", "day1.sk", "-o", "day0.sk")
    sf.text("scan", "./day1.h5", "-c", "x", "-o", "again.sk")
    message = sf.error("merge", "day0.sk", "again.sk", "-o", "out.sk", ranks=ranks)
    assert all(word in message for word in ("day0.sk", "again.sk", "day1.h5", "twice"))
    assert not (sf.folder / "out.sk").exists()
    shutil.copy(sf.folder / "day1.h5", sf.folder / "copy.h5")
    sf.text("scan", "copy.h5", "-c", "/x", "-o", "copy.sk")
    sf.text("merge", "day0.sk", "copy.sk", "-o", "out.sk", ranks=ranks)
    assert sf.column("show", "out.sk")["rows"] == 6000


@pytest.mark.parametrize("options, reason", [
    ("-c /x --distinct --seed 1", "seeds"), ("-c /x --sketch hll", "hll"), ("-c /x", "only one side"),
    ("-c /x --distinct --group-by /g", "grouped by /g"), ("-c /x --distinct --weight /g", "weighted by /g"),
    ("-c /g --distinct", "--as"), ("-c /x --distinct --missing 5", "--missing 5"),
    ("-c /x --distinct --raw", "--raw")])
def test_unlike_results_are_refused(sf, options, reason):
    days(sf, 2, "--distinct")
    sf.text("scan", "day1.h5", *options.split(), "-o", "other.sk")
    assert reason in sf.error("merge", "day0.sk", "other.sk", "-o", "out.sk")


def test_columns_can_be_chosen_and_pooled(sf):
    write(sf, "a.h5", x=[1, 2], y=[5, 6])
    write(sf, "b.h5", y=[6.5], x=[2, 3], z=[9])
    sf.text("scan", "a.h5", "-o", "a.sk")
    sf.text("scan", "b.h5", "-o", "b.sk")
    sf.text("merge", "a.sk", "b.sk", "-c", "/y", "-o", "y.sk")
    sf.text("scan", "b.h5", "-c", "/z", "-o", "z.sk")
    sf.text("merge", "y.sk", "z.sk", "--as", "both", "-o", "both.sk")
    column = sf.column("show", "both.sk")
    assert [column[key] for key in ("name", "type", "rows", "min", "max")] == ["both", "float64", 4, 5, 9]


def test_conditions_stay_with_a_merged_result(sf):
    days(sf, 1)
    for name, condition in ("low", "/x < 500"), ("high", "/x >= 500"):
        sf.text("scan", "day0.h5", "-c", "/x", "--where", condition, "--where", "/g = 1", "-o", f"{name}.sk")
    sf.text("merge", "low.sk", "high.sk", "-o", "both.sk")
    shown = sf.json("show", "both.sk")
    assert (shown["columns"][0]["rows"], len(shown["where"]), len(shown["where_some"])) == (667, 1, 2)
    assert "counted twice" in sf.error("merge", "day0.sk", "low.sk", "-o", "out.sk")


def test_a_damaged_or_newer_file_is_named_whichever_rank_meets_it(sf):
    days(sf, 2)
    whole = (sf.folder / "day1.sk").read_bytes()
    (sf.folder / "day1.sk").write_bytes(whole[:-9])
    assert "day1.sk is damaged or cut short" in sf.error("merge", "day*.sk", "-o", "out.sk", ranks=3)
    (sf.folder / "day1.sk").write_bytes(whole[:8] + b"\3" + whole[9:])
    assert "newer" in sf.error("show", "day1.sk")


def test_outputs_replace_nothing_by_mistake(sf):
    days(sf, 2)
    (sf.folder / "link.sk").symlink_to("day0.h5")
    assert "overwrite the input" in sf.error("scan", "day0.h5", "-o", "link.sk")
    assert "not a saved sketch" in sf.error("merge", "day0.sk", "-o", "day1.h5")
    assert "No such file" in sf.error("scan", "day0.h5", "-o", "nowhere/out.sk")
    assert "directory" in sf.error("merge", "day0.sk", "-o", ".")


def test_a_replaced_file_keeps_its_mode_and_its_links(sf):
    days(sf, 2)
    (sf.folder / "day0.sk").chmod(0o640)
    (sf.folder / "latest.sk").symlink_to("day0.sk")
    sf.text("merge", "day0.sk", "day1.sk", "-o", "latest.sk")
    assert (sf.folder / "latest.sk").is_symlink() and stat.S_IMODE((sf.folder / "day0.sk").stat().st_mode) == 0o640
    assert sf.column("show", "day0.sk")["rows"] == 4000


@pytest.mark.parametrize("action", [signal.SIG_IGN, signal.SIG_DFL], ids=["full disk", "killed"])
def test_a_write_that_is_cut_short_leaves_the_old_file(sf, action):
    def limit():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    days(sf, 2)
    old, names = (sf.folder / "day0.sk").read_bytes(), set(os.listdir(sf.folder))
    done = sf.run("merge", "day0.sk", "day1.sk", "-o", "day0.sk", preexec_fn=limit)
    assert done.returncode != 0 and (sf.folder / "day0.sk").read_bytes() == old
    if action == signal.SIG_IGN:
        assert "cannot write day0.sk" in done.stderr and set(os.listdir(sf.folder)) == names


def answers_in(sf, path):
    """Without the sketches' sizes, which change with the format."""
    return [{key: {k: v for k, v in value.items() if k != "bytes"} if isinstance(value, dict) else value
             for key, value in column.items()} for column in sf.json("show", path)["columns"]]


@pytest.mark.parametrize("guard", sorted(GUARDS.glob("*.sk")), ids=lambda path: path.stem)
def test_every_kind_shows_and_merges(sf, guard):
    sf.text("merge", guard, "-o", "copy.sk")
    columns = answers_in(sf, "copy.sk")
    assert columns == answers_in(sf, guard)
    assert {"distinct", "top", "counts", "quantiles", "filter"} & columns[0].keys()


def test_show_picks_one_group(sf):
    np.save(sf.folder / "a.npy", np.array([(i, i // 3) for i in range(9000)], [("x", "i4"), ("g", "i4")]))
    sf.text("scan", "a.npy", "-c", "x", "--group-by", "g", "-o", "a.sk")
    column = sf.column("show", "a.sk", "-c", "x", "--group", 2000)
    assert (column["group"], column["min"], column["max"]) == (2000, 6000, 6002)
    assert "no group" in sf.error("show", "a.sk", "--group", 3000)


def test_keys_that_could_never_be_equal_do_not_meet(sf):
    for name, key in ("a", "n,s"), ("b", "s,n"), ("c", "m,s"):
        np.save(sf.folder / f"{name}.npy", np.zeros(1, [("n", "i4"), ("m", "f8"), ("s", "S1")]))
        sf.text("scan", f"{name}.npy", "--key", key, "--sketch", "theta", "-o", f"{name}.sk")
    assert "(text, numbers)" in sf.error("set", "a & b", "a=a.sk", "b=b.sk")
    assert "(text, numbers)" in sf.error("merge", "a.sk", "b.sk", "--as", "key", "-o", "ab.sk")
    assert sf.json("set", "a & c", "a=a.sk", "c=c.sk")["estimate"] == 1
    assert "2 parts" in sf.error("show", "a.sk", "--count", "0")


def test_an_empty_list_of_sketches_replaces_nothing(sf):
    (sf.folder / "list").touch()
    assert "names no file" in sf.error("merge", "--files-from", "list", "-o", "total.sk", ranks=2)
    assert not (sf.folder / "total.sk").exists()
