"""The questions, and their answers as a table, JSON and CSV."""
import csv
import io
import unicodedata

import h5py
import numpy as np
import pytest


def write(sf, **columns):
    with h5py.File(sf.folder / "a.h5", "w") as file:
        file.update(columns)


def answers(section, key="estimate"):
    return [item[key] for item in section["items"]]


def test_small_input_gets_every_answer_exactly(sf):
    write(sf, x=[10, 20, 20, 40, 50, np.nan, np.inf])
    said = sf.json("scan", "a.h5", "--distinct", "--top", 1, "--count", "20,21", "--quantiles", "0.5,1", "--rank", 20,
                   "--histogram", "15:45:2", "--confidence", 0.99)
    (column,) = said["columns"]
    assert said["confidence"] == 0.99 and said["job"]["seconds"]["total"] > 0
    assert [column[key] for key in ("rows", "missing", "min", "max")] == [7, 1, 10, "inf"]
    assert [column["distinct"][key] for key in ("estimate", "lower", "upper", "exact")] == [5, 5, 5, True]
    assert column["top"]["items"] == [{"value": 20, "estimate": 2, "lower": 2, "upper": 2}] and column["top"]["proven"]
    assert answers(column["counts"]) == [2, 0]
    assert answers(column["quantiles"], "value") == [20, "inf"]
    assert answers(column["ranks"]) == [0.5]
    histogram = column["histogram"]
    assert (answers(histogram), histogram["below"]["estimate"], histogram["above"]["estimate"]) == ([2, 1], 1, 2)


def test_answers_that_do_not_exist_are_null(sf):
    write(sf, x=[np.nan])
    column = sf.column("scan", "a.h5", "--quantiles", 0.5, "--histogram", 3, "--top", 1)
    assert column["min"] is None and column["histogram"]["items"] == column["top"]["items"] == []
    assert column["quantiles"]["items"] == [{"rank": 0.5, "value": None, "lower": None, "upper": None}]


@pytest.mark.parametrize("options, sketches", [
    ("", {"stats": "moments", "distinct": "cpc", "top": "misra-gries", "quantiles": "tails"}),
    ("--sketch hll", {"distinct": "hll"}),
    ("--sketch hll --top 2", {"distinct": "hll", "top": "misra-gries"}),
    ("--count 1", {"counts": "count-min"}),
    ("--sketch count-min", {"counts": "count-min"}),
    ("--sketch misra-gries --count 1", {"counts": "misra-gries"}),
    ("--sketch kll --rank 1", {"ranks": "kll"})])
def test_questions_and_sketches_imply_each_other(sf, options, sketches):
    write(sf, x=[1, 2])
    column = sf.column("scan", "a.h5", *options.split())
    assert {key: value["sketch"] for key, value in column.items() if isinstance(value, dict)} == sketches


@pytest.mark.parametrize("options, words", [
    ("--quantiles 99", "0 to 1"), ("--top 0", "--top"), ("--rank x", "numbers"), ("--histogram 5:1:3", "LO below HI"),
    ("--histogram 1:3", "LO:HI:BINS"), ("--log-bins", "--histogram"), ("--histogram 0:9:3 --log-bins", "above 0"),
    ("--exact --cache c", "--cache"), ("--sketch hll --sketch cpc", "choose one"), ("--confidence 95", "--confidence"),
    ("--sketch HyperLogLog", "mean hll?"), ("--distinct --error 1e-8", "error of cpc")])
def test_wrong_questions_are_refused_before_any_file_is_read(sf, options, words):
    assert words in sf.error("scan", "absent.h5", *options.split(), status=2)


def test_a_float32_is_shown_and_asked_for_as_it_is_typed(sf):
    write(sf, x=np.array([0.1, 0.1, 0.7], "f4"))
    column = sf.column("scan", "a.h5", "--count", 0.1, "--rank", 0.1)
    assert answers(column["counts"]) == [2] and answers(column["ranks"]) == [2 / 3]
    assert "minimum   0.1\n" in sf.text("scan", "a.h5")


def test_text_stays_text(sf):
    texts = [b"=cmd()", b"a,\"b\"\nc", b"\x1b[2J", b"\xff\xfe", "東京".encode(), b"", b"12"]
    write(sf, x=np.array(texts))
    wanted = {text.decode(errors="backslashreplace") for text in texts}
    assert set(answers(sf.column("scan", "a.h5")["top"], "value")) == wanted
    rows = csv.DictReader(io.StringIO(sf.text("scan", "a.h5", "--format", "csv")))
    assert {row["item"] for row in rows if row["question"] == "top"} == wanted - {"=cmd()"} | {"'=cmd()"}
    assert not any(unicodedata.category(letter)[0] == "C" for letter in sf.text("scan", "a.h5").replace("\n", ""))
    assert answers(sf.column("scan", "a.h5", "--count", '12,a\\,"b"\nc,1')["counts"]) == [1, 1, 0]


def test_a_message_cannot_steer_the_terminal(sf):
    write(sf, **{"a\n\x1b\x9b\u202e": [1]})
    assert r"/a\n\x1b\u009b\u202e" in sf.error("scan", "a.h5", "-c", "b")


