"""CSV files. pyarrow reads every field as text, and each column then takes the first type that loses nothing of it in
any of the job's files."""
from __future__ import annotations

import codecs
import csv
import hashlib
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ._tables import Table, open_arrow, spool

TYPES = [pa.int64(), pa.uint64(), pa.float64(), pa.bool_(),
         *(pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")), pa.string()]
NUMBER = r"^\s*[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?\s*$"
DATE = r"^\s*([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]|[0-9]{1,2}[-/. ]([0-9]{1,2}|[A-Z][a-z]{2})[-/. ][0-9]{4})"
LOSSY = {pa.int64(): r"^-?0.", pa.uint64(): r"^0.", pa.float64(): r"^[+-]?(0[0-9]|[0-9]{16,}(\.0*)?$)"}
# These mean a missing value only among numbers, times and truths. Among text, NA is Namibia.
GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan"]

notice = logging.getLogger("sketchfold").warning


class Column(NamedTuple):
    """What decides a column's type."""
    name: str
    fits: list[bool]  # for each of TYPES
    has_text: bool
    has_values: bool  # other than GAPS

    def join(self, other: Column) -> Column:
        return Column(self.name, [a and b for a, b in zip(self.fits, other.fits)], self.has_text or other.has_text,
                      self.has_values or other.has_values)

    def choose_type(self) -> pa.DataType:
        return TYPES[self.fits.index(True)] if self.has_values or not self.has_text else pa.string()


@dataclass
class Parsed:
    texts: Table
    delimiter: str
    is_spaced: bool  # a space follows each delimiter
    empty_rows: int

    def read(self, part: int, column: int, kind: pa.DataType) -> list[pa.Array]:
        return [convert(pc.utf8_ltrim(array, " ") if self.is_spaced else array, kind, self.delimiter)
                for array in self.texts.read(part, column)]


class CsvFiles:
    """The CSV files of one command. Each keeps the types that it was first given."""

    def __init__(self) -> None:
        self.parse = lru_cache(1)(parse)
        self.shapes: dict[str, tuple[pa.Schema, list[int]]] = {}

    def survey(self, path: str) -> bytes:
        parsed = self.parse(path)
        return json.dumps([parsed.texts.part_rows, survey_columns(path, parsed)]).encode()

    def agree(self, surveys: Mapping[str, bytes]) -> int:
        """Chooses the types of files that are one table, and returns a hash of them."""
        files = {path: json.loads(survey) for path, survey in surveys.items()}
        joined: dict[str, Column] = {}
        for _, columns in files.values():
            for column in map(Column._make, columns):
                joined[column.name] = column.join(joined.get(column.name, column))
        fields = {name: pa.field(name, column.choose_type()) for name, column in joined.items()}
        chosen: set[tuple[str, str]] = set()
        for path, (part_rows, columns) in files.items():
            schema, _ = self.shapes.setdefault(path, (pa.schema(fields[name] for name, *_ in columns), part_rows))
            chosen.update(zip(schema.names, map(str, schema.types)))
        return int.from_bytes(hashlib.sha256(json.dumps(sorted(chosen)).encode()).digest()[:8], "little")

    def open(self, path: str) -> Table:
        if path not in self.shapes:
            self.agree({path: self.survey(path)})
        schema, part_rows = self.shapes[path]
        types = schema.types

        @cache
        def parse_again() -> Parsed:
            parsed = self.parse(path)
            if parsed.texts.part_rows != part_rows or parsed.texts.schema.names[:len(schema)] != schema.names:
                raise ValueError("it changed while it was read")
            return parsed

        return Table(schema, part_rows, lambda part, column: parse_again().read(part, column, types[column]))


def parse(path: str) -> Parsed:
    import pyarrow.csv as reader
    with pa.input_stream(path) as file:
        head = file.read(1 << 20)
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    lines = io.StringIO(head.decode(encoding, "replace").lstrip("\ufeff"), newline="")
    skipped, delimiter, width = find_header(list(lines)[:50])
    names = [str(number) for number in range(width)]
    empty_rows = 0

    def without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
        nonlocal empty_rows
        if not all(array.null_count for array in batch.columns):
            return batch
        kept = batch.filter(reduce(pc.or_, map(pc.is_valid, batch.columns)))
        empty_rows += len(batch) - len(kept)
        return kept

    def batches() -> Iterator[pa.RecordBatch]:
        yield without_empty_rows(first[1:])
        yield from map(without_empty_rows, stream)

    try:
        stream = reader.open_csv(
            path, reader.ReadOptions(column_names=names, skip_rows=skipped, encoding=encoding, block_size=8 << 20,
                                     use_threads=False),
            # Under a single name, an empty line may stand for a missing value, so it is counted.
            reader.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=width > 1,
                                invalid_row_handler=skip_if_blank),
            reader.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=True,
                                  null_values=[""], quoted_strings_can_be_null=False))
        first = stream.read_next_batch()
        header = [name[0].as_py() or "" for name in first.columns]
        texts = open_arrow(spool(stream.schema, batches()))
    except pa.ArrowInvalid as error:
        hint = "; remove any title above the header" if "Expected 1 columns" in str(error) else ""
        cause = str(error).partition("\n")[0] + hint
        raise ValueError("it is not UTF-8; save it as CSV UTF-8" if "UTF8" in cause else cause) from None
    names = [name.strip() for name in header]
    if not all(names[1:-1]):  # An index may have no name, nor what follows a last delimiter.
        raise ValueError(f"line {skipped + 1} does not name every column; remove any title above the header")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"line {skipped + 1} names two columns {repeated[0]!r}; give each its own name")
    texts.schema = pa.schema((name, pa.string()) for name in names)
    return Parsed(texts, delimiter, width > 1 and all(name.startswith(" ") for name in header[1:]), empty_rows)


