"""Arrays of pixels as the server stores them, for backups and for many spectra.

To send or receive an array, the server calls a function for each number, which takes far longer
than all else. A superuser, as on the embedded server, may handle the stored bytes instead. Any
user can restore any backup: without the privilege, the bytes are converted on the way.
"""

import struct
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from psycopg import Rollback, postgres
from psycopg.adapt import Dumper
from psycopg.pq import Format

from fibrecat.core.arrays import Floats
from fibrecat.db.bulk import array_bytes, copy_in
from fibrecat.db.connection import Connection, scalar

_DEFINE = """
    CREATE FUNCTION pg_temp.bytes_of(real[], integer, integer) RETURNS bytea
    LANGUAGE internal STRICT AS 'bytea_substr';
    CREATE FUNCTION pg_temp.array_of(bytea) RETURNS real[]
    LANGUAGE internal STRICT AS 'byteasend'"""
_STATE = """SELECT current_setting('is_superuser')::boolean
                   AND NOT current_setting('transaction_read_only')::boolean,
                   to_regproc('pg_temp.array_of') IS NOT NULL"""
_HEADER = struct.Struct("<5i")  # dimensions, place of NULLs, element type, length, first index
_REAL, _PIXEL_BYTES, _EVERYTHING = postgres.types["float4"].oid, 4, 1 << 30
_COUNT, _SIZE = struct.Struct(">h"), struct.Struct(">i")
Row = list[memoryview | None]


class _Verbatim(Dumper):
    """For a value that is in binary format already. The server infers its type."""

    format = Format.BINARY

    def dump(self, obj: memoryview) -> memoryview:
        return obj


def _header(length: int) -> bytes:
    """How a plain array is stored. No array that COPY sends starts like that."""
    return _HEADER.pack(1, 0, _REAL, length, 1)


def _is_stored(value: memoryview) -> bool:
    length, rest = divmod(len(value) - _HEADER.size, _PIXEL_BYTES)
    return length > 0 and not rest and value[: _HEADER.size] == _header(length)


def allow_stored(connection: Connection) -> bool:
    """Whether this connection can handle stored bytes. If so, it gets the functions for that."""
    is_allowed, is_defined = connection.execute(_STATE).fetchall()[0]
    if is_defined or not is_allowed:
        return bool(is_allowed)
    with connection.transaction():
        connection.execute(_DEFINE)
        if scalar(connection, "SELECT pg_temp.bytes_of('{0}', 1, %s)", _HEADER.size) == _header(1):
            return True
        raise Rollback  # the server is big-endian
    return False


def stored_bytes(column: str) -> str:
    """SQL for the stored bytes of a `real[]`."""
    return f"pg_temp.bytes_of({column}, 1, {_EVERYTHING})"


def as_stored(column: str) -> str:
    """SQL for the stored bytes of a plain `real[]`, and for what COPY would send of any other."""
    pattern = _header(-1).hex().replace("ffffffff", "________")  # of any length
    head, whole = f"pg_temp.bytes_of({column}, 1, {_HEADER.size})", stored_bytes(column)
    is_plain = f"encode({head}, 'hex') LIKE '{pattern}'"
    return f"CASE WHEN {is_plain} THEN {whole} ELSE array_send({column}) END"


def add_rows(connection: Connection, table: str, columns: Mapping[str, Any]) -> None:
    """As `copy_in`, for rows with arrays, but twice as fast."""
    if not allow_stored(connection):
        copy_in(connection, table, columns)
        return
    given = {name: values for name, values in columns.items() if any(v is not None for v in values)}
    selected = dict.fromkeys(given, "unnest(%b)")
    for name, values in given.items():
        if any(isinstance(v, np.ndarray | list) for v in values):
            given[name] = [None if v is None else _stored(v) for v in values]
            selected[name] = "pg_temp.array_of(unnest(%b))"
    query = f"INSERT INTO {table} ({', '.join(given)}) SELECT {', '.join(selected.values())}"
    connection.execute(query, [*given.values()])


def _stored(values: Floats | list[int]) -> bytes:
    return _header(len(values)) + np.asarray(values, "<f4").tobytes()


def insert(
    connection: Connection,
    table: str,
    blocks: Iterable[memoryview],
    arrays: Collection[int],
    takes_stored: bool,
) -> None:
    """Add rows of binary COPY, whose columns `arrays` may hold stored bytes."""

    def placed(row: Row) -> tuple[str, Row]:
        places = ["%b"] * len(row)
        for i in arrays:
            if (value := row[i]) and _is_stored(value):
                if takes_stored:
                    places[i] = "pg_temp.array_of(%b)"
                else:
                    row[i] = array_bytes(np.frombuffer(value, "<f4", offset=_HEADER.size))
        return ", ".join(places), row

    cursor = connection.cursor()
    cursor.adapters.register_dumper(memoryview, _Verbatim)
    rows = (placed(row) for block in blocks for row in _rows(block))
    for places, alike in groupby(rows, itemgetter(0)):
        cursor.executemany(f"INSERT INTO {table} VALUES ({places})", (row for _, row in alike))


def _rows(block: memoryview) -> Iterator[Row]:
    at = 0
    while at < len(block):
        (count,) = _COUNT.unpack_from(block, at)
        at += _COUNT.size
        row: Row = []
        for _ in range(count):
            (size,) = _SIZE.unpack_from(block, at)
            at += _SIZE.size + max(size, 0)
            row.append(None if size < 0 else block[at - size : at])
        yield row
