"""Times sketchfold on seeded data and prints Markdown tables. Run it on an idle machine.

A time is the best of several runs of the whole command, less that of a one-row scan, and never less than what the
program reports. sketchfold reads files from the page cache; a peer queries a table that is already in its memory.
"""
import argparse
import tempfile
from pathlib import Path

from benchmark import peers, suites
from benchmark.harness import Harness


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(suites.SUITES)}; all by default")
    parser.add_argument("--only", default="", help="only the rows whose name matches this regular expression")
    parser.add_argument("--rows", type=float, default=4e7, help="of a plain column (4e7)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--peers", type=Path, metavar="DIR",
                        help="a folder with libchdb.so or libduckdb.so somewhere below it; they also need pyarrow,"
                        " and one row xarray with dask and numbagg")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites.SUITES):
        parser.error(f"no suite is called {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="sketchfold-bench-") as folder:
        harness = Harness(options.build.resolve(), Path(folder), int(options.rows), options.seed, options.runs,
                          options.only, peers.find(options.peers) if options.peers else [])
        for name in options.suites or suites.SUITES:
            print(f"\n## {name}\n\n{suites.SUITES[name].__doc__}\n", flush=True)
            suites.SUITES[name](harness)


main()
