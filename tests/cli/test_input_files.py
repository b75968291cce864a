""".npy and raw files, formats that are refused, selectors, lists of inputs, and ls."""
import csv
import io
import os

import h5py
import numpy as np
import pytest
from tallies import counted, listed, scanned, scanned_one


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_records_in_every_version(sf, version):
    dtype = np.dtype([(("title", "größe"), ">u2"), ("it's", "?"), ("city", ">U6"), ("tag", "<U2"), ("code", "S3")],
                     align=True)
    table = np.array([(300, True, "Москва", "ab", b"x"), (2, False, "😀", "", b"xyz")], dtype)
    with open(sf.folder / "t.npy", "wb") as file:
        np.lib.format.write_array(file, table, version)
    assert scanned(sf, "t.npy") == {":" + name: counted(table[name]) for name in dtype.names}


def test_npy_in_fortran_order(sf):
    xyz = np.asfortranarray(np.random.default_rng(1).integers(0, 50, (70_000, 3)))
    np.save(sf.folder / "xyz.npy", xyz)
    assert scanned(sf, "xyz.npy", ranks=2) == {"values": counted(xyz)}
    assert scanned_one(sf, "xyz.npy", "-c", "[2]", "--where", "[0] < 9") == counted(xyz[xyz[:, 0] < 9, 2])


def test_npy_files_that_would_lose_rows_are_refused(sf):
    np.save(sf.folder / "objects.npy", np.array([{}]))
    np.save(sf.folder / "good.npy", np.arange(100))
    good = (sf.folder / "good.npy").read_bytes()
    for name, data in dict(cut=good[:-1], head=good[:40], two=good * 2, bad=good.replace(b"shape", b"shade")).items():
        (sf.folder / f"{name}.npy").write_bytes(data)
    for name, word in dict(objects="pickled", cut="truncated", head="truncated", two="several", bad="damaged").items():
        assert word in sf.error("scan", f"{name}.npy")


def test_raw_records_after_a_header(sf):
    table = np.zeros(30_000, [("id", "u8"), ("t", ">f4"), ("pad", "V3"), ("xy", "i2", (2,)), ("tag", "S5")])
    table["id"], table["t"], table["xy"], table["tag"] = 2**64 - 1, np.arange(30_000) % 9, (4, -4), b"abc"
    (sf.folder / "r.bin").write_bytes(b"PAR1!" + table.tobytes())
    words = ["r.bin", "--dtype", "id:uint64, t:>f4, pad:V3, xy:(2,)int16, tag:S5", "--offset", 5]
    for sf.env["SKETCHFOLD_MMAP"] in "01":
        assert scanned(sf, *words) == {":" + name: counted(table[name]) for name in ("id", "t", "xy", "tag")}
    assert scanned(sf, *words, "-c", "xy[1]") == {":xy[1]": {-4: 30_000}}
    assert "inside a row" in sf.error("scan", *words[:-1], 4)


@pytest.mark.parametrize("dtype, words", [("u8", "uint8 to some people and uint64"), ("t:i8", "int8 to some"),
                                          ("float", "float32"), ("uint65", "not a type"), ("a:u1,a:u1", "two fields"),
                                          ("S999999999", "limit")])
def test_a_doubtful_dtype_is_a_wrong_call(sf, dtype, words):
    assert words in sf.error("scan", "absent.bin", "--dtype", dtype, status=2)


def test_other_formats_are_refused_by_name(sf):
    np.savez(sf.folder / "z.npz", [1])
    np.save(sf.folder / "x.npy", [1])
    sf.text("scan", "x.npy", "-o", "x.sk")
    os.mkfifo(sf.folder / "pipe")
    for name, data in {"a.nc": b"CDF\1\0\0\0\0", "b": b"PAR1\0\0\0\0", "c.csv": b"a,b\n1,2\n", "d": b"a,b\n", "e": b"",
                       "f": bytes(8)}.items():
        (sf.folder / name).write_bytes(data)
    for name, word in {"a.nc": "inside its header", "b": "Parquet", "c.csv": "CSV", "d": "CSV", "e": "empty",
                       "f": "--dtype", "z.npz": ".npz", "x.sk": "saved sketch", ".": "folder", "pipe": "pipe"}.items():
        assert word in sf.error("scan", name)
    assert "CSV" in sf.error("scan", "c.csv", "--dtype", "uint64")


