"""HDF5's layouts, filters and links, and files that are damaged or in use."""
import resource
import shutil
import subprocess
import sys
import zlib

import compressors
import h5py
import numpy as np
import pytest
from preloading import STORAGE, use_storage
from tallies import counted, listed, scanned, scanned_one, through_library

GRID = np.random.default_rng(1).integers(0, 200, (300, 211), "i4")


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def test_layouts_and_filters_after_a_user_block(sf):
    ways = {
        "contiguous": {}, "tiny": dict(chunks=(7, 9)), "columns": dict(chunks=(300, 1)),
        "gzip": dict(chunks=(128, 150), compression="gzip", shuffle=True, fletcher32=True),
        "oversized": dict(chunks=(2000, 1000), maxshape=(None, None)),
        "lone": dict(chunks=(6000, 211), maxshape=(None, 211)),
        "szip": dict(compression="szip"), "scaled": dict(scaleoffset=0),
    }
    for user_block in (0, 1024):
        with h5py.File(sf.folder / "f.mat", "w", userblock_size=user_block) as file:
            for name, way in ways.items():
                file.create_dataset(name, data=GRID, **way)
            file["words"] = np.array(["a", "bc"], h5py.string_dtype())
        found = scanned(sf, "f.mat", ranks=3 if user_block else 0)
        assert found.pop("/words") == {"a": 1, "bc": 1}
        assert found == {"/" + name: counted(GRID) for name in ways}


