"""Zarr stores of both versions, written here by their specifications."""
import base64
import gzip
import json
import os
import struct
import zlib
from collections import Counter

import compressors
import numpy as np
import pytest
from preloading import STORAGE, at_each_read, use_storage
from tallies import counted, listed, scanned, scanned_one

GRID = np.random.default_rng(1).integers(1, 200, (50, 41, 30)).astype("<i4")
ENCODERS = {
    "blosc": compressors.blosc, "zstd": compressors.zstd, "zlib": zlib.compress,
    "gzip": lambda plain: gzip.compress(plain[:5]) + gzip.compress(plain[5:]),
    "lz4": lambda plain: struct.pack("<I", len(plain)) + compressors.lz4_block(plain),
    "shuffle": lambda plain: compressors.shuffle(plain, 4), "bitround": bytes,
    "crc32c": lambda plain: plain + compressors.crc32c(plain),
    "crc32": lambda plain: struct.pack("<I", zlib.crc32(plain)) + plain,
}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def blocks(values, shape):
    """Each place in the grid, with its padded block."""
    for place in np.ndindex(*(-(-length // step) for length, step in zip(values.shape, shape))):
        block = values[(*(slice(i * step, (i + 1) * step) for i, step in zip(place, shape)), ...)]
        yield place, np.pad(block, [(0, step - length) for length, step in zip(block.shape, shape)], "edge") \
            if shape else block


def encoded(block, codecs, order):
    block = block.transpose(order)
    data = block.tobytes() if block.dtype != object else struct.pack("<I", block.size) + b"".join(
        struct.pack("<I", len(word.encode())) + word.encode() for word in block.ravel())
    for name in codecs:
        data = ENCODERS[name](data)
    return data


def write2(folder, values, chunks, codecs=(), order="C", separator=".", **more):
    filters = [{"id": name} for name in ["vlen-utf8"] * (values.dtype == object) + list(codecs[:-1])]
    put(folder / ".zarray", {
        "zarr_format": 2, "shape": values.shape, "chunks": chunks, "order": order, "fill_value": None,
        "dtype": values.dtype.descr if values.dtype.names else values.dtype.str, "filters": filters or None,
        "compressor": {"id": codecs[-1]} if codecs else None, "dimension_separator": separator, **more})
    for place, block in blocks(values, chunks):
        axes = range(values.ndim)[::-1 if order == "F" else 1]
        put(folder / (separator.join(map(str, place)) or "0"), encoded(block, codecs, axes))


def write3(folder, values, chunks, codecs=(), order=None, separator="/", shards=None, index="end", **more):
    """A shard leaves out the chunks that are all zero."""
    order = order or list(range(values.ndim))
    endian = {"name": "bytes", "configuration": {"endian": "big" if values.dtype.byteorder == ">" else "little"}}
    chain = [{"name": "transpose", "configuration": {"order": order}},
             {"name": "vlen-utf8"} if values.dtype == object else endian, *({"name": name} for name in codecs)]
    if shards:
        chain = [{"name": "sharding_indexed", "configuration": {
            "chunk_shape": chunks, "codecs": chain, "index_location": index,
            "index_codecs": [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]}}]
    put(folder / "zarr.json", {
        "zarr_format": 3, "node_type": "array", "shape": values.shape, "codecs": chain, "fill_value": 0,
        "data_type": "string" if values.dtype == object else values.dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shards or chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": separator}}, **more})
    for place, block in blocks(values, shards or chunks):
        data = encoded(block, codecs, order)
        if shards:
            parts = [encoded(chunk, codecs, order) if chunk.any() else b"" for _, chunk in blocks(block, chunks)]
            ends = np.cumsum([len(part) for part in parts]) + (16 * len(parts) + 4) * (index == "start")
            places = [(end - len(part), len(part)) if part else (-1, -1) for part, end in zip(parts, ends)]
            entries = ENCODERS["crc32c"](np.array(places, "<i8").tobytes())
            data = entries + b"".join(parts) if index == "start" else b"".join(parts) + entries
        put(folder / separator.join(["c", *map(str, place)]), data)


@pytest.fixture
def store(sf):
    put(sf.folder / "s.zarr/.zgroup", {"zarr_format": 2})
    return sf.folder / "s.zarr"


@pytest.mark.parametrize("storage", STORAGE)
def test_every_layout_puts_each_value_in_its_place(sf, store, storage):
    use_storage(sf, storage)
    write2(store / "plain", GRID, GRID.shape)
    write2(store / "g/c", GRID, (7, 41, 30), ["shuffle", "zlib"])
    write2(store / "g/fortran", GRID.astype(">i2"), (20, 9, 11), ["lz4"], "F", "/")
    write2(store / "g/words", GRID.astype(str).astype(object), (30, 30, 30), ["zstd"], "F")
    write3(store / "g/transposed", GRID.astype(">f8"), (30, 25, 16), ["gzip"], [2, 0, 1], ".")
    write3(store / "g/shards", GRID, (10, 7, 30), ["blosc"], shards=(30, 21, 30))
    write3(store / "g/led", GRID, (25, 41, 10), order=[1, 2, 0], shards=(50, 41, 20), index="start")
    found = scanned(sf, "s.zarr", "-c", "/g/*", "--where", "/plain = 7")
    assert found.pop("/g/words") == {"7": (GRID == 7).sum()}
    assert list(found.values()) == [{7: (GRID == 7).sum()}] * 5
    assert scanned_one(sf, "s.zarr/", "-c", "/g/shards[29]", ranks=3) == counted(GRID[..., 29])


def test_every_codec(sf, store):
    values = np.sort(GRID.ravel())[::7]
    for name in ENCODERS:
        write2(store / f"{name}2", values, (5001,), [name])
        write3(store / f"{name}3", values, (5001,), [name])
    for name in b"lz4", b"zstd", b"blosclz", b"zlib":
        for shuffle, element, block in (0, 4, 0), (1, 4, 4096), (1, 3, 0), (1, 20, 1000), (2, 4, 0):
            folder = store / f"{name.decode()}-{shuffle}-{element}"
            write2(folder, values, values.shape, ["blosc"])
            put(folder / "0", compressors.blosc(values.tobytes(), name, shuffle, element, block))
    assert list(scanned(sf, "s.zarr").values()) == [counted(values)] * (2 * len(ENCODERS) + 20)


def test_what_is_not_understood_is_refused_by_name(sf, store):
    for name, more in {"delta": dict(filters=[{"id": "delta"}]), "pickle": dict(dtype="|O", filters=[{"id": "pickle"}]),
                       "lzma": dict(compressor={"id": "lzma"})}.items():
        write2(store / "x", GRID[0, 0], (30,), **more)
        assert f"codec '{name}'" in sf.error("scan", "s.zarr", "-c", "x")
    for name, more in {"rectilinear": dict(chunk_grid={"name": "rectilinear"}), "bfloat16": dict(data_type="bfloat16"),
                       "manifest": dict(storage_transformers=[{"name": "manifest"}]), "new": dict(new={})}.items():
        write3(store / "y", GRID[0, 0], (30,), **more)
        assert name in sf.error("scan", "s.zarr", "-c", "y")


def test_an_absent_chunk_is_the_fill_value(sf, store):
    fills = {"i8": (-2**63, -2**63), "u8": (2**64 - 1, 2**64 - 1), ">f4": ("NaN", None), "f2": (-1.5, -1.5),
             "f8": ("0x4004000000000000", 2.5), ">U2": ("é€", "é€"), "S3": (base64.b64encode(b"ab").decode(), "ab"),
             "O": ("none", "none"), ">i2": (None, 0), "?": (True, 1)}
    for i, (kind, (fill, _)) in enumerate(fills.items()):
        write2(store / str(i), np.zeros(3, int).astype(str if kind == "O" else int).astype(kind), (3,), fill_value=fill)
        (store / str(i) / "0").unlink()
    assert list(scanned(sf, "s.zarr").values()) == [{value: 3} for _, value in fills.values()]
    write3(store / "holes", np.array([1, 2, 0, 0, 0, 0, 0, 0, 3]), (2,), shards=(4,), fill_value=9)
    (store / "holes/c/1").unlink()
    assert scanned_one(sf, "s.zarr", "-c", "holes") == {1: 1, 2: 1, 3: 1, 9: 6}


def test_a_lone_array_a_scalar_and_records(sf, store):
    write3(sf.folder / "a.zarr", np.array(5), ())
    write2(sf.folder / "b.zarr", np.array([5, 6]), (1,))
    assert scanned(sf, "a.zarr", "b.zarr", "-c", "values") == {"/values": {5: 2, 6: 1}}
    write2(store / "t", np.array([(1, (2.5, 3.5))] * 2, [("n", "<i2"), ("v", ">f4", (2,))]), (2,))
    write2(store / "empty", np.zeros((0, 3)), (1, 3))
    assert scanned(sf, "s.zarr") == {"/t:n": {1: 2}, "/t:v": {2.5: 2, 3.5: 2}, "/empty": {}}


def test_fill_values_and_dimensions_as_xarray_writes_them(sf, store):
    values, attributes = np.array([[1, -9], [3, 4]], "f4"), {"units": "K", "scale_factor": 2.0}
    write2(store / "two", values, (2, 2), fill_value=-9)
    put(store / "two/.zattrs", {"_ARRAY_DIMENSIONS": ["y", "x"], **attributes})
    write3(store / "three", values.T, (2, 2), fill_value=1, dimension_names=["x", "y"],
           attributes={"_FillValue": base64.b64encode(struct.pack("<d", -9)).decode(), **attributes})
    write2(store / "plain", values, (2, 2), fill_value=-9)
    assert scanned(sf, "s.zarr") == {"/plain": counted(values), "/two": (unpacked := {2: 1, 6: 1, 8: 1, None: 1}),
                                     "/three": unpacked}
    assert scanned_one(sf, "s.zarr", "-c", "two", "--where", "three = 6") == {6: 1}


def test_consolidated_metadata_serves_only_where_a_node_has_none(sf, store):
    for name in "stale", "bare":
        write2(store / "g" / name, np.array([1, 2]), (1,))
    metadata = json.loads((store / "g/bare/.zarray").read_text())
    (store / "g/bare/.zarray").unlink()
    write2(sf.folder / "outside", np.array([8]), (1,))
    put(store / ".zmetadata", {"metadata": {"g/bare/.zarray": metadata, "g/stale/.zarray": {**metadata, "shape": [1]},
                                            "../outside/.zarray": metadata, f"{sf.folder}/outside/.zarray": metadata}})
    (store / "g/loop").symlink_to("..")
    assert scanned(sf, "s.zarr") == {"/g/bare": {1: 1, 2: 1}, "/g/stale": {1: 1, 2: 1}}
    assert "no column" in sf.error("scan", "s.zarr", "-c", "/../outside")
    write2(store / "x", np.array([1]), (1,), dimension_separator="/../")
    assert "separator" in sf.error("scan", "s.zarr", "-c", "x")


@pytest.mark.parametrize("codecs", [(), ["blosc"], ["zstd"], ["gzip"], ["lz4"], ["crc32c"]], ids=str)
@pytest.mark.parametrize("shards", [None, (20, 41)])
def test_a_chunk_that_is_cut_short_is_named(sf, store, codecs, shards):
    write3(store / "x", GRID[..., 0], (10, 41), codecs, shards=shards)
    data = (store / "x/c/1/0").read_bytes()
    for length in 0, 9, len(data) - 1:
        (store / "x/c/1/0").write_bytes(data[:length])
        assert "x/c/1/0" in sf.error("scan", "s.zarr")


def test_metadata_that_is_damaged_or_claims_too_much(sf, store):
    write2(store / "x", np.array([1]), (1,), ["zstd"])
    metadata = json.loads((store / "x/.zarray").read_text())
    put(store / "x/.zarray", {**metadata, "shape": [2**29], "chunks": [2**29]})
    assert "x/0: it is damaged or cut short: its size is impossible" in sf.error("scan", "s.zarr")
    put(store / "x/.zarray", json.dumps(metadata).encode()[:-1])
    assert ".zarray" in listed(sf, "s.zarr")["/x"]["problem"]
    put(store / "x/.zarray", b"\xef\xbb\xbf" + json.dumps(metadata, indent=1).replace("\n", "\r\n").encode())
    assert scanned_one(sf, "s.zarr") == {1: 1}


def test_a_trillion_chunks_of_which_few_are_written(sf, store):
    write3(store / "x", np.array([1, 2]), (1,), shape=[10**12], fill_value=7)
    (store / "x/c/1").rename(store / "x/c/987654321012")
    assert scanned_one(sf, "s.zarr", timeout=60) == Counter({1: 1, 2: 1, 7: 10**12 - 2})


def test_a_store_is_not_searched_for_parquet_files(sf):
    write2(sf.folder / "a.zarr", np.array([1, 2, 2]), (1,))
    put(sf.folder / "a.zarr/notes.parquet", b"PAR1")
    assert scanned_one(sf, "a.zarr") == {1: 1, 2: 2}


def test_a_chunk_that_is_rewritten_during_the_scan_is_an_error(sf, store):
    write2(store / "x", GRID.ravel()[:3000], (30,))
    (done,) = at_each_read(sf, "x/0", "sleep 0.05; touch s.zarr/x/98", "s.zarr", "--skip-bad-files",
                           before=lambda: os.utime(store / "x/98", (0, 0)))
    assert done.returncode == 1 and "x/98: it changed while" in done.stderr


def test_the_cache_sees_any_chunk_that_was_rewritten(sf, store):
    write3(store / "x", np.ones((300, 1), "u1"), (1, 1))
    assert scanned_one(sf, "s.zarr", "--cache", "kept") == {1: 300}
    (store / "x/c/2/0").write_bytes(b"\2")
    assert scanned_one(sf, "s.zarr", "--cache", "kept") == {1: 299, 2: 1}
