"""The figures that the talks quote, each set against what was measured. Every verdict follows from the CSV files."""
from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import Callable, Iterator, NamedTuple

from measurements import DISTINCT_FLOOR, LEAST_TRIALS, QUOTED_BLOOM, QUOTED_DISTINCT, NotMeasured, Row, Run

# The figures are quoted to two digits or so, and are held to no more.
SLACK = 1.02


class Claim(NamedTuple):
    quoted: str
    measured: str
    verdict: str


def judge(quoted: str, measured: str, holds: bool, why_not: str = "") -> Claim:
    return Claim(quoted, measured, "Holds" if holds else "**Does not hold**" + (why_not and f": {why_not}"))


def digits(number: float, count: int = 3) -> str:
    return f"{float(f'{number:.{count}g}'):,.10g}"


def size(count: float) -> str:
    power = min(int(math.log10(max(count, 1))) // 3, 3)
    return f"{digits(count / 1000**power)} {('B', 'kB', 'MB', 'GB')[power]}"


def percent(share: float, count: int = 3) -> str:
    return f"{digits(100 * share, count)}%"


def with_interval(row: Row, key: str) -> str:
    lower, upper = row.interval(key)
    return percent(row[key]) + ("" if math.isnan(lower) else f" ({percent(lower)} to {percent(upper)})")


def distinct_size(name: str, error: float, quoted: float, run: Run) -> Claim:
    row, floor = run.distinct_sizes().one(name, error=error), DISTINCT_FLOOR / (8 * error**2)
    return judge(f"{name.upper()}: {percent(error)} in {size(quoted)}",
                 f"{with_interval(row, 'rse')} in {size(row['bytes'])}, over {row['trials']:,.0f} trials; "
                 f"theory says {percent(row['theory_rse'])}" if row["trials"] >= LEAST_TRIALS else
                 f"{size(row['bytes'])}, for which theory says {percent(row['theory_rse'])}",
                 row["bytes"] <= SLACK * quoted and max(row.interval("rse")[0], row["theory_rse"]) <= SLACK * error,
                 f"the floor after a merge is {size(floor)}. The figure fits an estimator (HIP) that merging destroys"
                 if quoted < floor else "")


def size_ratio(run: Run, larger: str, smaller: str) -> float:
    """At equal error, which theory gives more precisely than the trials that confirm it."""
    first, second = (run.distinct_sizes().one(name, error=0.01) for name in (larger, smaller))
    return first["bytes"] * first["theory_rse"]**2 / (second["bytes"] * second["theory_rse"]**2)


def cpc_against_hll(run: Run) -> Claim:
    saved = 1 - size_ratio(run, "cpc", "hll")
    return judge("CPC is 60% smaller than HLL", f"{percent(saved, 2)} smaller at equal error", SLACK * saved >= 0.6,
                 "that is so against 6 bits a register, and HLL's registers are entropy-coded here")


def theta_against(name: str, quoted: int, run: Run) -> Claim:
    ratio = size_ratio(run, "theta", name)
    return judge(f"Theta is over {quoted} times {name.upper()}", f"{digits(ratio, 2)} times at equal error",
                 ratio > quoted, "that counts Theta's half-empty table in memory, not its packed encoding")


def inclusion_exclusion(run: Run) -> Claim:
    theta, cpc = ([run.rows("sets").one(name, share=share) for share in (0.1, 0.001)]
                  for name in ("theta", "cpc:error=0.002"))
    return judge("Inclusion-exclusion is unusable for set expressions",
                 f"In {size(cpc[0]['bytes'])} of CPC, the error is {percent(cpc[0]['rse'], 2)} for a result of 10% of "
                 f"the keys and {percent(cpc[1]['rse'], 2)} for one of 0.1%; in {size(theta[0]['bytes'])} of Theta, "
                 f"{percent(theta[0]['rse'], 2)} and {percent(theta[1]['rse'], 2)}",
                 cpc[0]["rse"] > theta[0]["rse"], "at equal size it loses only for small results")


def count_min(run: Run) -> Claim:
    rows = run.rows("frequency").where("count-min", error=0.01).required()
    within, largest = min(rows.column("within")), max(rows.column("bytes"))
    return judge("Count-Min: 1% at 99% in 11 kB", f"{percent(within)} of values within 1%, in {size(largest)}",
                 within >= 0.99 and largest <= 11e3)


def misra_gries(run: Run) -> Claim:
    rows = run.rows("frequency").where("misra-gries", error=0.01).required()
    found, largest = min(rows.column("heavy_found")), max(rows.column("bytes"))
    return judge("Misra-Gries: every share of 1% in 10 kB", f"{percent(found)} of them found, in {size(largest)}",
                 found == 1 and largest <= 10e3)


def misra_gries_speed(run: Run) -> Claim:
    counters, table = (run.rows("frequency").where(name).required() for name in ("misra-gries", "count-min"))
    ratios = [(ours["error"], ours["update_ns"] / other["update_ns"]) for ours, other in zip(counters, table)]

    def at(error: float) -> str:
        own = [ratio for sized_for, ratio in ratios if sized_for == error]
        return f"{digits(min(own), 2)} to {digits(max(own), 2)} times as long at {percent(error)}"

    return judge("Misra-Gries is faster than Count-Min",
                 f"Sized alike, and by skew, it takes {at(max(ratios)[0])}, and {at(min(ratios)[0])}",
                 all(ratio < 1 for _, ratio in ratios), "only where both are coarse")


def mrl(run: Run) -> Claim:
    row = run.rows("quantiles-billion").one("mrl")
    ratio = 8 * row["rows"] / row["bytes"]
    return judge("MRL is 11,000 times smaller than 10^9 values, at 1%",
                 f"{digits(ratio)} times: {size(row['bytes'])}, with a worst error of {percent(row['worst_error'], 2)}",
                 ratio >= 11000 and row["worst_error"] <= 0.01)


def chaotic(run: Run) -> Claim:
    narrow, wide = (run.rows("filters-chaotic").one(f"chaotic:hash={bits}", error=0.01) for bits in (64, 128))
    return judge("The chaotic filter fails with a 64-bit hash",
                 f"{percent(narrow['fp'])} false positives and {percent(narrow['fn'])} false negatives; with 128 bits, "
                 f"{percent(wide['fp'])} and {percent(wide['fn'])}",
                 narrow["fp"] + narrow["fn"] > 5 * (wide["fp"] + wide["fn"]),
                 "the public implementation also cut positions to one byte in its lookup, which would explain it")


def bloom_rows(run: Run) -> list[Row]:
    return run.rows("in-table").required()[1:1 + len(QUOTED_BLOOM)]


def bloom_positives(run: Run) -> Claim:
    gap = max(abs(row["fp"] / quoted[2] - 1) for row, quoted in zip(bloom_rows(run), QUOTED_BLOOM))
    return judge("Six Bloom filters give 46% to 2.4% false positives",
                 f"Each is within {percent(gap, 2)} of its quoted rate", gap < 0.05)


def bloom_time(run: Run) -> Claim:
    saved = [row["time_saved"] for row in bloom_rows(run)]
    return judge("They save 75% to -16% of an exact set's time",
                 f"They save {percent(saved[0], 2)} to {percent(saved[-1], 2)}",
                 all(abs(ours - quoted[3]) < 0.15 for ours, quoted in zip(saved, QUOTED_BLOOM)),
                 "time belongs to one implementation and one machine's caches")


def no_shuffle(run: Run) -> Claim:
    rows = run.rows("shuffle").required()
    rows = rows.where(ranks=max(rows.column("ranks")))
    sent, exact = rows.where("sketch").column("bytes_sent"), rows.one("exact")
    return judge("No shuffle",
                 f"{size(min(sent))} to {size(max(sent))} sent for {rows[0]['rows']:,.0f} to {exact['rows']:,.0f} "
                 f"rows; the all-to-all sends {size(exact['bytes_sent'])} for the most", max(sent) < 2 * min(sent))


CLAIMS: tuple[Callable[[Run], Claim], ...] = (
    *(partial(distinct_size, *quoted) for quoted in QUOTED_DISTINCT), cpc_against_hll,
    partial(theta_against, "hll", 16), partial(theta_against, "cpc", 40), inclusion_exclusion, count_min, misra_gries,
    misra_gries_speed, mrl, chaotic, bloom_positives, bloom_time, no_shuffle)


def claims(run: Run) -> Iterator[Claim]:
    for claim in CLAIMS:
        with suppress(NotMeasured):
            yield claim(run)
