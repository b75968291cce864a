"""Answers as NumPy arrays, for pandas and xarray. Their names and shapes are those of the .csv and the .nc files."""
from __future__ import annotations

import ctypes as c
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native as native

if TYPE_CHECKING:
    import xarray


@dataclass
class Variable:
    name: str
    dimensions: list[str]
    values: Any
    absent: Any  # None if no value is
    attributes: dict[str, str]
    is_coordinate: bool
    calendar: str | None  # of times that datetime64 cannot hold, which are text


def copy_of(address: int | None, dtype: Any, count: int) -> Any:
    array = np.empty(count, dtype)
    c.memmove(array.ctypes.data, address or 0, array.nbytes)
    return array


def texts_of(given: native.Variable) -> Any:
    ends = copy_of(given.words, np.int64, given.count)
    letters = copy_of(given.text, np.uint8, ends[-1] if given.count else 0)
    texts = np.empty(given.count, object)
    if letters.all():  # One split is several times faster than a slice for each.
        texts[:] = np.insert(letters, ends, 0).tobytes().decode(errors="backslashreplace").split("\0")[:-1]
    else:
        texts[:] = [letters[start:end].tobytes().decode(errors="backslashreplace")
                    for start, end in zip([0, *ends], ends)]
    return texts


def take(given: native.Variable) -> Variable:
    kind = given.kind.decode()
    if kind == "text":
        values = texts_of(given)
    else:
        values = copy_of(given.words, {"float32": "float64", "bool": "int64"}.get(kind, kind), given.count)
        values = values.astype(kind, copy=False)
    shape, absent = given.shape[:given.rank], None
    if given.absent_count:
        absent = np.zeros(given.count, bool)
        absent[:given.absent_count] = copy_of(given.absent, bool, given.absent_count)
        if values.dtype.kind in "OMf":
            values[absent], absent = None, None
    pairs = [text.decode(errors="backslashreplace") for text in given.attributes[:given.attribute_count]]
    return Variable(os.fsdecode(given.name), [os.fsdecode(name) for name in given.dimensions[:given.rank]],
                    values.reshape(shape), None if absent is None else absent.reshape(shape),
                    dict(zip(pairs[::2], pairs[1::2])), given.is_coordinate, given.calendar and given.calendar.decode())


def fetch(outcome: int, gridded: bool) -> list[tuple[dict[str, str], list[Variable]]]:
    """Sets of variables, each with its attributes. One without a name starts each set."""
    found: list[Variable] = []
    failures: list[Exception] = []

    def visit(given: Any) -> None:
        try:
            found.append(take(given.contents))
        except Exception as error:  # It cannot pass through C.
            failures.append(error)

    native.on_worker(lambda: native.visit_arrays(outcome, gridded, native.Visitor(visit)))
    if failures:
        raise failures[0]
    sets: list[tuple[dict[str, str], list[Variable]]] = []
    for variable in found:
        if variable.name:
            sets[-1][1].append(variable)
        else:
            sets.append((variable.attributes, []))
    return sets


def to_pandas(outcome: int) -> Any:
    import pandas as pd

    def column(variable: Variable, is_nullable: bool) -> Any:
        values = variable.values
        if values.dtype.kind not in "iub" or variable.absent is None and not is_nullable:
            return values
        absent = np.zeros(len(values), bool) if variable.absent is None else variable.absent
        return (pd.arrays.BooleanArray if values.dtype == bool else pd.arrays.IntegerArray)(values, absent)

    sets = [{variable.name: variable for variable in variables} for _, variables in fetch(outcome, False)]
    frames = [pd.DataFrame({name: column(variable, not all(name in other for other in sets))
                            for name, variable in variables.items()}, copy=False) for variables in sets]
    for name in {name for frame in frames[1:] for name in frame}:
        # Where columns of other types meet, pandas would round large integers to floats.
        parts = [frame for frame in frames if name in frame]
        large = [frame[name].dtype.kind in "iu" and ((frame[name] > 2**53) | (frame[name] < -2**53)).any()
                 for frame in parts]
        if any(large) and len({frame[name].dtype.kind for frame in parts}) > 1:
            for frame in parts:
                frame[name] = frame[name].astype(object)
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def to_cftime(text: str | None, calendar: str) -> Any:
    import cftime
    if text is None:
        return None
    day, clock = text.split("T")
    *fields, fraction = re.split("[:.]", clock if "." in clock else clock + ".")
    return cftime.datetime(*map(int, [*day.rsplit("-", 2), *fields, fraction.ljust(6, "0")[:6]]), calendar=calendar)


def to_xarray(outcome: int) -> xarray.Dataset:
    import xarray as xr
    ((attributes, variables),) = fetch(outcome, True)
    data: dict[str, Any] = {}
    coordinates: dict[str, Any] = {}
    for variable in variables:
        values = variable.values
        if variable.calendar:
            values = np.vectorize(to_cftime, [object])(values, variable.calendar)
        elif variable.absent is not None:
            fits = (values.astype(float).astype(values.dtype) == values).all()
            values = np.where(variable.absent, np.nan, values.astype(float if fits else object))
        (coordinates if variable.is_coordinate else data)[variable.name] = (variable.dimensions, values,
                                                                            variable.attributes)
    return xr.Dataset(data, coordinates, attributes)
