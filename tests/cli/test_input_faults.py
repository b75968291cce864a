"""Files that are damaged, unfinished or changing, and a machine that fails while they are read."""
import errno
import json
import os
import resource
import struct
import subprocess
import sys
import zlib
from collections import Counter

import h5py
import numpy as np
import pytest
from preloading import at_each_read
from tallies import counted, scanned_one, through_library

VALUES = np.random.default_rng(1).integers(1, 200, 40_000, "i4")


@pytest.mark.parametrize("number", [errno.EIO, errno.ENOMEM])
def test_no_failing_read_makes_a_sound_file_or_column_look_bad(sf, number):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("g/x", data=VALUES, chunks=(20_000,), compression="gzip").attrs["_FillValue"] = VALUES[0]
        file["words"] = np.array(["a", "b"], h5py.string_dtype())
    np.save(sf.folder / "other.npy", [1])
    words = "f.h5", "other.npy", "--skip-bad-files", "--format", "csv"
    right = sf.text("scan", *words)
    for done in at_each_read(sf, "f.h5", number, *words):
        assert done.stdout == right or (done.returncode == 1 and "f.h5" in done.stderr and "damaged" not in done.stderr)


def test_a_lack_of_descriptors_is_not_bad_input(sf):
    for name in "ab":
        with h5py.File(sf.folder / f"{name}.h5", "w") as file:
            file["x"] = VALUES
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.update({name: h5py.ExternalLink(f"{name}.h5", "x") for name in "ab"})
    statuses = set()
    for limit in range(4, 10):
        done = sf.run("scan", "f.h5", "--where", "/a > 0", "-c", "/b", "--skip-bad-files",
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
        assert "40,000" in done.stdout if done.returncode == 0 else "open" in done.stderr and "link" not in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_a_crash_in_the_library_names_the_file(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("x", data=VALUES, chunks=(20_000,), **through_library())
    sf.text("scan", "f.h5")
    runs = at_each_read(sf, "f.h5", "abort", "f.h5")
    for done in runs[1], runs[-1]:  # While it is opened, and while its last chunk is read.
        assert done.returncode == 1 and "f.h5: reading it ended in a crash" in done.stderr


def write_pointing(folder, way):
    with h5py.File(folder / "data.h5", "w") as file:
        file["x"] = VALUES
    with h5py.File(folder / "f.h5", "w") as file:
        if way == "link":
            file["x"] = h5py.ExternalLink("data.h5", "x")
        elif way == "external":
            file.create_dataset("x", (1000,), "i4", external=[("data.h5", 4096, 4000)])
        else:
            layout = h5py.VirtualLayout(VALUES.shape, "i4")
            layout[:] = h5py.VirtualSource("data.h5", "x", VALUES.shape)
            file.create_virtual_dataset("x", layout)


@pytest.mark.parametrize("way", ["itself", "link", "external", "virtual"])
def test_a_file_that_is_rewritten_during_the_scan_is_an_error(sf, way):
    rewrite = "printf xxxx | dd of=data.h5 bs=1 seek=5000 conv=notrunc status=none; touch -d 2001-01-01 data.h5"
    name = "data.h5" if way == "itself" else "f.h5"
    runs = at_each_read(sf, name, rewrite, name, "--skip-bad-files",
                        before=lambda: write_pointing(sf.folder, way))
    # Before the file was first looked at, it is simply a newer one.
    late = runs[len(runs) * 2 // 3:]
    assert all(done.returncode == 1 and "changed while" in done.stderr and "data.h5" in done.stderr for done in late)


WRITER = """
import h5py, numpy, sys
with h5py.File("f.h5", "w", libver="latest") as file:
    x = file.create_dataset("x", (0,), "i8", chunks=(20_000,), maxshape=(None,), compression="gzip")
    file.swmr_mode = True
    while True:
        x.resize((len(x) + 1500,))
        x[-1500:] = numpy.arange(len(x) - 1500, len(x)) + 1
        x.flush()
        open("flushed", "w").close()
        if open("go").read() == "stop":
            break
"""


def test_a_file_in_swmr_mode_is_read_as_far_as_it_reached_when_planned(sf):
    for name in "go", "flushed":
        os.mkfifo(sf.folder / name)
    with subprocess.Popen([sys.executable, "-c", WRITER], cwd=sf.folder) as writer:
        try:
            (sf.folder / "flushed").read_text()
            runs = at_each_read(sf, "f.h5", ": > go; cat flushed", "f.h5", "--stats", "--format", "json")
        finally:
            (sf.folder / "go").write_text("stop")
            writer.wait(60)
    for appended, done in enumerate(runs, 1):
        assert done.returncode == 0, done.stderr
        (x,) = json.loads(done.stdout)["columns"]
        assert x["rows"] in (1500 * appended, 1500 * (appended + 1)) and (x["min"], x["max"]) == (1, x["rows"])
    assert x["rows"] == 1500 * len(runs)


@pytest.mark.parametrize("what", ["origin", "origin past the limit", "extent", "element size", "length", "no length"])
def test_one_flipped_bit_invents_no_values(sf, what):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("x", data=VALUES[:3000], chunks=(1000,))
        words = file.create_dataset("words", data=["a", "bcd"], dtype=h5py.string_dtype()).id.get_offset()
    data = bytearray((sf.folder / "f.h5").read_bytes())
    origin = data.index(struct.pack("<IIQQ", 4000, 0, 2000, 0)) + 8
    place, bit = {"origin": (origin, 1), "origin past the limit": (origin + 2, 1),
                  "extent": (data.index(struct.pack("<QQ", 3000, 3000)) + 1, 16),
                  "element size": (data.index(struct.pack("<II", 1000, 4)) + 4, 1),
                  "length": (words + 16, 2), "no length": (words, 1)}[what]
    data[place] ^= bit
    (sf.folder / "f.h5").write_bytes(data)
    assert "f.h5" in sf.error("scan", "f.h5", "-c", "/words" if "length" in what else "/x")


def test_a_file_of_a_newer_format_is_not_called_damaged(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file["x"] = np.arange(3, dtype="<i2")
    data = (sf.folder / "f.h5").read_bytes()
    (sf.folder / "type.h5").write_bytes(data.replace(b"\x10\x08\0\0\2\0\0\0", b"\xf0\x08\0\0\2\0\0\0"))
    (sf.folder / "superblock.h5").write_bytes(data[:8] + b"\x09" + data[9:])
    for name in "type.h5", "superblock.h5":
        assert "newer HDF5" in sf.error("scan", name, "-c", "/x")


@pytest.mark.parametrize("rows, chunk", [(6, 4), (7_000_001, 7_000_000), (5, 7_000_000)])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_last_chunk_may_lack_its_padding_but_no_values(sf, rows, chunk, shuffle):
    last = VALUES[:rows % chunk].astype("i8")
    with h5py.File(sf.folder / "f.h5", "w") as file:
        for name, values in ("x", last), ("short", last[1:]):
            x = file.create_dataset(name, (rows,), "i8", chunks=(chunk,), maxshape=(None,), compression="gzip",
                                    shuffle=shuffle)
            stored = values.view("u1").reshape(-1, 8).T if shuffle else values
            x.id.write_direct_chunk((rows - len(last),), zlib.compress(stored.tobytes()))
    assert scanned_one(sf, "f.h5", "-c", "/x") == counted(last) + Counter({0: rows - len(last)})
    assert "damaged" in sf.error("scan", "f.h5", "-c", "/short")


def test_rows_that_were_never_written_are_counted(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("never", (10**12,), "f8")
        file["whole"] = np.zeros((300, 211))
        file.create_dataset("tiny", (100_000,), "i4", chunks=(10,))[25:61] = 0
        file.create_dataset("tiles", (300, 211), "i4", chunks=(100, 100), compression="gzip")[150, 205] = 0
        file.create_dataset("small", (300, 211), "u1", chunks=(7, 9))[:8, :10] = 0
        file.create_dataset("pairs", (50,), [("v", "i2", (2,))], chunks=(10,))[3] = ([1, 2],)
        layout = h5py.VirtualLayout((300, 212), "f8")
        layout[:, :211] = h5py.VirtualSource(file["whole"])
        file.create_virtual_dataset("virtual", layout)
    wanted = {"/never": 10**12, "/whole": 0, "/tiny": 99_950, "/tiles": 63_300 - 1100, "/small": 63_300 - 14 * 18,
              "/pairs:v": 80, "/virtual": 300}

    def unwritten(*words, **options):
        return {column["name"]: column.get("unwritten", 0) for column in sf.json(*words, **options)["columns"]}

    assert unwritten("scan", "f.h5", "-o", "f.sk", ranks=3) == unwritten("show", "f.sk") == wanted
    assert unwritten("scan", "f.h5", "-c", "/small[9]") == {"/small[9]": 300 - 14}
    assert unwritten("scan", "f.h5", "-c", "/small", "--where", "/tiles = 0") == {"/small": wanted["/small"]}
    (sf.folder / "copy.sk").write_bytes((sf.folder / "f.sk").read_bytes())
    sf.text("merge", "f.sk", "copy.sk", "--independent", "-o", "two.sk")
    assert unwritten("show", "two.sk") == {name: 2 * count for name, count in wanted.items()}
    assert "never written" in sf.text("scan", "f.h5", "-c", "/tiny")
