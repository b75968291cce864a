"""Tests of the installed package. Each runs in a folder of its own."""
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

MPI_ENV = runpy.run_path(str(Path(__file__).resolve().parents[2] / "tests/conftest.py"))["MPI_ENV"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def python():
    """Runs another Python, alone or under mpirun, and returns what it printed."""
    def run(*words, ranks=0, status=0):
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        done = subprocess.run([*launcher, sys.executable, *map(str, words)], env={**os.environ, **MPI_ENV},
                              timeout=120, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
