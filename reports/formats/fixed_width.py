"""Records of fixed width, as CDS and the AAS journals print them. A blank is NULL."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.errors import UsageError
from fibrecat.reports.formats.precision import decimals_for, numbers, warranted_decimals
from fibrecat.reports.formats.table import Table, as_ascii, run_together

MOST_DIGITS = 16  # in a fixed-point column; one that needs more takes exponents
EXPONENT_WIDTH = len("-1.E-308")
POWERS_OF_TEN = 10 ** np.arange(MOST_DIGITS + 1)
BLANK, MINUS, POINT, ZERO, NEWLINE = b" -.0\n"
Characters = NDArray[np.uint8]  # a row for each place, and a column for each record


@dataclass(frozen=True)
class Format:
    """A Fortran format, such as F6.2."""

    letter: str
    width: int
    decimals: int = 0
    has_blanks: bool = False

    def __str__(self) -> str:
        return f"{self.letter}{self.width}" + (f".{self.decimals}" if self.letter in "EF" else "")


@dataclass(frozen=True)
class Layout:
    """The format of each column of a table. One blank separates them."""

    table: Table
    formats: dict[str, Format]

    @classmethod
    def of(cls, table: Table) -> Layout:
        if any(map(pa.types.is_list, table.schema.types)):
            raise UsageError("A machine-readable table cannot hold arrays. Use FITS or Parquet.")
        reals = {f.name: _Span() for f in table.schema if pa.types.is_floating(f.type)}
        for batch in table.batches():
            for name, span in reals.items():
                span.widen(numbers(batch[name]), warranted_decimals(table, batch, name))
        formats = {
            name: reals[name].format() if name in reals else _exact_format(table, name)
            for name in table.schema.names
        }
        return cls(table, formats)

    @property
    def record_length(self) -> int:
        return sum(form.width + 1 for form in self.formats.values()) - 1

    def records(self) -> Iterator[bytes]:
        """The lines of each batch."""
        for batch in self.table.batches():
            lines, start = np.full((len(batch), self.record_length + 1), BLANK, np.uint8), 0
            for name, form in self.formats.items():
                lines[:, start : start + form.width] = self._cells(batch, name).T
                start += form.width + 1
            lines[:, -1] = NEWLINE
            yield lines.tobytes()

    def _cells(self, batch: Any, name: str) -> Characters:
        form, column = self.formats[name], batch[name]
        if form.letter == "A":
            return _characters(pc.ascii_rpad(as_ascii(column).fill_null(""), form.width), form)
        if form.letter == "I":
            return _right_aligned(column.cast(pa.int64()).cast(pa.string()), form)
        write = _fixed_point if form.letter == "F" else _with_exponents
        return write(numbers(column), warranted_decimals(self.table, batch, name), form)


def _exact_format(table: Table, name: str) -> Format:
    """For text, integers and booleans."""
    extent = table.extents[name]
    if pa.types.is_string(table.schema.field(name).type):
        return Format("A", max(int(extent.most), 1))
    width = max(len(str(int(end))) for end in (extent.least, extent.most))
    return Format("I", width, has_blanks=extent.has_nulls)


@dataclass
class _Span:
    """What a column of real numbers needs room for."""

    least: float = 0
    most: float = 0
    decimals: int = 0
    digits: int = 1
    has_blanks: bool = False

    def widen(self, values: Floats, decimals: Ints) -> None:
        if not (shown := np.isfinite(values)).all():
            self.has_blanks, values, decimals = True, values[shown], decimals[shown]
        self.least = float(values.min(initial=self.least))
        self.most = float(values.max(initial=self.most))
        self.decimals = int(decimals.max(initial=self.decimals))
        self.digits = int(_significant(values, decimals).max(initial=self.digits))

    def format(self) -> Format:
        whole = max(len(str(math.floor(self.least))), len(str(math.ceil(self.most))))
        if whole + self.decimals <= MOST_DIGITS:
            return Format("F", whole + 1 + self.decimals, self.decimals, self.has_blanks)
        return Format("E", EXPONENT_WIDTH + self.digits - 1, self.digits - 1, self.has_blanks)


def _significant(values: Floats, decimals: Ints) -> Ints:
    return np.where(values == 0, 1, np.maximum(decimals - decimals_for(0, values), 1))


def _fixed_point(values: Floats, decimals: Ints, form: Format) -> Characters:
    """Points line up, and blanks follow the last warranted digit. Python is ten times slower."""
    shown, decimals = np.isfinite(values), decimals.clip(0, form.decimals)
    rounded = np.rint(np.where(shown, np.abs(values), 0) * POWERS_OF_TEN[decimals])
    rest = rounded.astype(np.int64) * POWERS_OF_TEN[form.decimals - decimals]
    needs_sign = (values < 0) & (rest > 0)
    point = form.width - form.decimals - 1
    text = np.full((form.width, len(values)), POINT, np.uint8)
    for place in (*range(form.width - 1, point, -1), *range(point - 1, -1, -1)):
        higher = rest // 10
        digit = (rest - 10 * higher).astype(np.uint8) + ZERO
        if place > point:
            text[place] = np.where(decimals >= place - point, digit, BLANK)
        else:
            is_digit = (rest > 0) | (place == point - 1)
            text[place] = np.where(is_digit, digit, BLANK)
            text[place, needs_sign & ~is_digit] = MINUS
            needs_sign &= is_digit
        rest = higher
    text[:, ~shown] = BLANK
    return text


def _with_exponents(values: Floats, decimals: Ints, form: Format) -> Characters:
    pairs = zip(values.tolist(), _significant(values, decimals).tolist(), strict=True)
    cells = [f"{value:#.{digits - 1}E}" if math.isfinite(value) else "" for value, digits in pairs]
    return _right_aligned(pa.array(cells, pa.string()), form)


def _right_aligned(cells: Any, form: Format) -> Characters:
    return _characters(pc.ascii_lpad(cells.fill_null(""), form.width), form)


def _characters(padded: Any, form: Format) -> Characters:
    return np.frombuffer(run_together(padded), np.uint8).reshape(len(padded), form.width).T
