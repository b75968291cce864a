"""Nothing counts twice in a merge, and nothing is lost to one."""
import fcntl
import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest


def save(sf, name, values):
    (sf.folder / name).parent.mkdir(exist_ok=True)
    np.save(sf.folder / name, values)


def correct(path):
    np.save(path, np.arange(1000) + 1)


def append(path):
    np.save(path, np.arange(1200))


def touch(path):
    os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("change", [correct, append, touch])
def test_a_changed_file_is_not_added_to_its_old_self(sf, change):
    save(sf, "day.npy", np.arange(1000))
    sf.text("scan", "day.npy", "-o", "old.sk")
    change(sf.folder / "day.npy")
    rows = sf.column("scan", "day.npy", "-o", "new.sk")["rows"]
    message = sf.error("merge", "old.sk", "new.sk", "-o", "both.sk")
    assert "day.npy" in message and "--independent" in message and not (sf.folder / "both.sk").exists()
    sf.text("merge", "old.sk", "new.sk", "--independent", "-o", "both.sk")
    assert sf.column("show", "both.sk")["rows"] == 1000 + rows


def test_an_independent_total_takes_further_days(sf):
    for day in range(3):
        save(sf, "today.npy" if day < 2 else "other.npy", np.arange(10) + day)
        sf.text("scan", "today.npy" if day < 2 else "other.npy", "-o", f"{day}.sk")
    sf.text("merge", "0.sk", "1.sk", "--independent", "-o", "total.sk")
    sf.text("merge", "total.sk", "2.sk", "-o", "total.sk")
    assert sf.column("show", "total.sk")["rows"] == 30


@pytest.mark.parametrize("move", [os.rename, os.link, shutil.copy2])
def test_a_moved_file_is_recognized(sf, move):
    save(sf, "here.npy", np.arange(100_000))
    sf.text("scan", "here.npy", "-o", "a.sk")
    move(sf.folder / "here.npy", sf.folder / "there.npy")
    sf.text("scan", "there.npy", "-o", "b.sk")
    assert "there.npy" in sf.error("merge", "a.sk", "b.sk", "-o", "both.sk")


@pytest.mark.parametrize("place, still_there", [(0, False), (99_999, False), (7000, True)])
def test_files_of_one_size_and_time_that_differ_in_one_value_merge(sf, place, still_there):
    for name in "ab":
        values = np.zeros(100_000)
        values[place] = ord(name)
        save(sf, f"{name}.npy", values)
        touch(sf.folder / f"{name}.npy")
        sf.text("scan", f"{name}.npy", "-o", f"{name}.sk")
        if not still_there:
            (sf.folder / f"{name}.npy").unlink()
    sf.text("merge", "a.sk", "b.sk", "-o", "both.sk")
    assert sf.column("show", "both.sk")["rows"] == 200_000


def test_in_one_scan_a_hard_link_is_the_file_and_a_copy_is_not(sf):
    save(sf, "a.npy", np.arange(10))
    os.link(sf.folder / "a.npy", sf.folder / "link.npy")
    shutil.copy2(sf.folder / "a.npy", sf.folder / "copy.npy")
    assert "named twice" in sf.error("scan", "a.npy", "link.npy", ranks=2)
    assert sf.column("scan", "a.npy", "copy.npy")["rows"] == 20


def test_two_columns_of_one_file_pool_but_not_a_column_and_its_part(sf):
    save(sf, "a.npy", np.arange(30).reshape(10, 3))
    for name, column in ("all", "values"), ("x", "values[0]"), ("y", "values[1]"):
        sf.text("scan", "a.npy", "-c", column, "-o", f"{name}.sk")
    sf.text("merge", "x.sk", "y.sk", "--as", "v", "-o", "xy.sk")
    assert sf.column("show", "xy.sk")["rows"] == 20
    assert "twice" in sf.error("merge", "all.sk", "y.sk", "--as", "v", "-o", "twice.sk")


