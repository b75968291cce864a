"""One function for each figure."""
from __future__ import annotations

import math
from typing import Any, Callable

from measurements import DISTINCT_FLOOR, LEAST_TRIALS, QUOTED_BLOOM, QUOTED_DISTINCT, Rows, Run
from style import BLUE, DOTTED, GREY, RED, Axes, all_series, legend, look_of, panels, scale, series

SIZE = "Encoded size after merging"
RSE = "Relative standard error"
# Sketches that share a panel. Any other joins the first.
QUANTILE_PANELS = (("spline", "t-digest", "tails", "req", "sample"), ("kll", "kll-top", "kll-gk"),
                   ("mrl", "low-discrepancy", "gk", "felber-ostrovsky"))


def theory(axes: Axes, rows: Rows, x: str) -> None:
    for name in rows.names():
        points = sorted((row[x], row["theory_rse"]) for row in rows.where(name))
        axes.plot(*zip(*points), color=look_of(name).colour, linewidth=0.9, alpha=0.6, zorder=1.5)
    axes.plot([], [], color=GREY, linewidth=0.9, label="theory")


def distinct_size(run: Run) -> Any:
    measured = run.distinct_sizes().required()
    ours = Rows(row for row in measured if row["trials"] >= LEAST_TRIALS) or measured
    figure, grid = panels(1, 1 if run.column else 2, 4.3, squeeze=False)
    ends = (min(ours.column("bytes")) / 2, max(ours.column("bytes")) * 2)
    for axes in grid[0]:
        all_series(axes, ours, "bytes", "rse", line=False)
        all_series(axes, run.rows("datasketches-distinct"), "bytes", "rse", line=False, peer=True)
        theory(axes, ours, "bytes")
        axes.plot(ends, [math.sqrt(DISTINCT_FLOOR / (8 * size)) for size in ends], ":", color="black", linewidth=1.1,
                  label="floor after a merge")
        axes.set_title("Distinct counts: error against size")
    if not run.column:
        near = grid[0, 1]
        for name, error, size in QUOTED_DISTINCT:
            near.plot(size, error, "x", color=look_of(name).colour, markersize=11, zorder=4)
        near.plot([], [], "x", color=GREY, markersize=8, label="quoted")
        near.set(title="Close-up around 1%", xlim=(400, 1e5), ylim=(0.006, 0.026))
    for axes in grid[0]:
        scale(axes, "x", SIZE, "B")
        scale(axes, "y", RSE, "%")
    legend(grid[0, -1], loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def distinct_cardinality(run: Run) -> Any:
    ours = run.rows("distinct-cardinality").required()
    figure, (error, size) = panels(1, 2)
    all_series(error, ours, "rows", "rse", zeros=True)
    theory(error, ours, "rows")
    all_series(size, ours, "rows", "bytes")
    for axes, title in (error, "Error of sketches sized for 1%"), (size, "Their size"):
        axes.set_title(title)
        scale(axes, "x", "Distinct values")
    scale(error, "y", RSE, "%", log=False)
    scale(size, "y", SIZE, "B")
    legend(error)
    return figure


def sets(run: Run) -> Any:
    ours, peer = run.rows("sets").required(), run.rows("datasketches-sets")
    figure, axes = panels(1, 1, 4.2)
    for name in ours.names():
        rows = ours.where(name)
        method = "evaluated on the sample" if name.startswith("theta") else "by inclusion-exclusion"
        series(axes, rows, "share", "rse", f"{name.split(':')[0]}, {rows[0]['bytes'] / 1e3:.3g} kB, {method}",
               size=8 if ":" in name else 5, dash=DOTTED if ":" in name else "")
    if peer:
        series(axes, peer, "share", "rse", f"DataSketches theta, {peer[0]['bytes'] / 1e3:.3g} kB", peer=True)
    axes.axhline(1, color="black", linestyle=":", linewidth=1.1, label="error as large as the result")
    axes.set_title("(A or B) and (C or D) without E")
    scale(axes, "x", "Result, as a share of all keys (shrinking to the right)", "%")
    scale(axes, "y", "Relative error (root mean square)", "%")
    axes.invert_xaxis()
    legend(axes)
    return figure


def frequency(run: Run) -> Any:
    ours, peer = run.rows("frequency").required(), run.rows("datasketches-frequency")
    skews = [math.nan] if run.column else sorted(set(ours.column("skew")))
    figure, grid = panels(3, len(skews), 7.6, sharex=True, sharey="row", squeeze=False)
    for skew, (error, recall, speed) in zip(skews, grid.T):
        rows = ours if run.column else ours.where(skew=skew)
        error.set_title(run.column or f"Zipf, skew {skew:g}", parse_math=False)
        all_series(error, rows, "bytes", "worst_error")
        all_series(error, peer.where(skew=skew), "bytes", "worst_error", peer=True)
        all_series(recall, rows, "bytes", "recall", zeros=True)
        all_series(speed, rows, "bytes", "update_ns")
    for axes in grid[2]:
        scale(axes, "x", SIZE, "B")
    scale(grid[0, 0], "y", "Worst error, share of all rows", "%")
    scale(grid[1, 0], "y", "Recall of the top 100", "%", log=False)
    grid[1, 0].set_ylim(-0.03, 1.05)
    grid[2, 0].set(ylabel="Time for a row (ns)", ylim=(0, None))
    legend(grid[0, 0], loc="lower left")
    return figure


def quantiles(run: Run) -> Any:
    ours, peer = run.rows("quantiles").required(), run.rows("datasketches-quantiles")
    others = tuple(name for name in ours.names() if not any(name in panel for panel in QUANTILE_PANELS))
    figure, grid = panels(2, len(QUANTILE_PANELS), 7.2, sharex="col", sharey="row")
    for names, column in zip((others + QUANTILE_PANELS[0], *QUANTILE_PANELS[1:]), grid.T):
        for axes, measure in zip(column, ("worst_error", "p999_error")):
            all_series(axes, ours.among(names), "bytes", measure)
            all_series(axes, peer.among(names), "bytes", measure, peer=True)
        legend(column[0], loc="lower center", bbox_to_anchor=(0.5, 1), ncol=2, fontsize=7.5, columnspacing=0.8)
    for axes in grid[1]:
        scale(axes, "x", SIZE, "B")
    scale(grid[0, 0], "y", "Worst rank error at any rank", "%")
    scale(grid[1, 0], "y", "Rank error at p99.9 (root mean square)", "%")
    return figure


def shapes(run: Run) -> Any:
    rows = run.rows("shapes").required()
    figure, grid = panels(1, 2, 1.4 + 0.26 * len(rows), sharey=True)
    measures = ("worst_error", "t_digest_error", "Worst rank error"), ("tail_error", "t_digest_tail_error",
                                                                       "Rank error at p0.1 and p99.9")
    for axes, (ours, theirs, label) in zip(grid, measures):
        for place, row in enumerate(rows):
            axes.plot([max(row[key], 1 / row["rows"]) for key in (ours, theirs)], [place] * 2, color="#BBBBBB")
        for key, name, size in (theirs, "t-digest", 9), (ours, rows[0].name, 5):
            look = look_of(name)
            axes.plot([max(row[key], 1 / row["rows"]) for row in rows], range(len(rows)), look.marker,
                      color=look.colour, markersize=size, label=name)
        scale(axes, "x", f"{label}, one row at the least", "%")
    grid[0].set_yticks(range(len(rows)), [row.cells.get("input", run.column) for row in rows], parse_math=False)
    grid[0].invert_yaxis()
    legend(grid[1], loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1)
    return figure


def cells(run: Run) -> Any:
    rows = run.rows("cells").required()
    figure, (error, saved, memory) = panels(1, 3, 3.6)
    days = sorted(set(rows.column("rows")))
    all_series(error, rows, "rows", "worst_error", zeros=True)
    scale(error, "y", "Worst rank error of a cell", "%", log=False)
    for axes, measure, label in (saved, "bytes", "Saved size of a cell"), (memory, "memory", "Memory of a cell"):
        all_series(axes, rows, "rows", measure)
        axes.plot(days, [4 * count for count in days], ":", color=GREY, label="its float32 values")
        scale(axes, "y", label, "B")
    for axes in error, saved, memory:
        scale(axes, "x", "Days on the time axis")
    legend(saved)
    return figure


def filters(run: Run) -> Any:
    ours, chaotic = run.rows("filters").required(), run.rows("filters-chaotic")
    figure, ((positives, negatives), (build, probe)) = panels(2, 2, 7.2)
    for axes, measure in (positives, "fp"), (build, "build_ns"), (probe, "probe_ns"):
        all_series(axes, ours, "bits_per_key", measure)
    positives.plot(range(4, 11), [2**-bits for bits in range(4, 11)], ":", color="black", label="floor")
    for name in ours.names():
        series(negatives, ours.where(name), "bits_per_key", "fn", f"{name}, after a merge", size=8)
    for name, dash, size in zip(chaotic.names(), ("--", DOTTED), (13, 5)):
        series(negatives, chaotic.where(name), "bits_per_key", "fn", f"{name}, in one part", size=size, dash=dash,
               peer=size > 8)
    scale(positives, "y", "False positives", "%")
    scale(negatives, "y", "False negatives (the others have none)", "%")
    scale(negatives, "x", "Encoded bits per key")
    for axes in positives, build, probe:
        axes.set(xlim=(3.5, 26), xlabel="Encoded bits per key")
    for axes, label in (build, "Time to add a key (ns)"), (probe, "Time to probe a key (ns)"):
        axes.set(ylabel=label, ylim=(0, None))
    legend(positives)
    legend(negatives)
    return figure


def in_table(run: Run) -> Any:
    rows = run.rows("in-table").required()[1:]
    figure, (positives, saved) = panels(1, 2)
    labels = [f"{size / 1e6:g} MB\nk = {hashes}" for size, hashes, _, _ in QUOTED_BLOOM] + ["default\nfilter"]
    for axes, measure, at, title in (positives, "fp", 2, "False positives"), (saved, "time_saved", 3, "Time saved"):
        axes.bar([place - 0.2 for place in range(len(QUOTED_BLOOM))], [quoted[at] for quoted in QUOTED_BLOOM], 0.4,
                 color="white", edgecolor=RED, hatch="////", label="quoted")
        axes.bar([place + 0.2 for place in range(len(rows))], [row[measure] for row in rows], 0.4, color=BLUE,
                 yerr=[row.interval(measure)[1] - row[measure] for row in rows], label="measured")
        axes.set_xticks(range(len(labels)), labels, fontsize=8.5)
        axes.set_xlabel("Size of the Bloom filter, and its hashes")
        scale(axes, "y", title if axes is positives else f"{title} over an exact hash set", "%", log=False)
    legend(positives)
    return figure


def shuffle(run: Run) -> Any:
    rows = run.rows("shuffle").required()
    rows = rows.where(ranks=max(rows.column("ranks")))
    figure, grid = panels(1, 3, 3.4)
    measures = ("bytes_sent", "Sent in all", "B"), ("seconds", "Time", "s"), ("memory", "Memory of a process", "B")
    for axes, (measure, label, unit) in zip(grid, measures):
        series(axes, rows.where("sketch"), "rows", measure, "sketches in a tree")
        series(axes, rows.where("exact"), "rows", measure, "exact all-to-all")
        scale(axes, "x", f"Rows, on {rows[0]['ranks']:.0f} processes")
        scale(axes, "y", label, unit)
    legend(grid[0])
    return figure


FIGURES: dict[str, Callable[[Run], Any]] = {
    plot.__name__.replace("_", "-"): plot
    for plot in (distinct_size, distinct_cardinality, sets, frequency, quantiles, shapes, cells, filters, in_table,
                 shuffle)}
