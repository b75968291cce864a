"""How every figure looks. A sketch has one colour, marker and dash throughout; the last two tell it apart in grey."""
from __future__ import annotations

import math
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from measurements import Rows

Axes = Any
# Okabe and Ito's, which stay apart for colour-blind readers.
BLUE, RED, GREEN, PINK, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
BLACK, GREY = "#000000", "#666666"
SOLID, DASHED, DOTTED, MIXED = "-", "--", ":", "-."

# Text stays text, and the same figure gives the same bytes.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sketchfold", "pdf.fonttype": 42})


class Look(NamedTuple):
    colour: str
    marker: str
    dash: str = SOLID


LOOKS = {
    "cpc": Look(BLUE, "o"), "hll": Look(RED, "s", DASHED), "loglog": Look(PINK, "D", DOTTED),
    "theta": Look(GREEN, "^", MIXED), "misra-gries": Look(BLUE, "v"), "count-min": Look(ORANGE, "P", DASHED),
    "tails": Look(BLUE, "D"), "spline": Look(BLACK, "o"), "t-digest": Look(RED, "^", DASHED),
    "sample": Look(PINK, "X", DOTTED), "req": Look(SKY, "*", MIXED),
    "kll": Look(GREEN, "s"), "kll-top": Look(ORANGE, "v", DASHED), "kll-gk": Look(PINK, "<", DOTTED),
    "mrl": Look(SKY, "p"), "low-discrepancy": Look(ORANGE, ">", DASHED), "gk": Look(GREY, "h", MIXED),
    "felber-ostrovsky": Look(RED, "d", DOTTED), "blocked-bloom": Look(BLUE, "s"), "bloom": Look(RED, "o", DASHED),
    "cuckoo": Look(GREEN, "v", MIXED), "vacuum": Look(PINK, "^", DOTTED), "quotient": Look(ORANGE, "D"),
    "cascade": Look(SKY, "X", DASHED), "chaotic": Look(BLACK, "*", MIXED), "sketch": Look(BLUE, "o"),
    "exact": Look(GREY, "x", DASHED),
}


def look_of(name: str) -> Look:
    return LOOKS.get(name.split(":")[0], Look(GREY, "+", DOTTED))


def panels(rows: int, columns: int, height: float = 3.9, **sharing: Any) -> tuple[Any, Any]:
    figure = Figure(figsize=(10, height), dpi=130, layout="constrained")
    grid = figure.subplots(rows, columns, **sharing)
    for axes in figure.axes:
        axes.grid(color="#E4E4E4", linewidth=0.7)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, grid


def scale(axes: Axes, which: str, label: str, unit: str = "", log: bool = True) -> None:
    """Call it after plotting. The unit is "%" for shares, or follows an SI prefix."""
    axis = axes.xaxis if which == "x" else axes.yaxis
    if log and axis.get_data_interval()[1] > 0:
        axes.set(**{f"{which}scale": "log"})
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high / low > (40 if which == "x" else 150) else (1, 2, 5),
                                          numticks=12))
        axis.set_minor_formatter(NullFormatter())
    percent = FuncFormatter(lambda share, _: f"{100 * share:.6f}".rstrip("0").rstrip(".") + "%")
    axis.set_major_formatter(percent if unit == "%" else EngFormatter(unit, sep=" " if unit else ""))
    axis.set_label_text(label)


def series(axes: Axes, rows: Rows, x: str, y: str, label: str = "", peer: bool = False, line: bool = True,
           zeros: bool = False, size: float = 5, dash: str = "") -> None:
    """Points with their 95% intervals. A peer's are hollow, and a logarithmic axis has no place for zeros."""
    rows = Rows(row for row in rows if zeros or row[y] > 0)
    if not rows:
        return
    look = look_of(rows[0].name)
    axes.plot(rows.column(x), rows.column(y), color=look.colour, marker=look.marker, markersize=size + 2 * peer,
              markerfacecolor="none" if peer else look.colour, linewidth=0.6 if peer else 1.2,
              linestyle=(dash or look.dash) if line else "none", zorder=2 if peer else 3,
              label=label or ("DataSketches " if peer else "") + rows[0].name)
    for row in rows:
        lower, upper = row.interval(y)
        if not math.isnan(lower):
            # An interval that reaches 0 would stretch a logarithmic axis without end.
            axes.plot([row[x]] * 2, [lower if zeros else max(lower, row[y] / 3), upper], color=look.colour,
                      linewidth=0.9, zorder=1.9)


def all_series(axes: Axes, rows: Rows, x: str, y: str, **options: Any) -> None:
    """Later markers are smaller, so that where curves meet each one still shows."""
    names = rows.names()
    for place, name in enumerate(names):
        series(axes, rows.where(name), x, y, size=7.5 - 3.5 * place / max(len(names) - 1, 1), **options)


def legend(axes: Axes, **options: Any) -> None:
    axes.legend(**{"fontsize": 8.5, "framealpha": 0.9, "edgecolor": "none", "handlelength": 3.2, **options})
