"""Saved results of every format open whole and merge with new ones, and docs/format.md tells the truth."""
import ctypes.util
import runpy
import struct
from pathlib import Path

import pytest

GUARDS = Path(__file__).resolve().parents[1] / "guards"
tables = runpy.run_path(str(GUARDS / "tables.py"))
SAVED = sorted(GUARDS.glob("format-*/*.sk"))
each_guard = pytest.mark.parametrize("guard", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")


def call_of(guard):
    return *tables["FORMAT_2"][guard.stem], *tables["SIZES"]


def answers(said, guard):
    """What does not depend on the format: version 1 had no moments, and did not know that a key was a float32."""
    def plain(key, value):
        if key == "group" and isinstance(value, float):
            return round(value, 6)
        if key == "stats":  # The order of merging decides their last digit.
            return [value[name] and float(f"{value[name]:.10g}") for name in ("sum", "mean", "std")]
        return {k: v for k, v in value.items() if k != "bytes"} if isinstance(value, dict) else value
    left_out = {"stats"} if guard.parent.name == "format-1" else set()
    return [{key: plain(key, value) for key, value in column.items() if key not in left_out}
            for column in said["columns"]]


@each_guard
def test_a_saved_result_has_the_answers_of_a_new_scan(sf, guard):
    tables["write"](sf.folder / "day.h5", 0)
    sf.text("scan", "day.h5", *call_of(guard), "-o", "new.sk")
    assert answers(sf.json("show", guard), guard) == answers(sf.json("show", "new.sk"), guard)


@each_guard
def test_a_saved_result_merges_with_a_new_one(sf, guard):
    tables["write"](sf.folder / "day.h5", 0)
    tables["write"](sf.folder / "next.h5", 1)
    sf.text("scan", "next.h5", *call_of(guard), "-o", "next.sk")
    sf.text("scan", "day.h5", "next.h5", *call_of(guard), "-o", "both.sk")
    wanted = answers(sf.json("show", "both.sk"), guard)
    for order in (guard, "next.sk"), ("next.sk", guard):
        sf.text("merge", *order, "-o", "merged.sk")
        found = answers(sf.json("show", "merged.sk"), guard)
        if guard.stem == "per-file":  # The two were scanned in different folders.
            assert [entry["group"].endswith("guards/day.h5") for entry in found].count(True) == 1
            found = sorted(({**entry, "group": Path(entry["group"]).name} for entry in found), key=lambda e: e["group"])
        assert found == wanted


def test_version_1_tells_enough_to_refuse_what_does_not_fit(sf):
    tables["write"](sf.folder / "next.h5", 1)
    sf.text("scan", "next.h5", "-c", "/x", *tables["SIZES"], "-o", "plain.sk")
    assert "--missing 3" in sf.error("merge", GUARDS / "format-1/missing.sk", "plain.sk", "-o", "out.sk")
    assert "twice" in sf.error("merge", GUARDS / "format-1/missing.sk", GUARDS / "format-1/missing.sk", "-o", "out.sk")
    assert sf.column("show", GUARDS / "format-1/float32-key.sk", "--group", "0.1")["rows"] == 490


def xxh3(data, seed=0):
    library = ctypes.util.find_library("xxhash")
    if not library:
        pytest.skip("needs xxHash as a shared library")
    function = ctypes.CDLL(library).XXH3_64bits_withSeed
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64), ctypes.c_uint64
    return function(data, len(data), seed)


