"""From a column as a file has it to exact ids, text, or numbers in our unit."""

from typing import Any

import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.cells import as_id
from fibrecat.ingest.readers.fields import Field
from fibrecat.ingest.readers.matching import Column
from fibrecat.ingest.readers.numbers import to_numbers, to_text
from fibrecat.ingest.readers.positions import DEGREES_PER_HOUR, sexagesimal
from fibrecat.ingest.readers.units import factor

# In brackets, because pandas 2 anchors only the outer ends of alternatives.
PLAIN_ID = r"(?:[1-9][0-9]{0,17}|[1-8][0-9]{18})"


def convert(values: pd.Series[Any], name: str, column: Column, field: Field) -> pd.Series[Any]:
    if column.kind == "text":
        return to_text(values)
    if column.kind == "sign":
        return 1 - 2.0 * values.astype("string").str.strip().isin(["-", "−"])
    if column.kind == "id":
        return to_ids(values, name)
    if (scale := factor(field.unit, column.unit)) is None:
        raise BadInputError(f"has {field.name} in {field.unit}, but {name} is in {column.unit}")
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float) * scale
    first = values.head(200).astype("string")
    if column.kind in ("ra", "dec") and first.str.contains(r"\d[:hd° ] ?\d").any():
        return _angles(to_text(values), name, DEGREES_PER_HOUR if column.kind == "ra" else 1.0)
    return to_numbers(values, name) * scale


def to_ids(values: pd.Series[Any], name: str) -> pd.Series[int]:
    if pd.api.types.is_integer_dtype(values):
        return values.astype("Int64").where(values.fillna(0) > 0)
    cells = values.astype("string[pyarrow]").fillna("")
    is_plain = cells.str.fullmatch(PLAIN_ID).to_numpy(bool)  # as nearly all are
    ids = cells.where(is_plain).astype("int64[pyarrow]").astype("Int64")
    ids[~is_plain] = pd.array([as_id(c, name, row) for row, c in cells[~is_plain].items()], "Int64")
    return ids


def _angles(cells: pd.Series[str], name: str, unit: float) -> pd.Series[float]:
    degrees = cells.dropna().map(lambda cell: sexagesimal(cell, unit)).astype(float)
    if degrees.isna().any():
        line = degrees.index[degrees.isna()][0]
        raise BadInputError(f"line {line}: {name} {cells[line][:40]!r} is not sexagesimal")
    return degrees.reindex(cells.index)
