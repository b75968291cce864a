"""draw.py FOLDER PAGE [FORMAT...]: draws the CSV files in FOLDER as SVG and each FORMAT, and fills in the page."""
from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Iterable, Iterator, Sequence

from claims import bloom_rows, claims, digits, percent, size, with_interval
from measurements import QUOTED_BLOOM, NotMeasured, Run
from plots import FIGURES


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows))


def bloom_table(run: Run) -> Iterator[Sequence[str]]:
    with suppress(NotMeasured):
        for row, (count, hashes, positives, saved) in zip(bloom_rows(run), QUOTED_BLOOM):
            yield (f"{size(count)}, {hashes}", percent(positives), percent(row["fp"]), percent(saved),
                   with_interval(row, "time_saved"))


def commands(run: Run, link: str) -> str:
    path = run.folder / "commands.tsv"
    notes = sorted(line.split("\t") for line in path.read_text().splitlines()) if path.exists() else []
    return table(("File", "Command", "Processor"),
                 ((f"[{name}]({link}/{name}.csv)" if run.rows(name) else name, f"`{command}`", processor)
                  for name, command, processor in notes))


def shapes_table(run: Run) -> str:
    return table(("Input", "Bytes", "Of t-digest", "Worst error", "Of t-digest", "Ratio", "At p0.1 and p99.9",
                  "Of t-digest"),
                 ((row.cells.get("input", "yours"), size(row["bytes"]), size(row["t_digest_bytes"]),
                   *(percent(row[key], 2) for key in ("worst_error", "t_digest_error")), digits(row["ratio"], 2),
                   *(percent(row[key], 2) for key in ("tail_error", "t_digest_tail_error")))
                  for row in run.rows("shapes")))


def picture(run: Run, name: str, link: str, formats: Sequence[str]) -> str:
    try:
        figure = FIGURES[name](run)
    except NotMeasured:
        return "" if run.column else "*This was not measured.*"
    figure.savefig(run.folder / f"{name}.svg", metadata={"Creator": None, "Date": None})
    for extension in formats:
        figure.savefig(run.folder / f"{name}.{extension}")
    return f"![The {name.replace('-', ' ')} experiment]({link}/{name}.svg)"


def main() -> None:
    run, page = Run(Path(sys.argv[1])), Path(sys.argv[2])
    link = os.path.relpath(run.folder, page.parent)
    pictures = {name.replace("-", "_"): picture(run, name, link, sys.argv[3:]) for name in FIGURES}
    if run.column:
        parts = f"# Accuracy against size on `{run.column}`", *filter(None, pictures.values()), commands(run, link)
        page.write_text("\n\n".join(parts) + "\n")
        return
    page.write_text(Template(Path(__file__).with_name("page.md").read_text()).substitute(
        pictures, claims=table(("Quoted", "Measured", "Verdict"), claims(run)), ratios=shapes_table(run),
        bloom=table(("Bytes, hashes", "False positives, quoted", "Measured", "Time saved, quoted", "Measured"),
                    bloom_table(run)),
        commands=commands(run, link)))


if __name__ == "__main__":
    main()
