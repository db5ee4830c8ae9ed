"""Columns of numbers as people spell them: decimal commas, thousands marks, Fortran exponents."""

import re

import numpy as np
import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.cells import NULL_WORDS, as_text

NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|nan|inf)", re.IGNORECASE)


def to_text(cells: pd.Series[object]) -> pd.Series[str]:
    return cells.astype("string").map(as_text, na_action="ignore").astype("string")


def _plain_numbers(cells: pd.Series[str]) -> pd.Series[float] | None:
    """From Arrow's text, without a Python object for each cell. None if any needs a closer look."""
    if not isinstance(cells.array, pd.arrays.ArrowStringArray):
        return None
    import pyarrow

    is_null = cells.isin(NULL_WORDS)
    try:
        numbers = pyarrow.array(cells.mask(is_null) if is_null.any() else cells).cast(
            pyarrow.float64()
        )
    except pyarrow.ArrowInvalid:
        return None
    return pd.Series(numbers.to_numpy(zero_copy_only=False), cells.index)


def to_numbers(cells: pd.Series[str], name: str) -> pd.Series[float]:
    """`cells` are indexed by line number."""
    if (numbers := _plain_numbers(cells)) is not None:
        return numbers
    cells = cells.astype(object).where(cells.notna(), "")
    try:
        return cells.astype(float)
    except ValueError:
        cells = cells.mask(cells.isin(NULL_WORDS))
    try:
        return cells.astype(float)
    except ValueError:
        cells = _without_thousands_marks(to_text(cells).str.normalize("NFKC"))
    _refuse_ambiguous_commas(cells, name)
    spelt = cells.str.translate(str.maketrans(",−dD", ".-ee")).fillna("nan")
    if not (valid := spelt.str.fullmatch(NUMBER.pattern, case=False)).all():
        line = cells.index[np.argmin(valid)]
        raise BadInputError(f"line {line}: {name} {cells[line][:40]!r} is not a number")
    return spelt.astype(float)


def _without_thousands_marks(cells: pd.Series[str]) -> pd.Series[str]:
    """Where one number has both marks, the first separates thousands in the whole column."""
    cells = cells.str.replace(r"(?<=\d) (?=\d{3})", "", regex=True)
    for mark, both in ((",", r"\d,\d{3}\."), (".", r"\d\.\d{3},")):
        if cells.str.contains(both).any():
            cells = cells.str.replace(mark, "", regex=False)
    return cells


def _refuse_ambiguous_commas(cells: pd.Series[str], name: str) -> None:
    if not (has_comma := cells.str.contains(",").fillna(False)).any():
        return
    beside_points = cells.str.contains(".", regex=False).any()
    if beside_points or cells.dropna().str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})?").all():
        line = cells.index[has_comma][0]
        raise BadInputError(
            f"line {line}: the comma in {name} {cells[line]!r} may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
