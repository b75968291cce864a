"""Arrays, tables and table files give the values that their owners see in them."""
import datetime as dt
import gzip
import json
from collections import Counter
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr

import sketchfold

RNG = np.random.default_rng(1)
ID = 2**63 - 5


def found(inputs, **options):
    """For each column, how often each value occurs, with None for missing."""
    return {entry["name"]: +Counter({None: entry["missing"],
                                     **{item["value"]: item["estimate"] for item in entry["top"]["items"]}})
            for entry in sketchfold.scan(inputs, top=300, **options).to_dict()["columns"]}


@pytest.mark.parametrize("view", [
    lambda a: a, lambda a: a.T, lambda a: a[::-1, 1::2, ::-3], lambda a: a[3, 4, 5, ...], lambda a: a[:0],
    lambda a: a.astype(">f4")[:, 0], lambda a: a.reshape(2, -1)[:, 1:], lambda a: np.broadcast_to(a[0, 0], (900, 70)),
    lambda a: np.ma.masked_less(a, 9).swapaxes(0, 1), lambda a: a.astype("U3")[::2]])
def test_an_array_is_read_however_it_lies(view):
    array = view(RNG.integers(0, 200, (50, 40, 70)))
    assert found(array) == {"/values": Counter(array.ravel().tolist())}


def test_arrays_pair_by_place_whatever_their_strides():
    x, keep = RNG.integers(0, 99, (2, 300, 400))
    counts = found({"x": np.asfortranarray(x), "keep": keep[::-1]}, columns="x", where="keep < 30")
    assert counts == {"/x": Counter(x[keep[::-1] < 30].tolist())}


def test_records_and_objects():
    records = np.array([(1, 2.5), (1, 3.5)], [("id", "u2"), ("t", "f4")])
    assert found(records) == {"/values:id": {1: 2}, "/values:t": {2.5: 1, 3.5: 1}}
    assert found({"id": [ID, None, 2**63 + 1], "site": np.array(["NA", None, ""], object)}) == {
        "/id": {ID: 1, 2**63 + 1: 1, None: 1}, "/site": {"NA": 1, None: 1, "": 1}}
    assert found({"a": pd.Series([ID, None], dtype="Int64"), "b": pa.array([ID, None])}) == {
        "/a": {ID: 1, None: 1}, "/b": {ID: 1, None: 1}}
    for mixed, message in ([1, "a"], "int, str"), ([ID, 0.5], "would round"):
        with pytest.raises(sketchfold.Error, match=message):
            sketchfold.scan({"x": mixed})


@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_axes_go_by_number_or_by_xarrays_names(calendar):
    values = RNG.normal(size=(30, 4, 5)).astype("f4")
    by_number = sketchfold.scan(values, over=[0, 2], stats=True).to_xarray()
    np.testing.assert_array_equal(by_number.values_max, values.max((0, 2)))
    time = xr.date_range("2001-01-20", periods=30, calendar=calendar)
    array = xr.DataArray(values, {"time": time, "lat": [0., 20, 40, 60], "lon": np.arange(5)}, name="tas",
                         attrs={"units": "K"})
    named = sketchfold.scan(array, over="time", where="month(time) = 2 and lat > 10", quantiles=0.5,
                            interpolate=True).to_xarray()
    xr.testing.assert_allclose(named.tas_quantile.sel(quantile=0.5, drop=True), array[12:, 1:].median("time"))
    assert named.tas_quantile.attrs["units"] == "K"


COLUMNS = {
    "int8": (pa.int8(), [-1, 5], None), "uint64": (pa.uint64(), [2**64 - 1, ID], None),
    "float32": (pa.float32(), [0.5, -2.0], None), "bool": (pa.bool_(), [True, False], [1, 0]),
    "string": (pa.string(), ["NA", ""], None), "large": (pa.large_string(), ["é", "x" * 99], None),
    "view": (pa.string_view(), ["short", "longer than twelve bytes"], None),
    "fixed": (pa.binary(2), [b"ab", b"cd"], ["ab", "cd"]),
    "dictionary": (pa.dictionary(pa.int8(), pa.string()), ["b", "a"], None),
    "price": (pa.decimal128(20, 2), [Decimal("-0.07"), Decimal("123456.78")], [-0.07, 123456.78]),
    "wide": (pa.decimal256(50, 1), [Decimal("-1e30"), Decimal("0.1")], [-1e30, 0.1]),
    "whole": (pa.decimal128(38, 0), [Decimal(ID), Decimal(-3)], [ID, -3]),
    "day": (pa.date32(), [dt.date(2001, 1, 31), dt.date(1500, 1, 1)], ["2001-01-31T00:00:00", "1500-01-01T00:00:00"]),
    "zoned": (pa.timestamp("ms", "+02:00"), [0, 1500], ["1970-01-01T00:00:00", "1970-01-01T00:00:01.5"]),
    "span": (pa.duration("us"), [7, -7], None),
}


