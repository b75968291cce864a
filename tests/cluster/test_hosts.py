"""Several hosts over TCP, and many ranks in SimGrid."""
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
QUESTION = ["--sketch", "hll:error=0.003", "--format", "json"]


def output(*words, folder):
    done = subprocess.run([*map(str, words)], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=900)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def alone(sf):
    np.save(sf.folder / "keys.npy", np.arange(4_000_000))
    return sf.column("scan", "keys.npy", *QUESTION[:2])["distinct"]


@pytest.mark.parametrize("slots, placement", [("2,2,2,2", "slot"), ("2,2,2,2", "node"), ("1,3,2", "node")])
def test_one_sketch_leaves_each_host_whatever_the_placement(needs, sf, alone, slots, placement):
    needs("ip", "mpirun", namespaces=True)

    def run(*words):
        text = output(HERE / "on-hosts", "sent", slots, "--map-by", placement, *sf.command(*words), folder=sf.folder)
        return text, np.loadtxt(sf.folder / "sent")

    _, empty = run("--version")
    text, sent = run("scan", "keys.npy", *QUESTION)
    answers = json.loads(text)
    assert answers["columns"][0]["distinct"] == alone
    assert answers["job"]["hosts"] == len(sent)
    sketches = (sent - empty) / alone["bytes"]
    assert sketches[0] < 0.5 and all(0.8 < count < 1.5 for count in sketches[1:]), sketches


def test_simulated_ranks_agree_with_one(needs, sf, alone):
    needs("smpicc", "smpirun", "cmake", "make")
    build = Path(sf.command()[0]).parent / "simgrid"
    answers = json.loads(output(HERE / "simulate", build, 200, "scan", "keys.npy", *QUESTION, folder=sf.folder))
    assert answers["columns"][0]["distinct"] == alone
    assert [answers["job"][key] for key in ("ranks", "hosts", "merge_rounds")] == [200, 200, 8]
