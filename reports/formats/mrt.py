"""Machine-readable tables for journals, and the ReadMe that VizieR asks for."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from fibrecat.core.errors import UsageError
from fibrecat.reports.formats.table import Table, as_ascii, ascii_text

RULE, DOUBLE_RULE = "-" * 80, "=" * 80
UNITS = {"": "---", "dex": "[-]", "Angstrom": "0.1nm", "km**2/s**2": "km2/s2"}


@dataclass(frozen=True)
class _Format:
    letter: str
    width: int
    decimals: int = 0

    def __str__(self) -> str:
        decimals = f".{self.decimals}" if self.letter == "F" else ""
        return f"{self.letter}{self.width}{decimals}"

    def cells(self, column: Any) -> list[str]:
        """Blank where null."""
        values = (as_ascii(column) if self.letter == "A" else column).to_pylist()
        spec = {"A": f"<{self.width}", "I": f"{self.width}d", "F": f"{self.width}.{self.decimals}f"}
        pattern, blank = spec[self.letter], " " * self.width
        return [blank if value is None else format(value, pattern) for value in values]


def _formats(table: Table) -> list[_Format]:
    """Always fixed-point: an exponent form would round positions."""
    formats = []
    for field in table.schema:
        extent = table.extents[field.name]
        if pa.types.is_list(field.type):
            raise UsageError("A machine-readable table cannot hold arrays. Use FITS or Parquet.")
        digits = max(len(str(math.ceil(extent.most))), len(str(math.floor(extent.least))))
        if pa.types.is_string(field.type):
            formats.append(_Format("A", max(int(extent.most), 1)))
        elif pa.types.is_floating(field.type):
            decimals = _decimals(table, field)
            formats.append(_Format("F", digits + 1 + decimals, decimals))
        else:
            formats.append(_Format("I", digits))
    return formats


def _decimals(table: Table, field: Any) -> int:
    if field.name in ("ra", "dec"):
        return 15
    if table.term(field.name).unit == "K":
        return 3
    return 10 if field.type == pa.float64() else 6


def _wrapped(label: str, text: str, indent: int = 4) -> list[str]:
    return textwrap.wrap(
        ascii_text(" ".join(text.split())), 80, initial_indent=label, subsequent_indent=" " * indent
    )


def _byte_by_byte(table: Table, file_name: str) -> list[str]:
    label_width = max(map(len, table.schema.names))
    lines = [f"Byte-by-byte Description of file: {file_name}", RULE]
    lines += [f"   Bytes   Format Units   {'Label':<{label_width}} Explanations", RULE]
    start = 1
    for name, form in zip(table.schema.names, _formats(table), strict=True):
        term = table.term(name)
        unit = "[cm/s2]" if name in ("logg", "logg_plx") else UNITS.get(term.unit, term.unit)
        span = f"{start:4d}-{start + form.width - 1:4d}"
        label = f"{span}  {form!s:<6} {unit:<7} {name:<{label_width}} "
        may_be_blank = "? " if table.extents[name].has_nulls and form.letter != "A" else ""
        lines += _wrapped(label, may_be_blank + term.description, len(label) + 1)
        start += form.width + 1
    return [*lines, RULE]


def _header(table: Table, file_name: str) -> list[str]:
    return [
        *_wrapped("Title: ", table.title or table.name),
        *_wrapped("Authors: ", table.authors or "not given"),
        *_wrapped("Table: ", table.description or table.name),
        DOUBLE_RULE,
        *_byte_by_byte(table, file_name),
    ]


def write_mrt(table: Table, path: Path) -> None:
    formats = _formats(table)
    with path.open("w", encoding="ascii") as stream:
        stream.writelines(f"{line}\n" for line in _header(table, path.name))
        for batch in table.batches():
            columns = map(_Format.cells, formats, batch.columns)
            stream.writelines(" ".join(row) + "\n" for row in zip(*columns, strict=True))


@dataclass(frozen=True)
class ReadMeEntry:
    summary: list[str]
    columns: list[str]

    @classmethod
    def of(cls, table: Table) -> "ReadMeEntry":
        name, length = f"{table.name}.mrt", sum(form.width + 1 for form in _formats(table)) - 1
        label = f"{name:<22}{length:6d}{table.rows:10d}  "
        return cls(_wrapped(label, table.description, len(label)), _byte_by_byte(table, name))


def readme(
    title: str, authors: str, abstract: str, credit: str, entries: Sequence[ReadMeEntry]
) -> str:
    lines = [*_wrapped("", title), DOUBLE_RULE, *_wrapped("", title), *_wrapped("    ", authors)]
    lines += [DOUBLE_RULE, "", "Abstract:", *_wrapped("    ", abstract or title), ""]
    note = "Each file opens with its own header. Records and bytes count from the line after it."
    lines += ["Description:", *_wrapped("    ", note), ""]
    lines += ["File Summary:", RULE, " FileName              Lrecl   Records  Explanations", RULE]
    lines += [f"{'ReadMe':<22}{80:6d}{'.':>10}  This file"]
    lines += [*(line for entry in entries for line in entry.summary), RULE, ""]
    lines += [line for entry in entries for line in (*entry.columns, "")]
    lines += ["Acknowledgements:", *_wrapped("    ", credit), DOUBLE_RULE, "(End)", ""]
    return "\n".join(lines)
