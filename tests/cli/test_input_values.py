"""Every type, and the conventions that give stored values their meaning."""
import h5py
import numpy as np
import pytest
from tallies import counted, listed, scanned, scanned_one, through_library

TEXT = h5py.string_dtype()
WORDS = ["", "a", "Москва", "two words ", "x" * 300, "a"]


def add(parent, name, values, dtype=None, **attributes):
    dataset = parent.create_dataset(name, data=values, dtype=dtype)
    dataset.attrs.update(attributes)
    return dataset


@pytest.fixture
def h5(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        yield file


@pytest.mark.parametrize("rows", [50, 150_000])
def test_numbers_of_every_width_and_order(sf, h5, rows):
    codes = [order + kind for order in "<>" for kind in "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split()]
    columns = {}
    for code in codes + ["longdouble"]:
        dtype = np.dtype(code)
        edges = [np.iinfo(dtype).min, np.iinfo(dtype).max] if dtype.kind != "f" else [-0.5, np.nan]
        columns[f"/{code}"] = np.resize(np.array([*edges, 0, 7, 7, 100], dtype), rows).astype(dtype)
        h5[code] = columns[f"/{code}"]
    h5.close()
    assert scanned(sf, "f.h5") == {name: counted(values) for name, values in columns.items()}


def test_strings_however_stored(sf, h5):
    words = WORDS * 3000
    add(h5, "variable", words, TEXT)
    add(h5, "fixed", np.char.encode(words))
    h5.create_dataset("gzip", data=words, dtype=TEXT, chunks=(700,), compression="gzip", shuffle=True)
    h5.create_dataset("tiles", data=np.array(words, object).reshape(60, 300), dtype=TEXT, chunks=(50, 70))
    h5.create_dataset("late", (len(words),), TEXT, chunks=(1000,))[:] = words
    add(h5, "table", np.array([(1, w) for w in words], [("n", "u1"), ("word", TEXT)]))
    h5.close()
    found = scanned(sf, "f.h5")
    assert found.pop("/table:n") == {1: len(words)}
    assert len(found) == 6 and all(counts == counted(words) for counts in found.values())


@pytest.mark.parametrize("way", [{}, dict(compression="gzip", shuffle=True), through_library()])
def test_records_with_variable_strings_among_their_fields(sf, h5, way):
    inner = [("note", TEXT), ("v", "i2", (2,))]
    dtype = np.dtype(dict(names=["last", "word", "inner", "first"], formats=["u4", TEXT, inner, "u1"],
                          offsets=[40, 8, 16, 0]))
    words = WORDS * 500 + ["y" * 3_000_000, "z" * 3_000_000, "end"]
    table = np.array([(7, word, (word[:1], (-1, 5)), 3) for word in words], dtype)
    h5.create_dataset("t", data=table, **way)
    h5.close()
    rows = len(words)
    assert scanned(sf, "f.h5") == {"/t:first": {3: rows}, "/t:last": {7: rows}, "/t:inner:v": {-1: rows, 5: rows},
                                   "/t:word": counted(words), "/t:inner:note": counted(w[:1] for w in words)}
    assert scanned_one(sf, "f.h5", "-c", "/t:word", "--where", "/t:inner:note = e") == {"end": 1}


def test_padding_is_no_part_of_a_string(sf, h5):
    for name, padding in (("c", h5py.h5t.STR_NULLTERM), ("fortran", h5py.h5t.STR_SPACEPAD)):
        stored = h5py.h5t.C_S1.copy()
        stored.set_size(4)
        stored.set_strpad(padding)
        dataset = h5py.h5d.create(h5.id, name.encode(), stored, h5py.h5s.create_simple((2,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([b"ab\0?" if name == "c" else b"ab  ", b"a cd"]), stored)
    h5.close()
    assert list(scanned(sf, "f.h5").values()) == [counted(["ab", "a cd"])] * 2


@pytest.mark.parametrize("repeats", [1, 5000])
def test_enums_go_by_label_and_booleans_by_number(sf, h5, repeats):
    for base in ("i1", ">i2", "i4", "i8"):
        add(h5, base, [1, 1, -5, 100, 9] * repeats, h5py.enum_dtype({"on": 1, "off": -5, "odd": 100}, base))
    add(h5, "flags", [True, False, True])
    h5.close()
    found = scanned(sf, "f.h5", "--missing", "odd")
    assert found.pop("/flags") == {1: 2, 0: 1}
    assert list(found.values()) == [counted(["on", "on", "off", None, "9"] * repeats)] * 4
    assert scanned_one(sf, "f.h5", "-c", "/i4", "--raw") == counted([1, 1, -5, 100, 9] * repeats)


def test_fields_of_nests_and_arrays(sf, h5):
    inner = np.dtype([("x", ">i2"), ("v", "f4", (3,))])
    table = np.zeros(40, [("id", "u8"), ("hits", inner, (2,)), ("z", "c16")])
    table["hits"]["x"] = np.arange(80).reshape(40, 2)
    table["hits"]["v"] = np.arange(240).reshape(40, 2, 3)
    table["z"] = 1 + 2j
    h5["t"] = table
    h5.close()
    np.save(sf.folder / "t.npy", table)
    for path, name in (("f.h5", "/t"), ("t.npy", "")):
        found = scanned(sf, path, "-c", name + ":hits", "-c", name + ":hits.v[1]", "-c", name + ":z")
        assert found == {name + ":hits:x": counted(table["hits"]["x"]), name + ":hits:v": counted(table["hits"]["v"]),
                         name + ":hits:v[1]": counted(table["hits"]["v"][..., 1]),
                         name + ":z:r": {1: 40}, name + ":z:i": {2: 40}}


@pytest.mark.parametrize("repeats", [1, 40_000])
def test_cf_conventions(sf, h5, repeats):
    i2, f4 = np.int16, np.float32
    cases = {
        "fill": ([1, -9, 3, 4], "i4", dict(_FillValue=-9, missing_value=[3, 77]), [1, None, None, 4]),
        "range": ([0, 1, 5, 6], "u1", dict(valid_range=[1, 5]), [None, 1, 5, None]),
        "ends": ([-1, 0, 2, 3], "f8", dict(valid_min=0, valid_max=2.5), [None, 0, 2, None]),
        "wider": ([-999.9, 0.1, 2, 2], "f4", dict(missing_value=-999.9, valid_min=2), [None, None, 2, 2]),
        "text": ([-99, 1, 1, 1], "i2", dict(missing_value="-99"), [None, 1, 1, 1]),
        "unsigned": ([-1, -2, -7, 4], "i2", dict(_Unsigned="true", _FillValue=i2(-1), valid_max=i2(-3)),
                     [None, None, 65529, 4]),
        "packed": ([-1, 0, 2, 9], "i2", dict(scale_factor=f4(0.5), add_offset=10, _FillValue=i2(-1), valid_max=i2(8)),
                   [None, 10, 11, None]),
        "unpacked_range": ([0, 2, 4, 6], "i2", dict(scale_factor=f4(-0.5), valid_range=f4([-2, -1])),
                           [None, -1, -2, None]),
        "identity": ([2**62 + 1] * 4, "i8", dict(scale_factor=1.0, add_offset=0.0), [2**62 + 1] * 4),
        "nothing": ([1, 2, 3, 4], "u1", dict(valid_min=300), [None] * 4),
        "words": ([b"a", b"NA", b"", b"a"], "S2", dict(_FillValue="NA"), ["a", None, "", "a"]),
    }
    for name, (values, dtype, attributes, _) in cases.items():
        add(h5, name, np.array(values * repeats, dtype), **attributes)
    h5.close()
    assert scanned(sf, "f.h5") == {"/" + name: counted(case[3] * repeats) for name, case in cases.items()}
    assert scanned_one(sf, "f.h5", "-c", "/packed", "--raw") == counted([-1, 0, 2, 9] * repeats)
    assert listed(sf, "f.h5")["/packed"]["applied"] == "scale_factor=0.5, add_offset=10, _FillValue=-1, valid_max=8"


def test_typed_missing_values_mean_what_the_column_holds(sf, h5):
    add(h5, "single", [-999.9, 1], "f4")
    add(h5, "half", [-999.9, 1], "f2")
    add(h5, "whole", [-999, -1000], "i4")
    add(h5, "packed", [-9999, 0], "i2", scale_factor=np.float32(0.1))
    add(h5, "words", ["NA", "-999.9", "b"], TEXT)
    h5.close()
    assert scanned(sf, "f.h5", "--missing=-999.9,NA") == {
        "/single": {None: 1, 1: 1}, "/half": {None: 1, 1: 1}, "/whole": {-999: 1, -1000: 1},
        "/packed": {None: 1, 0: 1}, "/words": {None: 2, "b": 1}}


def test_conventions_that_make_no_sense_are_refused(sf, h5):
    add(h5, "bands", [1, 2], scale_factor=[0.1, 0.2])
    add(h5, "backwards", [1, 2], valid_range=[5, 0])
    h5.close()
    assert "scale_factor" in sf.error("scan", "f.h5", "-c", "/bands")
    assert "valid_range" in sf.error("scan", "f.h5", "-c", "/backwards")
    assert scanned_one(sf, "f.h5", "-c", "/bands", "--raw") == {1: 1, 2: 1}


def test_netcdf_default_fill_and_bare_dimensions(sf, h5):
    h5.create_dataset("unfinished", (10,), "f4", fillvalue=9.9692099683868690e36)[:3] = 5
    h5.create_dataset("count", (10,), "i4", fillvalue=-2147483647)[:3] = 5
    h5.create_dataset("plain", (10,), "u2", fillvalue=65535)[:3] = 5
    add(h5, "x", [0, 0], NAME=np.bytes_("This is a netCDF dimension but not a netCDF variable.   2"))
    h5.close()
    assert scanned(sf, "f.h5") == {"/unfinished": {5: 3, None: 7}, "/count": {5: 3, None: 7},
                                   "/plain": {5: 3, 65535: 7}}
    assert "dimension" in listed(sf, "f.h5")["/x"]["problem"]


def anndata_group(h5, name, encoding, **members):
    group = h5.create_group(name)
    group.attrs["encoding-type"] = encoding
    for member, values in members.items():
        group[member] = values


@pytest.mark.parametrize("repeats", [1, 3000])
def test_anndata_columns(sf, h5, repeats):
    codes, labels = np.int8([0, 1, 1, -1] * repeats), np.array(["B", "T cell"], TEXT)
    mask = np.array([False, True, False, False] * repeats)
    anndata_group(h5, "obs/new", "categorical", codes=codes, categories=labels)
    anndata_group(h5, "obs/dose", "categorical", codes=codes.astype("i4"), categories=[0.5, 2.0])
    anndata_group(h5, "obs/age", "nullable-integer", values=codes, mask=mask)
    anndata_group(h5, "obs/note", "nullable-string-array", values=labels[codes], mask=mask)
    add(h5, "obs/old", codes, categories=add(h5, "obs/__categories/old", labels).ref)
    anndata_group(h5, "broken", "categorical", codes=[2], categories=labels)
    h5.close()
    wanted = {"new": ["B", "T cell", "T cell", None], "old": ["B", "T cell", "T cell", None], "dose": [0.5, 2, 2, None],
              "age": [0, None, 1, -1], "note": ["B", None, "T cell", "T cell"]}
    assert scanned(sf, "f.h5", "-c", "/obs/*") == {"/obs/" + k: counted(v * repeats) for k, v in wanted.items()}
    assert scanned_one(sf, "f.h5", "-c", "/obs/new/codes") == counted(wanted["new"] * repeats)
    assert scanned_one(sf, "f.h5", "-c", "/obs/age", "--where", "/obs/new = B") == {0: repeats}
    assert "code 2" in sf.error("scan", "f.h5", "-c", "/broken")


def test_datetimes_keep_their_unit_and_lose_nat(sf, h5):
    times = np.array(["2020-01-01", "NaT"], "M8[ns]")
    add(h5, "opaque", times.astype(h5py.opaque_dtype(times.dtype)))
    add(h5, "fixed", times.view("i8"), CLASS="ARRAY", value_type="datetime64[ns, UTC]")
    add(h5, "table", times.view([("index", "i8")]), CLASS="TABLE", index_kind="datetime64")
    h5.close()
    np.save(sf.folder / "t.npy", times)
    for path in ("f.h5", "t.npy"):
        for column in sf.json("scan", path, "--distinct")["columns"]:
            assert (column["type"], column["missing"], column["min"]) == ("datetime64[ns]", 1, "2020-01-01T00:00:00")


def test_what_cannot_be_read_is_listed_with_the_reason(sf, h5):
    h5["good"] = [1]
    h5.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))
    h5.create_dataset("mixed", (2,), [("to", h5py.ref_dtype), ("n", "i2")])
    add(h5, "matlab", [0, 0], MATLAB_empty=1)
    h5.close()
    problems = {name: column["problem"] for name, column in listed(sf, "f.h5").items() if column["problem"]}
    assert sorted(problems) == ["/matlab", "/mixed:to", "/ragged"]
    assert scanned(sf, "f.h5") == {"/good": {1: 1}, "/mixed:n": {0: 2}}
    assert problems["/ragged"] in sf.error("scan", "f.h5", "-c", "/ragged")
