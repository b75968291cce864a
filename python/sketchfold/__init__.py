"""Distinct counts, top values, quantiles and IN filters, with honest bounds, alone or over MPI.

    result = sketchfold.scan("tas_*.nc", columns="tas", over="time", quantiles=[0.5, 0.99])
    result.to_xarray()

Keywords are the program's long options, with _ for -: `python -m sketchfold scan --help` lists them.
"""
from __future__ import annotations

import html
import itertools
import json
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _arrays, _commands
from . import _native as native
from ._native import Error

if TYPE_CHECKING:
    import pandas
    import xarray

__all__ = ["Error", "Result", "Summary", "build_filter", "compare", "count_set", "load", "ls", "merge", "pairs",
           "probe_filter", "scan"]
Error.__module__ = __name__
AnyPath = str | os.PathLike[str]


class Result:
    """The sketches of a scan, and the questions that they were asked. It can be pickled."""

    def __init__(self) -> None:
        self._outcome: int = native.create_outcome()
        if not self._outcome:
            raise MemoryError
        finalizer: Any = weakref.finalize(self, native.free_outcome, self._outcome)
        finalizer.atexit = False  # Other handlers may still ask it.

    def to_dict(self) -> dict[str, Any]:
        """What --format json prints."""
        return dict(json.loads(self._written(b"json")))

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each column and group, as in --answers FILE.csv."""
        return _arrays.to_pandas(self._outcome)

    def to_xarray(self) -> xarray.Dataset:
        """The answers along the quantiles, the groups and the kept axes, as in --answers FILE.nc."""
        return _arrays.to_xarray(self._outcome)

    def save(self, path: AnyPath) -> None:
        """Saves the sketches, as -o does."""
        native.on_worker(lambda: native.save(self._outcome, native.strings([os.fspath(path)])[0]))

    def ask(self, **questions: Any) -> Result:
        """The same sketches, asked other questions."""
        return load(self, **questions)

    def __repr__(self) -> str:
        return self._written(b"table").rstrip()

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style does not reach the notebook's.
        page = html.escape(self._written(b"html"))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def __getstate__(self) -> tuple[bytes, list[str]]:
        with _as_files([self]) as (path,):
            return Path(path).read_bytes(), self._questions()

    def __setstate__(self, state: tuple[bytes, list[str]]) -> None:
        Result.__init__(self)
        with tempfile.NamedTemporaryFile(suffix=".sk") as file:
            file.write(state[0])
            file.flush()
            _commands.run(["show", *state[1]], file.name, {}, self._outcome)

    def _written(self, form: bytes) -> str:
        return native.on_worker(lambda: native.printed_by(lambda text: native.write(self._outcome, form, text)))

    def _questions(self) -> list[str]:
        words = (native.question(self._outcome, index) for index in itertools.count())
        return list(map(os.fsdecode, itertools.takewhile(bool, words)))


class Summary:
    """A scan of data that comes in pieces. It takes the keywords of `scan`, and can be pickled and added to another."""

    def __init__(self, **options: Any) -> None:
        for keyword in "exact", "output", "answers", "comm":
            if options.get(keyword):
                raise Error(f"a Summary sees each piece once and by itself, so it takes no {keyword}", native.MISUSE)
        self._options = options
        self._result: Result | None = None

    def update(self, data: Any) -> Summary:
        """Adds an array, a list of values, a dict of arrays or a table. It keeps none of them."""
        return self._absorb(scan(data if hasattr(data, "dims") else [data], **self._options))

    def merge(self, other: Summary) -> Summary:
        """Adds all that `other` has seen, and leaves it as it is."""
        return self if other._result is None else self._absorb(_copy(other._result))

    def __add__(self, other: Summary) -> Summary:
        return Summary(**self._options).merge(self).merge(other)

    def __radd__(self, other: int) -> Summary:
        """For sum(), which starts at 0."""
        return self + Summary() if other == 0 else NotImplemented

    def result(self) -> Result:
        """The answers so far, which later updates do not change."""
        if self._result is None:
            raise Error("this Summary has seen no data yet", native.MISUSE)
        return _copy(self._result)

    def _absorb(self, part: Result) -> Summary:
        def work() -> None:
            if self._result is None:
                self._result = part
            else:
                native.absorb(self._result._outcome, part._outcome)

        native.on_worker(work)
        return self


Saved = Result | Summary | AnyPath


def _copy(result: Result) -> Result:
    copy = Result.__new__(Result)
    copy.__setstate__(result.__getstate__())
    return copy


@contextmanager
def _as_files(operands: Sequence[Saved]) -> Iterator[list[str]]:
    """The commands on saved results take paths."""
    with tempfile.TemporaryDirectory(prefix="sketchfold-") as folder:
        paths = []
        for number, operand in enumerate(operands, 1):
            if isinstance(operand, (Result, Summary)):
                paths.append(f"{folder}/result-{number}.sk")
                (operand if isinstance(operand, Result) else operand.result()).save(paths[-1])
            else:
                paths.append(os.fspath(operand))
        try:
            yield paths
        except Error as error:
            raise Error(str(error).replace(folder + "/", ""), error.status) from None


def _report(command: Sequence[str], inputs: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    printed, comm = _commands.run([*command, "--format=json"], inputs, options), options.get("comm")
    return dict(json.loads(printed if comm is None else comm.bcast(printed)))


def scan(inputs: Any, *, comm: Any = None, progress: native.Progress = True, **options: Any) -> Result:
    """Sketches one input or a list of them: paths, globs, arrays, dicts of arrays, or tables.

    With `comm`, all its processes make the same call, share the work, and each get the result. `progress` may be a
    function of the task's name, the work done and all the work.
    """
    if hasattr(inputs, "dims") and not any(options.get(keyword) for keyword in ("columns", "key", "let")):
        # The coordinates of xarray's objects are there for the expressions.
        options["columns"] = list(inputs.data_vars) if hasattr(inputs, "data_vars") else inputs.name or "values"
    result = Result()
    _commands.run(["scan"], inputs, {**options, "comm": comm, "progress": progress}, result._outcome)
    if comm is None or comm.size == 1:
        return result
    shared: Result = comm.bcast(result if comm.rank == 0 else None)
    return result if comm.rank == 0 else shared


def load(saved: Saved, **questions: Any) -> Result:
    """Asks saved sketches questions, as `show` does."""
    result = Result()
    with _as_files([saved]) as paths:
        _commands.run(["show"], paths, questions, result._outcome)
    return result


def merge(*saved: Saved, **options: Any) -> Result:
    """Combines results, as if their data had been scanned together. It keeps the first one's questions."""
    if options.get("comm") is not None:
        raise Error("merge takes no comm; python -m sketchfold merge runs under mpirun", native.MISUSE)
    result = Result()
    with _as_files(saved) as paths, tempfile.TemporaryDirectory(prefix="sketchfold-") as folder:
        options["output"] = options.get("output") or f"{folder}/merged.sk"
        _commands.run(["merge"], paths, options)
        questions = saved[0]._questions() if isinstance(saved[0], Result) else []
        _commands.run(["show", *questions], options["output"], {}, result._outcome)
    return result


