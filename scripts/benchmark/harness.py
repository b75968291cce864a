"""Writes data, and times commands and queries on it."""
import json
import math
import re
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

import h5py
import numpy as np

from benchmark import timing
from benchmark.peers import Peer

Array = Any
Columns = dict[str, Array]


@dataclass
class Question:
    """Our options, and every way in which each peer answers about as well; its fastest counts."""
    options: str
    sql: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Harness:
    build: Path
    folder: Path
    rows: int
    seed: int
    runs: int
    only: str
    peers: list[Peer]
    start_up: dict[int, float] = field(default_factory=dict)

    def wants(self, name: str) -> bool:
        return bool(re.search(self.only, name))

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def write(self, name: str, columns: Columns, attributes: dict[str, Any] | None = None, libver: str | None = None,
              **layout: Any) -> None:
        with h5py.File(self.folder / name, "w", libver=libver) as file:
            for column, values in columns.items():
                kind = h5py.string_dtype() if values.dtype == object else None
                file.create_dataset(column, data=values, dtype=kind, **layout).attrs.update(attributes or {})

    def load_peers(self, columns: Columns, table: str = "t") -> None:
        if not self.peers:
            return
        import pyarrow
        import pyarrow.parquet

        def convert(values: Array) -> Any:
            if values.dtype.kind in "SO":
                return pyarrow.array(values).cast(pyarrow.string())
            native = np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("=")
            return pyarrow.array(values.astype(native), from_pandas=True)

        path = self.folder / "peer.parquet"
        rows = pyarrow.table({name: convert(values) for name, values in columns.items()})
        pyarrow.parquet.write_table(rows, path, compression="none", use_dictionary=False)
        for peer in self.peers:
            peer.load(table, path, any(column.null_count for column in rows.columns))

    def leave_peers_in_files(self) -> None:
        for peer in self.peers:
            peer.leave_in_file("t", self.folder / "peer.parquet")

    def best(self, work: Callable[[], object], runs: int = 0) -> float:
        """Given `runs`, it makes that many, however long they take."""
        return timing.best(work, runs, math.inf) if runs else timing.best(work, self.runs, 2)

    def command(self, words: str, ranks: int = 1, isa: str = "") -> list[str]:
        launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
        return ["env", f"SKETCHFOLD_ISA={isa}", *launcher, str(self.build / "sketchfold"), *shlex.split(words)]

    def run(self, words: str, ranks: int = 1, isa: str = "") -> bytes:
        return subprocess.check_output(self.command(words, ranks, isa), cwd=self.folder, stdin=subprocess.DEVNULL)

    def job(self, words: str, ranks: int = 1) -> Any:
        return json.loads(self.run(f"{words} --format json", ranks))["job"]

    def seconds(self, words: str, ranks: int = 1, isa: str = "") -> float:
        if ranks not in self.start_up:
            self.write("one.h5", {"x": np.ones(1)})
            self.start_up[ranks] = self.best(lambda: self.run("scan one.h5 --distinct", ranks), 9)
        reported: list[float] = []

        def run() -> None:
            tail = self.run(words if "--format" in words else f"{words} --format json", ranks, isa)[-2000:]
            reported.extend(map(float, re.findall(rb'"total": *([-+.e0-9]+)', tail)[-1:]))

        whole = self.best(run)
        return max(whole - self.start_up[ranks], min(reported, default=1e-3))

    def fastest_peer(self, question: Question, threads: int) -> tuple[str, float] | None:
        times = []
        for peer in self.peers:
            peer.query(f"SET {'max_' * (peer.name == 'ClickHouse')}threads={threads}")
            times += [(peer.name, self.best(lambda: peer.query(sql))) for sql in question.sql.get(peer.name, [])]
        return min(times, key=lambda pair: pair[1]) if times else None


def head(*titles: str) -> None:
    print(f"| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|", flush=True)


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 99.5 else f"{number:.1f}" if number >= 0.995 else f"{number:.2f}"
