import csv
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
QUICK = {
    "distinct": "--error 0.05 --rows 100,20k",
    "sets": "--error 0.05 --rows 10k --share 0.5,0.01",
    "frequency": "--error 0.02 --rows 10k --skew 1.2",
    "quantiles": "--error 0.05 --rows 10k",
    "filters": "--error 0.02 --rows 5k",
    "in-table": "--rows 3k",
}


def measure(sf, words, ranks=0):
    return sf.json("experiment", *words.split(), ranks=ranks)["points"]


def untimed_csv(sf, *words, ranks=0):
    sf.text("experiment", *words, "-o", "out.csv", ranks=ranks)
    with open(sf.folder / "out.csv") as file:
        return [{key: cell for key, cell in row.items() if "_ns" not in key and not key.startswith("time_")}
                for row in csv.DictReader(file)]


@pytest.fixture
def own(sf):
    random = np.random.default_rng(1)
    with h5py.File(sf.folder / "own.h5", "w") as file:
        file["small"] = random.zipf(1.5, 6000).astype("u1")
        file["real"] = np.where(np.arange(6000) % 3 == 0, np.nan, random.normal(size=6000))
        file["text"] = np.array([f"name {key}" for key in random.zipf(1.2, 6000)], "S32")
        file["nothing"] = np.full(10, np.nan)
    return sf


@pytest.mark.parametrize("name", QUICK)
def test_the_csv_depends_on_the_seed_and_not_on_the_ranks(sf, name):
    words = [name, *QUICK[name].split(), "--trials", 4, "--parts", 3]
    alone = untimed_csv(sf, *words)
    assert len(alone) > 1
    assert untimed_csv(sf, *words, ranks=3) == alone
    assert untimed_csv(sf, *words, "--seed", 5) != alone


def test_distinct_errors_agree_with_theory(sf):
    for point in measure(sf, "distinct --error 0.1 --trials 200"):
        assert point["rse"] == pytest.approx(point["theory_rse"], rel=0.2), point
        assert point["rse_lower"] < point["rse"] < point["rse_upper"]
        assert point["mvp"] == pytest.approx(8 * point["bytes"] * point["rse"] ** 2, rel=0.1)


def test_sets_are_exact_while_the_sketches_are(sf):
    points = measure(sf, "sets --rows 200 --share 0.5,0.03,1 --trials 2")
    assert [point["rse"] for point in points] == [0] * 12


def test_inclusion_exclusion_loses_a_small_result(sf):
    theta, hll = measure(sf, "sets --sketch theta --sketch hll --error 0.03 --rows 30k --share 0.01 --trials 30")
    assert 3 * theta["rse"] < hll["rse"]


def test_quantiles_are_scored_against_the_truth(sf):
    (exact,) = measure(sf, "quantiles --sketch kll --error 0.01 --rows 200 --trials 2")
    (rough,) = measure(sf, "quantiles --sketch kll --error 0.05 --rows 50k --trials 4")
    assert exact["worst_error"] < 1e-12
    assert 0.002 < rough["worst_error"] < 0.05


def test_counts_are_scored_against_the_truth(sf):
    (point,) = measure(sf, "frequency --sketch misra-gries --error 0.01 --rows 50k --skew 1 --trials 2")
    assert 0 < point["worst_error"] <= 0.01
    assert point["heavy_found"] == point["within"] == 1
    assert 0.05 < point["recall"] < 1


def test_the_reference_table_scales(sf):
    exact, *blooms, _ = measure(sf, "in-table --rows 150k --trials 2")
    assert (exact["passed"], exact["fp"], exact["time_saved"]) == (0.4, 0, 0)
    assert [point["fp"] for point in blooms] == pytest.approx([0.465, 0.278, 0.0796, 0.0433, 0.0306, 0.024], rel=0.06)


@pytest.mark.parametrize("name, column", [
    ("distinct", "/text"), ("sets", "/real"), ("frequency", "/text"), ("quantiles", "/small"), ("filters", "/real")])
def test_a_column_gives_the_same_on_any_ranks(own, name, column):
    words = [name, "own.h5", "-c", column, "--error", 0.05, "--trials", 3]
    alone = untimed_csv(own, *words)
    assert {row["rows"] for row in alone} == {"4000" if column == "/real" else "6000"}
    assert untimed_csv(own, *words, ranks=2) == alone


def test_the_truth_about_a_column(own):
    assert {point["rse"] for point in measure(own, "distinct own.h5 -c /small --trials 2")} == {0}
    short, whole = measure(own, "quantiles own.h5 -c /real --sketch kll --error 0.05 --rows 100,1M --trials 2")
    assert (short["rows"], whole["rows"]) == (100, 4000)
    assert short["worst_error"] < 1e-12 < whole["worst_error"] < 0.05


@pytest.mark.parametrize("words, status, message", [
    ("quantile", 2, "did you mean quantiles"),
    ("distinct --sketch kll", 2, "does not measure"),
    ("distinct --sketch cpc --error 0.4", 2, "error of cpc"),
    ("distinct --error 0.4", 2, "can be sized"),
    ("distinct --rows 1,x", 2, "--rows"),
    ("distinct -c /small", 2, "input file"),
    ("distinct own.h5", 2, "one column"),
    ("distinct own.h5 -c /nothing", 1, "no values"),
    ("distinct o*.h5 -c /small -o own.h5", 1, "own.h5"),
    ("distinct -o nowhere/out.csv", 1, "nowhere/out.csv"),
    ("frequency own.h5 -c /small --skew 1", 2, "--skew"),
    ("in-table own.h5", 2, "no input"),
])
def test_refusals(own, words, status, message):
    assert message in own.error("experiment", *words.split(), status=status)


def test_a_failed_trial_ends_every_rank(own):
    assert "needs numbers" in own.error("experiment", "quantiles", "own.h5", "-c", "/text", ranks=3)


def test_reproduce_draws_every_figure(sf):
    if subprocess.run([SCRIPTS / "find-python", "matplotlib"]).returncode:
        pytest.skip("drawing the figures needs matplotlib")
    env = {**sf.env, "SKETCHFOLD": sf.command()[0], "LAUNCHER": "mpirun -n 2",
           "SKETCHFOLD_DATASKETCHES_PYTHON": sys.executable}
    subprocess.run([SCRIPTS / "reproduce", "--quick", "-o", "run"], cwd=sf.folder, env=env, timeout=600, check=True)
    page = (sf.folder / "run/experiments.md").read_text()
    assert "not measured" not in page and "| Count-Min: 1% at 99% in 11 kB | 100% of values" in page
    assert len(list(sf.folder.glob("run/*.svg"))) == 10

    sf.text("generate", "zipf", "--rows", "5k", "-o", "own.h5")
    subprocess.run([SCRIPTS / "reproduce", "--quick", "--pdf", "--data", "own.h5", "-c", "/data", "frequency"],
                   cwd=sf.folder, env=env, timeout=600, check=True)
    figure = (sf.folder / "experiments/frequency.svg").read_text()
    assert "own.h5 /data" in figure and "misra-gries" in figure and "nan" not in figure.replace("dominant", "")
    assert (sf.folder / "experiments/frequency.pdf").read_bytes().startswith(b"%PDF")
