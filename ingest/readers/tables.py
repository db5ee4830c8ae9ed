"""Catalogue tables in any format, read under our own column names and in our units."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.core.errors import BadInputError, UsageError
from fibrecat.ingest.readers import sheets
from fibrecat.ingest.readers.cells import release_in
from fibrecat.ingest.readers.conversion import convert
from fibrecat.ingest.readers.fields import Field, column_key
from fibrecat.ingest.readers.files import TABLE_SUFFIXES, has_suffix, is_documentation
from fibrecat.ingest.readers.matching import Column, choose, listed
from fibrecat.ingest.readers.positions import DEGREES_PER_HOUR
from fibrecat.ingest.readers.sheets import Cells, Sheet

__all__ = ["TABLE_SUFFIXES", "Column", "holds_table", "read_table", "require_columns"]

SUMMARIES = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average", "median"]
SUMMARIES += ["count", "std", "stdev", "min", "max"]
# Journals give each part of a position a column.
POSITION_PARTS = {name: Column(name) for name in ("rah", "ram", "ras", "dem", "des")}
POSITION_PARTS |= {"ded": Column("ded", "text"), "sign": Column("de", "sign", never="(?!DE-).*")}


@dataclass(frozen=True)
class Matched:
    """`used` is the file's column behind each of ours, and `title` what the table calls itself.

    An id column whose cells name a Gaia release has a companion in `table`, `NAME_release`.
    """

    table: pd.DataFrame
    used: Mapping[str, Field]
    ignored: list[str]
    title: str
    remarks: tuple[str, ...]

    @property
    def names(self) -> str:
        return listed([field.name for field in self.used.values()] + self.ignored)

    def notes(self, kept: Collection[str]) -> tuple[str, ...]:
        """Which columns gave those that are `kept`, and which gave nothing."""
        used = {ours: f.name for ours, f in self.used.items() if ours in kept}
        named = [name if name == ours else f"{name} as {ours}" for ours, name in used.items()]
        ignored = [f.name for f in self.used.values() if f.name not in used.values()] + self.ignored
        rest = f"; ignores {listed(ignored)} (--column OURS=THEIRS maps one)" if ignored else ""
        return (f"uses {', '.join(named)}{rest}", *self.remarks)


def holds_table(path: Path) -> bool:
    """Whether a file found in a folder is worth opening."""
    return has_suffix(path, TABLE_SUFFIXES) and not is_documentation(path)


def read_table(path: Path, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Those of `columns` that the file has, indexed by line or row number."""
    return match_table(path, columns).table.dropna(how="all")


def match_table(
    path: Path,
    columns: Mapping[str, Column],
    mapping: Mapping[str, str] | None = None,
    is_enough: Callable[[Collection[str]], bool] = bool,
) -> Matched:
    """The first table of the file whose columns are enough, with any more of the same layout."""
    mapping = mapping or {}
    wanted = {**columns, **(POSITION_PARTS if "ra" in columns else {})}
    known = {key for column in wanted.values() for key in column.names.split()}
    known |= {column_key(name) for name in mapping.values()}
    with sheets.open_sheets(path, known.__contains__) as found:
        if not (full := [sheet for sheet in found if not sheet.is_empty]):
            raise BadInputError("holds no rows" if found else "holds no table")

        def will_do(sheet: Sheet) -> bool:
            chosen = choose(sheet, wanted, mapping)
            return is_enough([*chosen, *["ra", "dec"] * ("rah" in chosen)])

        best = next(filter(will_do, full), full[0])
        chosen = choose(best, wanted, mapping)
        _check_choice(best, chosen, columns, mapping)
        alike = [sheet for sheet in full if sheet.fields == best.fields]
        remarks = [f"has {len(full)} tables, of which {len(alike)} is read"] * (full != alike)
        table = pd.concat(part for s in alike for part in _parts(s, wanted, chosen, remarks))
    if len(alike) > 1:
        table.index = pd.RangeIndex(1, len(table) + 1)
    used = {ours: best.fields[place] for ours, place in chosen.items()}
    ignored = [f.name for i, f in enumerate(best.fields) if i not in chosen.values() and f.name]
    if "ra" not in used and {"rah", "ram", "ded", "dem"} <= set(used):
        table = _with_position(table)
        for ours, parts in (("ra", "rah ram ras"), ("dec", "sign ded dem des")):
            used[ours] = Field(" ".join(used.pop(p).name for p in parts.split() if p in used))
    table = table.drop(columns=list(POSITION_PARTS.keys() - columns.keys()), errors="ignore")
    return Matched(table, used, ignored, best.title, tuple(remarks))


