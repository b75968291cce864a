"""Results, summaries and the commands on them; and how the package behaves in someone else's process."""
import doctest
import json
import os
import pickle
import re
import signal
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import sketchfold

RNG = np.random.default_rng(2)


def entry(result):
    (only,) = result.to_dict()["columns"]
    return only


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_the_three_forms_are_those_of_the_files(python, calendar):
    with netCDF4.Dataset("tas.nc", "w") as file:
        for axis, length in ("time", 90), ("lat", 3):
            file.createDimension(axis, length)
            file.createVariable(axis, "f8", axis)[:] = np.arange(length)
        file["time"].setncatts({"units": "days since 2001-01-01", "calendar": calendar})
        file.createVariable("tas", "f4", ("time", "lat"))[:] = np.ma.masked_less(RNG.normal(size=(90, 3)), 0)
        file["tas"].units = "K"
    words = "-m", "sketchfold", "scan", "tas.nc", "-c", "tas", "--over=time", "--group-by=date(time)", "--stats"
    for name in "a.json", "a.csv", "a.nc":
        python(*words, "--quantiles=0.5,0.9", "--answers", name)
    result = sketchfold.scan("tas.nc", columns="tas", over="time", group_by="date(time)", stats=True,
                             quantiles=np.array([0.5, 0.9]))

    assert result.to_dict()["columns"] == json.loads(Path("a.json").read_text())["columns"]
    with xr.open_dataset("a.nc") as written:
        xr.testing.assert_equal(result.to_xarray(), written)
    frame, written = result.to_pandas(), pd.read_csv("a.csv")
    assert list(frame) == list(written)
    numbers = list(written.select_dtypes("number"))
    np.testing.assert_allclose(frame[numbers].astype(float), written[numbers], 1e-6)
    assert "&lt;svg" in result._repr_html_() and "/tas" in repr(result)


def test_a_frame_keeps_large_integers_text_and_missing_keys():
    data = {"id": [2**62 + 1, 2**62 + 3, 5], "x": [0.5, 1.5, 2.5], "site": ["a\0b", "é", None]}
    frame = sketchfold.scan(data, columns=["id", "x"], group_by="site", distinct=True).to_pandas()
    assert frame["max"].tolist() == data["id"] + data["x"]
    assert frame.site[:2].tolist() == ["a\0b", "é"] and frame.site.isna().tolist() == [False, False, True] * 2


def test_values_pass_as_they_are():
    texts = ["a,b", "c:d", "back\\slash", "--x"]
    counts = entry(sketchfold.scan({"s": texts * 2, "n": [1] * 8}, key=["s", "n"], count=[(s, 1) for s in texts]))
    assert [item["estimate"] for item in counts["counts"]["items"]] == [2] * 4
    assert entry(sketchfold.scan({"s": texts}, missing=texts))["missing"] == 4
    bins = entry(sketchfold.scan(np.arange(10), let={"y": "-values"}, columns="y", histogram=(-10, 0, 2)))
    assert [item["estimate"] for item in bins["histogram"]["items"]] == [4, 6]


@pytest.mark.parametrize("inputs, options, status, message", [
    ("absent.h5", {}, 1, "absent.h5"), ([1], {"quantile_s": 0.5}, 2, "did you mean --quantiles"),
    ([1], {"quantiles": 2}, 2, "from 0 to 1"), ([], {}, 2, "at least one input"), (3, {}, 2, "not int"),
    ([[1], {"b": [2]}], {"columns": "values"}, 1, "^data 2: "),
    ([1], {"columns": []}, 2, "empty"), ([1], {"cache": "c"}, 2, "in memory"), ("a\0b", {}, 2, "NUL")])
def test_failures_raise(inputs, options, status, message):
    with pytest.raises(sketchfold.Error, match=message) as caught:
        sketchfold.scan(inputs, **options)
    assert pickle.loads(pickle.dumps(caught.value)).status == status


