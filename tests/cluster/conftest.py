"""Private clusters. A test skips where one cannot be had, unless SKETCHFOLD_REQUIRE_CLUSTER is set."""
import os
import re
import shutil
import subprocess

import pytest
from _pytest.runner import runtestprotocol

# Under srun, Open MPI 4.1's TCP transport now and then crashes before any code of ours has run (docs/slurm.md).
KNOWN_CRASH = re.compile(r"Signal: Segmentation fault(?:.*\n){1,40}?.*\((?:ompi_mpi_init|P?MPI_Init)\+")


def pytest_runtest_protocol(item, nextitem):
    """Tries a test again only if its output shows that crash, so that no race of ours is hidden."""
    for tries_left in (2, 1, 0):
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        output = "".join(report.longreprtext + report.capstdout for report in reports)
        if not (tries_left and any(report.failed for report in reports) and KNOWN_CRASH.search(output)):
            break
        item.config.get_terminal_writer().line(f"\n{item.name}: a crash in MPI_Init; trying again")
        item._report_sections.clear()
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    return True


def require(*programs, namespaces=False):
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        reason = "needs " + ", ".join(missing)
    elif namespaces and subprocess.run("unshare --net --pid --fork --mount-proc true", shell=True,
                                       capture_output=True).returncode:
        reason = "needs root, with the right to make namespaces"
    else:
        return
    if os.environ.get("SKETCHFOLD_REQUIRE_CLUSTER"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def needs():
    return require
