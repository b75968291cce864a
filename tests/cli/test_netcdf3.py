"""netCDF-3 files, as the netCDF library writes them."""
import netCDF4
import numpy as np
import pytest
from preloading import STORAGE, use_storage
from tallies import counted, listed, scanned, scanned_one

RANDOM = np.random.default_rng(3)
FORMATS = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def write(path, variables, format=FORMATS[0], records=True):
    """The first axis of each variable is the record dimension, if it has `records`."""
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.history = "x" * 100_000
        file.createDimension("time", None)
        for name, values in variables.items():
            in_records = records and values.ndim and not name.startswith("fixed")
            axes = ["time" if in_records and not i else file.createDimension(f"{name}{i}", length).name
                    for i, length in enumerate(values.shape)]
            file.createVariable(name, values.dtype, axes)[...] = values


@pytest.mark.parametrize("format", FORMATS)
def test_every_type_fixed_and_in_records(sf, format):
    types = "i1 i2 i4 f4 f8".split() + "u1 u2 u4 i8 u8".split() * (format == FORMATS[2])
    variables = {f"{kind}_{code}": RANDOM.integers(0, 100, (7, 3)).astype(code)
                 for code in types for kind in ("fixed", "record")}
    variables["scalar"] = np.array(2.5)
    write(sf.folder / "f.nc", variables, format)
    assert scanned(sf, "f.nc") == {"/" + name: counted(values) for name, values in variables.items()}


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("records, widths", [(30_000, (1, 3)), (300, (3001, 1)), (12, (90_001, 70_000)),
                                             (2, (1_200_001, 5)), (1001, (3,))], ids=str)
def test_records_of_any_length_stay_in_step(sf, storage, records, widths):
    """A lone record variable has no padding."""
    use_storage(sf, storage)
    variables = {f"v{i}": RANDOM.integers(0, 100, (records, width), "i2") for i, width in enumerate(widths)}
    write(sf.folder / "f.nc", variables)
    assert scanned(sf, "f.nc", ranks=3 * (records == 12)) == {f"/{name}": counted(v) for name, v in variables.items()}
    first, last = variables["v0"][:, 0], variables[f"v{len(widths) - 1}"][:, -1]
    assert scanned_one(sf, "f.nc", "-c", "/v0[0]", "--where", f"/v{len(widths) - 1}[{widths[-1] - 1}] < 90") == counted(
        first[last < 90])


def test_no_records_and_a_streamed_count(sf):
    write(sf.folder / "none.nc", {"x": np.zeros((0, 3), "f4"), "fixed": np.ones(2)})
    assert scanned(sf, "none.nc") == {"/x": {}, "/fixed": {1: 2}}
    write(sf.folder / "f.nc", {"x": np.ones((5, 3), "i2"), "y": np.ones(5, "i1")})
    data = (sf.folder / "f.nc").read_bytes()
    (sf.folder / "streamed.nc").write_bytes(data[:4] + b"\xff" * 4 + data[8:data.index(b"\0\1\0\1\0\1") + 5 * 12])
    assert scanned(sf, "streamed.nc") == {"/x": {1: 15}, "/y": {1: 5}}


def test_attributes_mean_what_they_do_in_netcdf4(sf):
    for format in FORMATS[0], "NETCDF4":
        with netCDF4.Dataset(sf.folder / f"{format}.nc", "w", format=format) as file:
            file.createDimension("time", None)
            file.createDimension("letter", 4)
            time = file.createVariable("time", "f8", "time")
            time.setncatts({"units": "days since 2000-1-1", "calendar": "360_day"})
            time[:] = [0, 59, 400]
            packed = file.createVariable("packed", "i2", "time", fill_value=-1)
            packed.setncatts({"scale_factor": np.float32(0.1), "units": "K"})
            packed[:2] = [0.3, 7]
            file.createVariable("unfilled", "f4", "time")[0] = 1
            names = file.createVariable("name", "S1", ("time", "letter"))
            names[:] = np.array(["a", "bcde", "a"], "S4").view("S1").reshape(3, 4)
    classic, modern = (sf.json("scan", f"{format}.nc")["columns"] for format in (FORMATS[0], "NETCDF4"))
    for column in classic + modern:
        column.pop("unwritten", None)
    assert classic == modern and {column["name"]: column["missing"] for column in classic} == {
        "/name": 0, "/packed": 1, "/time": 0, "/unfilled": 2}
    assert listed(sf, f"{FORMATS[0]}.nc")["/time"]["storage"] == "records"


@pytest.mark.parametrize("records", [True, False])
def test_a_file_cut_short_is_an_error_whichever_variable_is_read(sf, records):
    write(sf.folder / "f.nc", {"x": np.ones((5, 3)), "y": np.ones(5)}, records=records)
    data = (sf.folder / "f.nc").read_bytes()
    end = data.rindex(np.ones(1, ">f8").tobytes()) + 8
    for length in 6, 50_000, end - 100, end - 1:
        (sf.folder / "cut.nc").write_bytes(data[:length])
        assert "cut.nc: the netCDF file is truncated" in sf.error("scan", "cut.nc", "-c", "x")
    (sf.folder / "bad.nc").write_bytes(data[:11] + b"\x0d" + data[12:])
    assert "header is damaged" in sf.error("scan", "bad.nc")
