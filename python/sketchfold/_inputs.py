"""What Python lends the job: arrays and Arrow streams in memory, and the files that pyarrow reads."""
from __future__ import annotations

import ctypes as c
import errno
import os
import struct
import time
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native as native

if TYPE_CHECKING:
    from ._csv import CsvFiles
    from ._tables import Table

STREAM_POINTERS, RELEASE = 5, 3  # of an ArrowArrayStream, and the place of the one that says whether it is alive
Stream = c.c_void_p * STREAM_POINTERS
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


class Loan:
    """Keeps alive all that its `native` part points to."""

    def __init__(self) -> None:
        self.native = native.Loan()
        self.kept: list[Any] = []
        self.fingerprint = 0  # Samples are drawn by it: alike for the same data, and independently for other data.

    def close(self) -> None:
        native.free_table(self.native.table)
        self.native.table = None


def move_stream(source: Any, target: Any) -> None:
    capsule = source.__arrow_c_stream__()
    stream = Stream.from_address(capsule_pointer(capsule, b"arrow_array_stream"))
    c.memmove(target, stream, c.sizeof(Stream))
    stream[RELEASE] = None


def lend_table(source: Any, read: Any = native.PartReader(), part_rows: Any = ()) -> Loan:
    loan, stream, table = Loan(), Stream(), c.c_void_p()
    move_stream(source, stream)
    native.create_table(stream, read, (c.c_uint64 * len(part_rows))(*part_rows), len(part_rows), c.byref(table))
    loan.native.table = table
    loan.kept.append(read)
    loan.fingerprint = native.fingerprint(table)
    return loan


def as_stored(data: Any) -> tuple[Any, Any]:
    """An array of a type that a .npy file could hold, and its mask or None. Only Python's objects are copied."""
    mask = np.ma.getmask(data) if isinstance(data, np.ma.MaskedArray) else np.ma.nomask
    array = np.asarray(data, object if isinstance(data, (list, tuple, range)) else None)
    if array.dtype.kind == "f" and "int" in str(getattr(data, "dtype", getattr(data, "type", ""))).lower():
        # A series of integers with nulls, which reaches NumPy only as floats.
        array = np.array(data.to_pylist() if hasattr(data, "to_pylist") else list(data), object)
    if array.dtype.kind in "OT":
        items = array.ravel().tolist()
        gaps = np.array([is_gap(item) for item in items], bool)
        values = stored_objects([item for item, gap in zip(items, gaps) if not gap])
        mask = gaps.reshape(array.shape) | mask
        array = np.zeros(array.shape, values.dtype)
        array[~gaps.reshape(array.shape)] = values
    if mask is not np.ma.nomask and mask.dtype.names:
        raise native.Error("pass a masked array of records as a dict of its fields", native.MISUSE)
    return array, None if mask is np.ma.nomask else np.asarray(mask)


def is_gap(item: Any) -> bool:
    return item is None or type(item).__name__ in ("NAType", "NaTType") or isinstance(item, float) and item != item


def stored_objects(items: list[Any]) -> Any:
    kinds = set(map(type, items))
    if all(issubclass(kind, (int, np.integer)) for kind in kinds) and kinds != {bool}:
        try:  # NumPy would take floats for integers on both sides of 2^63.
            return np.array(items, np.uint64 if max(items, default=0) >= 2**63 and min(items) >= 0 else np.int64)
        except OverflowError:
            raise native.Error("the integers fit neither int64 nor uint64", native.MISUSE) from None
    values = np.array(items, "M8[us]" if all(hasattr(kind, "toordinal") for kind in kinds) else None)
    is_mixed = values.dtype.kind in "US" and not all(issubclass(kind, (str, bytes)) for kind in kinds)
    if values.dtype.kind == "f" and any(isinstance(item, int) and float(item) != item for item in items):
        raise native.Error("a column mixes floats with integers that a float would round", native.MISUSE)
    if values.dtype.kind == "O" or values.ndim != 1 or is_mixed:
        names = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise native.Error(f"a column holds numbers, text or times, and this one holds {names}", native.MISUSE)
    return values


