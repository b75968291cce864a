"""The questions that are timed, as sketchfold and its peers put them."""
from benchmark.harness import Question

RANKS = "0.001,0.01,0.25,0.5,0.75,0.99,0.999,0.9999"


def ask(options: str, clickhouse: list[str], duckdb: list[str], tail: str = "") -> Question:
    return Question(options, {"ClickHouse": [f"SELECT {answer} FROM t {tail}" for answer in clickhouse],
                              "DuckDB": [f"SELECT {answer} FROM t {tail}" for answer in duckdb]})


def distinct(options: str = "", tail: str = "", of: str = "x") -> Question:
    return ask(f"--distinct {options}", [f"uniq({of})", f"uniqCombined64({of})", f"uniqHLL12({of})"],
               [f"approx_count_distinct(({of}))"], tail)


def quantiles(options: str = "", tail: str = "") -> Question:
    return ask(f"--quantiles {RANKS} {options}", [f"quantiles({RANKS})(x)"], [], tail)


def top(options: str = "", count: str = "count()", approximate: str = "topK(100)(x)") -> Question:
    question = ask(f"--top 100 {options}", [approximate], [])
    for ways in question.sql.values():
        ways.append(f"SELECT x FROM t GROUP BY x ORDER BY {count} DESC LIMIT 100")
    return question


ALL = ask(f"--distinct --top 100 --quantiles {RANKS}", [f"uniq(x), topK(100)(x), quantiles({RANKS})(x)"], [])
EXACT_QUANTILES = ask(f"--quantiles {RANKS} --exact", [f"quantilesExact({RANKS})(x)"], [])
SEMI_JOIN = ask("", ["count(*)"], ["count(*)"], "WHERE x IN (SELECT x FROM o)")

TABLE = {
    "where, a tenth kept": distinct("-c /x --where 'g10 = 3'", "WHERE g10 = 3"),
    "where, on text": distinct("-c /x --where 'name < m'", "WHERE name < 'm'"),
    "weighted top": top("-c /x --weight g10", "sum(g10)", "topKWeighted(100)(x, g10)"),
    "weighted quantiles": ask(f"-c /x --weight g10 --quantiles {RANKS}",
                              [f"quantilesTDigestWeighted({RANKS})(x, g10)"], []),
    "key of two numbers": distinct("--key /x,/g10", of="x, g10"),
    "key of text and a number": distinct("--key /name,/g1000", of="name, g1000"),
    "exact top": ask("-c /x --top 100 --exact", ["x"], ["x"], "GROUP BY x ORDER BY count() DESC LIMIT 100"),
    "histogram": ask("-c /x --histogram 20", ["histogram(20)(x)"], []),
    **{f"distinct, {groups:,} groups": distinct(f"-c /x --group-by g{groups}", f"GROUP BY g{groups}")
       for groups in (10, 1000, 100_000, 1_000_000)},
    "distinct, 1,000,000 groups, to a CSV file": distinct("-c /x --group-by g1000000 --answers t.csv",
                                                          "GROUP BY g1000000"),
    "distinct, the 20 largest of 1,000,000 groups": ask(
        "-c /x --distinct --group-by g1000000 --format table",
        [f"g1000000, min(x), max(x), {way}(x)" for way in ("uniq", "uniqCombined64", "uniqHLL12")],
        ["g1000000, min(x), max(x), approx_count_distinct(x)"], "GROUP BY g1000000 ORDER BY count() DESC LIMIT 20"),
    "distinct, 1,000 text groups": distinct("-c /x --group-by name", "GROUP BY name"),
    "quantiles, 10 groups": quantiles("-c /x --group-by g10", "GROUP BY g10"),
    "quantiles, 1,000 groups": quantiles("-c /x --group-by g1000", "GROUP BY g1000"),
    "top, 1,000 groups": ask("-c /x --top 10 --group-by g1000", ["topK(10)(x)"], ["approx_top_k(x, 10)"],
                             "GROUP BY g1000"),
}

EITHER = "energy * 2 - 1 > vx + 5 or flag = 3"
SPEED = "sqrt(vx * vx + vy * vy + vz * vz)"
EXPRESSIONS = {
    "a condition with or and arithmetic": distinct(f"-c x --where '{EITHER}'", f"WHERE {EITHER}"),
    "a derived column": ask(f"--let 'speed = {SPEED}' -c speed --quantiles {RANKS}", [f"quantiles({RANKS})({SPEED})"],
                            [f"reservoir_quantile({SPEED}, [{RANKS}])"]),
    "two keys": ask("-c energy --group-by flag,site --stats", ["sum(energy), avg(energy), stddevPop(energy)"],
                    ["sum(energy), avg(energy), stddev_pop(energy)"], "GROUP BY flag, site"),
    "two keys, quantiles": quantiles("-c x --group-by flag,site", "GROUP BY flag, site"),
    "a weighted histogram of 200 bins": Question("-c vx --weight energy --histogram=-5:5:200", {
        peer: [f"SELECT sum(energy) FROM t WHERE vx >= -5 AND vx < 5 GROUP BY CAST(floor((vx + 5) * 20) AS {byte})"]
        for peer, byte in {"ClickHouse": "UInt8", "DuckDB": "UTINYINT"}.items()}),
    "stats": ask("-c energy --stats", ["sum(energy), avg(energy), stddevPop(energy)"],
                 ["sum(energy), avg(energy), stddev_pop(energy)"]),
    "a key of two numbers": distinct("--key x,site", of="x, site"),
}
