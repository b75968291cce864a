"""Encoders for the tests' files: the compression libraries that the program links, and the rest by NumPy."""
import ctypes
import os
import re
import struct
import subprocess
from ctypes import c_size_t as size
from functools import cache

import numpy as np
from conftest import BINARY


@cache
def library(name):
    linked = subprocess.check_output(["ldd", BINARY], text=True, env={**os.environ, "LD_PRELOAD": ""})
    return ctypes.CDLL(re.search(rf"lib{name}\.so\S* => (\S+)", linked)[1])


def compressed(plain, call):
    room = ctypes.create_string_buffer(2 * len(plain) + 100)
    length = call(room)
    assert length > 0
    return room.raw[:length]


def zstd(plain):
    return compressed(plain, lambda room: library("zstd").ZSTD_compress(
        room, size(len(room)), plain, size(len(plain)), 1))


def lz4_block(plain):
    return compressed(plain, lambda room: library("lz4").LZ4_compress_default(plain, room, len(plain), len(room)))


def blosc(plain, name=b"lz4", shuffle=1, element=4, block=0):
    return compressed(plain, lambda room: library("blosc").blosc_compress_ctx(
        5, shuffle, size(element), size(len(plain)), plain, room, size(len(room)), name, size(block), 1))


def shuffle(plain, element):
    return np.frombuffer(plain, "u1").reshape(-1, element).T.tobytes()


def crc32c(plain):
    value = 0xffffffff
    for byte in plain:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ 0x82f63b78 * (value & 1)
    return struct.pack("<I", value ^ 0xffffffff)


def bitshuffle(values, block, compress=None):
    whole = len(values) // 8 * 8
    out = struct.pack(">QI", values.nbytes, block * values.itemsize) if compress else b""
    for start in range(0, whole, block):
        some = values[start:min(start + block, whole)].view("u1").reshape(-1, values.itemsize)
        bits = np.packbits(np.unpackbits(some, 1, bitorder="little").T, 1, bitorder="little").tobytes()
        out += struct.pack(">I", len(packed := compress(bits))) + packed if compress else bits
    return out + values[whole:].tobytes()
