"""A column holds what netCDF4, cftime, xarray, pandas or SciPy show of it. They write the files, and are the judges."""
import datetime
from collections import Counter

import cftime
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr
from tallies import counted, listed, scanned, scanned_one

pytestmark = pytest.mark.filterwarnings("ignore")


def variable(file, name, values, dimensions=None, dtype=None, **attributes):
    values = np.asarray(values, dtype)
    dimensions = dimensions or [f"{name}_{axis}" for axis in range(values.ndim)]
    for dimension, length in zip(dimensions, values.shape):
        if dimension not in file.dimensions:
            file.createDimension(dimension, length)
    made = file.createVariable(name, values.dtype, dimensions, fill_value=attributes.pop("_FillValue", None))
    made.set_auto_maskandscale(False)
    made[...] = values
    made.setncatts(attributes)
    return made


def one_variable(sf, path, values, **attributes):
    with netCDF4.Dataset(sf.folder / path, "w") as file:
        variable(file, "x", values, **attributes)
    return path


def as_shown(value):
    """A value of pandas or NumPy, as the program prints it."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return (value.tz_convert(None) if value.tz else value).isoformat()
    return value


@pytest.mark.parametrize("stored", ["i1", "u2", "i2", "i4", "f4", "f8"])
def test_packed_numbers_unpack_as_in_netcdf4(sf, stored):
    with netCDF4.Dataset(sf.folder / "f.nc", "w") as file:
        for name, scale, offset in [("single", np.float32(0.1), np.float32(273.15)), ("double", 0.1, 273.15)]:
            variable(file, name, range(120), dtype=stored, scale_factor=scale, add_offset=offset)
        variable(file, "scaled", range(120), dtype=stored, scale_factor=np.float32(0.01))
    found = scanned(sf, "f.nc")
    with netCDF4.Dataset(sf.folder / "f.nc") as file:
        # A float32 prints in its own few digits.
        for name in "single", "scaled":
            assert sorted(found["/" + name]) == [float(str(value)) for value in file[name][:]]
    # Old NumPy keeps float32 beside a float64 scalar, where CF and new NumPy do not.
    assert found["/double"] == counted(np.arange(120) * 0.1 + 273.15)


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_float32_cells_lose_what_netcdf4_masks(sf, form):
    values = np.random.default_rng(1).integers(-9, 40, (900, 5))
    cases = {"plain": ("f4", {}), "filled": ("f4", dict(_FillValue=-1, missing_value=np.float32([3, 4]))),
             "ranged": ("f4", dict(valid_range=np.float32([0, 30]))),
             "packed": ("i2", dict(_FillValue=-1, scale_factor=np.float32(0.1)))}
    with netCDF4.Dataset(sf.folder / "f.nc", "w", format=form) as file:
        for name, (dtype, attributes) in cases.items():
            variable(file, name, values, ["time", "x"], dtype, **attributes)
    with netCDF4.Dataset(sf.folder / "f.nc") as file:
        for name in cases:
            cells, shown = sf.json("scan", "f.nc", "-c", name, "--over", "time", "--stats")["columns"], file[name][:]
            assert [cell["missing"] for cell in cells] == np.ma.count_masked(shown, 0).tolist()
            assert [cell["stats"]["sum"] for cell in cells] == pytest.approx(shown.astype("f8").sum(0).tolist(), 1e-12)


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"])
def test_times_are_those_of_cftime(sf, calendar):
    random = np.random.default_rng(5)
    cases = {
        "days": ("days since 0001-1-1", random.integers(0, 3_590_000, 200)),
        "quarters": ("Days since 1582-10-4 0:0:0.0", random.integers(-4000, 4000, 200) / 4),
        "zoned": ("hours since 1992-10-08 15:15:42.5 -06:00", random.integers(-10**7, 10**7, 200).astype("i4")),
        "small": ("minutes since 2046-1-1T00:00:00Z", random.integers(-30000, 30000, 200).astype("i2")),
        "fine": ("microseconds since 2251-12-30", random.integers(-10**16, 10**16, 200)),
    }
    with netCDF4.Dataset(sf.folder / "f.nc", "w") as file:
        for name, (units, values) in cases.items():
            variable(file, name, values, units=units, calendar=calendar)
    found = scanned(sf, "f.nc")
    for name, (units, values) in cases.items():
        dates = [date.isoformat() for date in cftime.num2date(values, units, calendar)]
        assert found["/" + name] == Counter(d[:-3] if "." in d and d.endswith("000") else d for d in dates), name


def test_one_instant_is_one_value_whatever_stored_it(sf):
    hours = np.datetime64("2001-01-01T00") + np.arange(48)
    one_variable(sf, "days.nc", 730485 + np.arange(48) / 24, units="days since 1-1-1", calendar="proleptic_gregorian")
    one_variable(sf, "seconds.nc", np.arange(48) * 3600, units="seconds since 2001-01-01 01:00 +01:00")
    for step in "h", "s", "us", "ns":
        np.save(sf.folder / f"{step}.npy", hours.astype(f"M8[{step}]"))
    pd.Series(hours, name="x").to_hdf(sf.folder / "pandas.h5", key="x", format="table")
    inputs = {"days.nc": "/x", "seconds.nc": "/x", "pandas.h5": "/x:x",
              **{f"{s}.npy": "values" for s in ["h", "s", "us", "ns"]}}
    for path, selector in inputs.items():
        sf.text("scan", path, "-c", "t=" + selector, "-o", path + ".sk")
    sf.text("merge", *(path + ".sk" for path in inputs), "-o", "all.sk")
    merged = sf.column("show", "all.sk")
    assert (merged["rows"], merged["distinct"]["estimate"], merged["max"]) == (7 * 48, 48, "2001-01-02T23:00:00")
    assert set(scanned_one(sf, "days.nc", "seconds.nc", "-c", "/x").values()) == {2}


def test_times_keep_their_nanoseconds_and_their_millennia(sf):
    ends = ["1677-09-21T00:12:43.145224193", "2020-01-01T00:00:00.000000001", "2262-04-11T23:47:16.854775807"]
    for step, times in [("ns", ends), ("us", ["0001-01-01T00:00:00", "9999-12-31T23:59:59.999999"]),
                        ("M", ["1969-12-01T00:00:00", "2400-02-01T00:00:00"]), ("Y", ["-20000-01-01T00:00:00"])]:
        np.save(sf.folder / "t.npy", np.array(times + ["NaT"], f"M8[{step}]"))
        assert scanned_one(sf, "t.npy") == Counter(times + [None])
    assert "--raw" in sf.error("scan", one_variable(sf, "f.nc", [0, 1e20], units="days since 2000-1-1"))
    assert scanned_one(sf, "f.nc", "-c", "/x", "--missing", "1e20,2000-01-01") == {None: 2}


def test_epochs_are_spelled_loosely(sf):
    epochs = ["2000", "2000-1", "20000101", "20000101T000000Z", "2000-01-01_00:00:00", " 2000-01-01 00:00:00.0 0:00 "]
    with netCDF4.Dataset(sf.folder / "f.nc", "w") as file:
        for number, epoch in enumerate(epochs):
            variable(file, f"t{number}", [1], units="HOURS  since " + epoch)
    assert list(scanned(sf, "f.nc").values()) == [{"2000-01-01T01:00:00": 1}] * len(epochs)


@pytest.mark.parametrize("units, calendar", [("months since 2000-1-1", "standard"), ("days since the flood", "noleap"),
                                             ("days since 2000-1-1", "none"), ("days since 2001-2-29", "standard"),
                                             ("days since 0000-01-01", "standard")])
def test_units_that_are_no_time_leave_numbers(sf, units, calendar):
    column = sf.column("scan", one_variable(sf, "f.nc", [1, 2], units=units, calendar=calendar))
    assert (column["max"], column["units"]) == (2, units)


@pytest.mark.parametrize("ours, theirs, pools", [
    ("K", "kelvin", True), ("m s-1", "m/s", True), ("hPa", "mbar", True), ("degrees_north", "degree_N", True),
    ("widgets", "widgets", True), ("K", "", True), ("K", "degC", False), ("mm", "m", False), ("s", "Hz", False),
    ("widgets", "Widgets", False), ("months since 2000-1-1", "months since 2001-1-1", False)])
def test_units_pool_only_with_their_own_spellings(sf, ours, theirs, pools):
    for path, units in ("a.nc", ours), ("b.nc", theirs):
        sf.text("scan", one_variable(sf, path, [1.0, 2.0], units=units), "-o", path + ".sk")
    calls = [("scan", "a.nc", "b.nc"), ("merge", "a.nc.sk", "b.nc.sk", "-o", "m.sk"),
             ("set", "a & b", "a=a.nc.sk", "b=b.nc.sk")]
    sf.text("filter", "build", "a.nc", "-c", "/x", "-o", "f.sk")
    for call in *calls, ("filter", "probe", "--in", "f.sk", "b.nc", "-c", "/x"):
        assert sf.run(*call).returncode == 0 if pools else theirs in sf.error(*call), call
    assert sf.column("scan", "a.nc", "b.nc", "-c", "/x", "--raw")["rows"] == 4


def test_netcdf_variables_are_as_netcdf4_shows_them(sf):
    with netCDF4.Dataset(sf.folder / "f.nc", "w") as file:
        file.createDimension("t", None)
        file.createDimension("u", None)
        variable(file, "long", np.arange(35.0).reshape(7, 5), ["t", "u"])
        file.createVariable("short", "i2", ["t", "u"], chunksizes=[2, 2], zlib=True)[:3, :2] = 4
        file.createVariable("own", ">f4", ["t"], fill_value=-1, endian="big")[:2] = 1.5
        file.createVariable("never", "u8", ["u"])
        file.createVariable("scalar", "u2")
        variable(file, "id", [1, 2**32 - 1], ["id"], "u4")
        file.createVariable("unfilled", "f4", ["id"], fill_value=False)[:] = [1, netCDF4.default_fillvals["f4"]]
        file.createDimension("level", 3)
        variable(file, "level", np.arange(6).reshape(2, 3), ["id", "level"])
        variable(file, "lat", np.arange(6).reshape(3, 2), ["lat", "id"])
        file.createVariable("cloud", file.createEnumType("u1", "kind", {"clear": 0}), ["id"])[0] = 0
    found = scanned(sf, "f.nc")
    assert listed(sf, "f.nc")["/lat"]["axes"] == "lat,id"
    assert found.pop("/cloud") == Counter(["clear", None])
    with netCDF4.Dataset(sf.folder / "f.nc") as file:
        wanted = {"/" + name: counted(np.ma.ravel(file[name][...]).tolist())
                  for name in file.variables if name != "cloud"}
    # netCDF-C itself misreads a variable that is short along two unlimited dimensions.
    assert found == {**wanted, "/short": {4: 6, None: 29}}
    assert scanned_one(sf, "f.nc", "-c", "/long", "--where", "/short = 4") == counted([0, 1, 5, 6, 10, 11])


@pytest.mark.parametrize("options", [dict(libver="earliest"), dict(libver="earliest", track_order=True),
                                     dict(libver="latest"), dict(libver="latest", userblock_size=512)])
def test_the_longest_variable_gives_an_unlimited_dimension_its_length(sf, options):
    with h5py.File(sf.folder / "f.nc", "w", **options) as file:
        time = file.create_dataset("time", (2,), "f8", maxshape=(None,))
        time.make_scale("time")
        time.attrs["_Netcdf4Dimid"] = 0
        for name, shape, axis in ("short", (3,), 0), ("long", (20, 7), 1), ("other", (5, 30), 0):
            made = file.create_dataset(name, data=np.ones(shape, "i4"), maxshape=(None,) * len(shape),
                                       track_order=options.get("track_order"))
            made.dims[axis].attach_scale(time)
    assert scanned_one(sf, "f.nc", "-c", "/short") == {1: 3, None: 4}


@pytest.mark.parametrize("chunks", [None, (7, 3, 2)])
def test_characters_are_strings_unless_values_lie_along_them(sf, chunks):
    names = np.array(["OSLO", "", "Rio", "Lima"] * 15, "S5").reshape(20, 3)
    with netCDF4.Dataset(sf.folder / "f.nc", "w") as file:
        variable(file, "depth", np.arange(60).reshape(20, 3), ["profile", "level"])
        variable(file, "flag", np.full((20, 3), b"1"), ["profile", "level"])
        file.createDimension("letters", 5)
        letters = file.createVariable("name", "S1", ["profile", "level", "letters"], chunksizes=chunks)
        letters[:] = names[..., None].view("S1")
    with xr.open_dataset(sf.folder / "f.nc") as shown:
        assert scanned(sf, "f.nc") == {"/" + name: counted(shown[name].values) for name in shown}
    assert scanned_one(sf, "f.nc", "-c", "/depth", "--where", "/name = Rio") == counted(range(2, 60, 4))


def test_what_xarray_writes_comes_back(sf):
    times = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"])
    data = xr.Dataset({"tas": (("time", "lat"), np.ones((3, 2), "f4"), {"units": "K"}), "wet": ("lat", [True, False]),
                       "seen": ("lat", [times[0], pd.NaT]), "time_bnds": (("time", "nv"), np.stack([times, times], 1))},
                      {"time": ("time", times, {"bounds": "time_bnds"}), "lat": [10.0, 20.0]})
    data.time.encoding["units"] = "hours since 2019-01-01"
    data.to_netcdf(sf.folder / "f.nc")
    found, columns = scanned(sf, "f.nc"), listed(sf, "f.nc")
    assert found["/seen"] == Counter(["2020-01-01T00:00:00", None])
    assert found["/time_bnds"] == found["/time"] + found["/time"]
    assert (columns["/tas"]["axes"], columns["/tas"]["units"], columns["/wet"]["type"]) == ("time,lat", "K", "bool")
    assert "float32 (K)" in sf.text("ls", "f.nc") and "time=3 x lat=2" in sf.text("ls", "f.nc")


def test_missing_values_leave_the_cells_their_coordinates(sf):
    xr.Dataset({"pr": (("time", "lat"), [[0, 1], [2, 3]])}, {"lat": [0.0, 10]}).to_netcdf(sf.folder / "f.nc")
    cells = sf.json("scan", "f.nc", "-c", "pr", "--over", "time", "--missing", "0,10")["columns"]
    assert [(cell["group"], cell["missing"]) for cell in cells] == [([0], 1), ([10], 0)]


def a_frame():
    times = pd.to_datetime(["2020-01-01", None, "2021-01-01"]).astype("M8[ns]")
    return pd.DataFrame({"id": [1, 2, 2**60], "n": [4, 5, 6], "x": [1.5, np.nan, 2], "größe €": ["a", None, "é€"],
                         "note": ["", "b", np.nan], "ok": [True, False, True], "t": times,
                         "local": times.tz_localize("Europe/Oslo")})


@pytest.mark.parametrize("options", [{}, dict(format="table"), dict(format="table", data_columns=["n", "note"])])
@pytest.mark.parametrize("index", [None, "id", ["n", "ok"]])
def test_pandas_columns_have_their_own_names(sf, options, index):
    frame = a_frame()
    if options:
        frame["size"] = pd.Categorical(["small", "large", None], ["small", "large"], ordered=True)
        frame["day"] = frame["t"].astype("category")
    frame = frame.set_index(index) if index else frame
    frame.to_hdf(sf.folder / "f.h5", key="a/df", **options)
    shown = pd.read_hdf(sf.folder / "f.h5").reset_index()
    assert scanned(sf, "f.h5") == {f"/a/df:{name}": Counter(map(as_shown, shown[name])) for name in shown}
    assert scanned_one(sf, "f.h5", "-c", "/a/df:id", "--where", "/a/df:note = b") == {2: 1}


@pytest.mark.parametrize("form", ["fixed", "table"])
def test_pandas_series_and_labels_that_are_not_names(sf, form):
    pd.Series([1, 2], name="x").to_hdf(sf.folder / "f.h5", key="named", format=form)
    pd.DataFrame([[3, 4]]).to_hdf(sf.folder / "f.h5", key="numbered", format=form)
    levels = pd.MultiIndex.from_tuples([("power", "active"), ("power", "reactive")])
    pd.DataFrame([[5.0, 6.0]], columns=levels).to_hdf(sf.folder / "f.h5", key="levels", format=form)
    found = {name: list(counts) for name, counts in scanned(sf, "f.h5").items() if not name.endswith(":index")}
    assert found == {"/named:x": [1, 2], "/numbered:0": [3], "/numbered:1": [4], "/levels:power:active": [5],
                     "/levels:power:reactive": [6]}
    stored = "/numbered/table:values_block_0" if form == "table" else "/numbered/block0_values"
    assert scanned_one(sf, "f.h5", "-c", stored) == {3: 1, 4: 1}


def test_pickled_objects_of_other_types_cost_only_their_column(sf):
    frame = pd.DataFrame({"mixed": ["a", 1], "sets": [{1}, {2}], "flag": [True, None], "name": ["x", "x"]})
    frame.to_hdf(sf.folder / "f.h5", key="df")
    assert scanned(sf, "f.h5") == {"/df:flag": {1: 1, None: 1}, "/df:name": {"x": 2}, "/df:index": {0: 1, 1: 1}}
    assert "astype" in sf.error("scan", "f.h5", "-c", "/df:mixed")


def test_pandas_dates_and_frames_without_rows(sf):
    frame = pd.DataFrame({"day": [datetime.date(2020, 2, 29), None], "id": [2**60, 1], "name": ["a", "b"],
                          "t": pd.to_datetime(["2020-01-01", None])}, index=[datetime.date(1, 1, 1)] * 2)
    frame.to_hdf(sf.folder / "full.h5", key="df")
    frame[:0].to_hdf(sf.folder / "empty.h5", key="df")
    assert scanned_one(sf, "full.h5", "-c", "/df:day") == {"2020-02-29T00:00:00": 1, None: 1}
    assert scanned_one(sf, "full.h5", "-c", "/df:index") == {"0001-01-01T00:00:00": 2}
    for name in "/df:id", "/df:name", "/df:t":
        assert scanned(sf, "empty.h5", "full.h5", "-c", name) == scanned(sf, "full.h5", "-c", name)


@pytest.mark.parametrize("writer, repeats", [("pandas", 1), ("anndata", 1000)])
def test_ordered_categories_compare_in_their_own_order(sf, writer, repeats):
    order = ["tiny", "small", "medium", "large"]
    sizes = pd.Categorical(["small", "large", "medium", None, "small"] * repeats, order, ordered=True)
    if writer == "pandas":
        pd.DataFrame({"size": sizes}).to_hdf(sf.folder / "f.h5", key="df", format="table")
    else:
        with h5py.File(sf.folder / "f.h5", "w") as file:
            file["size/codes"], file["size/categories"] = sizes.codes, list(sizes.categories)
            file["size"].attrs.update({"encoding-type": "categorical", "ordered": True})
    name = "/df:size" if writer == "pandas" else "/size"
    assert scanned_one(sf, "f.h5", "-c", name, "--where", f"{name} >= medium") == {"medium": repeats, "large": repeats}
    column = sf.column("scan", "f.h5", "-c", name)
    assert (column["min"], column["max"]) == (sizes.min(), sizes.max())


def add_matrix(file, name, matrix, **options):
    group = file.create_group(name)
    group.attrs.update({"encoding-type": matrix.format + "_matrix", "shape": matrix.shape})
    for part in "data", "indices", "indptr":
        group.create_dataset(part, data=getattr(matrix, part), **options)
    return group


@pytest.mark.parametrize("kind, dtype, ranks", [("csr", "f4", 0), ("csc", "i2", 0), ("csr", "u1", 3), ("csc", "f8", 3)])
def test_a_sparse_matrix_has_its_zeros(sf, kind, dtype, ranks):
    random, shape = np.random.default_rng(3), (2500, 70)
    lines, length = shape if kind == "csr" else shape[::-1]
    starts = np.sort(np.r_[0, random.integers(0, 40000, lines - 1), 40000])
    # The entries are in no order, and some share a place.
    parts = random.integers(0, 9, 40000).astype(dtype), random.integers(0, length, 40000), starts
    matrix = getattr(scipy.sparse, kind + "_matrix")(parts, shape)
    with h5py.File(sf.folder / "f.h5ad", "w") as file:
        add_matrix(file, "X", matrix, compression="gzip", chunks=(50,))
        file["layers/dense"] = dense = matrix.toarray()
        file["layers/place"] = place = np.arange(dense.size).reshape(shape) % 11
        for frame, count in zip(["obs", "var"], shape):
            file[frame + "/name"] = np.arange(count)
            file[frame].attrs["_index"] = "name"
    columns = listed(sf, "f.h5ad")
    assert {name: column["axes"] for name, column in columns.items()} == {
        "/X": "obs,var", "/layers/dense": "obs,var", "/layers/place": "obs,var", "/obs/name": "obs", "/var/name": "var"}
    assert scanned_one(sf, "f.h5ad", "-c", "/X", ranks=ranks) == counted(dense)
    chosen = scanned_one(sf, "f.h5ad", "-c", "/X", "--where", "/layers/place = 3", ranks=ranks)
    assert chosen == counted(dense[place == 3])
    assert scanned_one(sf, "f.h5ad", "-c", "/X[5]") == counted(dense[:, 5])
    assert scanned_one(sf, "f.h5ad", "-c", "/X/data") == counted(parts[0])


def test_zeros_are_not_written_out_and_damage_is_found(sf):
    matrix = scipy.sparse.csr_matrix(([2.0, 3.0], ([0, 999], [5, 10**11])), (1000, 10**12))
    with h5py.File(sf.folder / "f.h5ad", "w") as file:
        add_matrix(file, "wide", matrix)
        add_matrix(file, "outside", matrix).attrs["shape"] = (1000, 6)
        add_matrix(file, "falling", matrix)["indptr"][5] = 0
        del add_matrix(file, "partial", matrix)["indices"]
    assert scanned_one(sf, "f.h5ad", "-c", "/wide") == {0: 10**15 - 2, 2: 1, 3: 1}
    for name in "/outside", "/falling", "/partial":
        assert "damaged" in sf.error("scan", "f.h5ad", "-c", name)


def test_odim_takes_the_nearest_scale(sf):
    with h5py.File(sf.folder / "f.h5", "w") as file:
        file.attrs["Conventions"] = np.bytes_("ODIM_H5/V2_2")
        file.create_group("dataset1/what").attrs.update(gain=0.5, offset=-32.0, nodata=255.0, undetect=0.0)
        file.create_group("dataset1/data2/what").attrs.update(gain=2.0)
        for name in "data1", "data2", "data1/quality1":
            file[f"dataset1/{name}/data"] = np.uint8([0, 100, 255])
    assert scanned(sf, "f.h5") == {"/dataset1/data1/data": {18: 1, None: 2}, "/dataset1/data2/data": {168: 1, None: 2},
                                   "/dataset1/data1/quality1/data": counted([0, 100, 255])}


def test_matlab_sparse_and_logical_arrays(sf):
    with h5py.File(sf.folder / "f.mat", "w") as file:
        file.create_group("s").attrs["MATLAB_sparse"] = np.uint64(4)
        file["s/data"], file["s/ir"], file["s/jc"] = [7.0], np.uint64([3]), np.uint64([0, 0, 1])
        file.create_dataset("flag", data=np.uint8([[1]])).attrs["MATLAB_class"] = np.bytes_("logical")
    assert scanned_one(sf, "f.mat", "-c", "/s") == {0: 7, 7: 1}
    kinds = [(column["type"], column["shape"]) for column in listed(sf, "f.mat").values()]
    assert kinds == [("bool", "1x1"), ("float64", "2x4")]
