"""Text tables as people save them: any usual separator, titles, comments and empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers.fields import Field, column_key, unit_in
from fibrecat.ingest.readers.numbers import NUMBER

SEPARATORS = ("\t", ";", "|", ",", " ")
SAMPLE_LINES = 3000  # Gaia's bulk files open with a thousand lines of comments
ROWS_AT_A_TIME, LARGE_BYTES = 100_000, 1_000_000
RULE = re.compile(r"[-=+|;,\s]*[-=]{3}[-=+|;,\s]*")
UNITS = "k|deg|mas|mag|dex|km/s|m/s|mas/yr|nm|aa?|å|angstroms?|h:m:s|vac(uum)?|air"
UNIT = re.compile(rf"(?i)[\[(]?({UNITS})[\])]?")


@dataclass(frozen=True)
class Layout:
    """`names` is empty if no line names the columns. `first` counts the lines above the data.

    `width` counts the fields of a row, and `filled` those up to the last that is ever used.
    """

    separator: str
    names: list[str]
    units: list[str]
    width: int
    filled: int
    first: int

    @property
    def fields(self) -> list[Field]:
        pairs = zip_longest(self.names, self.units[: len(self.names)], fillvalue="")
        return [Field(name, unit or unit_in(name)) for name, unit in pairs]


def read_text(path: Path, most_lines: int) -> str:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252", "latin-1"])
    if "\0" in (text := decoded.unicode_markup or "\0"):
        raise BadInputError("is neither text nor a format that fibrecat reads")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > most_lines + SAMPLE_LINES:
        raise BadInputError(f"has more than the limit of {most_lines} rows")
    return text


def find_layout(text: str, is_name: Callable[[str], bool]) -> Layout:
    """The header is the last full-width line with a known name that comes before any data."""
    sample = text[: 1000 * SAMPLE_LINES].split("\n", SAMPLE_LINES)[:SAMPLE_LINES]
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
        units, skipped = _units(sample[first : first + 2], separator) if names else ([], 0)
    if names and len(names) < width:  # rows may be indented where the header is not
        names = [""] * used[0] + names
    units = units if len(units) == len(names) else []
    return Layout(separator, names, units, width, used[-1] + 1, first + skipped)


def _header(
    lines: dict[int, str], separator: str, width: int, is_name: Callable[[str], bool]
) -> tuple[list[str], int]:
    """The names, and the number of the line that follows them or starts the data."""
    names: list[str] = []
    for number, line in lines.items():
        if _is_comment(line):
            fields = _names(comment := line.lstrip().lstrip("#"), separator)
            if len(fields) < max(2, width - 1):  # comments may use spaces where rows do not
                fields = _names(comment, " ")
            is_prose = len(fields) > width + 1
            names = fields if not is_prose and _is_header(fields, width, is_name) else names
            continue
        fields = _split(line, separator)
        if _is_header(fields, width, is_name):
            return _names(line, separator), number + 1
        # A short line of numbers above the rows counts them, as in ESPaDOnS's files.
        is_count = not names and len(fields) < width
        if not is_count and sum(map(_is_number, fields)) >= max(1, min(2, width - 1)):
            return names, number
    raise BadInputError("holds neither known column names nor rows of numbers")


def _names(line: str, separator: str) -> list[str]:
    """Between spaces, a unit in brackets belongs to the name before it."""
    if separator != " ":
        return _split(line, separator)
    spaced = " ".join(line.split())
    return _split(re.sub(rf"(?i) (?=\(|\[({UNITS})\])", "", spaced), separator)


def _units(below: list[str], separator: str) -> tuple[list[str], int]:
    """A row of units under the names, and how many lines it and a rule of dashes take up."""
    ruled = [RULE.fullmatch(line) is not None for line in below] + [False, False]
    if not below or ruled[0]:
        return [], int(ruled[0])
    cells = _split(below[0], separator)
    has_numbers = any(map(_is_number, cells))
    if not has_numbers and (ruled[1] or any(UNIT.fullmatch(cell) for cell in cells[1:] or cells)):
        return cells, 1 + ruled[1]
    return [], 0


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


def read_cells(text: str, layout: Layout, places: Iterable[int]) -> Iterator[pd.DataFrame]:
    """Some columns as text, by position, in parts. They are indexed by line number."""
    columns = sorted(places)
    content = re.sub(r"(?m)^[ \t]*#.*$", "", text).encode() if "#" in text else text.encode()
    with parsing("a text table"):
        for cells in _regular(content, layout, columns) or _any(content, layout, columns):
            cells.index += layout.first + 1
            doubtful = cells[cells.iloc[:, 0] == ""]
            yield cells.drop(doubtful.index[(doubtful.to_numpy() == "").all(axis=1)])


def _any(content: bytes, layout: Layout, columns: list[int]) -> Iterable[pd.DataFrame]:
    return pd.read_csv(  # type: ignore[no-any-return]
        BytesIO(content),
        sep=r"\s+" if layout.separator == " " else layout.separator,
        header=None,
        names=range(max(layout.width, len(layout.names))),
        index_col=False,
        skiprows=layout.first,
        usecols=columns,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=ROWS_AT_A_TIME,
    )


def _regular(content: bytes, layout: Layout, columns: list[int]) -> list[pd.DataFrame] | None:
    """A large table as programs write them, with equal rows and no padding; else None."""
    separator = layout.separator
    if len(content) < LARGE_BYTES or separator == " " or len(layout.names) > layout.width:
        return None
    if f"{separator} ".encode() in content or b"\n " in content:
        return None
    import pyarrow
    from pyarrow import csv as arrow

    names = [str(place) for place in range(layout.width)]
    try:
        table = arrow.read_csv(
            pyarrow.BufferReader(content),
            arrow.ReadOptions(skip_rows=layout.first, column_names=names, use_threads=False),
            arrow.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow.ConvertOptions(
                column_types=dict.fromkeys(names, pyarrow.large_string()),
                include_columns=[names[place] for place in columns],
            ),
        )
    except pyarrow.ArrowInvalid:  # rows of several lengths
        return None
    return [pd.DataFrame({i: pd.arrays.ArrowStringArray(table[names[i]]) for i in columns})]
