"""How every figure looks. Colours are Okabe and Ito's, and each series has its own marker as well."""
from __future__ import annotations

import math
from typing import Any, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from measurements import Rows

Axes = Any
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvPX"
GREY = "#666666"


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
    if log:
        axes.set(**{f"{which}scale": "log"})
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high / low > 150 else (1, 2, 5), numticks=12))
        axis.set_minor_formatter(NullFormatter())
    percent = FuncFormatter(lambda share, _: f"{100 * share:g}%")
    axis.set_major_formatter(percent if unit == "%" else EngFormatter(unit, sep=" " if unit else ""))
    axis.set_label_text(label)


def series(axes: Axes, rows: Rows, x: str, y: str, look: int, label: str = "", peer: bool = False,
           line: bool = True, zeros: bool = False) -> None:
    """Points with their 95% intervals. A peer's are hollow, and a logarithmic axis has no place for zeros."""
    rows = Rows(row for row in rows if zeros or row[y] > 0)
    if not rows:
        return
    colour = COLOURS[look % len(COLOURS)]
    axes.plot(rows.column(x), rows.column(y), color=colour, marker=MARKERS[look % len(MARKERS)],
              markersize=6.5 if peer else 5, markerfacecolor="white" if peer else colour, linewidth=1.2,
              linestyle="none" if not line else "--" if peer else "-", zorder=2 if peer else 3,
              label=label or ("DataSketches " if peer else "") + rows[0].name)
    for row in rows:
        lower, upper = row.interval(y)
        if not math.isnan(lower):
            # An interval that reaches 0 would stretch a logarithmic axis without end.
            axes.plot([row[x]] * 2, [lower if zeros else max(lower, row[y] / 3), upper], color=colour, linewidth=0.9,
                      zorder=1.9)


def all_series(axes: Axes, rows: Rows, x: str, y: str, names: Sequence[str], **options: Any) -> None:
    for look, name in enumerate(names):
        series(axes, rows.where(name), x, y, look, **options)


def legend(axes: Axes, **options: Any) -> None:
    axes.legend(**{"fontsize": 8.5, "framealpha": 0.9, "edgecolor": "none", **options})
