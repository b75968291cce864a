"""Parquet, Arrow and CSV files as pyarrow reads them: a schema, and parts that are read a column at a time."""
from __future__ import annotations

import codecs
import csv
import io
import logging
import mmap
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

BATCH_ROWS = 1 << 16
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
WHOLE = r"[+-]?(0|[1-9][0-9]*)"
NUMBER = r"^\s*[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?\s*$"
LOSSY = {pa.int64(): r"^-?0.", pa.uint64(): r"^0.", pa.float64(): r"^[+-]?(0[0-9]|[0-9]{16,}(\.0*)?$)"}
# These mean a missing value only among numbers, times and truths. Among text, NA is Namibia.
GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan"]


@dataclass
class Table:
    schema: pa.Schema
    part_rows: list[int]
    read: Callable[[int, int], Iterable[pa.Array]]  # of a part and a column

    def stream(self, part: int, column: int) -> pa.RecordBatchReader:
        schema = pa.schema([self.schema.field(column)])
        batches = (pa.RecordBatch.from_arrays([array], schema=schema) for array in self.read(part, column))
        return pa.RecordBatchReader.from_batches(schema, batches)


def open_table(path: str) -> Table:
    with open(path, "rb") as file:
        head = file.read(6)
    if head.startswith(b"PAR1"):
        table = open_parquet(path)
    elif head == b"ARROW1":
        table = open_arrow(pa.OSFile(path))
    elif path.lower().endswith(".arrows"):
        stream = pa.ipc.open_stream(pa.OSFile(path))
        table = open_arrow(spool(stream.schema, stream))
    else:
        table = open_csv(path)
    return with_partitions(table, path)


def open_parquet(path: str) -> Table:
    import pyarrow.parquet as pq
    # Nanoseconds would wrap round for the dates outside 1678 to 2262 that Spark's INT96 holds.
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", pre_buffer=False, buffer_size=1 << 20)
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    fields = list(file.schema_arrow)
    ends = [0]
    for field in fields:
        ends.append(ends[-1] + count_leaves(field.type))

    def has_no_nulls(leaf: int) -> bool:
        counts = (group.column(leaf).statistics for group in groups)
        return all(found is not None and found.has_null_count and found.null_count == 0 for found in counts)

    def read(part: int, column: int) -> Iterator[pa.Array]:
        leaves = range(ends[column], ends[column + 1])
        for batch in file.reader.iter_batches(BATCH_ROWS, [part], column_indices=leaves, use_threads=False):
            yield batch.column(0)

    # A column that cannot be null needs no mask, and is read much faster.
    for column, field in enumerate(fields):
        if not field.type.num_fields and not pa.types.is_null(field.type) and has_no_nulls(ends[column]):
            fields[column] = field.with_nullable(False)
    return Table(pa.schema(fields), [group.num_rows for group in groups], read)


def count_leaves(kind: pa.DataType) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(count_leaves(kind.field(child).type) for child in range(kind.num_fields)) or 1


def open_arrow(source: Any) -> Table:
    def reader(column: int) -> pa.RecordBatchFileReader:
        if column not in readers:
            options = pa.ipc.IpcReadOptions(included_fields=[column], use_threads=False)
            readers[column] = pa.ipc.open_file(source, options=options)
        return readers[column]

    readers: dict[int, pa.RecordBatchFileReader] = {}
    whole = pa.ipc.open_file(source)
    rows = [reader(0).get_batch(part).num_rows for part in range(whole.num_record_batches)]
    schema = pa.schema(field.with_nullable(True) for field in whole.schema)
    return Table(schema, rows, lambda part, column: reader(column).get_batch(part).columns)


