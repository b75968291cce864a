"""The suites that time storage: the formats, slow reads and a cold cache."""
import ctypes.util
import json
import os
import struct
import subprocess
from pathlib import Path
from typing import Callable
from unittest import mock

import h5py
import numpy as np

from benchmark import data
from benchmark.harness import Array, Columns, Harness, figure, head, row

CHUNK = 131_072


def write_netcdf3(path: Path, columns: Columns, record: int) -> None:
    """Version 2, of float32 variables that have `record` values in each record."""
    def name(text: str) -> bytes:
        return struct.pack(">i", len(text)) + text.encode().ljust(4, b"\0")

    def header(start: int) -> bytes:
        variables = [name(key) + struct.pack(">7iq", 2, 0, 1, 0, 0, 5, 4 * record, start + 4 * record * i)
                     for i, key in enumerate(columns)]
        return (b"CDF\2" + struct.pack(">3i", len(table), 10, 2) + name("t") + bytes(4) + name("n")
                + struct.pack(">5i", record, 0, 0, 11, len(columns)) + b"".join(variables))

    table = np.stack([values[:len(values) // record * record].reshape(-1, record) for values in columns.values()], 1)
    path.write_bytes(header(len(header(0))) + table.astype(">f4").tobytes())


def write_zarr(path: Path, values: Array, blosc: bool) -> None:
    library = ctypes.CDLL(ctypes.util.find_library("blosc"))
    path.mkdir()
    (path / ".zarray").write_text(json.dumps({
        "zarr_format": 2, "shape": values.shape, "chunks": [CHUNK], "dtype": values.dtype.str, "order": "C",
        "fill_value": 0, "filters": None, "compressor": {"id": "blosc"} if blosc else None}))
    room, size = ctypes.create_string_buffer(CHUNK * values.itemsize + 16), ctypes.c_size_t
    for start in range(0, len(values), CHUNK):
        chunk = np.resize(values[start:start + CHUNK], CHUNK).tobytes()
        if blosc:
            length = library.blosc_compress_ctx(5, 1, size(values.itemsize), size(len(chunk)), chunk, room,
                                                size(len(room)), b"lz4", size(0), 1)
            chunk = room.raw[:length]
        (path / str(start // CHUNK)).write_bytes(chunk)


def formats(bench: Harness) -> None:
    """Nanoseconds a row on one core, for a distinct count."""
    singles = bench.random().normal(0, 100, bench.rows).astype(">f4")
    ids = bench.random().integers(0, bench.rows, bench.rows, np.uint64)
    folder = bench.folder
    inputs: dict[str, tuple[str, Callable[[], None]]] = {
        "HDF5, big-endian float32": ("t.h5 -c x", lambda: bench.write("t.h5", {"x": singles})),
        "netCDF-3, one variable": ("t.nc -c x", lambda: write_netcdf3(folder / "t.nc", {"x": singles}, 1000)),
        **{f"netCDF-3, one of two in records of {record:,}": (
            "t.nc -c x", lambda record=record: write_netcdf3(  # type: ignore[misc]
                folder / "t.nc", {"x": singles, "y": singles}, record)) for record in (64_800, 1000, 1)},
        "Zarr, uint64": ("plain.zarr", lambda: write_zarr(folder / "plain.zarr", ids, False)),
        "Zarr, uint64, Blosc with LZ4": ("blosc.zarr", lambda: write_zarr(folder / "blosc.zarr", ids, True)),
    }
    head("Input", "ns")
    for name in filter(bench.wants, inputs):
        inputs[name][1]()
        row(name, figure(bench.seconds(f"scan {inputs[name][0]} --distinct") / bench.rows * 1e9))


def write_in_turn(path: Path, values: Array) -> None:
    with h5py.File(path, "w", rdcc_nbytes=0) as file:
        columns = [file.create_dataset(name, values.shape, values.dtype, chunks=(CHUNK,)) for name in "xyz"]
        for start in range(0, len(values), CHUNK):
            for column in columns:
                column[start:start + CHUNK] = values[start:start + CHUNK]


def latency(bench: Harness) -> None:
    """Milliseconds for a distinct count on one core, read as on a network file system, and with each read delayed."""
    library = bench.folder / "slow_reads.so"
    subprocess.check_call([os.environ.get("CC", "cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                           Path(__file__).with_name("slow_reads.c"), "-ldl"])
    ids = bench.random().integers(0, bench.rows, bench.rows, np.uint64)
    gzip = {"chunks": (CHUNK,), "shuffle": True, "compression": 1}

    def write_parts() -> None:
        for i, part in enumerate(np.array_split(ids, 4)):
            bench.write(f"part{i}.h5", {"x": part}, **gzip)  # type: ignore[arg-type]

    inputs: dict[str, tuple[str, Callable[[], None]]] = {
        "contiguous": ("t.h5", lambda: bench.write("t.h5", {"x": ids})),
        "chunks of 1,000": ("t.h5", lambda: bench.write("t.h5", {"x": ids}, chunks=(1000,))),
        "chunks of 1 MB": ("t.h5", lambda: bench.write("t.h5", {"x": ids}, chunks=(CHUNK,))),
        "the same, between two other columns": ("t.h5 -c x", lambda: write_in_turn(bench.folder / "t.h5", ids)),
        "gzip": ("t.h5", lambda: bench.write("t.h5", {"x": ids}, **gzip)),  # type: ignore[arg-type]
        "gzip, in four files": ("'part*.h5'", write_parts),
        "Zarr, Blosc": ("slow.zarr", lambda: write_zarr(bench.folder / "slow.zarr", ids, True)),
    }
    head("Input", "Local", "No delay", "1 ms a read", "Ratio", "Memory, MB")
    for name in filter(bench.wants, inputs):
        inputs[name][1]()
        times = []
        for variables in {}, {"SKETCHFOLD_MMAP": "0"}, {"SKETCHFOLD_MMAP": "0", "LD_PRELOAD": str(library)}:
            with mock.patch.dict(os.environ, variables):
                jobs = [bench.job(f"scan {inputs[name][0]} --distinct") for _ in range(bench.runs)]
            times.append(min(job["seconds"]["total"] for job in jobs))
        row(name, *(figure(time * 1e3) for time in times), f"{times[2] / times[1]:.2f}",
            figure(jobs[0]["peak_memory"] / 1e6))


def cold(bench: Harness) -> None:
    """Megabytes a second from the disk, with the file dropped from the page cache before each run."""
    path = bench.folder / "t.h5"

    def speed(command: list[str]) -> str:
        times = []
        for _ in range(bench.runs):
            with open(path, "rb") as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            times.append(bench.best(lambda: subprocess.run(command, capture_output=True, check=True), 1))
        return figure(path.stat().st_size / min(times) / 1e6)

    head("Input", "`dd bs=1M`", "sketchfold", "sketchfold, `SKETCHFOLD_MMAP=0`")
    for name, chunks in ("contiguous", None), ("chunks of 1 MB", (CHUNK,)):
        if bench.wants(name):
            bench.write(path.name, {"x": data.random_ids(bench.random(), 2 * bench.rows)}, chunks=chunks)
            scan = bench.command(f"scan {path} --distinct")
            row(name, speed(["dd", f"if={path}", "of=/dev/null", "bs=1M"]), speed(scan),
                speed(["env", "SKETCHFOLD_MMAP=0", *scan]))
