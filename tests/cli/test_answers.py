"""What the questions answer, against NumPy, and the files of --answers as pandas, xarray and CDO read them."""
import json
import os
import shutil
import subprocess

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr


def write(sf, name="a.h5", **columns):
    with h5py.File(sf.folder / name, "w") as file:
        file.update(columns)


def answers(section, key="estimate"):
    return [item[key] for item in section["items"]]


def holds(bounded, truth, lower="lower", upper="upper"):
    """A bound of null is no bound."""
    slack = 1e-9 * abs(truth)
    return (bounded[lower] is None or bounded[lower] <= truth + slack) and (
        bounded[upper] is None or truth - slack <= bounded[upper])


def quantile(values, weights, rank):
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return values[order][np.searchsorted(reached, max(rank * reached[-1] * (1 - 1e-13), 1e-300))]


@pytest.mark.parametrize("kind", ["i8", "f4", "f8"])
@pytest.mark.parametrize("weights", [None, "whole", "real"])
def test_small_groups_are_answered_exactly(sf, kind, weights):
    random = np.random.default_rng(1)
    g, x = random.integers(0, 40, 3000) ** 2 // 40, (random.integers(-40, 40, 3000) / (1 + 3 * (kind != "i8")))
    w = {None: np.ones(3000), "whole": random.integers(0, 4, 3000), "real": random.integers(0, 9, 3000) / 8}[weights]
    write(sf, g=g, x=x.astype(kind), w=w)
    said = sf.json("scan", "a.h5", "-c", "x", "--group-by", "g", "--distinct", "--stats", "--top", 3, "--count", "2,99",
                   "--quantiles", "0,0.3,0.5,1", "--rank", 1, "--histogram=-5:5:4", *["--weight", "w"] * bool(weights))
    assert [entry["group"] for entry in said["columns"]] == np.unique(g).tolist()
    for entry in said["columns"]:
        chosen = (g == entry["group"]) & (w > 0)
        values, counts = x[chosen], w[chosen]
        tally = sorted((-counts[values == value].sum(), value) for value in np.unique(values))
        mean = np.average(values, weights=counts)
        assert (entry["min"], entry["max"], entry["distinct"]["estimate"]) == (values.min(), values.max(), len(tally))
        assert [entry["stats"][key] for key in ("sum", "mean", "std")] == pytest.approx(
            [values @ counts, mean, np.sqrt(np.average((values - mean) ** 2, weights=counts))], abs=1e-12)
        assert [(-item["estimate"], item["value"]) for item in entry["top"]["items"]] == tally[:3]
        assert entry["top"]["cutoff"] == -tally[3][0]
        assert answers(entry["counts"]) == [counts[values == 2].sum(), 0]
        assert answers(entry["quantiles"], "value") == [quantile(values, counts, q) for q in (0, 0.3, 0.5, 1)]
        assert answers(entry["ranks"]) == [pytest.approx(counts[values <= 1].sum() / counts.sum())]
        assert answers(entry["histogram"]) == np.histogram(values, 4, (-5, 5), weights=counts)[0].tolist()
        assert entry["histogram"]["above"]["estimate"] == counts[values > 5].sum()
        assert all(section["exact"] for section in entry.values() if isinstance(section, dict))


@pytest.mark.parametrize("rows", [1, 2, 101, 400])
def test_interpolated_quantiles_are_numpys(sf, rows):
    x = np.random.default_rng(rows).integers(0, 1000, rows)
    write(sf, x=x)
    ranks = [0, 0.1, 0.5, 0.777, 1]
    column = sf.column("scan", "a.h5", "--quantiles", ",".join(map(str, ranks)), "--interpolate")
    assert answers(column["quantiles"], "value") == np.quantile(x, ranks).tolist()
    assert "--weight" in sf.error("scan", "a.h5", "--quantiles", 0.5, "--interpolate", "--weight", "x", status=2)


def test_a_histogram_with_given_edges_is_exact_and_stays_so_when_saved(sf):
    x = np.random.default_rng(1).normal(size=200000)
    write(sf, x=x)
    wanted = np.histogram(x, 50, (-3, 3))[0].tolist()
    for call in ("scan", "a.h5"), ("scan", "a.h5", "-o", "a.sk"), ("show", "a.sk"):
        histogram = sf.column(*call, "--histogram=-3:3:50")["histogram"]
        assert histogram["exact"] and answers(histogram) == wanted
    other = sf.column("show", "a.sk", "--histogram=-3:3:7")["histogram"]
    assert not other["exact"] and all(map(holds, other["items"], np.histogram(x, 7, (-3, 3))[0]))


