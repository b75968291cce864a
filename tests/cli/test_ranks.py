"""The same job on any number of ranks: its answers, its traffic, and its failures."""
import math
import os
import pty
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

RANKS = [1, 2, 3, 7]


def save(sf, name, values, **layout):
    with h5py.File(sf.folder / name, "w") as file:
        file.create_dataset("x", data=values, **layout)
    return name


def launch(sf, ranks, *words):
    """Another program than sketchfold under mpirun."""
    return subprocess.run([*sf.command(ranks=ranks)[:-1], *words], cwd=sf.folder, env=sf.env, timeout=120,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("ranks, spin", [(2, "0"), (3, "1"), (7, "0")])
def test_collectives(sf, ranks, spin):
    sf.env.update(SKETCHFOLD_SPIN=spin)
    done = launch(sf, ranks, Path(sf.command()[0]).parent / "tests/test_job", "test_collectives")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("ranks", RANKS)
def test_answers_do_not_depend_on_the_ranks(sf, ranks):
    values = np.random.default_rng(1).zipf(1.3, 300_001)
    files = save(sf, "a.h5", values[:200_000], chunks=(7001,), compression="gzip"), save(sf, "b.h5", values[200_000:])
    words = "scan", *files, "--sketch", "hll", "--top", 3, "--quantiles", 0.9
    alone, together = sf.column(*words), sf.json(*words, ranks=ranks)
    (column,), job = together["columns"], together["job"]

    assert [column[key] for key in ("rows", "min", "max")] == [len(values), values.min(), values.max()]
    assert column["distinct"] == alone["distinct"]
    assert [item["value"] for item in column["top"]["items"]] == [1, 2, 3]
    assert all(item["lower"] <= np.sum(values == item["value"]) <= item["upper"] for item in column["top"]["items"])
    assert abs(np.mean(values <= column["quantiles"]["items"][0]["value"]) - 0.9) < 0.005
    assert (job["ranks"], job["hosts"], job["merge_rounds"]) == (ranks, 1, math.ceil(math.log2(ranks)))
    assert (job["bytes_sent"] > 0) == (ranks > 1)
    assert job["seconds"]["mean_scan"] <= job["seconds"]["scan"] <= job["seconds"]["total"]
    assert sf.column(*words, ranks=ranks) == column


@pytest.mark.parametrize("values", [[], [5], [5, 7, 5]])
def test_more_ranks_than_rows(sf, values):
    words = "scan", save(sf, "a.h5", np.array(values, "i4"))
    column = sf.column(*words, ranks=7)
    assert (column["rows"], column["distinct"]["estimate"]) == (len(values), len(set(values)))
    assert column == sf.column(*words)


def test_bytes_sent_do_not_grow_with_the_rows(sf):
    def job(rows):
        return sf.json("scan", save(sf, "a.h5", np.random.default_rng(2).permutation(rows)), ranks=3)["job"]

    small, large = job(300_000), job(6_000_000)
    assert large["bytes_read"] == 20 * small["bytes_read"]
    assert large["bytes_sent"] < 1.5 * small["bytes_sent"]


@pytest.mark.parametrize("victim", range(3))
def test_a_damaged_chunk_on_any_rank_is_one_message(sf, victim):
    save(sf, "a.h5", np.tile(np.arange(100_000), 3), chunks=(100_000,), compression="gzip")
    with h5py.File(sf.folder / "a.h5", "r+") as file:
        file["x"].id.write_direct_chunk((victim * 100_000,), b"not deflate")
    message = sf.error("scan", "a.h5", "-o", "out.sk", ranks=3)
    assert "a.h5" in message and "/x" in message
    assert not (sf.folder / "out.sk").exists()


@pytest.mark.parametrize("victim", range(3))
def test_every_rank_exits_alike_when_one_meets_a_bad_file(sf, victim):
    names = [save(sf, f"{number}.h5", np.arange(1000)) for number in range(3)]
    os.truncate(sf.folder / names[victim], 500)
    done = launch(sf, 3, "sh", "-c", '"$@"; echo $?', "sh", *sf.command("scan", *names))
    assert done.stdout.split() == ["1"] * 3
    assert len(done.stderr.splitlines()) == 1 and names[victim] in done.stderr


def test_copies_that_mpi_cannot_join_are_refused(sf):
    sf.env.update(SLURM_STEP_NUM_TASKS="4", SLURM_PROCID="0")
    assert "srun --mpi=pmix" in sf.error("--version", status=2)
    sf.env.update(SLURM_PROCID="3")
    done = sf.run("--version")
    assert (done.returncode, done.stdout, done.stderr) == (2, "", "")
    sf.env.update(SKETCHFOLD_ALONE="1")
    assert sf.text("--version").startswith("sketchfold")


def test_mpi_is_not_started_without_a_launcher(sf):
    sf.env.update(OMPI_MCA_pml="absent")
    assert sf.column("scan", save(sf, "a.h5", [1, 2]))["rows"] == 2
    assert sf.run("--version", ranks=2).returncode != 0


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_long_scan_draws_a_bar_on_a_terminal(sf, ranks):
    with open(sf.folder / "hole.bin", "wb") as file:
        file.truncate(1 << 38)
    screen, terminal = pty.openpty()
    with subprocess.Popen(sf.command("scan", "hole.bin", "--dtype", "int8", ranks=ranks), cwd=sf.folder,
                          env={**sf.env, "TERM": "xterm"}, stdin=subprocess.DEVNULL, stderr=terminal) as scan:
        os.close(terminal)
        try:
            shown = os.read(screen, 200)
        finally:
            scan.terminate()
    os.close(screen)
    os.remove(sf.folder / "hole.bin")
    assert shown.startswith(b"\r") and b"% of " in shown


@pytest.mark.parametrize("ranks, keys", [(0, 0), (3, 0), (4, 1), (2, 20_000)])
def test_the_exact_baseline_is_exact_and_ships_its_keys(sf, ranks, keys):
    words = ["--keys", keys] if keys else []
    rows = sf.json("experiment", "shuffle", "--rows", "1,1M", *words, ranks=ranks)["shuffle"]
    assert {row["ranks"] for row in rows} == {count for count in (1, 2, ranks) if 1 <= count <= max(ranks, 1)}
    for row in rows:
        distinct, others = keys or row["rows"], row["ranks"] - 1
        if row["rows"] == 1:
            assert row["distinct"] == 1
        elif row["method"] == "exact":
            assert row["distinct"] == distinct
            assert row["bytes_sent"] == pytest.approx(8 * distinct * others / (1 if keys else row["ranks"]), 0.01)
        else:
            assert row["distinct"] == pytest.approx(distinct, 0.04) and row["bytes_sent"] <= 20_000 * others
