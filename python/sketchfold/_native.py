"""The C library, as native.c offers it, and the one thread that calls it."""
from __future__ import annotations

import ctypes as c
import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Progress = bool | Callable[[str, int, int], object]
OK, FAILED, MISUSE = 0, 1, 2
BAD_INPUT, NO_MEMORY, SYSTEM = 0, 1, 2


class Error(Exception):
    """Bad input, a wrong call or a failure. `status` is what the program would exit with."""

    def __init__(self, message: str, status: int = FAILED) -> None:
        super().__init__(message)
        self.status = status


class Failure(c.Structure):
    _fields_ = [("message", c.c_char * 2044), ("kind", c.c_int)]


class LentArray(c.Structure):
    _fields_ = [("name", c.c_char_p), ("header", c.c_char_p), ("header_length", c.c_size_t),
                ("bytes", c.c_void_p), ("mask", c.c_void_p),
                ("strides", c.POINTER(c.c_int64)), ("mask_strides", c.POINTER(c.c_int64)),
                ("dimensions", c.POINTER(c.c_char_p)), ("units", c.c_char_p), ("calendar", c.c_char_p)]


class Loan(c.Structure):
    _fields_ = [("table", c.c_void_p), ("arrays", c.POINTER(LentArray)), ("array_count", c.c_size_t)]


class Variable(c.Structure):
    _fields_ = [("name", c.c_char_p), ("kind", c.c_char_p), ("calendar", c.c_char_p), ("is_coordinate", c.c_bool),
                ("rank", c.c_size_t), ("dimensions", c.POINTER(c.c_char_p)), ("shape", c.POINTER(c.c_size_t)),
                ("count", c.c_size_t), ("words", c.c_void_p), ("text", c.c_void_p),
                ("absent", c.c_void_p), ("absent_count", c.c_size_t),
                ("attributes", c.POINTER(c.c_char_p)), ("attribute_count", c.c_size_t)]


FailurePointer, Words, Pointer = c.POINTER(Failure), c.POINTER(c.c_char_p), c.c_void_p
Opener = c.CFUNCTYPE(c.c_int, c.c_char_p, c.POINTER(Loan), FailurePointer)
Closer = Notice = c.CFUNCTYPE(None, c.c_char_p)
PartReader = c.CFUNCTYPE(c.c_int, c.c_size_t, c.c_size_t, Pointer, FailurePointer)
Surveyor = c.CFUNCTYPE(Pointer, c.c_char_p)
Agreer = c.CFUNCTYPE(c.c_int, Pointer, c.c_size_t, c.POINTER(c.c_uint64), FailurePointer)
Report = c.CFUNCTYPE(None, c.c_char_p, c.c_char_p, c.c_uint64, c.c_uint64, c.c_double, c.c_bool)
Visitor = c.CFUNCTYPE(None, c.POINTER(Variable))


class Lender(c.Structure):
    _fields_ = [("open", Opener), ("close", Closer), ("survey", Surveyor), ("agree", Agreer)]


class Listener(c.Structure):
    _fields_ = [("progress", Report), ("notice", Notice), ("stop", c.c_int), ("next_report", c.c_double)]


library = c.CDLL(str(Path(__file__).with_name("libnative.so")))


def declare(name: str, result: Any, *arguments: Any) -> Any:
    return c.CFUNCTYPE(result, *arguments)((f"sf_python_{name}", library))


def fallible(name: str, *arguments: Any) -> Callable[..., None]:
    """For a function that returns a status and fills an error."""
    function = declare(name, c.c_int, *arguments, FailurePointer)

    def call(*given: Any) -> None:
        failure = Failure()
        if status := function(*given, failure):
            raise Error(os.fsdecode(failure.message), status)

    return call


main = declare("main", c.c_int, c.c_int, Words)
mpi_version = declare("mpi_version", c.c_char_p)
run_command = fallible("run", c.c_int, Words, c.POINTER(c.c_int), c.POINTER(Listener), Pointer, Words)
free = declare("free", None, Pointer)
create_outcome = declare("create_outcome", Pointer)
free_outcome = declare("free_outcome", None, Pointer)
question = declare("question", c.c_char_p, Pointer, c.c_size_t)
save = fallible("save", Pointer, c.c_char_p)
absorb = fallible("absorb", Pointer, Pointer)
write = fallible("write", Pointer, c.c_char_p, Words)
visit_arrays = fallible("visit_arrays", Pointer, c.c_bool, Visitor)
set_lender = declare("set_lender", None, c.POINTER(Lender))
create_table = fallible("create_table", Pointer, PartReader, c.POINTER(c.c_uint64), c.c_size_t, c.POINTER(Pointer))
fingerprint = declare("fingerprint", c.c_uint64, Pointer)
free_table = declare("free_table", None, Pointer)


def start_worker() -> None:
    """HDF5 takes one call at a time, and the caller's own thread stays free to notice Ctrl-C."""
    global worker
    worker = ThreadPoolExecutor(1, "sketchfold")


worker: ThreadPoolExecutor
start_worker()
os.register_at_fork(after_in_child=start_worker)


def on_worker(work: Callable[[], T], listener: Listener | None = None) -> T:
    future = worker.submit(work)
    try:
        return future.result()
    except KeyboardInterrupt:
        if listener:
            listener.stop = 1
        if not future.cancel():
            wait([future])
        raise


def strings(words: Sequence[str]) -> Any:
    if any("\0" in word for word in words):
        raise Error("an argument holds a NUL character", MISUSE)
    return (c.c_char_p * (len(words) + 1))(*map(os.fsencode, words))


def printed_by(call: Callable[[Any], None]) -> str:
    text = c.c_char_p()
    try:
        call(c.byref(text))
        return os.fsdecode(text.value or b"")
    finally:
        free(text)


def reporter(progress: Progress) -> Callable[..., None]:
    shown = False

    def report(task: bytes, unit: bytes, done: int, total: int, seconds: float, ended: bool) -> None:
        nonlocal shown
        if callable(progress):
            progress(task.decode(), done, total)
        elif progress and seconds > 1 and (shown or not ended) and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            line = "" if ended else f"{task.decode()}: {100 * done // max(total, 1)}% of {total:,} {unit.decode()}"
            print(f"\r{line:60}\r", end="", file=sys.stderr, flush=True)
            shown = not ended

    return report


def run(words: Sequence[str], comm: Any, progress: Progress, outcome: int | None, borrowed: Any) -> str:
    """Runs a command within the context `borrowed`, and returns what it printed."""
    listener = Listener(Report(reporter(progress)),
                        Notice(lambda message: logging.getLogger("sketchfold").warning("%s", os.fsdecode(message))))
    argv, ranks = strings(["sketchfold", *words]), None

    def work() -> str:
        with borrowed:
            return printed_by(lambda text: run_command(len(words) + 1, argv, ranks, listener, outcome, text))

    if comm is not None:
        from mpi4py import MPI
        ours, theirs = mpi_version().decode(), MPI.Get_library_version()
        if not theirs.startswith(ours):
            raise Error(f"sketchfold was built with {ours}, and mpi4py with {theirs.splitlines()[0]}", MISUSE)
        if not isinstance(comm, MPI.Intracomm) or not comm:
            raise Error("comm takes an intracommunicator of mpi4py that this process belongs to", MISUSE)
        ranks = c.c_int(comm.py2f())
        if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
            return work()
    return on_worker(work, listener)