def test_saving_pickling_merging_and_asking_again():
    low, high = (sketchfold.scan(np.arange(start, start + 100), quantiles=0.5) for start in (0, 100))
    low.save("low.sk")
    assert entry(pickle.loads(pickle.dumps(low))) == entry(low) == entry(sketchfold.load("low.sk", quantiles=0.5))
    both = sketchfold.merge(high, "low.sk")
    assert entry(both)["quantiles"]["items"][0]["value"] == 99
    assert entry(both.ask(rank=49))["ranks"]["items"][0]["estimate"] == 0.25
    with pytest.raises(sketchfold.Error, match="result-1.sk"):
        sketchfold.merge(low, low)


def test_a_summary_of_many_pieces_is_as_good_as_one_scan():
    values = RNG.permutation(2_000_000)
    halves = [sketchfold.Summary(quantiles=[0.1, 0.5], distinct=True, confidence=0.9999) for _ in range(2)]
    for number, piece in enumerate(np.split(values, 100)):
        halves[number % 2].update(piece)
    early = halves[0].result()
    whole = entry((halves[0].update([0]) + pickle.loads(pickle.dumps(halves[1]))).result())
    assert (entry(early)["rows"], whole["rows"]) == (1_000_000, 2_000_001)
    assert len(pickle.dumps(halves[0])) < 30_000 and early.to_dict()["inputs"][1:] == []
    assert whole["distinct"]["lower"] <= 2_000_000 <= whole["distinct"]["upper"]
    for item in whole["quantiles"]["items"]:
        assert item["lower"] <= item["rank"] * 2_000_000 <= item["upper"] < item["lower"] + 40_000
    with pytest.raises(sketchfold.Error):
        halves[0].update(["text"])
    assert entry(halves[0].result())["rows"] == 1_000_001


def test_the_same_data_gives_the_same_answers():
    values = RNG.normal(size=1_000_000)
    for kind in np.array, lambda values: pd.DataFrame({"x": values}):
        assert entry(sketchfold.scan(kind(values))) == entry(sketchfold.scan(kind(values)))


def test_compare_sets_and_filters():
    a, b = sketchfold.scan(np.arange(100)), sketchfold.scan(np.arange(60, 160))
    assert sketchfold.compare(a, b)["columns"][0]["distance"]["estimate"] == pytest.approx(0.6)
    with pytest.raises(sketchfold.Error) as caught:
        sketchfold.compare(a, b, fail_above=0.1)
    assert caught.value.status == 3
    assert sketchfold.count_set("a & b", {"a": a, "b": b})["estimate"] == 40
    assert sketchfold.pairs(a, b)[0]["jaccard"]["estimate"] == 0.25
    sketchfold.build_filter(np.arange(100), "small.sk", fpr=1e-6)
    for keys in "small.sk", np.arange(100):
        assert sketchfold.probe_filter(np.arange(60, 160), keys)["passed"] == 40
    assert [column["selector"] for column in sketchfold.ls({"a": [1], "b": [2]})] == ["/a", "/b"]


def test_a_communicator_shares_the_work(python):
    with h5py.File("a.h5", "w") as file:
        file["x"] = np.arange(3_000_000) % 1000
    python("-c", """if True:
        from mpi4py import MPI
        import sketchfold
        world = MPI.COMM_WORLD
        comm = world.Split(world.rank > 0)
        result = sketchfold.scan("a.h5", columns="x", let="k = bin(x, 1)", group_by="k", distinct=True, comm=comm)
        assert result.to_pandas().rows.tolist() == [3000] * 1000
        assert comm.rank or result.to_dict()["job"]["ranks"] == comm.size
        try:
            sketchfold.scan("absent.npy", comm=world)
            raise SystemExit("no error")
        except sketchfold.Error:
            total = world.allreduce(sketchfold.Summary().update([world.rank]))
        assert total.result().to_dict()["columns"][0]["stats"]["sum"] == 3""", ranks=3)


def handlers():
    return re.search(r"SigCgt:\s*(\w+)", Path("/proc/self/status").read_text())[1]


