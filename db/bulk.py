"""Moving many rows: binary COPY in, NumPy arrays and data frames out."""

import struct
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from psycopg import Cursor, postgres, sql
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import Format

from core.arrays import Floats
from db.connection import Connection, Query

if TYPE_CHECKING:
    import pandas as pd

_REAL = postgres.types["float4"]
_HEADER = struct.Struct(">5i")  # dimensions, has nulls, element type, length, first index
_ELEMENT = np.dtype([("size", ">i4"), ("value", ">f4")])
_FLOAT_TYPES = {_REAL.oid, postgres.types["float8"].oid, postgres.types["numeric"].oid}
_INTEGER_TYPES = {postgres.types[name].oid for name in ("int2", "int4", "int8")}


class _ArrayDumper(Dumper):
    format, oid = Format.BINARY, _REAL.array_oid

    def dump(self, obj: Floats) -> bytes:
        elements = np.empty(len(obj), _ELEMENT)
        elements["size"], elements["value"] = 4, obj
        return _HEADER.pack(1, 0, _REAL.oid, len(obj), 1) + elements.tobytes()


class _ArrayLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> Floats:
        return np.frombuffer(data, _ELEMENT, offset=_HEADER.size)["value"].astype(np.float32)


def array_cursor(connection: Connection) -> Cursor[Any]:
    """A cursor on which `real[]` is a NumPy array."""
    cursor = connection.cursor(binary=True)
    cursor.adapters.register_dumper(np.ndarray, _ArrayDumper)
    cursor.adapters.register_loader(_REAL.array_oid, _ArrayLoader)
    return cursor


def _plain(values: Any) -> list[Any]:
    """Python values, with None for whatever is missing or not finite."""
    if hasattr(values, "isna"):
        values = values.astype(object).where(~values.isna(), None)
    listed = values.tolist() if hasattr(values, "tolist") else values
    return [None if isinstance(v, float | np.floating) and v - v != 0 else v for v in listed]


def copy_in(connection: Connection, table: str, columns: Mapping[str, Any], **same: object) -> None:
    """Add rows to `SCHEMA.TABLE`, given as columns. `same` holds values that all rows share."""
    names = sql.SQL(", ").join(map(sql.Identifier, [*columns, *same]))
    target = sql.Identifier(*table.split("."))
    cursor = array_cursor(connection)
    cursor.execute(sql.SQL("SELECT {} FROM {} LIMIT 0").format(names, target), prepare=False)
    types = [column.type_code for column in cursor.description or ()]
    shared = tuple(_plain(same.values()))
    with cursor.copy(
        sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(target, names)
    ) as copy:
        copy.set_types(types)
        for row in zip(*map(_plain, columns.values()), strict=True):
            copy.write_row(row + shared)


def new_ids(connection: Connection, table: str, column: str, count: int) -> list[int]:
    """Reserve values of an identity column, which COPY could not return."""
    query = """SELECT nextval((SELECT pg_get_serial_sequence(%s, %s)::regclass))
               FROM generate_series(1, %s)"""
    return [row[0] for row in connection.execute(query, [table, column, count])]


def read_frame(connection: Connection, query: Query, *parameters: object) -> "pd.DataFrame":
    """Integer columns are nullable integers, so that Gaia ids never pass through floats."""
    import pandas as pd

    cursor = array_cursor(connection).execute(query, parameters or None, prepare=False)
    description = cursor.description or []
    parts: list[list[Any]] = [[] for _ in description]
    kinds = [
        float if c.type_code in _FLOAT_TYPES else "Int64" if c.type_code in _INTEGER_TYPES else None
        for c in description
    ]
    while True:
        rows = cursor.fetchmany(50_000)
        values = zip(*rows, strict=True) if rows else [()] * len(kinds)
        for part, kind, column in zip(parts, kinds, values, strict=True):
            if rows or not part:
                part.append(pd.Series(column, dtype=kind))
        if not rows:
            break
    joined = (pd.concat(part, ignore_index=True) for part in parts)
    return pd.DataFrame(dict(zip((c.name for c in description), joined, strict=True)))
