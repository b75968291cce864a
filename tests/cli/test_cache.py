"""scan --cache gives a fresh scan's answers, and reads only what has changed."""
import json
import os
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest

EXACT = ("--distinct", "--top", "3", "--quantiles", "0.5,0.9")


def write(sf, day, rows=40, **others):
    """So few different values that every answer is exact."""
    random = np.random.default_rng([day, rows])
    with h5py.File(sf.folder / f"day{day:02}.h5", "w") as file:
        file.update({"x": random.integers(0, 50, rows), "site": random.choice([b"oslo", b"rome"], rows),
                     "grid": random.integers(0, 9, (rows, 3)).astype("f4"), **others})


def plain(said):
    """Without the job's account and the sketches' sizes."""
    if isinstance(said, dict):
        return {key: plain(value) for key, value in said.items() if key not in ("job", "bytes")}
    return [plain(item) for item in said] if isinstance(said, list) else said


def files_read(sf, *words, inputs="day*.h5", ranks=0):
    """Also checks the answers against those of a scan without the cache."""
    cached = sf.json("scan", inputs, *words, *EXACT, "--cache", "a/cache", ranks=ranks)
    assert plain(cached) == plain(sf.json("scan", inputs, *words, *EXACT))
    assert (cached["job"]["bytes_read"] == 0) == (cached["job"]["files_read"] == 0)
    return cached["job"]["files_read"]


def replace_unseen(path, edit):
    """Keeps the size and the modification time."""
    before = path.stat()
    edit()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def change_a_value(path, column, place=0):
    def edit():
        with h5py.File(path, "r+") as file:
            file[column][place] = 1 - file[column][place]
    replace_unseen(path, edit)


@pytest.mark.parametrize("ranks", [0, 3])
def test_only_new_and_changed_files_are_read(sf, ranks):
    for day in range(40):
        write(sf, day)
    assert files_read(sf, ranks=ranks) == 40
    assert files_read(sf) == 0
    write(sf, 40)
    write(sf, 7, rows=50)
    (sf.folder / "day00.h5").unlink()
    assert files_read(sf, ranks=ranks) == 2
    assert files_read(sf, inputs=sf.folder / "day[12]?.h5") == 0


@pytest.mark.parametrize("words", [
    "-c x --where x>20", "-c x --group-by site", "-c x --per-file", "-c x --weight x", "--let y=2*x -c y",
    "-c x --key x,site", "-c grid --over 0", "-c grid --over 0 --group-by site", "-c x --missing 3",
    "-c x --histogram 0:50:5", "-c x --seed 5", "-c x --where file()='day01.h5'"])
def test_other_options_are_another_scan(sf, words):
    for day in range(3):
        write(sf, day)
    assert files_read(sf, "-c", "x") == 3
    assert files_read(sf, *words.split(), ranks=2 if "--over" in words else 0) in (1, 3)
    assert files_read(sf, *words.split()) == 0


def test_sampled_answers_do_not_depend_on_what_was_cached_or_where(sf):
    (sf.folder / "here").mkdir()
    for day in range(20):
        np.save(sf.folder / f"here/{day}.npy", np.random.default_rng(day).normal(size=20_000))
    shutil.copytree(sf.folder / "here", sf.folder / "there")
    first = sf.column("scan", "here/*.npy", "--cache", "cache")
    assert not first["quantiles"]["exact"]
    assert sf.column("scan", "here/*.npy", "--cache", "cache") == first
    assert sf.column("scan", "there/*.npy", "--cache", "cache") == first


def test_a_file_replaced_with_the_same_size_and_time_is_read_again(sf):
    write(sf, 0, rows=20_000)
    assert files_read(sf, "-c", "x") == 1
    change_a_value(sf.folder / "day00.h5", "x", 1234)
    assert files_read(sf, "-c", "x") == 1


