"""Text tables as people save them: any usual separator, titles, comments and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers.numbers import NUMBER

SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_LINES = 3000  # Gaia's bulk files open with a thousand lines of comments
ROWS_AT_A_TIME = 100_000


@dataclass(frozen=True)
class Layout:
    """`names` is empty if no line names the columns. `first` counts the lines above the data.

    `width` counts the fields of a row, and `filled` those up to the last that is ever used.
    """

    separator: str
    names: list[str]
    width: int
    filled: int
    first: int


def read_text(path: Path, most_lines: int) -> str:
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252", "latin-1"])
    if "\0" in (text := decoded.unicode_markup or "\0"):
        raise BadInputError("is neither text nor a format that fibrecat reads")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > most_lines + SAMPLE_LINES:
        raise BadInputError(f"has more than the limit of {most_lines} rows")
    return text


def column_key(name: str) -> str:
    """`Teff (K)`, `TEFF` and `teff` are one name; so are `[Fe/H]`, `fe_h` and `feh`."""
    without_unit = re.sub(r"(?<=\S)\s*(\(.*\)|\[.*\])$", "", name.strip())
    return re.sub(r"[\W_]", "", without_unit.lower())


def find_layout(text: str, is_name: Callable[[str], bool]) -> Layout:
    """The header is the last full-width line with a known name that comes before any data."""
    sample = text[: 1000 * SAMPLE_LINES].split("\n")[:SAMPLE_LINES]
    lines = {number: line for number, line in enumerate(sample) if line.strip(' \t;,|"')}
    body = [line for line in lines.values() if not _is_comment(line)][-200:]
    if not body:
        raise BadInputError("holds no rows")
    with parsing("a text table"):
        separator = _separator(body)
        rows = [_split(line, separator) for line in reversed(body)]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        rows = [row for row in rows if len(row) == width]
        used = [i for i in range(width) if any(row[i] for row in rows)] or [0]
        names, first = _header(lines, separator, width, is_name)
    if names and len(names) < width:  # rows may be indented where the header is not
        names = [""] * used[0] + names
    return Layout(separator, names, width, used[-1] + 1, first)


def _header(
    lines: dict[int, str], separator: str, width: int, is_name: Callable[[str], bool]
) -> tuple[list[str], int]:
    """The names, and the number of the line at which the data start."""
    names: list[str] = []
    for number, line in lines.items():
        if _is_comment(line):
            fields = _split(comment := line.lstrip().lstrip("#"), separator)
            if len(fields) < max(2, width - 1):  # comments may use spaces where rows do not
                fields = comment.split()
            names = fields if _is_header(fields, width, is_name) else names
            continue
        fields = _split(line, separator)
        if _is_header(fields, width, is_name):
            return fields, number + 1
        if sum(map(_is_number, fields)) >= max(1, min(2, width - 1)):
            return names, number
    raise BadInputError("holds neither known column names nor rows of numbers")


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return [f.strip() for f in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _is_number(field: str) -> bool:
    return NUMBER.fullmatch(field) is not None


def _is_header(fields: list[str], width: int, is_name: Callable[[str], bool]) -> bool:
    named = [field for field in fields if field]
    is_full = len(fields) >= width - 1 and len(named) >= min(2, len(fields))
    return is_full and any(is_name(column_key(field)) for field in named)


def _separator(lines: list[str]) -> str:
    words = lines[-1].split()
    if len(words) > 1 and all(map(_is_number, words)) and "\t" not in lines[-1]:
        return " "  # any commas are decimal ones
    return next((s for s in SEPARATORS if 2 * sum(s in line for line in lines) > len(lines)), ",")


def read_cells(text: str, layout: Layout, columns: Iterable[int]) -> Iterator[pd.DataFrame]:
    """Some columns as text, by position, in parts. They are indexed by line number."""
    content = re.sub(r"(?m)^[ \t]*#.*$", "", text).encode() if "#" in text else text.encode()
    with parsing("a text table"):
        for cells in pd.read_csv(
            BytesIO(content),
            sep=r"\s+" if layout.separator == " " else layout.separator,
            header=None,
            names=range(max(layout.width, len(layout.names))),
            index_col=False,
            skiprows=layout.first,
            usecols=list(columns),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=ROWS_AT_A_TIME,
        ):
            cells.index += layout.first + 1
            yield cells[(cells != "").any(axis=1)]
