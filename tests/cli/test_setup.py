"""scripts/setup among stand-ins for the tools that would change the machine or build."""
import os
import subprocess
from pathlib import Path

SETUP = Path(__file__).resolve().parents[2] / "scripts/setup"


def run_setup(folder, pkg_config):
    """The MPI here is a module's, as far as the script can tell. Gives the result, and the tools that were called."""
    tools = {"mpicc": "", "mpirun": "", "pkg-config": pkg_config}
    tools |= {name: f"echo {name} >>'{folder}/calls'" for name in ("apt-get", "sudo", "cmake")}
    for name, body in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    (folder / "calls").touch()
    env = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "BUILD_DIR": str(folder / "build"),
           "CC": str(folder / "mpicc")}
    done = subprocess.run([SETUP], env=env, capture_output=True, text=True, timeout=120)
    return done, (folder / "calls").read_text().split()


def test_nothing_is_installed_beside_modules(tmp_path):
    done, calls = run_setup(tmp_path, "")
    assert (done.returncode, calls) == (0, ["cmake", "cmake"]), done.stderr


def test_what_is_missing_is_named(tmp_path):
    done, calls = run_setup(tmp_path, '[ "$2" != json-c ]')
    assert (done.returncode, calls) == (1, [])
    assert done.stderr.count("Missing:") == 1 and "Missing: json-c" in done.stderr and "libjson-c-dev" in done.stderr