def compare(*saved: Saved, **options: Any) -> dict[str, Any]:
    """How two results differ, or how each group of one differs from the rest."""
    with _as_files(saved) as paths:
        return _report(["compare"], paths, options)


def count_set(expression: str, operands: Mapping[str, Saved], **options: Any) -> dict[str, Any]:
    """Counts the distinct values in a union (|), intersection (&) or difference (-) of the named results."""
    with _as_files(list(operands.values())) as paths:
        return _report(["set"], [expression, *map("{}={}".format, operands, paths)], options)


def pairs(*saved: Saved, **options: Any) -> list[dict[str, Any]]:
    """The overlap of every two results, or of every two groups of one."""
    with _as_files(saved) as paths:
        return list(_report(["set", "--pairs"], paths, options)["pairs"])


def build_filter(inputs: Any, output: AnyPath, **options: Any) -> dict[str, Any]:
    """Saves a filter of one column's keys, for `probe_filter` and for conditions such as "id in FILE"."""
    return _report(["filter", "build"], inputs, {**options, "output": output})


def probe_filter(inputs: Any, in_: Any, **options: Any) -> dict[str, Any]:
    """Counts the rows whose key is in a saved filter, or in other data."""
    return _report(["filter", "probe"], inputs, {**options, "in": in_})


def ls(data: Any, **options: Any) -> list[dict[str, Any]]:
    """The columns of an input."""
    return list(_report(["ls"], [data], options)["columns"])