def survey_columns(path: str, parsed: Parsed) -> list[Column]:
    if parsed.empty_rows:
        notice("%s: rows with nothing in them are left out: %d", path, parsed.empty_rows)
    if all(re.match(NUMBER, name) for name in parsed.texts.schema.names):
        notice("%s: its first line holds only numbers, and is taken for the columns' names", path)
    columns = []
    for number, name in enumerate(parsed.texts.schema.names):
        arrays = [array for part in range(len(parsed.texts.part_rows)) for array in parsed.texts.read(part, number)]
        columns.append(survey_column(name, arrays, parsed.delimiter))
        if columns[-1].choose_type() == pa.string() and (reason := why_text(pa.chunked_array(arrays, pa.string()))):
            notice("%s: column %r is text, since %s", path, name, reason)
    return columns if columns[-1].name or columns[-1].has_text else columns[:-1]


def survey_column(name: str, texts: list[pa.Array], delimiter: str) -> Column:
    fits: list[bool] = []
    ends: list[Any] | None = None  # of each array, in the last type that fitted
    for kind in TYPES[:-1]:
        if ends is not None and kind in (pa.uint64(), pa.float64()):  # Integers need not be converted again.
            fits.append(all(end >= 0 if kind == pa.uint64() else abs(end) < 10**15 for end in ends))
            continue
        try:
            ranges = [pc.min_max(convert(array, kind, delimiter)) for array in texts]
            ends = [end.as_py() if pa.types.is_integer(kind) else 0
                    for both in ranges for end in both.values() if end.is_valid]
            fits.append(True)
        except pa.ArrowInvalid:
            fits.append(False)
    return Column(name, [*fits, True], any(array.null_count < len(array) for array in texts), ends != [])


def why_text(texts: pa.ChunkedArray) -> str | None:
    """For a column that starts mostly with numbers or dates."""
    def starts_with(pattern: str) -> bool:
        return (pc.mean(pc.match_substring_regex(texts[:1000], pattern)).as_py() or 0) >= 0.5

    if starts_with(DATE):
        return "its dates are not all written alike and as in ISO 8601, such as 2001-01-31"
    if not starts_with(NUMBER):
        return None
    place = pc.index(pc.or_(pc.match_substring_regex(texts, NUMBER), pc.is_in(texts, pa.array(GAPS))), False).as_py()
    if place >= 0:
        return f"{texts[place].as_py()!r} is no number"
    return "reading it as numbers would lose digits, or guess what a point or comma means"


def skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip() else "skip"


def find_header(lines: list[str]) -> tuple[int, str, int]:
    """How many lines come before the header, the delimiter, and the number of columns."""
    skipped = 0
    while skipped < len(lines) and re.fullmatch(r"[\s,;|]*|sep=.\s*", lines[skipped]):
        skipped += 1
    if skipped == len(lines):
        raise ValueError("the file is empty")
    widths = {mark: len(next(csv.reader(lines[skipped:], delimiter=mark))) for mark in ",\t;|"}
    delimiter = max(widths, key=widths.__getitem__)
    return skipped, delimiter, widths[delimiter]


def convert(texts: pa.Array, kind: pa.DataType, delimiter: str) -> pa.Array:
    """Raises ArrowInvalid if anything would be lost, such as the zeros of 007 or the last digits of an id."""
    if kind == pa.string():
        return texts
    texts = pc.utf8_trim_whitespace(texts)
    texts = pc.if_else(pc.is_in(texts, pa.array(GAPS)), None, texts)
    if delimiter == ";" and not pa.types.is_temporal(kind):
        # Spreadsheets take this delimiter where 1.5 is 1,5, and there 1.500 may be 1500.
        dotted = texts.filter(pc.match_substring(texts, "."))
        if pc.all(pc.match_substring_regex(dotted, r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$")).as_py():
            raise pa.ArrowInvalid
        if len(dotted) and pc.any(pc.match_substring(texts, ",")).as_py():  # One of the marks parts thousands.
            raise pa.ArrowInvalid
        texts = pc.replace_substring(texts, ",", ".")
    if pa.types.is_integer(kind):
        texts = pc.utf8_ltrim(texts, "+")
        if pc.any(pc.ends_with(texts[:100], ".0")).as_py():
            texts = pc.replace_substring_regex(texts, r"\.0$", "")
    values = texts.cast(kind)
    lossy = LOSSY.get(kind)
    if lossy and pc.any(pc.match_substring_regex(texts, lossy)).as_py():
        raise pa.ArrowInvalid
    return values
