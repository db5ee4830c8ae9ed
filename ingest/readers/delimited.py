"""Text tables as people save them: any usual separator, titles, comments, decimal commas."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from core.errors import BadInputError, parsing

SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_LINES = 3000  # Gaia's bulk files open with a thousand lines of comments
NULL_WORDS = ["", "null", "nan", "na", "n/a", "#n/a", "none", "--", "-", "...", r"\n"]
NULL_WORDS += ["#div/0!", "#value!", "#num!", "#ref!"]
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """`names` is empty if no line names the columns. `first` counts the lines above the data."""

    separator: str
    names: list[str]
    width: int
    first: int


def read_text(path: Path) -> str:
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252", "latin-1"])
    if "\0" in (text := decoded.unicode_markup or "\0"):
        raise BadInputError("is neither text nor a format that fibrecat reads")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def column_key(name: str) -> str:
    """`Teff (K)`, `TEFF` and `teff` are one name; so are `[Fe/H]`, `fe_h` and `feh`."""
    without_unit = re.sub(r"(?<=\S)\s*(\(.*\)|\[.*\])$", "", name.strip())
    return re.sub(r"[\W_]", "", without_unit.lower())


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return [f.strip() for f in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def find_layout(text: str, is_name: Callable[[str], bool]) -> Layout:
    """The header is the first full-width line with a known name that comes before any data."""
    lines = text[: 1000 * SAMPLE_LINES].split("\n")[:SAMPLE_LINES]
    filled = [(i, line) for i, line in enumerate(lines) if line.strip(' \t;,|"')]
    body = [line for _, line in filled if not line.lstrip().startswith("#")][-200:]
    if not body:
        raise BadInputError("holds no rows")
    with parsing("a text table"):
        separator = _separator(body)
        width = Counter(len(_split(line, separator)) for line in body[::-1]).most_common(1)[0][0]
        names: list[str] = []
        for number, line in filled:
            commented = line.lstrip().startswith("#")
            fields = _split(line.lstrip().lstrip("#") if commented else line, separator)
            if commented and len(fields) == 1:  # comments often use spaces whatever the rows use
                fields = fields[0].split()
            if len(fields) >= width - 1 and _is_header(fields, is_name):
                names = fields
                if not commented:
                    return Layout(separator, names, width, number + 1)
            elif not commented and sum(map(_is_number, fields)) >= max(1, min(2, width - 1)):
                return Layout(separator, names, width, number)
    raise BadInputError("holds neither known column names nor rows of numbers")


def _is_number(field: str) -> bool:
    return NUMBER.fullmatch(field) is not None


def _is_header(fields: list[str], is_name: Callable[[str], bool]) -> bool:
    named = [field for field in fields if field]
    return len(named) >= min(2, len(fields)) and any(is_name(column_key(f)) for f in named)


def _separator(lines: list[str]) -> str:
    words = lines[-1].split()
    if len(words) > 1 and all(map(_is_number, words)) and "\t" not in lines[-1]:
        return " "  # any commas are decimal ones
    return next((s for s in SEPARATORS if 2 * sum(s in line for line in lines) > len(lines)), ",")


def read_cells(text: str, layout: Layout, columns: Iterable[int]) -> pd.DataFrame:
    """Some columns as text, by position, indexed by line number and without empty rows."""
    with parsing("a text table"):
        cells = pd.read_csv(
            StringIO(re.sub(r"(?m)^[ \t]*#.*$", "", text) if "#" in text else text),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            names=range(max(layout.width, len(layout.names))),
            index_col=False,
            skiprows=layout.first,
            usecols=list(columns),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    cells.index += layout.first + 1
    return cells[(cells != "").any(axis=1)]


def tidy(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Without padding, and missing wherever a null is spelt out."""
    cells = cells.astype("string").str.strip()
    return cells.mask(cells.str.lower().isin(NULL_WORDS))


def to_numbers(cells: "pd.Series[str]", name: str) -> "pd.Series[float]":
    try:
        return cells.astype(float)
    except ValueError:
        cells = tidy(cells).str.normalize("NFKC").str.replace(r"(?<=\d) (?=\d{3})", "", regex=True)
    # Where one number has both marks, the first separates thousands in the whole column.
    for thousands, both in ((",", r"\d,\d{3}\."), (".", r"\d\.\d{3},")):
        if cells.str.contains(both).any():
            cells = cells.str.replace(thousands, "", regex=False)
    if cells.str.contains(",").any() and (
        cells.str.contains(".", regex=False).any()
        or cells.dropna().str.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})?").all()
    ):
        line = cells.index[cells.str.contains(",").fillna(False)][0]
        raise BadInputError(
            f"line {line}: the comma in {name} {cells[line]!r} may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    spelt = cells.str.translate(str.maketrans(",−dD", ".-ee")).fillna("nan")
    if not (valid := spelt.str.fullmatch(NUMBER.pattern, case=False)).all():
        line = cells.index[np.argmin(valid)]
        raise BadInputError(f"line {line}: {name} {cells[line][:40]!r} is not a number")
    return spelt.astype(float)