def test_edges_of_large_integers_are_not_rounded(sf):
    start = 2**60 + 1
    write(sf, x=start + np.arange(3000) % 9)
    bins = sf.column("scan", "a.h5", "--histogram", f"{start}:{start + 9}:3")["histogram"]
    assert answers(bins, "low") == [start, start + 3, start + 6] and answers(bins) == [1002, 999, 999]


def test_times_are_asked_for_and_shown_as_times(sf):
    np.save(sf.folder / "t.npy", np.arange("2001-01-01T00", "2001-01-05T00", dtype="datetime64[h]"))
    call = ("scan", "t.npy", "--count", "2001-01-02T06:00", "--rank", "2001-01-02", "--quantiles", 0.5, "--interpolate",
            "--histogram", "2001-01-01T12:00:2001-01-03T12:00:00:2")
    column = sf.column(*call)
    assert column["min"] == "2001-01-01T00:00:00"
    assert answers(column["counts"]) == [1] and answers(column["ranks"]) == [25 / 96]
    assert answers(column["quantiles"], "value") == ["2001-01-02T23:30:00"]
    assert answers(column["histogram"], "high") == ["2001-01-02T12:00:00", "2001-01-03T12:00:00"]
    assert answers(column["histogram"]) == [24, 25]
    assert "[2001-01-01T12:00:00, 2001-01-02T12:00:00)" in sf.text(*call)
    sf.text(*call, "--answers", "t.nc")
    assert xr.load_dataset(sf.folder / "t.nc")["values_quantile"].values[0] == np.datetime64("2001-01-02T23:30")
    assert "stats" not in sf.column("scan", "t.npy")
    assert "no time" in sf.error("scan", "t.npy", "--rank", 5)
    assert "times" in sf.error("scan", "t.npy", "--stats")


@pytest.mark.parametrize("condition", ["id in set.sk", "id not in set.sk"])
@pytest.mark.parametrize("options", ["", "--group-by g", "--weight w", "--interpolate"])
def test_bounds_allow_for_a_filters_mistakes(sf, condition, options):
    """The rows outside the set hold other values than those in it, so each that is let in does harm."""
    random = np.random.default_rng(3)
    ids, members = random.permutation(60000), 30000
    inside = ids < members
    x = np.where(inside, random.integers(0, 50, 60000), random.integers(1000, 1003, 60000))
    g, w = np.minimum(ids % 200, 3), 1 + ids % 3 / 2 if "weight" in options else np.ones(60000)
    write(sf, id=ids, x=x, g=g, w=w)
    np.save(sf.folder / "set.npy", np.arange(members))
    sf.text("filter", "build", "set.npy", "--fpr", 0.05, "-o", "set.sk")
    said = sf.json("scan", "a.h5", "-c", "x", "--where", condition, "--distinct", "--stats", "--top", 3,
                   "--count", 1001, "--quantiles", "0,0.5,0.98", "--rank", "25,1000", "--histogram", "0:2000:4",
                   *options.split())
    for entry in said["columns"]:
        chosen = (inside != ("not" in condition)) & (g == entry.get("group", g))
        values, counts = x[chosen], w[chosen]
        mean = np.average(values, weights=counts)
        assert entry["rows"] - entry.get("false_rows", 0) <= len(values) <= entry["rows"] + entry.get("lost_rows", 0)
        assert not any(section["exact"] for section in entry.values() if isinstance(section, dict))
        assert holds(entry["distinct"], len(np.unique(values)))
        assert holds(entry["stats"], values @ counts, "sum_lower", "sum_upper")
        assert holds(entry["stats"], mean, "mean_lower", "mean_upper")
        std = np.sqrt(np.average((values - mean) ** 2, weights=counts))
        assert holds(entry["stats"], std, "std_lower", "std_upper")
        for item in entry["top"]["items"] + entry["counts"]["items"]:
            assert holds(item, counts[values == item["value"]].sum())
        assert not entry["top"]["proven"] or set(answers(entry["top"], "value")) <= set(values)
        for item in entry["quantiles"]["items"]:
            rank = item["rank"]
            assert holds(item, np.quantile(values, rank) if "interp" in options else quantile(values, counts, rank))
        for item in entry["ranks"]["items"]:
            assert holds(item, counts[values <= item["value"]].sum() / counts.sum())
        assert all(map(holds, entry["histogram"]["items"], np.histogram(values, 4, (0, 2000), weights=counts)[0]))
    if not options:
        assert said["columns"][0].get("false_rows", 0) + said["columns"][0].get("lost_rows", 0) < 6000


TEXTS = ["=1+1", "'=1+1", "'", "NA", "a,\"b\"\nc", "東京", ""]