@pytest.mark.parametrize("first, second, rows", [
    ("values < 3", "values >= 3", 10), ("values = 1", "values = 2", 2), ("values < 3", "values > 7", 5),
    ("values < 9", "values > 3", None), ("values <= 3", "values >= 3", None), ("values != 1", "values != 2", None)])
def test_conditions_merge_only_if_they_exclude_each_other(sf, first, second, rows):
    save(sf, "a.npy", np.arange(10))
    for name, condition in ("first", first), ("second", second):
        sf.text("scan", "a.npy", "--where", condition, "-o", f"{name}.sk")
    if rows:
        sf.text("merge", "first.sk", "second.sk", "-o", "both.sk")
        assert sf.column("show", "both.sk")["rows"] == rows
    else:
        assert "could meet both" in sf.error("merge", "first.sk", "second.sk", "-o", "both.sk")


def test_a_new_column_is_partial_as_in_one_scan(sf):
    save(sf, "a.npy", np.zeros(3, [("x", "i4")]))
    save(sf, "b.npy", np.zeros(5, [("new", "f8"), ("x", "i4")]))
    for name in "ab":
        sf.text("scan", f"{name}.npy", "-o", f"{name}.sk")
    sf.text("merge", "a.sk", "b.sk", "-o", "both.sk")
    merged, scanned = sf.json("show", "both.sk"), sf.json("scan", "a.npy", "b.npy")
    assert [(column["name"], column["rows"]) for column in merged["columns"]] == [(":x", 8), (":new", 5)]
    assert merged["partial_columns"] == scanned["partial_columns"]


@pytest.mark.parametrize("first, second, words", [("i4", "S1", "text"), ("m8[s]", "m8[ms]", "timedelta64[ms]"),
                                                  ("M8[s]", "i8", "time")])
def test_keys_that_one_scan_refuses_do_not_merge(sf, first, second, words):
    for name, kind in ("a", first), ("b", second):
        save(sf, f"{name}.npy", np.ones(3, [("x", "i4"), ("k", kind)]))
        sf.text("scan", f"{name}.npy", "-c", "x", "--group-by", "k", "-o", f"{name}.sk")
    assert words in sf.error("scan", "a.npy", "b.npy", "-c", "x", "--group-by", "k")
    assert words in sf.error("merge", "a.sk", "b.sk", "-o", "both.sk")


def test_two_spellings_of_a_missing_value_merge(sf):
    for name, missing in ("a", "-999"), ("b", "-999.0"):
        save(sf, f"{name}.npy", np.array([-999.0, ord(name)]))
        sf.text("scan", f"{name}.npy", f"--missing={missing}", "-o", f"{name}.sk")
    sf.text("merge", "a.sk", "b.sk", "-o", "both.sk")
    assert sf.column("show", "both.sk")["missing"] == 2


@pytest.mark.parametrize("sketch, question", [("cpc", "--distinct"), ("theta", "--distinct"), ("tails", "--rank=1"),
                                              ("misra-gries", "--top=1"), ("count-min", "--count=1")])
def test_a_running_total_takes_a_finer_day_and_no_coarser_one(sf, sketch, question):
    for day, (name, error) in enumerate([("total", 0.005), ("finer", 0.002), ("coarser", 0.05)]):
        save(sf, f"{name}.npy", np.arange(1000) + day)
        sf.text("scan", f"{name}.npy", question, "--sketch", f"{sketch}:error={error}", "-o", f"{name}.sk")
    sf.text("merge", "total.sk", "finer.sk", "-o", "total.sk")
    kept = (sf.folder / "total.sk").read_bytes()
    ranks = 2 if sketch == "cpc" else 0
    assert "coarser for good" in sf.error("merge", "coarser.sk", "total.sk", "-o", "./total.sk", ranks=ranks)
    assert (sf.folder / "total.sk").read_bytes() == kept
    sf.text("merge", "coarser.sk", "total.sk", "-o", "other.sk")


