"""ClickHouse and DuckDB, through their C libraries."""
import ctypes
from pathlib import Path
from typing import Any, Protocol


class Peer(Protocol):
    name: str

    def load(self, table: str, parquet: Path, has_nulls: bool) -> None: ...

    def leave_in_file(self, table: str, parquet: Path) -> None:
        """Makes the loaded table stand for an uncompressed file, which each query then reads."""

    def query(self, sql: str) -> None: ...


def open_library(path: Path, returns: dict[str, Any]) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for function, kind in returns.items():
        getattr(library, function).restype = kind
    return library


class ClickHouse:
    name = "ClickHouse"

    def __init__(self, path: Path) -> None:
        self.library = open_library(path, {"chdb_connect": ctypes.POINTER(ctypes.c_void_p),
                                           "chdb_query": ctypes.c_void_p, "chdb_result_error": ctypes.c_char_p})
        self.connection = ctypes.c_void_p(self.library.chdb_connect(1, (ctypes.c_char_p * 1)(b"clickhouse"))[0])

    def load(self, table: str, parquet: Path, has_nulls: bool) -> None:
        self.query(f"DROP TABLE IF EXISTS {table}")
        self.query(f"CREATE TABLE {table} ENGINE=Memory AS SELECT * FROM file('{parquet}', Parquet)"
                   f" SETTINGS schema_inference_make_columns_nullable={has_nulls:d}")

    def leave_in_file(self, table: str, parquet: Path) -> None:
        native = f"file('{parquet.with_suffix('.native')}', Native)"
        self.query(f"INSERT INTO FUNCTION {native} SELECT * FROM {table} SETTINGS engine_file_truncate_on_insert=1")
        self.query(f"DROP TABLE {table}")
        self.query(f"CREATE VIEW {table} AS SELECT * FROM {native}")

    def query(self, sql: str) -> None:
        result = ctypes.c_void_p(self.library.chdb_query(self.connection, sql.encode(), b"CSV"))
        problem = self.library.chdb_result_error(result)
        self.library.chdb_destroy_query_result(result)
        if problem:
            raise RuntimeError(problem.decode())


class DuckDB:
    name = "DuckDB"

    def __init__(self, path: Path) -> None:
        self.library = open_library(path, {"duckdb_result_error": ctypes.c_char_p})
        database, self.connection = ctypes.c_void_p(), ctypes.c_void_p()
        self.library.duckdb_open(None, ctypes.byref(database))
        self.library.duckdb_connect(database, ctypes.byref(self.connection))
        self.query("SET autoinstall_known_extensions=false")

    def load(self, table: str, parquet: Path, has_nulls: bool) -> None:
        self.query(f"DROP VIEW IF EXISTS temp.{table}")
        self.query(f"CREATE OR REPLACE TABLE {table} AS FROM read_parquet('{parquet}')")

    def leave_in_file(self, table: str, parquet: Path) -> None:
        self.query(f"CREATE TEMP VIEW {table} AS FROM read_parquet('{parquet}')")  # It hides the table.

    def query(self, sql: str) -> None:
        result = ctypes.create_string_buffer(256)
        failed = self.library.duckdb_query(self.connection, sql.encode(), result)
        problem = self.library.duckdb_result_error(result) if failed else None
        self.library.duckdb_destroy_result(result)
        if problem:
            raise RuntimeError(problem.decode())


def find(folder: Path) -> list[Peer]:
    found: list[Peer] = [ClickHouse(path) for path in sorted(folder.rglob("libchdb.so"))[:1]]
    found += [DuckDB(path) for path in sorted(folder.rglob("libduckdb.so"))[:1]]
    if not found:
        raise SystemExit(f"neither libchdb.so nor libduckdb.so is below {folder}")
    return found
