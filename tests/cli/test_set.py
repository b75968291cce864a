"""The set command, on sketches of small made files."""
import csv
import io

import h5py
import numpy as np
import pytest


@pytest.fixture
def save(sf):
    """Scans columns into NAME.sk, and gives the operand NAME=NAME.sk."""
    def scan(name, *options, sketch="theta", **columns):
        with h5py.File(sf.folder / f"{name}.h5", "w") as file:
            for key, values in columns.items():
                file[key] = values
        sf.text("scan", f"{name}.h5", "--sketch", sketch, "-o", f"{name}.sk", *options)
        return f"{name}={name}.sk"
    return scan


def test_an_expression_has_bounds_and_is_the_same_under_mpirun(sf, save):
    spans = dict(a=(0, 60000), b=(40000, 90000), c=(20000, 50000), d=(70000, 200000), e=(0, 30000))
    operands = [save(name, x=np.arange(*span)) for name, span in spans.items()]
    words = ["set", "(a | b) & (c | d) - e", *operands, "--confidence", "0.999"]
    answer = sf.json(*words)
    assert 35000 < answer["lower"] <= 40000 <= answer["upper"] < 45000
    assert (answer["exact"], answer["resolved"], answer["jaccard"]) == (False, True, None)
    assert sf.json(*words, ranks=2) == answer
    (row,) = csv.DictReader(io.StringIO(sf.text(*words, "--format", "csv")))
    assert int(row["estimate"]) == answer["estimate"]


def test_values_meet_by_meaning_and_small_answers_are_exact(sf, save):
    answer = sf.json("set", "a ∩ b", save("a", x=np.arange(-10, 30, dtype=">i2")), save("b", x=np.arange(0, 20, 0.5)))
    assert (answer["estimate"], answer["lower"], answer["upper"], answer["exact"]) == (20, 20, 20, True)
    assert answer["jaccard"] == pytest.approx(20 / 60)


def test_a_result_too_small_to_resolve_names_a_size_that_does(sf, save):
    def operands(sketch):
        return [save("sent", sketch=sketch, x=np.arange(300000)), save("got", sketch=sketch, x=np.arange(2, 300000))]
    coarse = operands("theta:error=0.05")
    answer = sf.json("set", "sent - got", *coarse)
    assert answer["lower"] == 0 < 2 < answer["upper"] and not answer["exact"] and not answer["resolved"]
    table = sf.text("set", "sent - got", *coarse)
    assert f"between 0 and {answer['upper']:,}" in table and "estimate" not in table
    advice = table.splitlines()[-1]
    assert advice.endswith("would count it exactly.")
    finer = sf.json("set", "sent - got", *operands(advice.split("--sketch ")[1].split()[0]))
    assert (finer["estimate"], finer["exact"]) == (2, True)


def test_the_default_sketch_answers_by_inclusion_and_exclusion(sf, save):
    operands = [save("a", sketch="cpc", x=np.arange(50000)),
                save("b", sketch="cpc:error=0.017", x=np.arange(30000, 80000))]
    answer = sf.json("set", "a | b | a", *operands, "--confidence", "0.999")
    assert 70000 < answer["lower"] <= 80000 <= answer["upper"] < 90000
    answer = sf.json("set", "a - b", *operands, "--confidence", "0.999")
    assert 24000 < answer["lower"] <= 30000 <= answer["upper"] < 36000 and answer["note"] is None
    assert answer["jaccard_lower"] <= 0.25 <= answer["jaccard_upper"] < 0.35
    answer = sf.json("set", "a - c", operands[0], save("c", sketch="cpc", x=np.arange(5, 50000)))
    assert answer["lower"] <= 5 <= answer["upper"] and not answer["resolved"] and "--sketch theta" in answer["note"]


@pytest.mark.parametrize("sketch", ["cpc", "theta"])
def test_all_pairs_of_files_come_most_similar_first(sf, save, sketch):
    for name, first in ("a", 0), ("b", 90000), ("c", 20000):
        save(name, sketch=sketch, x=np.arange(first, first + 100000))
    pairs = sf.json("set", "--pairs", "?.sk", "--confidence", "0.999", ranks=2)["pairs"]
    assert [(pair["a"], pair["b"]) for pair in pairs] == [("a.sk", "c.sk"), ("b.sk", "c.sk"), ("a.sk", "b.sk")]
    for pair, shared in zip(pairs, [80000, 30000, 10000]):
        size, jaccard = pair["intersection"], pair["jaccard"]
        assert shared - 9000 < size["lower"] <= shared <= size["upper"] < shared + 9000
        assert jaccard["lower"] <= shared / (200000 - shared) <= jaccard["upper"]
    rows = csv.DictReader(io.StringIO(sf.text("set", "--pairs", "?.sk", "--format", "csv")))
    assert [int(row["intersection"]) for row in rows] == [pair["intersection"]["estimate"] for pair in pairs]


