"""Table files as pyarrow reads them: a schema, and parts that are read a column at a time."""
from __future__ import annotations

import mmap
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

BATCH_ROWS = 1 << 16
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
WHOLE = r"[+-]?(0|[1-9][0-9]*)"


@dataclass
class Table:
    schema: pa.Schema
    part_rows: list[int]
    read: Callable[[int, int], Iterable[pa.Array]]  # of a part and a column

    def stream(self, part: int, column: int) -> pa.RecordBatchReader:
        schema = pa.schema([self.schema.field(column)])
        batches = (pa.RecordBatch.from_arrays([array], schema=schema) for array in self.read(part, column))
        return pa.RecordBatchReader.from_batches(schema, batches)


def open_table(path: str, open_csv: Callable[[str], Table]) -> Table:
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
