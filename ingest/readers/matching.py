"""Finding our columns among a table's, by name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.fields import Field, column_key, without_unit
from fibrecat.ingest.readers.sheets import Sheet
from fibrecat.ingest.readers.units import factor

MOST_LISTED = 40


@dataclass(frozen=True)
class Column:
    """`names` are spellings without case or punctuation, best first.

    Values are converted to `unit`. `never` matches names that only look like one of ours.
    """

    names: str
    kind: Literal["number", "id", "text", "ra", "dec", "sign"] = "number"
    unit: str = ""
    never: str = ""

    def accepts(self, field: Field) -> bool:
        is_lookalike = bool(self.never) and re.fullmatch(self.never, without_unit(field.name))
        return factor(field.unit, self.unit) is not None and not is_lookalike


def choose(
    sheet: Sheet, columns: Mapping[str, Column], mapping: Mapping[str, str]
) -> dict[str, int]:
    """The place of each of our columns that the sheet has. The user's `mapping` comes first."""
    fields = {i: field for i, field in enumerate(sheet.fields) if i not in sheet.vectors}
    mapped = {ours: _named(fields, theirs) for ours, theirs in mapping.items()}
    chosen = {ours: place for ours, place in mapped.items() if place is not None}
    places: dict[str, list[int]] = {}
    for i in fields.keys() - chosen.values():
        for key in {column_key(fields[i].name), re.sub(r"[\W_]", "", fields[i].name.lower())}:
            places.setdefault(key, []).append(i)
    for ours, column in columns.items():
        for key in () if ours in mapping else column.names.split():
            if same := [i for i in places.get(key, ()) if column.accepts(fields[i])]:
                chosen[ours] = _best({i: fields[i].name for i in same}, ours, key)
                break
    return chosen


def _named(fields: Mapping[int, Field], name: str) -> int | None:
    for spelling in (str, str.lower, column_key):
        same = [i for i, field in fields.items() if spelling(field.name) == spelling(name)]
        if same:
            return same[0] if len(same) == 1 else None
    return None


def _best(names: Mapping[int, str], ours: str, key: str) -> int:
    """An exact name wins over one that differs by punctuation, and a tie is refused."""

    def exactness(name: str) -> tuple[bool, ...]:
        spellings = (name.strip().lower(), without_unit(name).lower())
        # To VizieR, e_ is an error and E_ its upper side; Gmag is Gaia's and gmag Sloan's.
        by_case = not name.startswith("E_"), name in ("Gmag", "BPmag", "RPmag")
        return *(spelling in (ours, key) for spelling in spellings), *by_case

    first, *others = sorted(names, key=lambda i: exactness(names[i]), reverse=True)
    if others and exactness(names[others[0]]) == exactness(names[first]):
        raise BadInputError(
            f"has two columns that may be {ours}: {names[first]!r} and {names[others[0]]!r}. "
            f"Rename one, or choose with --column {ours}=NAME."
        )
    return first


def listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more