@pytest.mark.parametrize("way", ["memory", "t.parquet", "t.arrow", "t.arrows"])
def test_every_arrow_type_with_nulls_in_sliced_batches(way):
    picks = RNG.integers(0, 3, 40_000)
    columns = {name: pa.array([[*values, None][pick] for pick in picks], kind)
               for name, (kind, values, _) in COLUMNS.items()}
    columns["nest"] = pa.array([[{"in": {"x": 1}}, {"in": None}, None][pick] for pick in picks])
    columns["void"] = pa.nulls(len(picks))
    columns["list"] = pa.array([[1]] * len(picks))
    table = pa.table({**columns, "pick": picks})[3:]
    source = pa.Table.from_batches(table.to_batches(17_001)) if way == "memory" else way
    if way == "t.parquet":
        pq.write_table(table.set_column(6, "view", table["view"].cast(pa.string())), way, row_group_size=17_001)
    elif way != "memory":
        with (pa.ipc.new_file if way == "t.arrow" else pa.ipc.new_stream)(way, table.schema) as writer:
            writer.write_table(table, 17_001)

    times = np.bincount(picks[3:]).tolist()
    counts = found(source)
    counts["/zoned"] = {time and time.replace(".500", ".5"): count for time, count in counts["/zoned"].items()}
    for name, (_, values, shown) in COLUMNS.items():
        assert counts[f"/{name}"] == dict(zip([*(shown or values), None], times)), name
    assert counts["/void"] == {None: sum(times)}
    assert counts["/nest/in/x"] == {1: times[0], None: times[1] + times[2]} and "/list" not in counts
    assert found(source, columns="pick", where="string = 'NA' or int8 is missing") == {
        "/pick": {0: times[0], 2: times[2]}}


def test_ordered_categories_compare_by_their_order():
    frame = pd.DataFrame({"size": pd.Categorical(["small", "large", "medium", None], ["small", "medium", "large"],
                                                 ordered=True), "n": [1, 2, 3, 4]})
    frame.to_parquet("sizes.parquet")
    for source in frame, "sizes.parquet":
        assert found(source, columns="n", where="size >= 'medium'") == {"/n": {2: 1, 3: 1}}


def test_a_stream_that_can_be_read_once_serves_several_passes():
    values = RNG.permutation(50_000)
    table = pa.table({"x": values})
    stream = pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(999)))
    (entry,) = sketchfold.scan(stream, quantiles=0.5, exact=True).to_dict()["columns"]
    assert entry["quantiles"]["items"][0]["value"] == 24_999


def test_hive_partitions_are_columns_and_row_groups_are_shared(python):
    table = pa.table({"id": ID - np.arange(90_000), "year": [2020, 2021, None] * 30_000,
                      "site": ["007", "12"] * 45_000})
    pq.write_to_dataset(table, "events", partition_cols=["year", "site"])
    assert found("events", columns=["year", "site"]) == {"/year": {2020: 30_000, 2021: 30_000, None: 30_000},
                                                         "/site": {"007": 45_000, "12": 45_000}}
    pq.write_table(table, "one.parquet", row_group_size=20_000)
    said = json.loads(python("-m", "sketchfold", "scan", "one.parquet", "-c", "id", "--format=json", ranks=3))
    assert [said["columns"][0][key] for key in ("rows", "min", "max")] == [90_000, ID - 89_999, ID]
    assert (said["job"]["ranks"], said["job"]["bytes_read"]) == (3, 8 * 90_000)


def test_a_table_file_is_an_input_like_any_other():
    pq.write_table(pa.table({"x": [1, 2, 2]}), "a.parquet")
    first, again = (sketchfold.scan("a.parquet", cache="cache").to_dict() for _ in range(2))
    assert first["columns"] == again["columns"] and again["job"]["bytes_read"] == 0 < first["job"]["bytes_read"]
    assert found(np.arange(5), where="values in a.parquet") == {"/values": {1: 1, 2: 1}}
    with pytest.raises(sketchfold.Error, match="a.parquet"):
        sketchfold.merge(sketchfold.scan("a.parquet"), sketchfold.scan("a.parquet"))
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes()[:-9])
    with pytest.raises(sketchfold.Error, match="b.parquet"):
        sketchfold.scan("*.parquet")
    assert found("*.parquet", skip_bad_files=True) == {"/x": {1: 1, 2: 2}}


CSV = f'id,country,zip,mass (m/s),day,note\n{ID},NA,007,1.5,2001-01-31,"a,\nb"\n,DE,10,NA,,""\n'