@pytest.mark.parametrize("ranks", [0, 2])
@pytest.mark.parametrize("guard", sorted(GUARDS.glob("format-*/checkpoint")), ids=lambda path: path.parent.name)
def test_a_checkpoint_resumes(sf, guard, ranks):
    """A checkpoint holds a hash of its input's path, which is replaced by that of the path here."""
    data = (sf.folder / "long.npy").resolve()
    tables["write_long"](data)
    inputs = xxh3(struct.pack("<QQ", data.stat().st_size, data.stat().st_mtime_ns), xxh3(bytes(data)))
    body = guard.read_bytes()[:8] + struct.pack("<Q", inputs) + guard.read_bytes()[16:-8]
    (sf.folder / "saved").mkdir()
    (sf.folder / "saved/checkpoint").write_bytes(body + struct.pack("<Q", xxh3(body)))
    resumed, whole = sf.json(*tables["INTERRUPTED"], ranks=ranks), sf.json(*tables["INTERRUPTED"])
    assert answers(resumed, guard) == answers(whole, guard)
    assert 0 < resumed["job"]["bytes_read"] < whole["job"]["bytes_read"]


class Reader:
    """Written from docs/format.md alone."""

    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, length):
        self.at += length
        assert self.at <= len(self.data)
        return self.data[self.at - length:self.at]

    def fixed(self, code):
        return struct.unpack("<" + code, self.take(struct.calcsize(code)))[0]

    def varint(self):
        byte = self.fixed("B")
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def text(self):
        return self.take(self.varint())

    def list(self, item):
        return [item() for _ in range(self.varint())]

    def value(self, kind):
        return self.varint() if kind < 2 else self.fixed("d") if kind == 2 else self.text()

    def field(self):
        name, kind, flags = self.text(), self.fixed("B"), self.fixed("B")
        if flags & 2:
            self.text()
        if flags & 4:
            self.text(), self.text(), self.text(), self.list(self.text), self.take(2), self.list(self.text)
        return name.decode(), kind

    def axis(self):
        (_, kind), length = self.field(), self.varint()
        for _ in range(length * self.fixed("B")):
            self.take(8) if kind < 3 else self.text()

    def summary(self):
        """Returns its rows."""
        kind, flags = self.take(2)
        _, rows, _, weight = (self.varint() for _ in range(4))
        if flags & 16:
            self.varint(), self.fixed("d")
        for _ in range(2 * bool(flags & 2 and weight) + bool(flags & 4)):
            self.value(kind)
        for _ in range(bin(self.fixed("B")).count("1")):
            self.take(self.fixed("I") or self.fixed("Q"))
        return rows

    def page(self):
        """Returns the rows of each group."""
        _, flags = self.take(2)
        if flags & 8:
            self.summary()
        rows, small = [], 0
        for _ in range(self.varint()):
            self.fixed("B"), self.text(), flags & 16 and self.varint()
            count = self.varint()
            small += max(count - 1, 0)
            rows.append(count - 1 + self.varint() if count else self.summary())
        self.text()
        self.take(8 * small * bool(flags & 2))
        return rows

    def result(self):
        """Returns the column's name and the rows of each group."""
        version, flags = self.take(2)
        assert version == 2
        self.list(self.text), self.list(self.text), self.list(self.text), self.fixed("d"), flags & 8 and self.field()
        self.list(self.field), self.list(self.axis)
        names = self.list(lambda: (self.field(), self.fixed("B"), self.list(self.varint))[0][0])
        self.list(self.text), self.list(self.text), self.list(self.text), self.list(self.text), self.text()
        groups = []
        for name in names:
            self.varint()
            assert self.fixed("B") == 0  # No condition here asks a filter.
            self.list(lambda: [self.varint() for _ in range(3)])
            groups += [(name, rows) for page in self.list(self.page) for rows in page]
        return groups


@pytest.mark.parametrize("name", sorted({path.stem for path in SAVED}))
def test_the_documented_layout_reads_a_file_to_its_end(sf, name):
    tables["write"](sf.folder / "day.h5", 0)
    said = sf.json("scan", "day.h5", *tables["FORMAT_2"][name], "-o", "day.sk")
    reader = Reader((sf.folder / "day.sk").read_bytes())
    assert reader.take(12) == b"\x89SKF\r\n\x1a\n\2\0\0\0"
    assert reader.result() == [(column["name"], column["rows"]) for column in said["columns"]]
    assert len(reader.data) - reader.at == 8
