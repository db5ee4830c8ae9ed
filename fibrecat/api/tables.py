"""Rows as Astropy tables, with the glossary's units. NULL is masked, and ids stay exact."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Column, MaskedColumn, Table
from psycopg import Cursor, postgres

from fibrecat.db.glossary import define

_DTYPES: dict[str, Any] = {"bool": bool, "text": str, "name": str}
_DTYPES |= {"int2": np.int16, "int4": np.int32, "int8": np.int64}
_DTYPES |= {"float4": np.float32, "float8": np.float64, "numeric": np.float64}
_BY_OID = {postgres.types[name].oid: dtype for name, dtype in _DTYPES.items()}
_FLOAT_ARRAYS = {postgres.types[name].array_oid for name in ("float4", "float8")}
_BY_VALUE: dict[type, Any] = {bool: bool, int: np.int64, float: float, Decimal: float, str: str}


def table_from(cursor: Cursor[Any]) -> Table:
    """Of a query that has run. Repeated names get a number."""
    described, rows = cursor.description or [], cursor.fetchall()
    columns: dict[str, Any] = {}
    cells = zip(*rows, strict=True) if rows else [()] * len(described)
    for number, (column, values) in enumerate(zip(described, cells, strict=True), 1):
        if column.type_code in _FLOAT_ARRAYS:
            values = tuple(None if v is None else np.array(v, float) for v in values)
        name = f"{column.name}_{number}" if column.name in columns else column.name
        columns[name] = _column(column.name, values, _BY_OID.get(column.type_code, object), "")
    return Table(columns, copy=False)


def table_of(columns: Mapping[str, Sequence[Any]], relation: str = "") -> Table:
    """Of Python values. A column that holds nothing but None is taken for numbers."""

    def dtype(values: Sequence[Any]) -> Any:
        return next((_BY_VALUE.get(type(v), object) for v in values if v is not None), float)

    return Table({name: _column(name, v, dtype(v), relation) for name, v in columns.items()})


def _column(name: str, values: Sequence[Any], dtype: Any, relation: str) -> Column:
    cells = np.fromiter(values, object, len(values))
    missing = np.fromiter((value is None for value in values), bool, len(values))
    if dtype is not object:
        cells[missing] = np.nan if np.issubdtype(dtype, np.floating) else dtype()
        cells = cells.astype(dtype)
    about: dict[str, Any] = {}
    with suppress(KeyError):
        term = define(name, relation)
        about = {
            "unit": _unit(term.unit),
            "description": term.description,
            "meta": {"ucd": term.ucd},
        }
    return MaskedColumn(cells, mask=missing, **about) if missing.any() else Column(cells, **about)


@cache
def _unit(text: str) -> Any:
    return units.Unit(text) if text else None
