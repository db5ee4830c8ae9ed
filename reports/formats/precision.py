"""How many decimals each number of a printed table deserves."""

from typing import Any

import numpy as np
import pyarrow as pa

from fibrecat.core.arrays import Floats, Ints
from fibrecat.db.glossary import Term
from fibrecat.reports.formats.table import Table

ERROR_DIGITS = 2  # so rounding moves a value by 5% of its error at most
PLAIN_DIGITS = 5  # for a quantity that has neither an error nor one of the units below
TYPE_DIGITS = {pa.float32(): 7, pa.float64(): 15}
POSITION_DECIMALS = 11  # of a degree: 0.04 microarcseconds
UNIT_DECIMALS = {"d": 8, "yr": 3, "Angstrom": 3, "mag": 4, "km/s": 3, "dex": 3}


def numbers(column: Any) -> Floats:
    """NaN stands for NULL."""
    return np.asarray(column.to_numpy(zero_copy_only=False), float)


def decimals_for(digits: int, values: Floats) -> Ints:
    """The decimals that show each value to so many significant digits. Zero counts as one."""
    sizes = np.abs(values)
    sizes[~((sizes > 0) & (sizes < np.inf))] = 1
    return digits - 1 - np.floor(np.log10(sizes)).astype(np.int64)


def warranted_decimals(table: Table, batch: Any, name: str) -> Ints:
    """For each row: those of its least error, or else as its kind of quantity needs."""
    term, values = table.term(name), numbers(batch[name])
    whole = decimals_for(0, values)
    stored = whole + TYPE_DIGITS[batch[name].type]
    if term == Term(name):  # the glossary does not know it, so any digit may matter
        return stored
    if term.ucd.startswith("pos.eq"):
        return np.full(len(values), POSITION_DECIMALS)
    if name.endswith("_err"):
        return whole + ERROR_DIGITS
    if term.unit in UNIT_DECIMALS:
        decimals = np.maximum(UNIT_DECIMALS[term.unit], whole + ERROR_DIGITS)
    else:
        decimals = whole + PLAIN_DIGITS
    errors = [
        numbers(batch[field.name])
        for field in table.schema
        if field.name in (f"{name}_err", f"{name}_stat_err") and field.type in TYPE_DIGITS
    ]
    if errors:
        least = np.fmin.reduce(errors)
        has_error = (least > 0) & (least < np.inf)
        decimals = np.where(has_error, decimals_for(ERROR_DIGITS, least), decimals)
    return np.where(values == 0, decimals, np.minimum(decimals, stored))
