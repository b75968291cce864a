"""Whole builds of the last commit, outside the checkout. They take minutes, so only CI runs them unasked."""
import json
import os
import runpy
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MPI_ENV = runpy.run_path(str(ROOT / "tests/conftest.py"))["MPI_ENV"]


class Workshop:
    """A folder with a fresh clone in source/, which builds in build/ and installs in prefix/."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {key: value for key, value in {**os.environ, **MPI_ENV}.items() if key != "SKETCHFOLD"}
        self.prefix = folder / "prefix"
        self.run("git", "clone", "-q", ROOT.as_uri(), "source")

    def run(self, *words, cwd="."):
        done = subprocess.run(list(map(str, words)), cwd=self.folder / cwd, env=self.env, timeout=3000,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

    def build(self, *options, target="all"):
        self.run("cmake", "-S", "source", "-B", "build", "-DSKETCHFOLD_WERROR=ON", *options)
        self.run("cmake", "--build", "build", "--target", target, "--parallel", self.env.get("JOBS", os.cpu_count()))

    def install(self):
        self.run("cmake", "--install", "build", "--prefix", self.prefix)

    def check_main_job(self, program):
        self.run(program, "generate", "permutation", "--rows", 300000, "--chunk", 10000, "--gzip", 1, "-o", "data.h5")
        said = json.loads(self.run("mpirun", "-n", 3, program, "scan", "data.h5", "--format", "json"))
        (column,) = said["columns"]
        assert (said["job"]["ranks"], column["rows"], column["max"]) == (3, 300000, 299999)
        assert column["distinct"]["estimate"] == pytest.approx(300000, rel=0.04)
        for item in column["quantiles"]["items"]:
            assert item["value"] == pytest.approx(300000 * item["rank"], abs=1500)


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    if os.environ.get("SKETCHFOLD_PACKAGE_TESTS") != "1":
        pytest.skip("whole builds run only with SKETCHFOLD_PACKAGE_TESTS=1")
    return Workshop(tmp_path_factory.mktemp("package"))