def test_each_selector_that_ls_prints_picks_its_own_column(sf):
    names = ["a:b", "a\\:b", "x[1]", "s*r", "star", "k=v", "p,q", "t:f", "sp ace", "日本", "q?", "new\nline"]
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.update({name: [i] for i, name in enumerate(names)})
        file["x"] = [[-1, -2]]
        file["t"] = np.array([(100, 101, (102,))], [("f", "i4"), ("u:v", "i4"), ("u", [("v", "i4")])])
    everything = scanned(sf, "f.h5")
    assert sorted(min(counts) for counts in everything.values()) == [-2, *range(len(names)), 100, 101, 102]
    assert scanned(sf, "f.h5", *[f"-c{selector}" for selector in listed(sf, "f.h5")]) == everything
    as_typed = scanned(sf, "f.h5", *[f"-c{name}" for name in names])
    assert list(as_typed.values()) == [{i: 1} for i in range(len(names))]


def test_patterns_and_pools(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.update({"run1/e": [1], "run2/e": [2], "run2/deep/e": [3], "run3/f": [4], "runs": [5]})
    assert list(scanned(sf, "f.h5", "-c", "/run*/e")) == ["/run1/e", "/run2/e"]
    assert scanned(sf, "f.h5", "-c", "e=/**/e") == {"e": {1: 1, 2: 1, 3: 1}}
    for selector, words in {"/run3/g": "nearest is /run3/f", "f": "nearest is /run3/f", "/run1": "'/run1/*'",
                            "/runs[1]": "1 components", "/runs[x]": "whole number", "/z*": "no column"}.items():
        assert words in sf.error("scan", "f.h5", "-c", selector)


def test_lists_and_globs_as_people_write_them(sf):
    names = ["a b.npy", "данные.npy", "c[1].npy", "d1.npy", "d2.npy", " e.npy", "#f.npy"]
    for i, name in enumerate(names):
        np.save(sf.folder / name, [i])
    lines = ['\ufeff"a b.npy"', "", "  данные.npy\t", "# a note", "c[1].npy", "d?.npy", " e.npy", "#f.npy"]
    for ending in ("\n", "\r\n", "\r"):
        (sf.folder / "list").write_bytes(ending.join(lines).encode())
        assert scanned_one(sf, "--files-from", "list") == counted(range(len(names)))
    assert scanned_one(sf, "d*.npy", "c[1].npy") == {2: 1, 3: 1, 4: 1}
    assert "no file matches z*" in sf.error("scan", "z*")
    for data, words in {"d1.npy".encode("utf-16"): "UTF-16", b"\n\n": "no file", b"gone.npy": "gone.npy"}.items():
        (sf.folder / "list").write_bytes(data)
        assert words in sf.error("scan", "--files-from", "list")


def test_ls_in_each_format(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("x", (6, 4), "i2", chunks=(2, 4), compression="gzip", shuffle=True).attrs["_FillValue"] = 9
        file["gone"] = h5py.SoftLink("/nothing")
    row = dict(file="f.h5", selector="/x", type="int16", rows=24, shape="6x4", storage="chunks of 2x4, shuffle, gzip",
               applied="_FillValue=9", problem=None, axes="0,1", units=None, calendar=None)
    assert listed(sf, "f.h5", ranks=2)["/x"] == row
    assert list(csv.DictReader(io.StringIO(sf.text("ls", "f.h5", "--format", "csv"))))[1]["storage"] == row["storage"]
    table = sf.text("ls", "f.h5")
    assert "_FillValue=9" in table and "cannot be read" in table
    assert "name a file" in sf.error("ls", status=2)