def test_tuples(sf):
    write(sf, a=np.array([b"7", b"7", b"x:y"]), b=[1, 1, 2])
    call = "scan", "a.h5", "--key", "/a,/b", "--top", 1, "--count", "7:1,x\\:y:2,7:2"
    column = sf.column(*call)
    assert answers(column["top"], "value") == [["7", 1]] and answers(column["counts"]) == [2, 1, 0]
    assert '("7", 1)' in sf.text(*call)


def test_noise_is_not_ranked(sf):
    write(sf, x=np.random.default_rng(1).permutation(200000))
    top = sf.column("scan", "a.h5", "--top", 5)["top"]
    assert top["items"] == [] and not top["proven"] and top["cutoff"] > 0
    assert "none stands out" in sf.text("scan", "a.h5", "--top", 5)


def test_the_table_shows_the_largest_groups_and_the_others_hold_all(sf):
    write(sf, g=np.repeat([*range(100, 130), np.nan], range(1, 32)), x=np.arange(496))
    call = "scan", "a.h5", "-c", "/x", "--group-by", "/g", "--distinct"
    assert [column["group"] for column in sf.json(*call)["columns"]] == [*range(100, 130), None]
    assert sf.text(*call, "--format", "csv").count('"distinct"') == 31
    table = sf.text(*call, "--groups", 2).split("\n\n")[1].splitlines()
    assert [line.split()[:2] for line in table[1:]] == [["(missing)", "31"], ["129", "30"], ["and", "29"]]


def test_many_columns_get_a_row_each_unless_a_question_is_asked(sf):
    write(sf, **{f"c{i:02}": np.repeat([i, 50, 90.5], [1, 3, 2]) for i in range(12)}, word=[b"a", b"b", b"b"])
    sf.env["COLUMNS"] = "200"
    rows = [line.split() for line in sf.text("scan", "a.h5").splitlines()]
    assert rows[8] == "/c07 float64 6 0 3 exact 7 90.5 50 exact 50 3 exact".split()
    assert rows[13] == "/word string 3 0 2 exact a b b 2 exact".split()
    assert sf.text("scan", "a.h5", "--top", 2).count("top value") == 13
    assert len(sf.json("scan", "a.h5")["columns"][0]["top"]["items"]) == 3


def test_booleans_are_counted_by_name(sf):
    write(sf, flag=[True, False, True])
    assert answers(sf.column("scan", "a.h5", "--count", "true,False,1")["counts"]) == [2, 1, 2]


def test_the_table_fits_80_columns(sf):
    random = np.random.default_rng(1)
    write(sf, x=random.lognormal(size=100000), g=random.integers(0, 3, 100000))
    sf.env["COLUMNS"] = "80"
    for options in "", "--histogram 9 --log-bins --rank 1 --count 1", "--group-by /g":
        table = sf.text("scan", "a.h5", "-c", "/x", *options.split())
        assert max(map(len, table.splitlines())) <= 80, table
        assert ("█" in table) == ("histogram" in options)


@pytest.mark.parametrize("column", ["x", "text"])
@pytest.mark.parametrize("group", ["g", "text"])
def test_long_names_and_text_fit_80_columns(sf, column, group):
    random = np.random.default_rng(1)
    texts = np.array([("東京" * 20).encode(), b"words " * 12])[random.integers(0, 2, 5000)]
    columns = {"x": random.lognormal(size=5000) * 1e-7, "g": np.arange(5000) % 3, "text": texts}
    write(sf, **{f"{'entry/' * 9}{name}": values for name, values in columns.items()})
    sf.env["COLUMNS"] = "80"
    table = sf.text("scan", "a.h5", "-c", f"**/{column}", "--group-by", group)
    assert max(len(line) + sum(map(line.count, "東京")) for line in table.splitlines()) <= 80, table


def test_bars_take_the_room_that_is_left(sf):
    write(sf, x=[1, 1, 2])
    sf.env["COLUMNS"] = "60"
    bars = [line for line in sf.text("scan", "a.h5", "--histogram", 2).splitlines() if "█" in line]
    assert len(bars[0]) == 60 and bars[1].count("█") == bars[0].count("█") // 2


def test_a_table_that_breaks_repeats_no_empty_rows(sf):
    write(sf, **{"n" * 40: [1], "z": np.zeros(1, "V8")})
    sf.env["COLUMNS"] = "80"
    listing = sf.text("ls", "a.h5")
    assert listing.count("n" * 40) == 1 and listing.count("/z") == 2


def test_no_rows_left_comes_with_advice(sf):
    write(sf, x=[b"Paris"])
    assert "No row meets the conditions" in sf.text("scan", "a.h5", "--where", "x = Rome")
    assert "No row" not in sf.text("scan", "a.h5", "--where", "x = Paris")


def test_what_was_left_out_is_in_every_format(sf):
    write(sf, x=[1], z=np.array([1j], "c8").view("V8"))
    (sf.folder / "b.h5").write_bytes((sf.folder / "a.h5").read_bytes()[:1000])
    said = sf.json("scan", "a.h5", "b.h5", "--skip-bad-files", "-o", "a.sk")
    assert [file["path"] for file in said["skipped_files"]] == ["b.h5"]
    assert [column["name"] for column in said["skipped_columns"]] == ["/z"]
    for form in "table", "csv":
        text = sf.text("show", "a.sk", "--format", form)
        assert "b.h5" in text and "/z" in text