def test_groups_are_paired_by_the_names_that_pick_them(sf, save):
    keys = np.float32([0.1, 0.1, 0.1, 0.2, 0.2, 7])
    save("g", "-c", "/x", "--group-by", "/k", sketch="cpc", x=[1, 2, 3, 2, 3, 9], k=keys)
    pairs = sf.json("set", "--pairs", "g.sk")["pairs"]
    assert [(pair["a"], pair["b"], pair["intersection"]["upper"]) for pair in pairs] == [
        ("0.1", "0.2", 2), ("0.1", "7", 0), ("0.2", "7", 0)]
    (pair,) = sf.json("set", "--pairs", "g.sk@0.1", "g.sk@0.2")["pairs"]
    assert pair["jaccard"] == {"estimate": 2 / 3, "lower": 2 / 3, "upper": 2 / 3, "exact": True}
    assert "there is one" in sf.error("set", "--pairs", "g.sk@7")
    save("many", "-c", "/x", "--group-by", "/x", x=np.arange(1001))
    assert "at most 1000" in sf.error("set", "--pairs", "many.sk")


def test_an_operands_conditions_are_shown_and_a_filters_errors_are_in_the_bounds(sf, save):
    few = save("few", x=np.arange(-900, 100))
    sf.text("filter", "build", "few.h5", "--fpr", "0.05", "-o", "filter.sk")
    some = save("some", "--where", "x < 50", x=np.arange(2000))
    passed = save("passed", "--where", "x in filter.sk", x=np.arange(50, 2000))
    assert "some was scanned where /x < 50" in sf.text("set", "some & few", some, few)
    answer = sf.json("set", "passed - few", passed, few)
    assert answer["lower"] == 0 < answer["estimate"] and not answer["exact"]
    answer = sf.json("set", "every - passed", save("every", x=np.arange(2000)), passed)
    assert answer["lower"] < 1950 <= answer["upper"]


def test_columns_and_groups_are_named_as_typed(sf, save):
    user, site = np.arange(100), np.array([b"paris", b"a@b:c", b"7", b"paris"] * 25)
    save("v@1:x", "-c", "/user", "-c", "/mail@home", "--group-by", "/site",
         user=user, site=site, **{"mail@home": user % 10})
    save("n", "-c", "/user", "--group-by", "/lane", user=user, lane=np.where(user < 30, np.nan, user // 50))

    def size(*words):
        return sf.json("set", *words)["estimate"]
    assert size("a", "a=v@1:x.sk:/user@paris") == 50
    assert size("a | b", "a=v@1:x.sk@a@b:c", "b=v@1:x.sk@7", "-c", "user") == 50
    assert size("a", "a=v@1:x.sk:/mail@home") == 10
    assert size("a", "a=v@1:x.sk:/mail@home@7") == 5
    assert size("all - one - none", "all=n.sk", "one=n.sk@1", "none=n.sk@(missing)", "unused=nowhere.sk") == 20
    assert "2 columns" in sf.error("set", "a", "a=v@1:x.sk", status=2)
    assert "the nearest is '/user'" in sf.error("set", "a", "a=v@1:x.sk:/usr")
    assert "no group by /lane is '3'" in sf.error("set", "a", "a=n.sk@3")


def test_unlike_or_wrong_operands_are_refused(sf, save):
    a = save("a", x=np.arange(10))
    assert "different seeds" in sf.error("set", "a & b", a, save("b", "--seed", "5", x=np.arange(10)))
    assert "cannot be compared" in sf.error("set", "a & b", a, save("b", x=np.array([b"1", b"2"])))
    assert "cannot be combined" in sf.error("set", "a | b", a, save("b", sketch="hll", x=np.arange(10)))
    assert "no distinct sketch" in sf.error("set", "a | b", a, save("b", sketch="kll", x=np.arange(10)))
    assert "b=c.sk: there is no such file" in sf.error("set", "a | b", a, "b=c.sk", ranks=2)
    assert "no groups" in sf.error("set", "a", a + "@1")
    assert "add b=FILE.sk" in sf.error("set", "a | b", a, status=2)
    assert "given twice" in sf.error("set", "a", a, a, status=2)
    assert "NAME=FILE" in sf.error("set", "a", "a.sk", status=2)
    assert "needs a name" in sf.error("set", "a &", a, status=2)


def test_integers_meet_floats_only_where_both_hash_alike(sf, save):
    def operands(*options):
        return save("a", *options, x=np.arange(10)), save("b", *options, x=np.arange(10.0))
    assert sf.json("set", "a & b", *operands())["estimate"] == 10
    assert "1 and 1.0 apart" in sf.error("set", "a & b", *operands("--hash", "murmur3"))


def test_an_operand_that_skipped_files_says_so(sf, save):
    (sf.folder / "broken.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    a = save("a", "broken.h5", "--skip-bad-files", x=np.arange(10))
    assert "broken.h5" in sf.json("set", "a", a)["note"]