def test_ctrl_c_stops_a_scan_and_nothing_is_left_behind():
    sketchfold.scan([1])
    before, reports = handlers(), []
    np.save("a.npy", np.arange(1_000_000))
    sketchfold.scan("a.npy", checkpoint="checkpoint")

    def interrupt(task, done, total):
        if not reports:
            os.kill(os.getpid(), signal.SIGINT)
        reports.append(done / total)

    with pytest.raises(KeyboardInterrupt):
        sketchfold.scan(np.broadcast_to(np.arange(1000.), (10**9, 1000)), progress=interrupt)
    assert 0 < max(reports) < 1
    assert handlers() == before
    assert entry(sketchfold.scan([1, 2]))["rows"] == 2


def test_it_lives_beside_h5py_and_netcdf4(python):
    python("-c", """if True:
        import ctypes, h5py, netCDF4, numpy as np, sketchfold
        def rows(path): return sketchfold.scan(path).to_dict()["columns"][0]["rows"]
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=np.arange(9), compression="gzip")
        with h5py.File("a.h5") as file:
            assert rows("a.h5") == 9 and file["x"][8] == 8
        with h5py.File("a.h5", "a") as file:
            file.create_dataset("y", data=np.zeros(999), compression="lzf")
            assert file["y"].id.get_storage_size() < 999
            try:
                rows("a.h5")
                libraries = {line.split()[-1] for line in open("/proc/self/maps") if "/libhdf5" in line}
                assert len({name for name in libraries if "_hl" not in name}) > 1, "one HDF5 knows its own writers"
            except sketchfold.Error as error:
                assert "close it first" in str(error)
        with netCDF4.Dataset("a.nc", "w") as file:
            file.createDimension("n", 999)
            file.createVariable("x", "i4", "n", compression="zstd")[:] = 1
        with netCDF4.Dataset("a.nc") as file:
            assert rows("a.nc") == 999 == file["x"][:].sum()
        assert not ctypes.CDLL(None).getenv(b"HDF5_USE_FILE_LOCKING")""")


def test_h5py_keeps_its_filters(python):
    python("-c", """if True:
        import h5py, numpy as np, sketchfold
        ZSTD, BITSHUFFLE, values = 32015, 32008, np.zeros(9999, "u1")
        def scan_through_the_library(path):
            layout = h5py.VirtualLayout(values.shape, values.dtype)
            layout[:] = h5py.VirtualSource(path, "x", values.shape)
            with h5py.File("virtual.h5", "w") as file:
                file.create_virtual_dataset("x", layout, fillvalue=1)
            assert sketchfold.scan("virtual.h5").to_dict()["columns"][0]["max"] == 0
        for _ in range(2):
            with h5py.File("a.h5", "w") as file:
                x = file.create_dataset("x", data=values, compression=ZSTD, compression_opts=(3,))
                file.flush()
                assert x.id.get_storage_size() < 999
            with h5py.File("a.h5") as file:
                assert not file["x"][:].any()
            scan_through_the_library("a.h5")
        with h5py.File("b.h5", "w") as file:
            file.create_dataset("x", values.shape, values.dtype, chunks=values.shape, compression=BITSHUFFLE,
                                compression_opts=(0, 4, 1, 0, 0), allow_unknown_filter=True
                                ).id.write_direct_chunk((0,), values.tobytes())
        for _ in range(2):
            assert not h5py.h5z.filter_avail(BITSHUFFLE), "hdf5plugin would not register its own"
            scan_through_the_library("b.h5")""")


def test_only_numpy_is_needed(python):
    loaded = python("-c", "import sys, sketchfold; sketchfold.scan([1]).to_dict(); print(*sys.modules)").split()
    assert not {"pandas", "xarray", "pyarrow", "mpi4py"} & set(loaded)


def test_the_module_is_the_program(python):
    with h5py.File("a.h5", "w") as file:
        file["x"] = [1, 2]
    assert "/x" in python("-m", "sketchfold", "ls", "a.h5")
    assert python("-m", "sketchfold", "scan", "--nonsense", status=2).startswith("sketchfold: --nonsense")


def test_the_examples_of_the_docs():
    page = Path(__file__).resolve().parents[2] / "docs/python.md"
    examples = "\n".join(re.findall(r"^```pycon\n(.*?)^```", page.read_text(), re.M | re.S))
    test = doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert tried and not failed
