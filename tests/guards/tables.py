"""The data and the calls behind tests/guards/format-N. As a script, it writes that folder with the given program."""
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

SIZES = ("--error", "0.05")
FORMAT_1 = {
    "columns": ("-c", "/x", "-c", "/f", "-c", "/site"),
    "missing": ("-c", "/x", "--missing", "3"),
    "text-key": ("-c", "/x", "--group-by", "/site", "--where", "/x >= 2"),
    "float32-key": ("-c", "/x", "--group-by", "/f"),
    "per-file": ("-c", "/x", "--per-file"),
    "weight": ("-c", "/f", "--weight", "/x"),
}
FORMAT_2 = {
    **FORMAT_1,
    "two-keys": ("-c", "/x", "--group-by", "site,bin(x, 4)", "--weight", "x / 2"),
    "derived": ("--let", "y = 2 * x", "-c", "y", "--histogram", "0:16:4", "--stats"),
    "cells": ("-c", "/grid", "--over", "time"),
    "time-key": ("-c", "/grid", "--group-by", "date(time)"),
}
INTERRUPTED = ("scan", "long.npy", "-c", ":x", "--where", ":x >= 2", "--group-by", ":g", "--distinct", "--top", "2",
               "--checkpoint", "saved")
MODIFIED = 946684800
CALLS = {1: FORMAT_1, 2: FORMAT_2}


def write(path: Path, day: int) -> None:
    """So few different values that every answer is exact, in groups both small and large."""
    row = np.arange(1500)
    with h5py.File(path, "w") as file:
        file["x"] = (row * 7 + day) % 9
        file["f"] = np.where(row % 50 == 0, np.nan, (row % 3 + day) / 10).astype("f4")
        file["site"] = np.array([b"oslo", b"oslo", b"paris", b"oslo", b"rome"])[(row + day) % 5]
        grid = file.create_dataset("grid", data=(row[:24].reshape(4, 2, 3) + day).astype("f4"))
        grid.attrs["units"] = "K"
        for axis, (name, values) in enumerate({"time": np.arange(4) + 4 * day, "lat": [-7.5, 7.5]}.items()):
            file.create_dataset(name, data=values).make_scale(name)
            grid.dims[axis].attach_scale(file[name])
        file["time"].attrs.update(units="days since 2001-01-01", calendar="noleap")


def write_long(path: Path) -> None:
    """Long enough to be interrupted, and different all along, so that a lost stretch shows."""
    rows = np.zeros(8_000_000, [("x", "u1"), ("g", "u1")])
    rows["x"], rows["g"] = np.sqrt(np.arange(len(rows))) // 20, np.arange(len(rows)) % 3
    np.save(path, rows)
    os.utime(path, (MODIFIED, MODIFIED))


def interrupt(program: str, scratch: Path) -> bytes:
    write_long(scratch / "long.npy")
    checkpoint = scratch / "saved/checkpoint"
    with subprocess.Popen([program, *INTERRUPTED, "--checkpoint-every", "0.001"], cwd=scratch) as scan:
        while not checkpoint.exists() and scan.poll() is None:
            time.sleep(0.001)
        scan.send_signal(signal.SIGUSR1)
    return checkpoint.read_bytes()


def main(program: str, version: int, scratch: Path) -> None:
    guards = Path(__file__).resolve().with_name(f"format-{version}")
    guards.mkdir(exist_ok=True)
    write(scratch / "day.h5", 0)
    os.utime(scratch / "day.h5", (MODIFIED, MODIFIED))
    for name, call in CALLS[version].items():
        subprocess.run([program, "scan", "day.h5", *call, *SIZES, "-o", guards / f"{name}.sk"], cwd=scratch, check=True,
                       stdout=subprocess.DEVNULL)
    (guards / "checkpoint").write_bytes(interrupt(program, scratch))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
