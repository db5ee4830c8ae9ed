"""Catalogue tables in FITS, VOTable, Parquet, ECSV or text, read under our own column names."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from core.errors import BadInputError, parsing
from ingest.readers import delimited
from ingest.readers.delimited import column_key
from ingest.readers.files import (
    FITS_SUFFIXES,
    MAX_TABLE_BYTES,
    head,
    is_fits,
    open_fits,
    uncompressed,
)

MAX_ROWS = 30_000_000
TABLE_SUFFIXES = {".csv", ".tsv", ".ecsv", ".vot", ".xml", ".parquet", *FITS_SUFFIXES}


@dataclass(frozen=True)
class Column:
    """`names` are spellings without case or punctuation, best first."""

    names: str
    kind: Literal["number", "id", "text", "ra", "dec"] = "number"


def read_table(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Those of `columns` that the file has, indexed by line or row number."""
    with uncompressed(path, MAX_TABLE_BYTES) as plain:
        if is_fits(plain):
            with open_fits(plain) as hdus, parsing("a FITS table"):
                raw = _from_fits(hdus, columns)
        elif head(plain).startswith(b"PAR1"):
            with parsing("Parquet"):
                raw = _from_parquet(plain, columns)
        elif b"<VOTABLE" in head(plain, 4096):
            with parsing("a VOTable"):
                raw = _from_votable(plain, columns)
        else:
            raw = _from_text(plain, columns)
    _check_rows(len(raw))
    converted = {name: convert(raw[name], name, columns[name].kind) for name in raw}
    return pd.DataFrame(converted, index=raw.index).dropna(how="all")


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


def _from_text(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    text = delimited.read_text(path)
    known = {key for column in columns.values() for key in column.names.split()}
    layout = delimited.find_layout(text, known.__contains__)
    if not (chosen := _choose(layout.names, columns)):
        raise BadInputError(f"has no header that names any of {', '.join(columns)}")
    cells = delimited.read_cells(text, layout, set(chosen.values()))
    raw = pd.DataFrame({name: cells[i] for name, i in chosen.items()})
    # Tables that were joined end to end repeat their header.
    first, i = next(iter(chosen.items()))
    return raw[raw[first] != layout.names[i]]


def _from_fits(hdus: Any, columns: Mapping[str, Column]) -> pd.DataFrame:
    hdu = next((hdu for hdu in hdus if not hdu.is_image), None)
    if hdu is None:
        raise BadInputError("holds no table")
    _check_rows(hdu.header["NAXIS2"])
    raw = {}
    for name, i in _choose(hdu.columns.names, columns).items():
        values = np.asarray(hdu.data.field(i))
        raw[name] = as_series(np.ma.masked_where(values == hdu.columns[i].null, values))
    return _numbered(raw)


def _from_votable(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    from astropy.io.votable import parse_single_table

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table = parse_single_table(path).to_table(use_names_over_ids=True)
    return from_astropy(table, columns)


def from_astropy(table: Any, columns: Mapping[str, Column]) -> pd.DataFrame:
    chosen = _choose(table.colnames, columns)
    return _numbered({name: as_series(table.columns[i].data) for name, i in chosen.items()})


def _from_parquet(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    _check_rows(file.metadata.num_rows)
    present = file.schema_arrow.names
    chosen = {name: present[i] for name, i in _choose(present, columns).items()}
    table = pd.read_parquet(path, columns=[*set(chosen.values())], dtype_backend="numpy_nullable")
    return _numbered({name: table[its].reset_index(drop=True) for name, its in chosen.items()})


def _numbered(raw: "dict[str, pd.Series[Any]]") -> pd.DataFrame:
    frame = pd.DataFrame(raw)
    frame.index += 1
    return frame


def as_series(values: Any) -> "pd.Series[Any]":
    """From an array that may be masked or big-endian."""
    data = np.asarray(np.ma.getdata(values))
    if data.dtype.kind in "iu":
        series = pd.Series(data.astype(np.int64), dtype="Int64")
    else:
        series = pd.Series(data.astype(float if data.dtype.kind == "f" else str))
    return series.mask(np.ma.getmaskarray(values))


def convert(values: "pd.Series[Any]", name: str, kind: str) -> "pd.Series[Any]":
    if kind == "text":
        return delimited.tidy(values)
    if kind == "id":
        return _ids(values, name)
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float)
    values = values.fillna("").astype(object)
    if kind in ("ra", "dec") and values.head(200).str.contains(r"\d[:hd ] ?\d+[:m ]").any():
        from astropy.coordinates import Angle

        given = delimited.tidy(values).dropna()
        with parsing(f"sexagesimal {name}"):
            degrees = Angle(given.tolist(), "hourangle" if kind == "ra" else "deg").deg
        return pd.Series(degrees, given.index).reindex(values.index)
    return delimited.to_numbers(values, name)


def _ids(values: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    """Exact 64-bit integers. One that has been through a float names another star, or none."""
    text = delimited.tidy(values).str.removeprefix("'").str.replace(r"^Gaia \w+ ", "", regex=True)
    text = text.str.replace(r"^(-?\d{1,15})\.0+$", r"\1", regex=True)
    valid = text.str.fullmatch(r"-?\d{1,18}|[1-8]\d{18}").fillna(True)
    if not valid.all():
        row = text.index[np.argmin(valid)]
        raise BadInputError(
            f"row {row}: {name} {text[row][:40]!r} is not a whole number. If a spreadsheet or a "
            "float column has rounded the ids, export them again as integers or text."
        )
    ids = text.fillna("0").astype(object).astype(np.int64).astype("Int64")
    return ids.mask(ids <= 0)


def off_the_sky(table: pd.DataFrame) -> "pd.Series[bool]":
    return ~(table["ra"].between(-360, 360) & table["dec"].between(-90, 90))