@pytest.mark.parametrize("name, data", [
    ("a.csv", CSV.encode()), ("a.csv.gz", gzip.compress(CSV.encode())), ("a.CSV", ("\ufeff\n" + CSV + " \n").encode()),
    ("a.csv", CSV.replace(f"{ID}", f"{ID}.0").replace("note", "note,").replace('"\n', '",\n').encode()),
    ("a.tsv", CSV.replace(",", "\t").replace("a\t\n", "a,\n").encode("utf-16")),
    ("a.csv", ("sep=;\n" + CSV.replace(",", ";").replace("a;\n", "a,\n").replace("1.5", "1,5")).encode())])
def test_csv_loses_nothing(name, data):
    Path(name).write_bytes(data)
    assert found(name) == {
        "/id": {ID: 1, None: 1}, "/country": {"NA": 1, "DE": 1}, "/zip": {"007": 1, "10": 1},
        "/mass (m/s)": {1.5: 1, None: 1}, "/day": {"2001-01-31T00:00:00": 1, None: 1}, "/note": {"a,\nb": 1, "": 1}}


def test_a_csv_column_takes_its_type_from_all_its_rows(caplog):
    Path("a.csv").write_text("x,y,z\n" + "1,1,1\n" * 1_500_000 + f"0.5,{2**70},none\n")
    assert found("a.csv") == {"/x": {1: 1_500_000, 0.5: 1}, "/y": {"1": 1_500_000, str(2**70): 1},
                              "/z": {"1": 1_500_000, "none": 1}}
    assert "column 'z' is text, since 'none' is no number" in caplog.text
    Path("b.csv").write_text("x; y; z\n1.500; 1.25; a\n")
    assert found("b.csv") == {"/x": {"1.500": 1}, "/y": {1.25: 1}, "/z": {"a": 1}}


HEADER = "code,note,day,flag,n,x,id\n"
PIECES = ["7,,,1,NA,1,1\n8,,,0,,2,2\n", f"x,a,2001-01-31,true,3,0.5,{ID}\n", "007,,,,4,-1,0.5\n"]


def test_csv_files_give_what_one_joined_file_would(python):
    for number, piece in enumerate(PIECES):
        Path(f"part{number}.csv").write_text(HEADER + piece)
    Path("joined.csv").write_text(HEADER + "".join(PIECES))
    whole = found("joined.csv")
    assert whole["/code"] == {"7": 1, "8": 1, "x": 1, "007": 1} and whole["/n"] == {3: 1, 4: 1, None: 2}
    assert found("part*.csv") == whole
    assert found("part*.csv", columns="n", where="note = 'a'") == {"/n": {3: 1}}
    said = json.loads(python("-m", "sketchfold", "scan", "part*.csv", "-c", "code", "--format=json", ranks=2))
    assert {item["value"] for item in said["columns"][0]["top"]["items"]} == set(whole["/code"])
    Path("part9.csv").write_text("code,n\n1\n")
    assert found("part*.csv", skip_bad_files=True) == whole


def test_a_cache_follows_the_types_of_csv_files_without_parsing_them(monkeypatch):
    for number, piece in enumerate(PIECES):
        Path(f"part{number}.csv").write_text(HEADER + piece)
        whole = found("part*.csv")
        assert found("part*.csv", cache="cache") == whole
    monkeypatch.setattr("sketchfold._csv.parse", lambda path: 1 / 0)
    assert found("part*.csv", cache="cache") == whole


@pytest.mark.parametrize("text", [",\nx,y\n\n1,a\n,\n2,\n,\n,\n", "x\n1\n\n\n2\n\n"])
def test_empty_rows_of_a_csv_are_left_out_and_counted(text, caplog):
    Path("a.csv").write_text(text)
    assert found("a.csv")["/x"] == {1: 1, 2: 1}
    assert "left out: 3" in caplog.text


@pytest.mark.parametrize("text, wanted, notice", [
    ("x;y\n1,200;a\n3.5;b\n", {"/x": {"1,200": 1, "3.5": 1}}, "point or comma"),
    ("x\n01/02/2024\n", {"/x": {"01/02/2024": 1}}, "ISO 8601"), ("1,2\n3,4\n", {"/1": {3: 1}}, "only numbers")])
def test_an_ambiguous_csv_says_how_it_was_read(text, wanted, notice, caplog):
    Path("a.csv").write_text(text)
    assert wanted.items() <= found("a.csv").items() and notice in caplog.text


@pytest.mark.parametrize("data, cause", [(b"a,b\n1,2\n3\n", "Expected 2 columns"), (b"a\n\xe9\n", "UTF-8"),
                                         (b"\n", "empty"), (b"Title,,\na,b,c\n", "title"),
                                         (b"Title\na,b\n", "title"), (b"a,a\n1,2\n", "two columns 'a'")])
def test_a_bad_csv_names_its_cause(data, cause):
    Path("bad.csv").write_bytes(data)
    with pytest.raises(sketchfold.Error, match=f"bad.csv.*{cause}"):
        sketchfold.scan("bad.csv")