def test_compact_scalar_and_empty(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        compact.set_layout(h5py.h5d.COMPACT)
        file.create_dataset("compact", data=[1, 2, 2], dcpl=compact)
        file.update(scalar=5, word="w", null=h5py.Empty("f4"), none=np.zeros((3, 0)))
    assert scanned(sf, "f.h5") == {"/compact": {1: 1, 2: 2}, "/scalar": {5: 1}, "/word": {"w": 1}, "/null": {},
                                   "/none": {}}


@pytest.mark.parametrize("version", ["earliest", "latest"])
def test_unwritten_storage_is_its_fill_value_at_no_cost(sf, version):
    with h5py.File(sf.folder / "f.h5", "w", libver=version) as file:
        file.create_dataset("never", (10**12,), "f8", fillvalue=2.5)
        sparse = file.create_dataset("sparse", (10**9,), "i4", chunks=(10**4,), fillvalue=7, compression="gzip")
        sparse[5], sparse[123456789:123456791], sparse[-1] = 1, 2, 3
        file.create_dataset("wide", (3000, 3000), "i2", chunks=(100, 100), maxshape=(3000, None))[1500, 2999] = 4
        file.create_dataset("dropped", (10**9,), "u1", chunks=(10**6,)).attrs["_FillValue"] = 0
        file.create_dataset("words", (5,), h5py.string_dtype(), chunks=(2,))[3] = "w"
    assert scanned(sf, "f.h5") == {"/never": {2.5: 10**12}, "/sparse": {7: 10**9 - 4, 1: 1, 2: 2, 3: 1},
                                   "/wide": {0: 9 * 10**6 - 1, 4: 1}, "/dropped": {None: 10**9},
                                   "/words": {"": 4, "w": 1}}


@pytest.mark.parametrize("version", ["earliest", "v108", "latest"])
def test_thousands_of_tiny_chunks_with_gaps_and_a_crowded_header(sf, version):
    wanted = np.full(60_000, 255)
    with h5py.File(sf.folder / "f.h5", "w", libver=(version, "latest")) as file:
        x = file.create_dataset("x", wanted.shape, "i8", chunks=(7,), fillvalue=255)
        file["neighbour"] = [0]
        x.attrs.update({f"note{i}": np.arange(i * 20) for i in range(8)})
        for start in (41_000, 3, 20_000):
            x[start:start + 9000] = wanted[start:start + 9000] = GRID.ravel()[:9000]
    assert scanned_one(sf, "f.h5", "-c", "/x") == counted(wanted)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("most", [(300_000, 5), (None, 5), (None, 3), (300_000, None), (None, None)], ids=str)
def test_each_index_of_the_latest_format_finds_every_chunk(sf, most, compression):
    """From 131,072 chunks on, an array that can grow has its entries in pages."""
    wanted = np.full((280_000, 3), 255, "u1")
    with h5py.File(sf.folder / "f.h5", "w", libver="latest", userblock_size=512) as file:
        x = file.create_dataset("x", wanted.shape, "u1", chunks=(2, 2), maxshape=most, fillvalue=255,
                                compression=compression)
        for start, rows in (0, 700), (2500, 30), (90_001, 2200), (170_000, 9), (277_000, 1500):
            x[start:start + rows] = wanted[start:start + rows] = np.resize(GRID, (rows, 3))
        file.create_dataset("few", data=GRID, chunks=(30, 50), compression=compression)
        file.create_dataset("whole_rows", data=GRID.reshape(-1, 3), chunks=(7, 3), maxshape=most)
    assert list(scanned(sf, "f.h5", "-c", "/x[2]", "-c", "/few", "-c", "/whole_rows").values()) == [
        counted(wanted[:, 2]), counted(GRID), counted(GRID)]
    assert scanned_one(sf, "f.h5", "-c", "/x[0]", "--where", "/x[2] < 9") == counted(wanted[wanted[:, 2] < 9, 0])


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("shape, most, chunks", [
    ((3, 9000), (3, None), (1, 7)), ((5, 9000), (9, None), (2, 50)), ((500, 4), (600, None), (3, 4)),
    ((4, 900, 5), (7, None, 9), (3, 4, 2)), ((4, 5, 900), (7, 9, None), (1, 2, 4))], ids=str)
def test_a_later_axis_that_grows_comes_first_in_the_latest_format(sf, shape, most, chunks, compression):
    wanted = np.random.default_rng(5).integers(0, 200, shape, "u1")
    wanted[:2] = wanted[:, 2:4] = 255
    with h5py.File(sf.folder / "f.h5", "w", libver="latest") as file:
        x = file.create_dataset("x", shape, "u1", chunks=chunks, maxshape=most, fillvalue=255, compression=compression)
        x[2:, :2], x[2:, 4:] = wanted[2:, :2], wanted[2:, 4:]
        file["y"] = wanted
    assert scanned_one(sf, "f.h5", "-c", "/x", "--where", "/y < 100") == counted(wanted[wanted < 100])
    assert scanned_one(sf, "f.h5", "-c", "/x", ranks=3) == counted(wanted)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("width", [1, 5])
def test_a_deep_tree_of_the_latest_format_is_searched_from_any_row(sf, width, compression):
    """Several axes can grow, and 175,000 chunks, written out of order, fill three or four levels."""
    wanted = np.random.default_rng(3).integers(0, 200, (400_000 // width, width), "u1")
    with h5py.File(sf.folder / "f.h5", "w", libver="latest") as file:
        x = file.create_dataset("x", wanted.shape, "u1", chunks=(2, 1), maxshape=(None, None), fillvalue=255,
                                compression=compression)
        starts = np.random.default_rng(4).permutation(len(wanted) // 200) * 200
        for start in starts[:len(starts) // 8]:
            wanted[start:start + 200] = 255
        for start in starts[len(starts) // 8:]:
            x[start:start + 200] = wanted[start:start + 200]
    for ranks in 1, 3:
        assert scanned_one(sf, "f.h5", "-c", f"/x[{width // 2}]", ranks=ranks) == counted(wanted[:, width // 2])


@pytest.mark.parametrize("most, letters", [
    ((GRID.size, 1), b"FADB"), ((None, 1), b"EAIB"), ((None, 1), b"EASB"), ((None, 1), b"EADB"),
    ((None, None), b"BTIN"), ((None, None), b"BTLF")])
def test_a_damaged_index_of_the_latest_format_is_an_error(sf, most, letters):
    with h5py.File(sf.folder / "f.h5", "w", libver="latest") as file:
        file.create_dataset("x", data=GRID.reshape(-1, 1), chunks=(100, 1), maxshape=most)
    data = bytearray((sf.folder / "f.h5").read_bytes())
    data[data.index(letters) + 22] ^= 8
    (sf.folder / "f.h5").write_bytes(data)
    assert "index of its chunks is damaged" in sf.error("scan", "f.h5", "-c", "/x[0]")


@pytest.mark.parametrize("storage", STORAGE)
def test_chunks_and_strings_that_fill_megabytes_or_lie_scattered(sf, storage):
    use_storage(sf, storage)
    numbers = np.resize(GRID.astype("i8"), 900_000)
    words = np.array([str(n) * (n % 40) for n in numbers[:120_000]], object)
    with h5py.File(sf.folder / "f.h5", "w") as file:
        for rows in 50, 9_001, 300_000:
            file.create_dataset(f"by{rows}", data=numbers, chunks=(rows,))
        file["contiguous"] = numbers
        file.create_dataset("words", data=words, dtype=h5py.string_dtype())
        scattered = file.create_dataset("scattered", numbers.shape, "i8", chunks=(9000,))
        in_turn = [file.create_dataset(name, numbers.shape, "i8", chunks=(9000,)) for name in "ab"]
        for start in range(0, len(numbers), 9000):
            for column in in_turn:
                column.id.write_direct_chunk((start,), numbers[start:start + 9000].tobytes())
        for start in np.random.default_rng(2).permutation(100) * 9000:
            scattered[start:start + 9000] = numbers[start:start + 9000]
            file.flush()
    found = scanned(sf, "f.h5")
    assert found.pop("/words") == counted(words)
    assert list(found.values()) == [counted(numbers)] * 7
    assert scanned_one(sf, "f.h5", "-c", "/by9001", "--where", "/by9001 < 9") == counted(numbers[numbers < 9])
    for i in range(6):
        np.save(sf.folder / f"{i}.npy", numbers[i::6])
    assert scanned_one(sf, "*.npy") == counted(numbers)


def test_slow_storage_gives_a_file_the_same_sizes_and_fingerprint(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        for rows in 25, 3000:  # Their indexes have three levels and two.
            file.create_dataset(f"by{rows}", (600_000,), "i8", chunks=(rows,))[:300_000] = np.arange(300_000)
    listings = []
    for storage in "mapped", "slow":
        use_storage(sf, storage)
        listings.append(sf.text("ls", "f.h5", "--format", "json"))
        shutil.copy2(sf.folder / "f.h5", sf.folder / f"{storage}.h5")
        sf.text("scan", f"{storage}.h5", "-o", f"{storage}.sk")
    assert listings[0] == listings[1]
    assert "twice" in sf.error("merge", "mapped.sk", "slow.sk", "-o", "both.sk")


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_huge_gzip_chunk_is_never_held_whole(sf, shuffle):
    values = np.resize(GRID[:100, :3].astype("i8"), (3_000_000, 3))
    planes = values.view("u1").reshape(-1, 8).T if shuffle else values
    stored = zlib.compress(planes.tobytes(), 1)
    with h5py.File(sf.folder / "f.h5", "w") as file:
        for name, data in (("x", stored), ("bad", stored[:-1] + bytes([stored[-1] ^ 1]))):
            x = file.create_dataset(name, values.shape, "i8", chunks=values.shape, compression="gzip", shuffle=shuffle)
            x.id.write_direct_chunk((0, 0), data)
        file["small"] = [1]
    small, huge = (sf.json("scan", "f.h5", "-c", column, "--top", 256) for column in ("/small", "/x[1]"))
    assert {i["value"]: i["estimate"] / 30_000 for i in huge["columns"][0]["top"]["items"]} == counted(GRID[:100, 1])
    assert huge["job"]["peak_memory"] < small["job"]["peak_memory"] + values.nbytes / 3
    assert "damaged" in sf.error("scan", "f.h5", "-c", "/bad[0]", "--distinct")


def test_columns_with_different_chunks_meet_row_by_row(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("a", data=GRID, chunks=(200, 100), compression="gzip")
        file.create_dataset("b", data=GRID % 3, chunks=(300, 60))
        file.create_dataset("words", data=(GRID % 3).astype(str).astype(object), dtype=h5py.string_dtype(),
                            chunks=(100, 50), compression="lzf")
        file.create_dataset("c", data=GRID % 3, chunks=(70, 90), **through_library())
        file["row"] = GRID[:, 0]
    assert scanned_one(sf, "f.h5", "-c", "/a", "--where", "/b = 1", ranks=2) == counted(GRID[GRID % 3 == 1])
    assert scanned_one(sf, "f.h5", "-c", "/a", "--where", "/c = 1") == counted(GRID[GRID % 3 == 1])
    assert scanned_one(sf, "f.h5", "-c", "/words", "--where", "/a = 5") == {"2": (GRID == 5).sum()}
    assert scanned_one(sf, "f.h5", "-c", "/a[150]", "--where", "/row < 50") == counted(GRID[GRID[:, 0] < 50, 150])


def test_zstd_and_chunks_that_skipped_a_filter(sf):
    values = np.arange(100)
    with h5py.File(sf.folder / "f.h5", "w") as file:
        zstd = file.create_dataset("zstd", (100,), "i8", chunks=(100,), compression=32015, allow_unknown_filter=True)
        zstd.id.write_direct_chunk((0,), compressors.zstd(values.tobytes()))
        layout = h5py.VirtualLayout((100,), "i8")
        layout[:] = h5py.VirtualSource(".", "zstd", (100,))
        file.create_virtual_dataset("through_library", layout)
        mixed = file.create_dataset("mixed", (100,), "i8", chunks=(50,), compression="gzip", shuffle=True)
        mixed.id.write_direct_chunk((0,), zlib.compress(values[:50].tobytes()), filter_mask=1)
        mixed.id.write_direct_chunk((50,), values[50:].tobytes(), filter_mask=3)
    assert list(scanned(sf, "f.h5").values()) == [counted(values)] * 3


@pytest.mark.parametrize("kind", ["u1", "<i4", "S3"])
def test_bitshuffle_and_blosc_directly_and_through_the_library(sf, kind):
    values = np.sort(GRID.ravel())[::13].astype(kind)
    size = values.itemsize
    ways = {"plain": (32008, (0, 4, size, 64, 0), compressors.bitshuffle(values, 64)),
            "lz4": (32008, (0, 4, size, 0, 2), compressors.bitshuffle(values, 1024, compressors.lz4_block)),
            "zstd": (32008, (0, 4, size, 0, 3), compressors.bitshuffle(values, 1024, compressors.zstd)),
            "blosc": (32001, (), compressors.blosc(values.tobytes(), element=size))}
    with h5py.File(sf.folder / "f.h5", "w") as file:
        for name, (number, parameters, stored) in ways.items():
            # Under the number of no filter, so that no plugin changes the parameters.
            x = file.create_dataset(name, values.shape, kind, chunks=values.shape, compression=number + 20000,
                                    compression_opts=parameters, allow_unknown_filter=True)
            x.id.write_direct_chunk((0,), stored)
            layout = h5py.VirtualLayout(values.shape, kind)
            layout[:] = h5py.VirtualSource(".", name, values.shape)
            file.create_virtual_dataset(f"virtual_{name}", layout)
    data = (sf.folder / "f.h5").read_bytes()
    for number in 32001, 32008:
        data = data.replace(*(n.to_bytes(2, "little") + b"\0\0\1\0" for n in (number + 20000, number)))
    (sf.folder / "f.h5").write_bytes(data)
    assert list(scanned(sf, "f.h5").values()) == [counted(values)] * 8


@pytest.mark.parametrize("way", ["direct", "library"])
def test_lzf_needs_no_plugin(sf, way):
    sf.env["HDF5_PLUGIN_PATH"] = str(sf.folder)
    noise = np.random.default_rng(1).integers(0, 256, 3000, np.uint8)  # LZF gives up on such a chunk.
    values = np.r_[noise, np.arange(6000, dtype=np.uint8) % 7, np.zeros(3000, np.uint8)]
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(3000,), compression="lzf", shuffle=True,
                            dcpl=through_library()["dcpl"] if way == "library" else None)
    assert scanned_one(sf, "f.h5") == counted(values)


def test_a_filter_from_a_plugin(sf):
    bzip2 = 307
    if not h5py.h5z.filter_avail(bzip2):
        pytest.skip("the bzip2 plugin is not installed")
    with h5py.File(sf.folder / "f.h5", "w") as file:
        assert file.create_dataset("x", data=GRID, compression=bzip2).id.get_storage_size() < GRID.nbytes
    assert scanned_one(sf, "f.h5") == counted(GRID)


def test_a_big_endian_long_double(sf):
    np.save(sf.folder / "x.npy", np.array([1.5, -3, 2**70], ">g"))
    assert scanned_one(sf, "x.npy") == {1.5: 1, -3: 1, 2.0**70: 1}


def test_an_absent_filter_is_named(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        odd = file.create_dataset("x", (4,), "u1", chunks=(4,), compression=511, allow_unknown_filter=True)
        odd.id.write_direct_chunk((0,), b"????")
    assert "filter 511" in (message := sf.error("scan", "f.h5", "-c", "/x")) and "HDF5_PLUGIN_PATH" in message


@pytest.mark.parametrize("way", [dict(compression="gzip"), dict(fletcher32=True), through_library()],
                         ids=["gzip", "checksum", "library"])
def test_a_damaged_chunk_is_an_error(sf, way):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        chunk = file.create_dataset("x", data=GRID, chunks=(100, 211), **way).id.get_chunk_info(2)
    data = bytearray((sf.folder / "f.h5").read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 4
    (sf.folder / "f.h5").write_bytes(data)
    assert "f.h5: /x: " in (message := sf.error("scan", "f.h5")) and "damaged" in message


def test_damage_outside_the_chunks_is_an_error(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        short = file.create_dataset("short", (8,), "u1", chunks=(8,), compression="gzip")
        short.id.write_direct_chunk((0,), zlib.compress(b"1234"))
        file["words"] = np.array(["a"], h5py.string_dtype())
    data = (sf.folder / "f.h5").read_bytes()
    (sf.folder / "heap.h5").write_bytes(data.replace(b"GCOL", b"XXXX"))
    (sf.folder / "tree.h5").write_bytes(data.replace(b"TREE\1", b"XXXX\1"))
    (sf.folder / "cut.h5").write_bytes(data[:-10])
    assert "4 bytes instead of 8" in sf.error("scan", "f.h5", "-c", "/short")
    assert "damaged" in sf.error("scan", "heap.h5", "-c", "/words")
    assert "index of its chunks is damaged" in sf.error("scan", "tree.h5", "-c", "/short")
    assert "truncated" in sf.error("scan", "cut.h5")


def test_links_end_and_each_dataset_counts_once(sf):
    with h5py.File(sf.folder / "other.h5", "w") as file:
        file.update({"g/x": [5], "g/back": h5py.ExternalLink("f.h5", "/")})
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file["run/x"] = [1, 2]
        file.update({"run/loop": file["/"], "alias": h5py.SoftLink("/run"), "self": h5py.SoftLink("/self"),
                     "far": h5py.ExternalLink("other.h5", "/g")})
    columns = listed(sf, "f.h5")
    assert list(columns) == ["/far/x", "/run/x", "/self"] and "nowhere" in columns["/self"]["problem"]
    with h5py.File(sf.folder / "f.h5", "a") as file:
        del file["self"]
    assert scanned(sf, "f.h5", "-c", "all=/*/x") == {"all": {1: 1, 2: 1, 5: 1}}
    (sf.folder / "other.h5").unlink()
    assert "other.h5" in sf.error("scan", "f.h5", "-c", "all=/*/x")


def test_external_storage_is_found_beside_the_file_and_must_be_whole(sf):
    (sf.folder / "d").mkdir()
    (sf.folder / "d/x.bin").write_bytes(b"head" + GRID.tobytes())
    with h5py.File(sf.folder / "d/f.h5", "w") as file:
        file.create_dataset("x", GRID.shape, "i4", external=[("x.bin", 4, GRID.nbytes)])
    assert scanned_one(sf, "d/f.h5") == counted(GRID)
    (sf.folder / "d/x.bin").write_bytes(GRID.tobytes())
    assert "x.bin is truncated" in sf.error("scan", "d/f.h5", "-c", "/x")


def write_virtual(folder, parts):
    """Each part fills every `parts`th row; the last column has no source."""
    layout = h5py.VirtualLayout((300, 212), "i8")
    for i in range(parts):
        with h5py.File(folder / f"part{i}.h5", "w") as file:
            file.create_dataset("x", data=GRID[i::parts], compression="gzip" if i % 2 == 0 else None)
        layout[i::parts, :211] = h5py.VirtualSource(f"part{i}.h5", "x", GRID[i::parts].shape)
    with h5py.File(folder / "f.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=-1)
        outer = h5py.VirtualLayout((300,), "i8")
        outer[:] = h5py.VirtualSource(".", "x", (300, 212))[:, 7]
        file.create_virtual_dataset("nested", outer)


def test_virtual_datasets_with_more_sources_than_descriptors(sf):
    write_virtual(sf.folder, 100)
    assert scanned_one(sf, "f.h5", "-c", "/x", preexec_fn=few_files) == counted(GRID) + counted([-1] * 300)
    assert scanned_one(sf, "f.h5", "-c", "/x[9]") == counted(GRID[:, 9])
    assert scanned_one(sf, "f.h5", "-c", "/nested") == counted(GRID[:, 7])
    assert "ulimit -n" in sf.error("scan", "f.h5", "-c", "/nested", preexec_fn=few_files)


def test_a_virtual_source_that_is_lost_or_changed_is_named(sf):
    write_virtual(sf.folder, 3)
    with h5py.File(sf.folder / "part1.h5", "w") as file:
        file["x"] = GRID[:5]
    assert "part1.h5" in sf.error("scan", "f.h5", "-c", "/x")
    (sf.folder / "part1.h5").unlink()
    for column in ("/x", "/nested"):
        assert "part1.h5" in sf.error("scan", "f.h5", "-c", column)


def test_a_virtual_series_may_have_no_gap(sf):
    for i in range(4):
        with h5py.File(sf.folder / f"part{i}.h5", "w") as file:
            file["x"] = [i, i]
    with h5py.File(sf.folder / "f.h5", "w") as file:
        space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
        space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (2,), (2,))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"part%b.h5", b"x", h5py.h5s.create_simple((2,)))
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)
    assert scanned_one(sf, "f.h5") == {0: 2, 1: 2, 2: 2, 3: 2}
    (sf.folder / "part2.h5").unlink()
    assert "part2.h5" in sf.error("scan", "f.h5", "-c", "/x")
    (sf.folder / "part3.h5").rename(sf.folder / "part40000.h5")
    assert "part2.h5" in sf.error("scan", "f.h5", "-c", "/x")


@pytest.mark.parametrize("how", ["f = h5py.File('f.h5', 'a')", "f = h5py.File('f.h5', 'a', libver='latest')",
                                 "f = h5py.File('f.h5', 'a', libver='latest'); f.swmr_mode = True"],
                         ids=["locked", "marked", "swmr"])
def test_a_file_that_another_process_holds_open(sf, how):
    with h5py.File(sf.folder / "f.h5", "w", libver="latest" if "latest" in how else "earliest") as file:
        file["x"] = GRID
    script = f"import h5py; {how}; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=sf.folder, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        found = scanned_one(sf, "f.h5")
        holder.communicate(b"\n")
    assert found == counted(GRID)
