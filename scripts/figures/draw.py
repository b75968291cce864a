"""draw.py FOLDER PAGE: draws the figures from the CSV files in FOLDER, and fills in the page from page.md."""
from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Iterable, Iterator, Sequence

from claims import bloom_rows, claims, percent, size, with_interval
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


def picture(run: Run, name: str, link: str) -> str:
    try:
        FIGURES[name](run).savefig(run.folder / f"{name}.png", metadata={"Software": None})
    except NotMeasured:
        return "*This was not measured.*"
    return f"![The {name.replace('-', ' ')} experiment]({link}/{name}.png)"


def main() -> None:
    run, page = Run(Path(sys.argv[1])), Path(sys.argv[2])
    link = os.path.relpath(run.folder, page.parent)
    page.write_text(Template(Path(__file__).with_name("page.md").read_text()).substitute(
        {name.replace("-", "_"): picture(run, name, link) for name in FIGURES},
        claims=table(("Quoted", "Measured", "Verdict"), claims(run)),
        bloom=table(("Bytes, hashes", "False positives, quoted", "Measured", "Time saved, quoted", "Measured"),
                    bloom_table(run)),
        commands=commands(run, link)))


if __name__ == "__main__":
    main()
