"""Private clusters. A test skips where one cannot be had, unless SKETCHFOLD_REQUIRE_CLUSTER is set."""
import os
import shutil
import subprocess

import pytest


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