def test_a_change_in_a_file_that_an_input_points_to_is_seen(sf):
    write(sf, 0)
    with h5py.File(sf.folder / "link.h5", "w") as file:
        file["x"] = h5py.ExternalLink("day00.h5", "x")
        layout = h5py.VirtualLayout((40,), "i8")
        layout[:] = h5py.VirtualSource("day00.h5", "x", (40,))
        file.create_virtual_dataset("v", layout)
    for column in "xv":
        assert [files_read(sf, "-c", column, inputs="link.h5") for _ in range(2)] == [1, 0]
        change_a_value(sf.folder / "day00.h5", "x")
        assert files_read(sf, "-c", column, inputs="link.h5") == 1


def test_a_link_that_comes_to_lead_somewhere_is_seen(sf):
    write(sf, 0, later=h5py.ExternalLink("later.h5", "x"))
    files_read(sf)
    with h5py.File(sf.folder / "later.h5", "w") as file:
        file["x"] = [1, 2]
    assert files_read(sf) == 1


@pytest.mark.parametrize("words", [("--with", "other.h5", "--where", "mask = 1"), ("--where", "x in other.h5")])
def test_a_change_in_a_file_that_an_option_names_is_seen(sf, words):
    write(sf, 0)
    with h5py.File(sf.folder / "other.h5", "w") as file:
        file["mask"] = np.arange(40) % 2 if "--with" in words else np.arange(5, 30)
    assert [files_read(sf, "-c", "x", *words) for _ in range(2)] == [1, 0]
    change_a_value(sf.folder / "other.h5", "mask")
    assert files_read(sf, "-c", "x", *words) == 1


def test_files_that_are_named_together_still_decide_columns_and_types_together(sf):
    write(sf, 0, extra=[1, 2])
    write(sf, 1, x=np.arange(40) / 2, late=[3])
    write(sf, 2, extra=np.zeros(2, "c8"))
    for inputs in "day00.h5", "day0[01].h5", "day*.h5", "day00.h5", "day0[02].h5":
        files_read(sf, inputs=inputs)
    files_read(sf, "-c", "/la*")
    write(sf, 3, x=[b"text"])
    assert "text" in sf.error("scan", "day*.h5", "--cache", "a/cache")


