"""Moving many rows: binary COPY in, NumPy arrays and data frames out."""

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from psycopg import Cursor, postgres, sql
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import Format

from fibrecat.core.arrays import Floats
from fibrecat.db.connection import Connection, Query

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_A_TIME = 50_000
_REAL = postgres.types["float4"]
_HEADER = struct.Struct(">5i")  # dimensions, has nulls, element type, length, first index
_ELEMENT = np.dtype([("size", ">i4"), ("value", ">f4")])
_DTYPES = {postgres.types[name].oid: "float64" for name in ("float4", "float8", "numeric")}
_DTYPES |= {postgres.types[name].oid: "Int64" for name in ("int2", "int4", "int8")}
_TYPES: WeakKeyDictionary[Connection, dict[tuple[str, ...], list[int]]] = WeakKeyDictionary()
"""Those of the columns that each connection has copied into."""


def array_bytes(values: Floats) -> memoryview:
    """A `real[]` in PostgreSQL's binary format."""
    data = np.empty(_HEADER.size + len(values) * _ELEMENT.itemsize, np.uint8)
    _HEADER.pack_into(data.data, 0, 1, 0, _REAL.oid, len(values), 1)
    elements = data[_HEADER.size :].view(_ELEMENT)
    elements["size"], elements["value"] = 4, values
    return data.data


class _ArrayDumper(Dumper):
    format, oid = Format.BINARY, _REAL.array_oid

    def dump(self, obj: Floats) -> memoryview:
        return array_bytes(obj)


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
        values = values.to_numpy(object, na_value=None)
    listed, floats = values.tolist() if hasattr(values, "tolist") else values, (float, np.floating)
    return [None if isinstance(v, floats) and not math.isfinite(v) else v for v in listed]


def copy_in(connection: Connection, table: str, columns: Mapping[str, Any], **same: object) -> None:
    """Add rows to `SCHEMA.TABLE`, given as columns. `same` holds values that all rows share."""
    names = sql.SQL(", ").join(map(sql.Identifier, [*columns, *same]))
    target = sql.Identifier(*table.split("."))
    cursor = array_cursor(connection)
    known = _TYPES.setdefault(connection, {})
    if (key := (table, *columns, *same)) not in known:
        cursor.execute(sql.SQL("SELECT {} FROM {} LIMIT 0").format(names, target), prepare=False)
        known[key] = [column.type_code for column in cursor.description or ()]
    shared = tuple(_plain(same.values()))
    command = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(target, names)
    with cursor.copy(command) as copy:
        copy.set_types(known[key])
        for start in range(0, max(map(len, columns.values())), ROWS_AT_A_TIME):
            part = (_plain(values[start : start + ROWS_AT_A_TIME]) for values in columns.values())
            for row in zip(*part, strict=True):
                copy.write_row(row + shared)


def new_ids(connection: Connection, table: str, column: str, count: int) -> list[int]:
    """Reserve values of an identity column, which COPY could not return."""
    query = """SELECT nextval((SELECT pg_get_serial_sequence(%s, %s)::regclass))
               FROM generate_series(1, %s)"""
    return [row[0] for row in connection.execute(query, [table, column, count])]


def read_frame(connection: Connection, query: Query, *parameters: object) -> pd.DataFrame:
    """Integer columns are nullable integers, so that Gaia ids never pass through floats."""
    import pandas as pd

    cursor = array_cursor(connection).execute(query, parameters or None, prepare=False)
    dtypes = [(column.name, _DTYPES.get(column.type_code)) for column in cursor.description or ()]

    def frame(columns: Iterable[Sequence[Any]]) -> pd.DataFrame:
        pairs = zip(dtypes, columns, strict=True)
        return pd.DataFrame({name: pd.Series(cells, dtype=kind) for (name, kind), cells in pairs})

    parts = []
    while rows := cursor.fetchmany(ROWS_AT_A_TIME):
        parts.append(frame(zip(*rows, strict=True)))
    return pd.concat(parts, ignore_index=True) if parts else frame([()] * len(dtypes))
