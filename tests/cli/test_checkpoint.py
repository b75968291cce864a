"""Scans that are stopped, killed and resumed end as an unbroken one does."""
import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest

ROWS, CHUNK = 12_000_000, 20_000
ORDER_FREE = ["--sketch", "hll", "--sketch", "count-min", "--count", "0,1,2,3"]
OFTEN = ["--checkpoint", "saved", "--checkpoint-every", "0.002"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Every chunk has values of its own, so a lost one cannot hide behind another that is read twice."""
    path = tmp_path_factory.mktemp("data") / "data.h5"
    rows = np.arange(ROWS, dtype="i4")
    with h5py.File(path, "w") as file:
        for name, values in ("x", rows // 7), ("group", rows // 1000 % 5):
            file.create_dataset(name, data=values, chunks=(CHUNK,), compression=1, shuffle=True)
    return path


def rank_ids(scan, ranks):
    if not ranks:
        return [scan.pid]
    return [int(pid) for task in Path(f"/proc/{scan.pid}/task").glob("*/children") for pid in task.read_text().split()]


@contextlib.contextmanager
def running(sf, *words, ranks=0):
    with subprocess.Popen(sf.command(*words, ranks=ranks), cwd=sf.folder, env=sf.env, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as scan:
        try:
            yield scan
        finally:
            scan.terminate()


def state(sf):
    with contextlib.suppress(FileNotFoundError):
        return (sf.folder / "saved/checkpoint").read_bytes()


def await_save(sf, scan, before):
    """Returns once the checkpoint is no longer `before`, or the scan has ended."""
    deadline = time.monotonic() + 120
    while state(sf) == before and scan.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def interrupt(sf, words, number, ranks=0, delay=0.0, victim=-1):
    """Signals one rank some time after a fresh checkpoint. If the scan wins the race to its end, it is set back
    and run again."""
    before = state(sf)
    for _ in range(20):
        with running(sf, *words, *OFTEN, ranks=ranks) as scan:
            await_save(sf, scan, before)
            time.sleep(delay)
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(rank_ids(scan, ranks)[victim], number)
            output, messages = scan.communicate(timeout=120)
        if not output:
            return scan.returncode, messages
        if before:
            (sf.folder / "saved/checkpoint").write_bytes(before)
        delay /= 2
    pytest.fail("the scan could not be interrupted")


def resumes_to_the_same(sf, words, ranks=0):
    whole = sf.json(*words)
    resumed = sf.json(*words, "--checkpoint", "saved", ranks=ranks)
    assert resumed["columns"] == whole["columns"]
    assert resumed["job"]["bytes_read"] < whole["job"]["bytes_read"]
    assert list((sf.folder / "saved").iterdir()) == []


@pytest.mark.parametrize("number, ranks, later_ranks", [
    (signal.SIGUSR1, 0, 3), (signal.SIGTERM, 0, 0), (signal.SIGUSR1, 3, 2), (signal.SIGTERM, 2, 7)])
def test_a_signal_to_any_rank_stops_all_and_others_resume(sf, data, number, ranks, later_ranks):
    words = "scan", data, "-c", "x", *ORDER_FREE
    status, messages = interrupt(sf, words, number, ranks)
    assert status == 75 and len(messages.splitlines()) == 1
    resumes_to_the_same(sf, words, later_ranks)


@pytest.mark.parametrize("seed, extra", [(1, []), (2, ["--group-by", "group"]),
                                         (3, ["--where", "group > 1", "--weight", "group"])])
def test_kills_at_random_moments_lose_and_repeat_no_row(sf, data, seed, extra):
    dice = random.Random(seed)
    words = "scan", data, "-c", "x", *ORDER_FREE, *extra
    for ranks in dice.sample([0, 0, 2, 3], 4):
        status, _ = interrupt(sf, words, signal.SIGKILL, ranks, dice.uniform(0, 0.004), dice.randrange(ranks or 1))
        assert status not in (0, 75)
    resumes_to_the_same(sf, words, dice.choice([0, 2, 3]))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_death_in_the_middle_of_saving_keeps_the_last_checkpoint(sf, data, seed):
    """The kernel kills the scan at the byte where its file passes a limit."""
    words = "scan", data, "-c", "x", *ORDER_FREE
    interrupt(sf, words, signal.SIGUSR1)
    before = state(sf)
    limit = random.Random(seed).randrange(1, len(before) // 2)

    def set_limits():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    assert sf.run(*words, *OFTEN, preexec_fn=set_limits).returncode in (-signal.SIGXFSZ, 1)
    assert state(sf) == before
    resumes_to_the_same(sf, words)


def test_sampling_sketches_keep_their_bounds(sf, data):
    words = "scan", data, "-c", "x", "--quantiles", "0.001,0.5,0.999"
    for ranks in 0, 2:
        interrupt(sf, words, signal.SIGUSR1, ranks)
    column = sf.column(*words, "--checkpoint", "saved")
    assert column["rows"] == ROWS
    for item in column["quantiles"]["items"]:
        assert abs(7 * item["value"] / ROWS - item["rank"]) <= min(0.005, 0.2 * item["rank"], 0.2 * (1 - item["rank"]))


def test_checkpoints_change_no_answer(sf, data):
    words = "scan", data, "-c", "x"
    assert sf.column(*words, *OFTEN, ranks=2) == sf.column(*words, ranks=2)


def test_other_options_are_refused_and_the_checkpoint_is_kept(sf, data):
    words = "scan", data, "-c", "x", *ORDER_FREE
    interrupt(sf, words, signal.SIGUSR1)
    before = state(sf)
    for change in (["--seed", 2], ["--error", 0.05], ["-c", "group"], ["--where", "group = 1"], ["--top", 5],
                   ["--missing", 3], ["--group-by", "group"], ["--weight", "group"], ["--hash", "murmur3"]):
        assert "other options" in sf.error(*words, *change, *OFTEN), change
    assert state(sf) == before


def test_changed_inputs_and_damage_are_refused(sf, data):
    path = sf.folder / "copy.h5"
    path.write_bytes(data.read_bytes())
    words = "scan", path, "-c", "x", *ORDER_FREE
    interrupt(sf, words, signal.SIGUSR1)
    assert "inputs have changed" in sf.error(*words, data, *OFTEN)
    with h5py.File(path, "r+") as file:
        file["x"][0] = 1
    assert "inputs have changed" in sf.error(*words, *OFTEN, ranks=2)

    whole = state(sf)
    for damaged in b"", whole[:-1], whole[:40] + bytes([whole[40] ^ 1]) + whole[41:]:
        (sf.folder / "saved/checkpoint").write_bytes(damaged)
        assert "damaged" in sf.error(*words, *OFTEN)


@pytest.mark.parametrize("column, holder", [("link", "copy.h5"), ("virtual", "copy.h5"), ("external", "x.bin"),
                                            ("virtual_of_external", "x.bin")])
def test_a_change_in_a_file_that_the_input_only_points_to_is_refused(sf, data, column, holder):
    (sf.folder / "copy.h5").write_bytes(data.read_bytes())
    np.arange(ROWS, dtype="i4").tofile(sf.folder / "x.bin")
    with h5py.File(sf.folder / "front.h5", "w") as file:
        file["link"] = h5py.ExternalLink("copy.h5", "x")
        file.create_dataset("external", (ROWS,), "i4", external=[("x.bin", 0, 4 * ROWS)])
        for name, source in ("virtual", ("copy.h5", "x")), ("virtual_of_external", (".", "external")):
            layout = h5py.VirtualLayout((ROWS,), "i4")
            layout[:] = h5py.VirtualSource(*source, (ROWS,))
            file.create_virtual_dataset(name, layout)
    words = "scan", "front.h5", "-c", column, *ORDER_FREE
    interrupt(sf, words, signal.SIGUSR1)
    then = (sf.folder / holder).stat().st_mtime_ns
    os.utime(sf.folder / holder, ns=(then, then + 1000))
    assert "inputs have changed" in sf.error(*words, *OFTEN)
    os.utime(sf.folder / holder, ns=(then, then))
    resumes_to_the_same(sf, words, ranks=2)


def test_a_change_in_any_chunk_of_a_zarr_array_is_refused(sf):
    array = sf.folder / "x.zarr"
    array.mkdir()
    (array / ".zarray").write_text(json.dumps({
        "zarr_format": 2, "shape": [ROWS], "chunks": [CHUNK], "dtype": "<i4", "order": "C", "fill_value": 0,
        "compressor": {"id": "zlib", "level": 1}, "filters": None}))
    chunk = zlib.compress(np.arange(CHUNK, dtype="<i4").tobytes(), 1)
    for number in range(ROWS // CHUNK):
        (array / str(number)).write_bytes(chunk)
    words = "scan", array, *ORDER_FREE
    interrupt(sf, words, signal.SIGUSR1)
    (array / "1").write_bytes(zlib.compress(bytes(4 * CHUNK)))
    assert "inputs have changed" in sf.error(*words, *OFTEN)


def test_a_job_that_ends_leaves_another_jobs_checkpoint(sf, data):
    assert interrupt(sf, ("scan", data, "-c", "group"), signal.SIGUSR1)[0] == 75
    theirs = state(sf)
    (sf.folder / "saved/checkpoint").unlink()
    np.save(sf.folder / "a.npy", np.arange(5000))
    with running(sf, "scan", "a.npy", "--group-by", "values", "--checkpoint", "saved", "--format", "json") as scan:
        scan.stdout.read(1)  # It has read all, and waits until its answers are taken from the pipe.
        (sf.folder / "saved/checkpoint").write_bytes(theirs)
        scan.communicate(timeout=120)
        assert scan.returncode == 0
    assert state(sf) == theirs


def test_balancing_loses_and_repeats_no_row(sf, data):
    """The first rank's share is quick to read, so it takes work from the others, also between checkpoints."""
    with h5py.File(sf.folder / "plain.h5", "w") as file:
        file["x"] = np.zeros(ROWS, "i1")
    words = "scan", "plain.h5", data, "-c", "x", *ORDER_FREE
    whole = sf.json(*words)["columns"]
    assert sf.json(*words, "--balance", ranks=3)["columns"] == whole
    assert interrupt(sf, (*words, "--balance"), signal.SIGUSR1, 3, delay=0.02)[0] == 75
    assert sf.json(*words, "--balance", "--checkpoint", "saved", ranks=2)["columns"] == whole