def test_an_entry_does_not_keep_the_units_of_the_files_beside_it(sf):
    for day, units in enumerate([None, "K", "m"]):
        write(sf, day)
        with h5py.File(sf.folder / f"day{day:02}.h5", "r+") as file:
            file["x"].attrs.update({"units": units} if units else {})
    assert [files_read(sf, "-c", "x", inputs=f"day0[{days}].h5") for days in ("01", "02", "0")] == [2, 1, 0]


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_bad_file_is_skipped_and_tried_again(sf, ranks):
    for day in range(3):
        write(sf, day)
    with h5py.File(sf.folder / "day01.h5", "w") as file:
        place = file.create_dataset("x", data=np.arange(999), compression="gzip").id.get_chunk_info(0).byte_offset
    with open(sf.folder / "day01.h5", "r+b") as file:
        file.seek(place + 20)
        file.write(b"\xff" * 30)
    (sf.folder / "day03.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    assert "day01.h5" in sf.error("scan", "day0[012].h5", "-c", "x", "--cache", "a/cache", ranks=ranks)
    for _ in range(2):
        said = sf.json("scan", "day*.h5", "-c", "x", "--skip-bad-files", *EXACT, "--cache", "a/cache", ranks=ranks)
        assert plain(said) == plain(sf.json("scan", "day*.h5", "-c", "x", "--skip-bad-files", *EXACT))
        assert len(said["skipped_files"]) == 2


@pytest.mark.parametrize("damage", [lambda old: old[:40], lambda old: b"", lambda old: old[:-9] + b"?" + old[-8:]])
def test_damaged_entries_are_made_again(sf, damage):
    for day in range(5):
        write(sf, day)
    files_read(sf)
    for entry in (sf.folder / "a/cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [files_read(sf) for _ in range(2)] == [5, 0]


def test_pruning_by_age_leaves_what_is_in_use(sf):
    for day in range(6):
        write(sf, day)
    files_read(sf)
    files_read(sf, inputs="day0[345].h5")
    entries = list((sf.folder / "a/cache").iterdir())
    for entry in entries:
        os.utime(entry, (0, 0))
    files_read(sf, inputs="day0[345].h5")
    subprocess.run(["find", "a/cache", "-type", "f", "-mtime", "+30", "-delete"], cwd=sf.folder, check=True)
    assert files_read(sf, inputs="day0[34].h5") == 0 and files_read(sf) == 3


def start(sf):
    return subprocess.Popen(sf.command("scan", "day*.h5", *EXACT, "--cache", "a/cache"), cwd=sf.folder, env=sf.env,
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_jobs_share_a_cache_and_a_kill_keeps_the_files_that_are_done(sf):
    for day in range(30):
        write(sf, day)
    killed = start(sf)
    while len(done := list(sf.folder.glob("a/cache/*.sk"))) < 2 and killed.poll() is None:
        time.sleep(0.001)
    killed.send_signal(signal.SIGKILL)
    killed.wait()
    assert files_read(sf) <= max(30 - len(done), 0)
    shutil.rmtree(sf.folder / "a")
    assert [job.wait(60) for job in [start(sf) for _ in range(4)]] == [0] * 4
    assert files_read(sf) == 0


def test_a_large_file_is_shared_by_the_ranks_and_the_result_can_be_saved(sf):
    np.save(sf.folder / "large.npy", np.resize(np.arange(100, dtype="u1"), 30_000_000))
    np.save(sf.folder / "small.npy", np.arange(5, dtype="u1"))
    assert files_read(sf, "-o", "all.sk", inputs="*.npy", ranks=2) == 2
    sf.text("scan", "*.npy", *EXACT, "--cache", "a/cache", "-o", "again.sk")
    assert sf.column("show", "again.sk")["rows"] == 30_000_005
    assert "large.npy" in sf.error("merge", "all.sk", "again.sk", "-o", "twice.sk")


def test_what_a_cache_cannot_serve_is_refused(sf):
    write(sf, 0)
    assert "--exact" in sf.error("scan", "day00.h5", "--exact", "--top", 1, "--cache", "cache", status=2)
    assert "filter" in sf.error("scan", "day00.h5", "--sketch", "bloom", "--cache", "cache", status=2)
    assert "cannot make the folder day00.h5" in sf.error("scan", "day00.h5", "--cache", "day00.h5")


def test_a_signal_stops_a_job_that_the_cache_resumes(sf):
    for day in range(200):
        np.save(sf.folder / f"{day}.npy", np.arange(5000) + day)
    words = "scan", "*.npy", "--distinct", "--cache", "cache", "--checkpoint", "saved"
    with subprocess.Popen(sf.command(*words), cwd=sf.folder, env=sf.env, stdout=subprocess.DEVNULL) as job:
        while not any(sf.folder.glob("cache/*.sk")) and job.poll() is None:
            time.sleep(0.001)
        job.send_signal(signal.SIGUSR1)
    said = sf.json(*words)
    assert job.returncode in (0, 75) and (said["job"]["files_read"] == 0 or job.returncode == 75)
    assert said["columns"][0]["rows"] == 1_000_000 and said["job"]["files_cached"] > 0


def test_a_rewritten_chunk_of_a_zarr_store_is_seen(sf):
    store = sf.folder / "day00.zarr"
    store.mkdir()
    (store / ".zarray").write_text(json.dumps({"zarr_format": 2, "shape": [400], "chunks": [2], "dtype": "<i4",
                                               "compressor": None, "filters": None, "fill_value": 0, "order": "C"}))
    for chunk in range(200):
        np.full(2, chunk, "<i4").tofile(store / str(chunk))
    assert [files_read(sf, inputs=store) for _ in range(2)] == [1, 0]
    replace_unseen(store / "123", lambda: np.full(2, 999, "<i4").tofile(store / "123"))
    assert files_read(sf, inputs=store) == 1
