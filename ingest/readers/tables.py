"""Catalogue tables in FITS, VOTable, Parquet, ECSV or text, read under our own column names."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers.cells import as_id
from fibrecat.ingest.readers.delimited import column_key, find_layout, read_cells, read_text
from fibrecat.ingest.readers.files import (
    FITS_SUFFIXES,
    MAX_TABLE_BYTES,
    MAX_TEXT_BYTES,
    head,
    is_fits,
    open_fits,
    uncompressed,
)
from fibrecat.ingest.readers.numbers import to_numbers, to_text

MAX_ROWS = 30_000_000
TABLE_SUFFIXES = {".csv", ".tsv", ".ecsv", ".vot", ".xml", ".parquet", *FITS_SUFFIXES}


@dataclass(frozen=True)
class Column:
    """`names` are spellings without case or punctuation, best first."""

    names: str
    kind: Literal["number", "id", "text", "ra", "dec"] = "number"


def read_table(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Those of `columns` that the file has, indexed by line or row number."""
    start = head(path)
    is_binary = is_fits(path) or start.startswith(b"PAR1")
    with uncompressed(path, MAX_TABLE_BYTES if is_binary else MAX_TEXT_BYTES) as plain:
        if is_fits(plain):
            with open_fits(plain) as hdus, parsing("a FITS table"):
                table = _from_fits(hdus, columns)
        elif is_binary:
            with parsing("Parquet"):
                table = _from_parquet(plain, columns)
        elif b"<VOTABLE" in start:
            with parsing("a VOTable"):
                table = _from_votable(plain, columns)
        else:
            table = pd.concat(_from_text(plain, columns))
    return table.dropna(how="all")


def require_columns(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    if missing := [name for name in names if name not in table]:
        raise BadInputError(f"has no column {' or '.join(missing)}")
    return table


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise BadInputError(f"has more than the limit of {MAX_ROWS} rows. Split it.")


def _choose(present: Sequence[str], columns: Mapping[str, Column]) -> dict[str, int]:
    keys = [column_key(name) for name in present]
    chosen = {}
    for name, column in columns.items():
        if key := next((key for key in column.names.split() if key in keys), None):
            same = [i for i, other in enumerate(keys) if other == key]
            if len({present[i].strip().lower() for i in same}) < len(same):
                raise BadInputError(f"has two columns called {present[same[0]]!r}")
            chosen[name] = same[0]
    return chosen


def _from_text(path: Path, columns: Mapping[str, Column]) -> Iterator[pd.DataFrame]:
    text = read_text(path, MAX_ROWS)
    known = {key for column in columns.values() for key in column.names.split()}
    layout = find_layout(text, known.__contains__)
    if not (chosen := _choose(layout.names, columns)):
        raise BadInputError(f"has no header that names any of {', '.join(columns)}")
    if len(layout.names) < layout.filled:
        raise BadInputError(
            f"names {len(layout.names)} columns, but its rows have {layout.filled}. Name each."
        )
    first = next(iter(chosen.values()))
    for cells in read_cells(text, layout, set(chosen.values())):
        # Tables that were joined end to end repeat their header.
        rows = cells[cells[first] != layout.names[first]]
        yield _converted({name: rows[i] for name, i in chosen.items()}, columns)


def _from_fits(hdus: Any, columns: Mapping[str, Column]) -> pd.DataFrame:
    hdu = next((hdu for hdu in hdus if not hdu.is_image), None)
    if hdu is None:
        raise BadInputError("holds no table")
    _check_rows(hdu.header["NAXIS2"])
    raw = {}
    for name, i in _choose(hdu.columns.names, columns).items():
        values = np.asarray(hdu.data.field(i))
        raw[name] = _series(np.ma.masked_where(values == hdu.columns[i].null, values))
    return _converted(raw, columns)


def _from_votable(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    from astropy.io.votable import parse_single_table

    with warnings.catch_warnings(action="ignore"):
        table = parse_single_table(path).to_table(use_names_over_ids=True)
    _check_rows(len(table))
    return from_astropy(table, columns)


def from_astropy(table: Any, columns: Mapping[str, Column]) -> pd.DataFrame:
    chosen = _choose(table.colnames, columns)
    return _converted({name: _series(table.columns[i].data) for name, i in chosen.items()}, columns)


def _from_parquet(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    _check_rows(file.metadata.num_rows)
    present = file.schema_arrow.names
    chosen = {name: present[i] for name, i in _choose(present, columns).items()}
    table = pd.read_parquet(path, columns=[*set(chosen.values())], dtype_backend="numpy_nullable")
    table.index = pd.RangeIndex(1, len(table) + 1)
    return _converted({name: table[its] for name, its in chosen.items()}, columns)


def _series(values: Any) -> "pd.Series[Any]":
    """From an array that may be masked or big-endian. Rows count from 1."""
    data, rows = np.asarray(np.ma.getdata(values)), pd.RangeIndex(1, len(values) + 1)
    if data.dtype.kind in "iu":
        series = pd.Series(data.astype(np.int64), rows, dtype="Int64")
    else:
        series = pd.Series(data.astype(float if data.dtype.kind == "f" else str), rows)
    return series.mask(np.ma.getmaskarray(values))


def _converted(raw: "Mapping[str, pd.Series[Any]]", columns: Mapping[str, Column]) -> pd.DataFrame:
    return pd.DataFrame({name: _convert(raw[name], name, columns[name].kind) for name in raw})


def _convert(values: "pd.Series[Any]", name: str, kind: str) -> "pd.Series[Any]":
    if kind == "text":
        return to_text(values)
    if kind == "id":
        cells = values.astype("string").fillna("").items()
        return pd.Series([as_id(cell, name, row) for row, cell in cells], values.index, "Int64")
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float)
    values = values.fillna("").astype(object)
    if kind in ("ra", "dec") and values.head(200).str.contains(r"\d[:hd ] ?\d+[:m ]").any():
        from astropy.coordinates import Angle

        given = to_text(values).dropna()
        with parsing(f"sexagesimal {name}"):
            degrees = Angle(given.tolist(), "hourangle" if kind == "ra" else "deg").deg
        return pd.Series(degrees, given.index).reindex(values.index)
    return to_numbers(values, name)


def off_the_sky(table: pd.DataFrame) -> "pd.Series[bool]":
    return ~(table["ra"].between(-360, 360) & table["dec"].between(-90, 90))
