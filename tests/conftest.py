"""Runs the built program, alone or under mpirun, always with a time-out."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

BINARY = os.environ.get("SKETCHFOLD", str(Path(__file__).resolve().parents[1] / "build/sketchfold"))
MPI_ENV = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none", "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0", "HWLOC_COMPONENTS": "-gl,-opencl",
    "OMPI_MCA_orte_execute_quiet": "1",
}


class Program:
    """Calls run in the test's own folder. ranks=0 means no launcher."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, **MPI_ENV}

    def command(self, *words, ranks=0):
        launcher = ["mpirun", "-n", str(ranks)] if ranks else []
        return [*launcher, BINARY, *map(str, words)]

    @staticmethod
    def skip_if_unsupported(said):
        if "has no libmurmurhash" in said:
            pytest.skip("built without libmurmurhash")

    def run(self, *words, ranks=0, timeout=120, **options):
        done = subprocess.run(self.command(*words, ranks=ranks), cwd=self.folder, env=self.env, timeout=timeout,
                              stdin=subprocess.DEVNULL, capture_output=True, errors="surrogateescape", **options)
        self.skip_if_unsupported(done.stderr)
        if ranks:  # Open MPI 5 reports a rank's exit status in a box that no setting turns off.
            done.stderr = re.sub(r"(?ms)^-{70,}\n.*?^-{70,}\n", "", done.stderr)
        return done

    def text(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.text(*words, "--format", "json", **options))

    def column(self, *words, **options):
        (column,) = self.json(*words, **options)["columns"]
        return column

    def error(self, *words, status=1, **options):
        """The one line that a refused call prints."""
        done = self.run(*words, **options)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr


@pytest.fixture
def sf(tmp_path):
    return Program(tmp_path)