@pytest.fixture
def mixed(sf):
    """Seven groups with awkward keys, of which the last has no number."""
    x = np.where(np.arange(70) % 7 == 6, np.nan, np.arange(70) / 10).astype("f4")
    write(sf, key=np.array([text.encode() for text in TEXTS] * 10), x=x, id=2**63 + np.arange(70, dtype="u8"),
          word=np.array([b"a", b"b"] * 35))
    with h5py.File(sf.folder / "a.h5", "a") as file:
        file["x"].attrs["units"] = "m s-1"
    return "scan", "a.h5", "--group-by", "key", "--distinct", "--top", 2, "--quantiles", "0.5,0.9"


def test_csv_has_one_type_in_each_column_and_a_guard_that_can_be_undone(sf, mixed):
    receipt = sf.json(*mixed, "--answers", "out.csv")
    frame = pd.read_csv(sf.folder / "out.csv", keep_default_na=False, na_values={"min": [""], "quantile_0.5": [""]})
    assert receipt["entries"] == len(frame) == 28 and receipt["job"]["seconds"]["total"] > 0
    assert not any(key.startswith("=") for key in frame["key"])
    assert sorted({key.removeprefix("'") for key in frame["key"]}) == sorted(TEXTS)
    assert (frame["rows"].dtype, frame["distinct"].dtype, frame["min"].dtype) == ("int64", "int64", "float64")
    assert set(frame["min_text"]) >= {"", "a"} and set(frame["units"]) == {"", "m s-1"}
    (row,) = frame[(frame["column"] == "/x") & (frame["key"] == "NA")].to_dict("records")
    assert (row["min"], row["quantile_0.5"]) == (0.3, 3.1)
    assert str(2**63 + 3) in (sf.folder / "out.csv").read_text()


def test_netcdf_opens_in_xarray_and_can_be_added_to(sf, mixed):
    sf.text(*mixed, "--answers", "out.nc")
    data = xr.load_dataset(sf.folder / "out.nc")
    assert data["key"].values.tolist() == sorted(TEXTS) and "key" in data.coords
    assert data["x_quantile"].dims == ("quantile", "group")
    assert data["x_quantile"].dtype == "f4" and data["x_quantile"].units == "m s-1"
    by_key = data.swap_dims(group="key")
    assert by_key["x_quantile"].sel(key="NA", quantile=0.5) == np.float32(3.1) and by_key["x_min"].sel(key="").isnull()
    assert by_key["id_min"].sel(key="NA").item() == 2**63 + 3
    assert by_key["word_top_value"].sel(key="NA").values.tolist() == ["a", "b"]
    assert {"x_distinct_lower", "x_quantile_upper"} <= set(data) and data.history.startswith("sketchfold scan a.h5")
    with netCDF4.Dataset(sf.folder / "out.nc", "a") as file:
        file.createVariable("more", "f4", ["group"])[:] = 1


def test_columns_with_the_same_last_name_get_their_paths(sf):
    write(sf, **{"a/x": [1], "b/x": [2], "b/y": [3]})
    sf.text("scan", "a.h5", "--stats", "--answers", "out.nc")
    data = xr.load_dataset(sf.folder / "out.nc")
    assert [data[name].item() for name in ("a_x_mean", "b_x_mean", "y_mean")] == [1, 2, 3]


@pytest.mark.parametrize("name", ["out.json", "out.csv", "out.nc"])
def test_many_groups_give_the_same_file_on_any_number_of_processes(sf, name):
    random = np.random.default_rng(1)
    write(sf, g=random.integers(0, 30000, 200000), x=random.integers(0, 9, 200000))
    call = "scan", "a.h5", "-c", "x", "--group-by", "g", "--distinct", "--top", 2, "--quantiles", 0.5
    read = {"out.json": lambda path: json.loads(path.read_text())["columns"], "out.csv": lambda path: path.read_text(),
            "out.nc": lambda path: xr.load_dataset(path).fillna(-1).to_dict()}
    seen = []
    for ranks in 0, 3:
        sf.text(*call, "--answers", name, ranks=ranks)
        seen.append(read[name](sf.folder / name))
    assert seen[0] == seen[1]
    if name == "out.json":
        assert seen[0] == sf.json(*call)["columns"]
        assert sf.text(*call).split("\nRead")[0] == sf.text(*call, ranks=3).split("\nRead")[0]


def test_a_place_that_will_not_do_is_refused_before_the_scan(sf):
    write(sf, "a.nc", x=[1])
    assert ".json, .csv, .nc or .html" in sf.error("scan", "a.nc", "--answers", "out.txt", status=2)
    assert "overwrite the input" in sf.error("scan", "a.nc", "--answers", "a.nc")
    assert "no/out.csv" in sf.error("scan", "a.nc", "--answers", "no/out.csv")


