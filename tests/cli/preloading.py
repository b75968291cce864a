"""Runs the program with faults.c preloaded."""
import os
import subprocess
from pathlib import Path


def preload(sf, **variables):
    library = sf.folder.parent / "faults.so"
    if not library.exists():
        subprocess.check_call([os.environ.get("CC", "cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                               Path(__file__).with_name("faults.c"), "-ldl"])
    sf.env.update(LD_PRELOAD=str(library), SKETCHFOLD_MMAP="0", **variables,
                  ASAN_OPTIONS=sf.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0")


STORAGE = ["mapped", "read", "slow"]


def use_storage(sf, kind):
    sf.env["SKETCHFOLD_MMAP"] = str(int(kind == "mapped"))
    if kind == "slow":
        preload(sf, FAULT_SLOW="1")


def at_each_read(sf, ending, fault, *words, before=lambda: None):
    """Runs a scan with the fault at the first read of a file, then at the second, and so on."""
    preload(sf, FAULT_FILE=ending, FAULT=str(fault))
    sf.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # The HDF5 library leaks when it fails.
    mark, runs = sf.folder / "fault-happened", []
    while True:
        before()
        sf.env["FAULT_AT"] = str(len(runs) + 1)
        done = sf.run("scan", *words)
        if not mark.exists():
            assert runs and done.returncode == 0, done.stderr
            return runs
        mark.unlink()
        runs.append(done)
        assert len(runs) < 100