def lend_arrays(arrays: Mapping[Any, Any]) -> Loan:
    loan = Loan()
    lent = loan.native.arrays = (native.LentArray * len(arrays))()
    loan.native.array_count = len(arrays)
    for slot, (name, data) in zip(lent, arrays.items()):
        if hasattr(data, "dims") and data.dtype == object and data.size and hasattr(data.values.flat[0], "calendar"):
            import cftime
            units, calendar = "microseconds since 1970-01-01", data.values.flat[0].calendar
            data = data.copy(data=cftime.date2num(data.values, units)).assign_attrs(units=units, calendar=calendar)
        array, mask = as_stored(data)
        text = repr({"descr": np.lib.format.dtype_to_descr(array.dtype), "fortran_order": False,
                     "shape": array.shape}).encode()
        header = b"\x93NUMPY\3\0" + struct.pack("<I", len(text)) + text
        slot.name, slot.header, slot.header_length = os.fsencode("/" + str(name).lstrip("/")), header, len(header)
        slot.bytes, slot.strides = array.ctypes.data, (c.c_int64 * array.ndim)(*array.strides)
        if mask is not None:
            slot.mask, slot.mask_strides = mask.ctypes.data, (c.c_int64 * mask.ndim)(*mask.strides)
        if hasattr(data, "dims"):
            slot.dimensions = native.strings([str(dimension) for dimension in data.dims])
            slot.units, slot.calendar = (str(data.attrs.get(key, "")).encode() or None for key in ("units", "calendar"))
        loan.kept += [array, mask]
        loan.fingerprint = zlib.crc32(header + array.flat[::array.size // 64 + 1].tobytes(), loan.fingerprint)
    return loan


def lend(data: Any) -> Loan:
    if hasattr(data, "dims") and hasattr(data, "coords"):  # xarray's
        named = data.data_vars if hasattr(data, "data_vars") else {data.name or "values": data}
        return lend_arrays({**data.coords, **named})
    if hasattr(data, "__arrow_c_stream__"):
        return lend_table(data)
    if isinstance(data, Mapping):
        return lend_arrays(data)
    if hasattr(data, "__array__") or isinstance(data, (list, tuple, range)):
        return lend_arrays({"values": data})
    raise native.Error(f"an input is a path, an array, a dict of arrays or a table, not {type(data).__name__}",
                       native.MISUSE)


def guarded(work: Callable[..., None]) -> Callable[..., int]:
    """Turns an exception into the status and error that C expects, whose pointer comes last."""
    def call(*arguments: Any) -> int:
        try:
            work(*arguments[:-1])
            return native.OK
        except Exception as error:
            failure = arguments[-1].contents
            failure.message = os.fsencode(str(error).partition("\n")[0] or type(error).__name__)[:2000]
            is_system = isinstance(error, ImportError) or getattr(error, "errno", None) not in (None, errno.EINVAL)
            failure.kind = native.NO_MEMORY if isinstance(error, MemoryError) else native.SYSTEM * is_system
            return native.FAILED

    return call


def lend_file(table: Table) -> Loan:
    read = guarded(lambda part, column, stream: move_stream(table.stream(part, column), stream))
    return lend_table(table.schema.empty_table(), native.PartReader(read), table.part_rows)


class Borrowed:
    """The inputs of one command. While it is entered, the job can open them, and table files too."""

    def __init__(self) -> None:
        self.in_memory: dict[str, Loan] = {}
        self.files: dict[str, Loan] = {}
        self.users: Counter[str] = Counter()

    @cached_property
    def csv(self) -> CsvFiles:
        try:
            from ._csv import CsvFiles
        except ImportError as error:
            raise ImportError(f"Parquet, Arrow and CSV files need pyarrow: {error}") from None
        return CsvFiles()

    def name(self, data: Any) -> str:
        """A path, or what stands for one: unique, so that no merge takes two arrays for the same input."""
        if isinstance(data, (str, bytes, os.PathLike)):
            return os.fsdecode(data)
        loan = lend(data)
        name = f"<memory {loan.fingerprint:x} {time.time_ns():x} {os.urandom(4).hex()}>"
        self.in_memory[name] = loan
        return name

    def open(self, typed: bytes, loan: Any) -> None:
        path = os.fsdecode(typed)
        if path not in self.in_memory and path not in self.files:
            # The last file stays open until another is needed, since the plan and the scan each open it.
            for idle in [other for other in self.files if not self.users[other]]:
                self.files.pop(idle).close()
            open_csv = self.csv.open
            from ._tables import open_table
            self.files[path] = lend_file(open_table(path, open_csv))
        loan[0] = (self.in_memory.get(path) or self.files[path]).native
        self.users[path] += 1

    def survey(self, path: bytes) -> int | None:
        try:
            self.surveyed = c.create_string_buffer(self.csv.survey(os.fsdecode(path)))
        except Exception:  # It comes again when the file is opened.
            return None
        return c.addressof(self.surveyed)

    def agree(self, surveys: int, length: int, types: Any) -> None:
        words = c.string_at(surveys, length).split(b"\0")
        types[0] = self.csv.agree(dict(zip(map(os.fsdecode, words[::2]), words[1::2])))

    def __enter__(self) -> None:
        self.lender = native.Lender(native.Opener(guarded(self.open)),
                                    native.Closer(lambda path: self.users.subtract([os.fsdecode(path)])),
                                    native.Surveyor(self.survey), native.Agreer(guarded(self.agree)))
        native.set_lender(self.lender)

    def __exit__(self, *exception: object) -> None:
        native.set_lender(native.Lender())
        vars(self).pop("csv", None)  # It holds a scratch file.
        for loans in self.in_memory, self.files:
            while loans:
                loans.popitem()[1].close()