@pytest.mark.parametrize("width", [80, 200])
def test_long_texts_that_are_nearly_alike_are_told_apart(sf, width):
    names = ["kettle", "toaster", "fridge", "mixer"]
    urls = [f"https://example.org/catalogue/products/kitchen/appliances/{name}/reviews/recent/index.html?from=mail"
            for name in names]
    write(sf, url=np.array(urls, "S"))
    sf.env["COLUMNS"] = str(width)
    table = sf.text("scan", "a.h5", "--top", 4)
    assert max(map(len, table.splitlines())) <= width
    assert all(part in table.split("top value")[1] for part in (names if width == 80 else urls))


def test_several_keys_get_a_column_each(sf):
    write(sf, site=np.array([b"Lyon", b"Oslo"] * 3), level=np.array([0.1, 0.1, 0.1, 0.5, 0.5, np.nan], "f4"),
          x=np.arange(6))
    call = "scan", "a.h5", "-c", "x", "--group-by", "site,level", "--stats"
    said = sf.json(*call)
    assert said["group_by"] == ["/site", "/level"]
    assert [entry["group"] for entry in said["columns"]] == [
        ["Lyon", 0.1], ["Lyon", 0.5], ["Oslo", 0.1], ["Oslo", 0.5], ["Oslo", None]]
    rows = [line.split() for line in sf.text(*call).split("\n\n")[1].splitlines()]
    assert rows[0][:3] == ["/site", "/level", "rows"] and rows[5][:3] == ["Oslo", "(missing)", "1"]


@pytest.fixture
def grid(sf):
    """Two years on six by eight cells, of which the first never has a value."""
    values = np.random.default_rng(1).normal(280, 5, (730, 6, 8)).astype("f4")
    values[:, 0, 0] = np.nan
    time = ("time", np.arange(730), {"units": "days since 2299-01-01", "calendar": "noleap"})
    xr.Dataset({"tas": (("time", "lat", "lon"), values, {"units": "K"})},
               {"time": time, "lat": ("lat", np.arange(6) * 30.0 - 75, {"units": "degrees_north"}),
                "lon": ("lon", np.arange(8) * 45.0, {"units": "degrees_east"})}).to_netcdf(sf.folder / "tas.nc")
    return values


def test_cells_keep_their_coordinates_in_xarray_and_cdo(sf, grid):
    sf.text("scan", "tas.nc", "-c", "tas", "--over", "time", "--stats", "--quantiles", "0.1,0.9", "--answers", "out.nc")
    data = xr.load_dataset(sf.folder / "out.nc")
    assert data["tas_quantile"].dims == ("quantile", "lat", "lon") and data["lat"].units == "degrees_north"
    np.testing.assert_allclose(data["tas_mean"], grid.mean(0, dtype="f8"), rtol=1e-12)
    truth = np.quantile(grid, [0.1, 0.9], axis=0, method="inverted_cdf")
    assert ((data["tas_quantile_lower"] <= truth) & (truth <= data["tas_quantile_upper"])).sum() == 2 * 47
    sf.text("scan", "tas.nc", "-c", "tas", "--over", "lat,lon", "--stats", "--answers", "days.nc")
    assert (xr.load_dataset(sf.folder / "days.nc")["time"] == xr.load_dataset(sf.folder / "tas.nc")["time"]).all()
    if not shutil.which("cdo") and "CONDA_PREFIX" in os.environ:
        pytest.skip("conda-forge has no CDO beside HDF5 2")

    def cdo(*words):
        return subprocess.run(["cdo", "-s", *words], cwd=sf.folder, check=True, text=True,
                              capture_output=True).stdout

    assert "lonlat" in cdo("griddes", "out.nc")
    assert float(cdo("outputf,%.9g", "-fldmax", "-selname,tas_max", "out.nc")) == pytest.approx(np.nanmax(grid))
    assert cdo("showdate", "days.nc").split()[58:60] == ["2299-02-28", "2299-03-01"]


def test_the_table_sums_up_the_cells(sf, grid):
    call = "scan", "tas.nc", "-c", "tas", "--over", "time", "--stats"
    assert sf.json(*call)["columns"][9]["group"] == [-45, 45]
    (row,) = [line.split() for line in sf.text(*call).splitlines() if line.startswith("  maximum")]
    lat, lon = np.unravel_index(np.nanargmax(grid.max(0)), (6, 8))
    assert np.float32(row[3]) == np.nanmax(grid) and row[4:] == f"lat = {30 * lat - 75}, lon = {45 * lon}".split()
    assert len(sf.text(*call).splitlines()) < 20 < 48 < len(sf.text(*call, "--groups", 48).splitlines())