def test_merges_into_one_total_take_turns(sf):
    for day in range(9):
        save(sf, f"{day}.npy", np.arange(100) + day)
        sf.text("scan", f"{day}.npy", "-o", f"{day}.sk")
    with open(sf.folder / "0.sk", "r+b") as total:
        fcntl.flock(total, fcntl.LOCK_EX)  # So that all have started before any goes on.
        merges = [subprocess.Popen(sf.command("merge", "0.sk", f"{day}.sk", "-o", "0.sk"), cwd=sf.folder, env=sf.env,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) for day in range(1, 9)]
        assert all("waiting for another merge" in merge.stderr.readline() for merge in merges)
    assert [merge.wait(60) for merge in merges] == [0] * 8
    assert sf.column("show", "0.sk")["rows"] == 900


def test_files_of_one_name_from_different_folders_stay_different_groups(sf):
    for rows, folder in enumerate(["mon", "monday", "tue"], 1):
        save(sf, f"{folder}/x.npy", np.arange(600 * rows))
        save(sf, f"{folder}/y.npy", np.arange(rows))
        subprocess.run(sf.command("scan", "x.npy", sf.folder / folder / "y.npy", "--per-file", "-o", "out.sk"),
                       cwd=sf.folder / folder, env=sf.env, stdout=subprocess.DEVNULL, check=True)
    sf.text("merge", "*/out.sk", "-o", "all.sk")
    groups = {column["group"]: column["rows"] for column in sf.json("show", "all.sk")["columns"]}
    assert groups == {"mon/x.npy": 600, "monday/x.npy": 1200, "tue/x.npy": 1800, f"{sf.folder}/mon/y.npy": 1,
                      f"{sf.folder}/monday/y.npy": 2, f"{sf.folder}/tue/y.npy": 3}


@pytest.mark.parametrize("name", ["out.nc", "out.H5", "out.npy", "out.csv", "out.html", "-"])
def test_no_command_saves_a_sketch_under_another_formats_name(sf, name):
    save(sf, "a.npy", np.arange(10))
    sf.text("scan", "a.npy", "--sketch", "kll", "-o", "a.sk")
    sf.text("export", "a.sk", "-o", "a.kll")
    for call in "scan a.npy", "merge a.sk", "filter build a.npy", "import a.kll --type float64":
        assert f"'{name}'" in sf.error(*call.split(), "-o", name, status=2)
    assert not (sf.folder / name).exists()


def test_an_export_replaces_only_an_image(sf):
    save(sf, "a.npy", np.arange(10))
    sf.text("scan", "a.npy", "--sketch", "kll", "-o", "a.sk")
    shutil.copy(sf.folder / "a.sk", sf.folder / "b.sk")
    np.array([0x0F0105] * 100).tofile(sf.folder / "raw.bin")  # It starts as a KLL image does.
    save(sf, "other.npy", np.arange(10))
    for name in "b.sk", "raw.bin", "other.npy":
        assert "not overwritten" in sf.error("export", "a.sk", "-o", name)
    assert "new.nc" in sf.error("export", "a.sk", "-o", "new.nc", status=2)
    for items in "float32", "float64":
        size = sf.json("export", "a.sk", "--type", items, "-o", "a.kll")["image_bytes"]
        assert (sf.folder / "a.kll").stat().st_size == size


def test_no_output_replaces_a_file_that_an_option_names(sf):
    save(sf, "a.npy", np.arange(10))
    sf.text("filter", "build", "a.npy", "-o", "set.sk")
    kept = (sf.folder / "set.sk").read_bytes()
    for call in "scan", "filter build":
        assert "overwrite the input" in sf.error(*call.split(), "a.npy", "--where", "values in set.sk", "-o", "set.sk")
    assert (sf.folder / "set.sk").read_bytes() == kept
    (sf.folder / "files.csv").write_text("a.npy\n")
    assert "overwrite the input" in sf.error("scan", "--files-from", "files.csv", "--answers", "files.csv")


def write_grid(sf, name, first_day=0, lat=(-10, 0, 10), kind="f8", units="degrees_north", axis="lat"):
    values = np.random.default_rng(first_day).integers(0, 40, (700, len(lat))).astype("f4")
    with h5py.File(sf.folder / name, "w") as file:
        file["t"] = values
        axes = {"day": first_day + np.arange(700), axis: np.array(lat, kind)}
        for place, (key, coordinate) in enumerate(axes.items()):
            file.create_dataset(key, data=coordinate).make_scale(key)
            file["t"].dims[place].attach_scale(file[key])
        file[axis].attrs["units"] = units
    return values


