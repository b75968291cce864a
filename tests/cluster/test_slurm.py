"""The scripts in slurm/, submitted to real slurmctld and slurmd."""
import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
SCRIPTS = HERE.parents[1] / "slurm"
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Slurm:
    def __init__(self, daemons, configuration, sf):
        self.enter = ["nsenter", f"--net=/proc/{daemons.pid}/ns/net"]
        self.folder = sf.folder
        self.env = {name: value for name, value in sf.env.items() if not name.startswith(("SLURM_", "SBATCH_"))}
        self.env.update(SLURM_CONF=configuration, SKETCHFOLD=sf.command()[0], OMPI_MCA_btl="self,tcp",
                        OMPI_MCA_btl_tcp_if_include="lo")

    def run(self, *words):
        return subprocess.run([*self.enter, *map(str, words)], cwd=self.folder, env=self.env, timeout=120,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def text(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, *words):
        return self.text("sbatch", "--parsable", *words)

    def field(self, job, name):
        return re.search(rf"\b{name}=(\S*)", self.text("scontrol", "show", "job", job))[1]

    def log(self, job):
        return next(self.folder.rglob(f"slurm-{job}.out")).read_text()

    def finish(self, job, state="COMPLETED"):
        until(lambda: self.field(job, "JobState") in ENDED)
        assert self.field(job, "JobState") == state, self.log(job)
        return self.log(job)

    def answers(self, job):
        log = self.finish(job)
        return json.JSONDecoder().raw_decode(log, log.index("{"))[0]

    def await_checkpoint(self, pattern):
        until(lambda: list(self.folder.glob(pattern + "/checkpoint")))

    def warn_and_restart(self, job):
        """Sends the warning that comes before the time limit, then skips the two minutes that a requeued job waits."""
        self.text("scancel", "--batch", "--signal=USR1", job)
        until(lambda: self.field(job, "JobState") in ENDED | {"PENDING"})
        assert self.field(job, "Restarts") == "1"
        self.text("scontrol", "update", f"jobid={job}", "StartTime=now+2")  # at once, its credential is refused


@pytest.fixture(scope="module")
def daemons(needs):
    needs("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter", namespaces=True)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        with subprocess.Popen([HERE / "private-slurm", folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdout.readline() == b"ready\n"
            yield child, f"{folder}/slurm.conf"


@pytest.fixture
def slurm(daemons, sf):
    cluster = Slurm(*daemons, sf)
    yield cluster
    cluster.run("scancel", "--me")
    for log in [*sf.folder.rglob("slurm-*.out"), *sf.folder.rglob("*.parts-*/*.log")]:
        print(f"--- {log.name}\n{log.read_text()}")


@pytest.fixture
def files(tmp_path):
    """Five files of 30,000 rows in all, with 100 distinct values."""
    for number in range(5):
        np.save(tmp_path / f"run {number}.npy", np.arange(2000 * (number + 1)) % (20 * (number + 1)))
    return "run *.npy"


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """A small file that takes seconds to scan: one compressed chunk, stored many times."""
    path = tmp_path_factory.mktemp("slow") / "slow.h5"
    values = np.random.default_rng(1).integers(0, 200, 1000)
    with h5py.File(path, "w") as file:
        data = file.create_dataset("x", (2000 * 100_000,), "i8", chunks=(100_000,), compression="gzip", shuffle=True)
        data[:100_000] = np.tile(values, 100)
        _, chunk = data.id.read_direct_chunk((0,))
        for first in range(100_000, len(data), 100_000):
            data.id.write_direct_chunk((first,), chunk)
        return path, len(data), len(set(values))


def totals(answers):
    (column,) = answers["columns"]
    return column["rows"], column["distinct"]["estimate"]


def wrap_srun(slurm, cases):
    srun = slurm.folder / "bin/srun"
    srun.parent.mkdir()
    srun.write_text(f'#!/bin/sh\ncase $1 in {cases} *) exec {shutil.which("srun")} "$@" ;; esac\n')
    srun.chmod(0o755)
    slurm.env["PATH"] = f"{srun.parent}:{slurm.env['PATH']}"


def test_plain_srun_gets_one_message_and_no_result(slurm, files):
    done = slurm.run("srun", "-N2", "-n4", slurm.env["SKETCHFOLD"], "scan", files)
    assert (done.returncode, done.stdout, done.stderr.count("srun --mpi=pmix")) == (2, "", 1)


def test_scan_runs_on_all_tasks(slurm, files):
    job = slurm.submit("-N3", "--ntasks-per-node=2", SCRIPTS / "scan.sbatch", files, "--distinct", "--format=json")
    answers = slurm.answers(job)
    assert totals(answers) == (30_000, 100)
    assert (answers["job"]["ranks"], answers["job"]["hosts"]) == (6, 3)
    assert not list(slurm.folder.glob("*.checkpoint"))


def test_a_failed_scan_fails_its_job_once(slurm):
    job = slurm.submit("-n2", SCRIPTS / "scan.sbatch", "absent.h5")
    assert slurm.finish(job, "FAILED").count("absent.h5") == 1
    assert slurm.field(job, "Restarts") == "0"


def test_a_launch_that_fails_silently_fails_its_job(slurm, files):
    wrap_srun(slurm, "--mpi=pmix) exit 0 ;;")
    slurm.finish(slurm.submit("-n2", SCRIPTS / "scan.sbatch", files), "FAILED")


def test_installed_scripts_find_their_program(slurm, files):
    prefix = slurm.folder / "my prefix"
    scripts = shutil.copytree(SCRIPTS, prefix / "share/sketchfold/slurm")
    (prefix / "bin").mkdir()
    (prefix / "bin/sketchfold").symlink_to(slurm.env.pop("SKETCHFOLD"))
    job = slurm.submit("-n2", os.path.relpath(scripts / "scan.sbatch", slurm.folder), files, "--format=json",
                       "--checkpoint", "my own")
    assert totals(slurm.answers(job)) == (30_000, 100)


def test_scripts_find_each_other_from_another_folder(slurm, files):
    shutil.copytree(SCRIPTS, slurm.folder / "slurm")
    (slurm.folder / "work/slurm").mkdir(parents=True)
    (slurm.folder / "work/slurm/sketchfold-common.sh").write_text("exit 9")
    slurm.env["SQUEUE_PARTITION"] = "another"
    job = slurm.submit("-n2", "-D", "work", "slurm/scan.sbatch", f"../{files}", "--format=json")
    assert totals(slurm.answers(job)) == (30_000, 100)


def test_a_short_job_uses_most_of_its_time_before_it_requeues(slurm):
    endless = slurm.folder / "endless"
    endless.write_text(f'#!/bin/sh\n[ "$1" = scan ] || exec {slurm.env["SKETCHFOLD"]} "$@"\n'
                       "trap 'date +%s >warned; exit 75' USR1\nwhile :; do sleep 0.2; done\n")
    endless.chmod(0o755)
    slurm.env.update(SKETCHFOLD=str(endless), SLURM_TIME_FORMAT="%s")
    job = slurm.submit("-t1", SCRIPTS / "scan.sbatch")
    until(lambda: slurm.field(job, "JobState") == "RUNNING")
    start = int(slurm.field(job, "StartTime"))
    until(lambda: slurm.field(job, "Restarts") == "1")
    assert 45 <= int((slurm.folder / "warned").read_text()) - start < 60


@pytest.fixture(scope="module")
def mpich(needs, tmp_path_factory):
    """MPICH's programs, and sketchfold built with it. SKETCHFOLD_MPICH is its prefix."""
    programs = Path(os.environ.get("SKETCHFOLD_MPICH", "SKETCHFOLD_MPICH"), "bin")
    needs(str(programs / "mpiexec.hydra"))
    build = tmp_path_factory.mktemp("mpich")
    for words in (["-S", SCRIPTS.parent, "-B", build, f"-DMPI_C_COMPILER={programs}/mpicc", "-DSKETCHFOLD_TESTS=OFF",
                   f"-DCMAKE_BUILD_RPATH={programs.parent}/lib"],
                  ["--build", build, "--target", "sketchfold", "--parallel", "2"]):
        subprocess.run(["cmake", *words], env={**os.environ, "MPICH_CC": "cc"}, check=True)
    return programs, build / "sketchfold"


def test_an_mpich_build_is_started_in_its_own_way(slurm, mpich, slow):
    path, rows, distinct = slow
    slurm.env["SKETCHFOLD"] = str(mpich[1])
    job = slurm.submit("-N2", "-n2", SCRIPTS / "scan.sbatch", path, "--checkpoint-every=0.05", "--format=json")
    slurm.await_checkpoint(f"sketchfold-{job}.checkpoint")
    slurm.warn_and_restart(job)
    answers = slurm.answers(job)
    assert (totals(answers), answers["job"]["ranks"]) == ((rows, distinct), 2)


@pytest.mark.parametrize("way", [[], ["-pmi-port"]])
def test_mpiexec_starts_one_job_or_none(slurm, mpich, files, way):
    programs, program = mpich
    launcher = programs / "mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", *way, "-n", 3
    answers = json.loads(slurm.text(*launcher, program, "scan", files, "--format=json"))
    assert (totals(answers), answers["job"]["ranks"]) == ((30_000, 100), 3)
    foreign = slurm.run(*launcher, slurm.env["SKETCHFOLD"], "scan", files)
    assert foreign.returncode and "rows" not in foreign.stdout and "MPI cannot join" in foreign.stderr


@pytest.mark.parametrize("pmix", [True, False])
def test_scan_requeues_itself_and_resumes(slurm, slow, pmix):
    path, rows, distinct = slow
    if not pmix:
        wrap_srun(slurm, "--mpi=list) echo none ;; --mpi=pmix) exit 1 ;;")
    job = slurm.submit("-N2", "-n2", SCRIPTS / "scan.sbatch", path, "--checkpoint-every=0.05", "--format=json")
    slurm.await_checkpoint(f"sketchfold-{job}.checkpoint")
    slurm.warn_and_restart(job)
    answers = slurm.answers(job)
    assert totals(answers) == (rows, distinct)
    assert answers["job"]["ranks"] == 2 and 0 < answers["job"]["bytes_read"] < path.stat().st_size
    assert "requeuing" in slurm.log(job)


def test_answers_for_each_cell_survive_a_requeue(slurm):
    steps, times = np.random.default_rng(2).integers(0, 200, (50, 20, 30)).astype("f4"), 6000
    with h5py.File(slurm.folder / "grid.h5", "w") as file:
        data = file.create_dataset("x", (50 * times, 20, 30), "f4", chunks=steps.shape, compression="gzip")
        data[:50] = steps
        _, chunk = data.id.read_direct_chunk((0, 0, 0))
        for first in range(50, len(data), 50):
            data.id.write_direct_chunk((first, 0, 0), chunk)
    job = slurm.submit("-N2", "-n2", SCRIPTS / "scan.sbatch", "grid.h5", "--over=0", "--stats", "--quantiles=0.5",
                       "--checkpoint-every=0.05", "--answers=cells.nc")
    slurm.await_checkpoint(f"sketchfold-{job}.checkpoint")
    slurm.warn_and_restart(job)
    assert "resuming from a checkpoint" in slurm.finish(job)
    with h5py.File(slurm.folder / "cells.nc") as cells:
        assert (cells["x_rows"][:] == 50 * times).all()
        np.testing.assert_array_equal(cells["x_sum"], times * steps.sum(0, "f8"))
        median = np.sort(steps, 0)[24]
        assert np.mean((cells["x_quantile_lower"][0] <= median) & (median <= cells["x_quantile_upper"][0])) > 0.9


def test_a_cancelled_scan_stays_cancelled_and_can_be_resumed(slurm, slow, sf):
    path, rows, distinct = slow
    job = slurm.submit("-n2", SCRIPTS / "scan.sbatch", path, "--checkpoint-every=0.05")
    slurm.await_checkpoint(f"sketchfold-{job}.checkpoint")
    slurm.text("scancel", job)
    checkpoint = re.search(r"--checkpoint (\S+) resumes", slurm.finish(job, "CANCELLED"))[1]
    assert slurm.field(job, "Restarts") == "0"
    assert totals(sf.json("scan", path, "--checkpoint", checkpoint)) == (rows, distinct)


def test_an_array_is_merged_and_asked_the_same_questions(slurm, files, sf):
    merge = slurm.text(SCRIPTS / "submit-array", "--parts", 3, "-n2", "--", "--dis", files, "--seed", 5,
                       "--quant", "0.25", "--form=json", "--outp", "all.sk")
    answers = slurm.answers(merge)
    assert totals(answers) == totals(sf.json("show", "all.sk")) == (30_000, 100)
    assert [item["rank"] for item in answers["columns"][0]["quantiles"]["items"]] == [0.25]
    assert len(list(slurm.folder.glob("all.sk.parts-*/*.sk"))) == 3


def test_an_array_on_named_nodes_gets_its_merge(slurm, files, sf):
    slurm.finish(slurm.text(SCRIPTS / "submit-array", "--parts=2", "-w", "n1,n2", "--", files, "-o", "it's all.sk"))
    assert totals(sf.json("show", "it's all.sk")) == (30_000, 100)


def test_a_failed_task_leaves_no_result_and_can_be_redone(slurm, files, sf):
    victim = slurm.folder / "run 4.npy"
    whole = victim.read_bytes()
    merge = slurm.text(SCRIPTS / "submit-array", "--parts=2", "--hold", "--", files, "-o", "all.sk")
    victim.write_bytes(whole[:-8])
    slurm.text("scontrol", "release", "name=sketchfold-part")
    slurm.text("scontrol", "release", merge)
    log = slurm.finish(merge, "FAILED")
    assert "these parts failed: 0." in log and not (slurm.folder / "all.sk").exists()

    victim.write_bytes(whole)
    for command in re.findall(r"^  sbatch (.*)", log, re.MULTILINE):
        slurm.text("bash", "-c", f"sbatch --wait {command}")
    assert totals(sf.json("show", "all.sk")) == (30_000, 100)


def test_the_merge_waits_for_a_requeued_task(slurm, slow, sf):
    path, rows, distinct = slow
    with h5py.File(slurm.folder / "small.h5", "w") as file:
        file["x"] = [-1]
    done = slurm.run(SCRIPTS / "submit-array", "--", path, "small.h5", "--checkpoint-every=0.05", "-o", "all.sk")
    slurm.await_checkpoint("all.sk.parts-*/0.checkpoint")
    slurm.warn_and_restart(re.search(r"job (\d+) scans", done.stderr)[1] + "_0")
    slurm.finish(done.stdout.strip())
    assert totals(sf.json("show", "all.sk")) == (rows + 1, distinct + 1)


@pytest.mark.parametrize("words, message", [
    (["run 0.npy"], "-o OUT.sk"),
    (["run 0.npy", "-o", "old.sk"], "would pass for the result"),
    (["none*.npy", "-o", "all.sk"], "none*.npy"),
    (["--distinct", "-o", "all.sk"], "name at least one input"),
    (["run 0.npy", "--distnict", "-o", "all.sk"], "did you mean --distinct?"),
    (["run *.npy", "./run 3.npy", "-o", "all.sk"], "twice"),
    (["run 0.npy", "-c", "absent", "-o", "all.sk"], "absent"),
    (["run 0.npy", "--top=3", "--exa", "-o", "all.sk"], "use scan.sbatch"),
])
def test_a_wrong_array_is_not_submitted(slurm, files, sf, words, message):
    sf.text("scan", files, "-o", "old.sk")
    done = slurm.run(SCRIPTS / "submit-array", "--", *words)
    assert done.returncode == 2 and message in done.stderr
    assert not list(slurm.folder.glob("*.parts-*"))


def test_scaling_writes_both_curves(slurm):
    needed = [name for name in slurm.env if name.startswith(("OMPI_", "HWLOC_", "SKETCHFOLD", "SLURM_CONF"))]
    export = "--export=" + ",".join([*needed, "SKETCHFOLD_ROWS=1000"])
    job = slurm.submit("-N2", "-n3", export, SCRIPTS / "scaling.sbatch", "--distinct")
    slurm.finish(job)
    rows = list(csv.DictReader((slurm.folder / f"scaling-{job}.csv").read_text().splitlines()))
    assert [(row["scaling"], int(row["ranks"]), int(row["bytes_read"])) for row in rows] == [
        (kind, ranks, 8000 * (3 if kind == "strong" else ranks)) for ranks in (1, 2, 3) for kind in ("strong", "weak")]
    assert not list(slurm.folder.glob("scaling-*.data-*"))


def test_experiments_run_on_all_tasks(slurm):
    job = slurm.submit("-N2", "-n2", SCRIPTS / "experiments.sbatch", "--quick", "shuffle")
    slurm.finish(job)
    rows = csv.DictReader((slurm.folder / f"experiments-{job}/shuffle.csv").read_text().splitlines())
    assert {row["ranks"] for row in rows} == {"1", "2"}