def check_mapping(mapping: Mapping[str, str], ours: Collection[str]) -> None:
    if unknown := [name for name in mapping if name not in ours]:
        raise UsageError(f"--column {unknown[0]}=… names none of {', '.join(ours)}.")


def _check_choice(
    sheet: Sheet, chosen: Collection[str], columns: Collection[str], mapping: Mapping[str, str]
) -> None:
    names = listed([field.name for field in sheet.fields])
    if absent := [theirs for ours, theirs in mapping.items() if ours not in chosen]:
        raise BadInputError(f"has no single column {absent[0]!r}. Its columns are: {names}.")
    if not chosen:
        theirs = f" Its columns are: {names}." if names else ""
        raise BadInputError(f"has no header that names any of {listed([*columns][:12])}.{theirs}")


def from_astropy(table: Any, columns: Mapping[str, Column]) -> pd.DataFrame:
    sheet = sheets.from_astropy(table)
    return next(_parts(sheet, columns, choose(sheet, columns, {}), []))


def _parts(
    sheet: Sheet, columns: Mapping[str, Column], chosen: Mapping[str, int], remarks: list[str]
) -> Iterator[pd.DataFrame]:
    labelling = {i for ours, i in chosen.items() if columns[ours].kind != "number"}
    labelling |= {0} - set(sheet.vectors)
    for cells in sheet.read(sorted({*chosen.values(), *labelling})):
        if len(summaries := _summary_rows(cells, labelling)):
            remarks.append(f"has a summary in row {summaries[0]}, which is passed over")
            cells = {place: values.drop(summaries) for place, values in cells.items()}
        part = {}
        for ours, place in chosen.items():
            part[ours] = convert(cells[place], ours, columns[ours], sheet.fields[place])
            is_spelt = columns[ours].kind == "id" and cells[place].dtype.kind not in "iuf"
            if is_spelt and (releases := releases_in(cells[place])).notna().any():
                part[f"{ours}_release"] = releases
        yield pd.DataFrame(part)


def releases_in(cells: pd.Series[Any]) -> pd.Series[str]:
    """The release of each cell that starts as "Gaia DR2 …" does."""
    text = cells.astype("string[pyarrow]")
    starts = text[~text.str.isdigit().fillna(True)].str[:12]
    starts = starts.str.replace(r"(\d\W)\d+$", r"\1", regex=True)
    known = {start: release_in(start) for start in starts.dropna().unique()}
    return starts.map(known).astype("string").reindex(cells.index)


def _summary_rows(cells: Cells, places: Collection[int]) -> pd.Index[int]:
    """Those that a spreadsheet adds, such as "Total"."""
    spellings = {
        f(w) + end for w in SUMMARIES for f in (str, str.title, str.upper) for end in ("", ":")
    }
    spellings |= {word.capitalize() for word in SUMMARIES}
    texts = [cells[i] for i in places if not pd.api.types.is_numeric_dtype(cells[i])]
    index = next(iter(cells.values())).index
    return index[np.any([text.isin(spellings) for text in texts], axis=0)] if texts else index[:0]


def _with_position(table: pd.DataFrame) -> pd.DataFrame:
    parts = table.reindex(columns=list(POSITION_PARTS))
    whole = parts["ded"].astype("string").fillna("")
    is_south = whole.str.startswith("-") | (parts["sign"] < 0)
    hours = parts["rah"] + parts["ram"] / 60 + parts["ras"].fillna(0) / 3600
    degrees = pd.to_numeric(whole.astype(object), errors="coerce").abs()
    degrees += parts["dem"] / 60 + parts["des"].fillna(0) / 3600
    return table.assign(ra=hours * DEGREES_PER_HOUR, dec=degrees.mask(is_south, -degrees))


def require_columns(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    if missing := [name for name in names if name not in table]:
        raise BadInputError(f"has no column {' or '.join(missing)}")
    return table


def off_the_sky(table: pd.DataFrame) -> pd.Series[bool]:
    return ~(table["ra"].between(-360, 360) & table["dec"].between(-90, 90))