def test_answers_replace_their_like_and_no_data(sf):
    for name in "a.nc", "b.nc":
        write_grid(sf, name)
    sf.text("scan", "a.nc", "-c", "t", "-o", "a.sk")
    for call in "scan a.nc -c t", "show a.sk", "compare a.sk a.sk":
        assert "not overwritten" in sf.error(*call.split(), "--answers", "b.nc")
        sf.text(*call.split(), "--answers", "out.nc")


@pytest.mark.parametrize("ranks", [0, 2])
def test_saved_cells_merge_and_take_new_questions(sf, ranks):
    years = [write_grid(sf, f"{year}.h5", 700 * year, (0.1, 0.2, 0.3), ["f4", "f8"][year % 2]) for year in range(4)]
    for year in range(4):
        sf.text("scan", f"{year}.h5", "-c", "t", "--over", "day", "-o", f"{year}.sk")
    sf.text("merge", "[123].sk", "-o", "period.sk", ranks=ranks)
    cells, values = sf.json("show", "period.sk", "--quantiles", "0.3", "--stats")["columns"], np.concatenate(years[1:])
    assert [cell["group"] for cell in cells] == [[0.1], [0.2], [0.3]]
    for cell, own in zip(cells, values.T):
        (item,) = cell["quantiles"]["items"]
        assert item["lower"] <= np.sort(own)[629] <= item["upper"] <= item["lower"] + 2
        assert (cell["rows"], cell["stats"]["sum"]) == (2100, own.sum())
    assert sf.column("show", "period.sk", "--group", "0.2")["stats"]["sum"] == values[:, 1].sum()


@pytest.mark.parametrize("other, words", [
    ({"lat": (-10, 0, 10, 20)}, "along lat: it has 3 places in one and 4"),
    ({"lat": (10, 0, -10)}, "along lat: at place 0 its coordinate is -10 in one and 10"),
    ({"units": "m"}, "along lat"), ({"axis": "y"}, "along lat and the other along y")])
def test_grids_that_differ_are_refused_by_name(sf, other, words):
    write_grid(sf, "a.h5")
    write_grid(sf, "b.h5", 700, **other)
    for name in "ab":
        sf.text("scan", f"{name}.h5", "-c", "t", "--over", "day", "-o", f"{name}.sk")
    assert words in sf.error("merge", "a.sk", "b.sk", "-o", "both.sk")
    assert words in sf.error("scan", "a.h5", "b.h5", "-c", "t", "--over", "day")


def test_one_name_for_two_definitions_does_not_merge(sf):
    for name, factor in ("a", 2), ("b", 3):
        save(sf, f"{name}.npy", np.arange(factor))
        sf.text("scan", f"{name}.npy", "--let", f"y = {factor} * values", "-c", "y", "-o", f"{name}.sk")
    assert "3 * values" in sf.error("merge", "a.sk", "b.sk", "-o", "both.sk")


def test_a_condition_on_another_file_is_not_proved_by_its_name_alone(sf):
    write_grid(sf, "a.h5")
    for name, mask in ("north", [0, 0, 1]), ("south", [1, 0, 0]):
        with h5py.File(sf.folder / f"{name}.h5", "w") as file:
            file["mask"] = np.tile(mask, (700, 1))
    sf.text("scan", "a.h5", "-c", "t", "--with", "north.h5", "--where", "mask = 1", "-o", "1.sk")
    sf.text("scan", "a.h5", "-c", "t", "--with", "south.h5", "--where", "mask = 0", "-o", "2.sk")
    sf.text("scan", "a.h5", "-c", "t", "--with", "north.h5", "--where", "mask = 0", "-o", "3.sk")
    assert "could meet both" in sf.error("merge", "1.sk", "2.sk", "-o", "both.sk")
    sf.text("merge", "1.sk", "3.sk", "-o", "both.sk")
