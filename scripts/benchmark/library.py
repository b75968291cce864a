"""Times the installed interface of libsketchfold on an array in memory."""
import ctypes
from pathlib import Path

from benchmark.harness import Array

UINT64 = 1


class SfArray(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("count", ctypes.c_size_t), ("values", ctypes.c_void_p),
                ("weights", ctypes.c_void_p), ("origin", ctypes.c_uint64)]


class Library:
    def __init__(self, build: Path) -> None:
        self.calls = ctypes.CDLL(str(next(build.rglob("libsketchfold.so"))))
        self.calls.sf_summary_create.restype = ctypes.c_void_p

    def sketch(self, name: str, values: Array) -> None:
        """Ends with the encoded bytes, so that rows still waiting in a buffer are paid for too."""
        error, encoded, length = ctypes.create_string_buffer(2048), ctypes.c_void_p(), ctypes.c_size_t()
        summary = ctypes.c_void_p(self.calls.sf_summary_create(UINT64, None))
        array = SfArray(UINT64, len(values), values.ctypes.data)
        if (self.calls.sf_summary_add_sketch(summary, name.encode(), error)
                or self.calls.sf_summary_update(summary, ctypes.byref(array), error)
                or self.calls.sf_summary_to_bytes(summary, ctypes.byref(encoded), ctypes.byref(length), error)):
            raise RuntimeError(error.value.decode())
        self.calls.free(encoded)
        self.calls.sf_summary_destroy(summary)