def spool(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Buffer:
    """An Arrow file without a name, so that what can only be read from its start is parsed once, in little memory."""
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_file(file, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        file.flush()
        return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def open_csv(path: str) -> Table:
    """Reads every field as text, and then gives each column the first type that loses nothing of it."""
    import pyarrow.csv as reader
    with pa.input_stream(path) as file:
        head = file.read(1 << 20)
    encoding = "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    lines = io.StringIO(head.decode(encoding, "replace").lstrip("\ufeff"), newline="")
    skipped, delimiter, width = find_header(list(lines)[:50])
    names = [str(number) for number in range(width)]
    try:
        stream = reader.open_csv(
            path, reader.ReadOptions(column_names=names, skip_rows=skipped, encoding=encoding, block_size=8 << 20,
                                     use_threads=False),
            reader.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank),
            reader.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=True,
                                  null_values=[""], quoted_strings_can_be_null=False))
        first = stream.read_next_batch()
        header = [name[0].as_py() or "" for name in first.columns]
        texts = open_arrow(spool(stream.schema, (batch for some in ([first[1:]], stream) for batch in some)))
    except pa.ArrowInvalid as error:
        raise ValueError("it is not UTF-8; save it as CSV UTF-8" if "UTF8" in str(error) else error) from None
    names = [name.strip() for name in header]
    if not all(names[1:-1]):  # An index may have no name, nor what follows a last delimiter.
        raise ValueError(f"line {skipped + 1} does not name every column; remove any title above the header")
    is_spaced = width > 1 and all(name.startswith(" ") for name in header[1:])

    def read_texts(part: int, column: int) -> list[pa.Array]:
        return [pc.utf8_ltrim(array, " ") if is_spaced else array for array in texts.read(part, column)]

    kinds = []
    for column, name in enumerate(names):
        arrays = [array for part in range(len(texts.part_rows)) for array in texts.read(part, column)]
        kinds.append(choose_type(arrays, delimiter))
        if kinds[-1] == pa.string() and (odd := odd_one_out(pa.chunked_array(arrays, pa.string()))):
            logging.getLogger("sketchfold").warning("%s: column %r is text, since %r is no number", path, name, odd)
        if column == width - 1 and not name and all(array.null_count == len(array) for array in arrays):
            kinds.pop()
    return Table(pa.schema(zip(names, kinds)), texts.part_rows,
                 lambda part, column: [convert(array, kinds[column], delimiter) for array in read_texts(part, column)])


def odd_one_out(texts: pa.ChunkedArray) -> str | None:
    """The first text that is no number, in a column that starts mostly with numbers."""
    def are_numbers(some: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.or_(pc.match_substring_regex(some, NUMBER), pc.is_in(some, pa.array(GAPS)))

    if (pc.mean(pc.match_substring_regex(texts[:1000], NUMBER)).as_py() or 0) < 0.5:
        return None
    place = pc.index(are_numbers(texts), False).as_py()
    return None if place < 0 else str(texts[place].as_py())


def skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip() else "skip"


def find_header(lines: list[str]) -> tuple[int, str, int]:
    """How many lines come before the header, the delimiter, and the number of columns."""
    skipped = 0
    while skipped < len(lines) and re.fullmatch(r"\s*|sep=.\s*", lines[skipped]):
        skipped += 1
    if skipped == len(lines):
        raise ValueError("the file is empty")
    widths = {mark: len(next(csv.reader(lines[skipped:], delimiter=mark))) for mark in ",\t;|"}
    delimiter = max(widths, key=widths.__getitem__)
    return skipped, delimiter, widths[delimiter]


def choose_type(texts: list[pa.Array], delimiter: str) -> pa.DataType:
    times = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
    for kind in (pa.int64(), pa.uint64(), pa.float64(), pa.bool_(), *times):
        try:
            values = sum(len(array) - convert(array, kind, delimiter).null_count for array in texts)
        except pa.ArrowInvalid:
            continue
        if values or all(array.null_count == len(array) for array in texts):
            return kind
        break
    return pa.string()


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


def with_partitions(table: Table, path: str) -> Table:
    """Adds a column for each folder of the path that is named KEY=VALUE, as Hive's are."""
    stored, schema, constants = len(table.schema), table.schema, []
    folder = os.path.dirname(path)
    while "=" in folder:
        folder, name = os.path.split(folder)
        key, _, value = name.partition("=")
        if "=" not in name or not key or unquote(key) in schema.names:
            continue
        others = [other.partition("=")[2] for other in os.listdir(folder or ".") if other.startswith(key + "=")]
        are_numbers = all(other == HIVE_NULL or re.fullmatch(WHOLE, other) and len(other) < 19 for other in others)
        constant = pa.scalar(None if value == HIVE_NULL else unquote(value), pa.string())
        constants.append(constant.cast(pa.int64()) if are_numbers else constant)
        schema = schema.append(pa.field(unquote(key), constants[-1].type, nullable=value == HIVE_NULL))

    def read(part: int, column: int) -> Iterable[pa.Array]:
        if column < stored:
            return table.read(part, column)
        rows = table.part_rows[part]
        batch = pa.repeat(constants[column - stored], min(rows, BATCH_ROWS))
        return (batch[:rows - first] for first in range(0, rows, BATCH_ROWS))

    return Table(schema, table.part_rows, read)
