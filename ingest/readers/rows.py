"""What the other columns of a table say about each of its spectra."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fibrecat.ingest.readers.cells import as_id, as_text, release_in
from fibrecat.ingest.readers.contents import Row
from fibrecat.ingest.readers.fields import Field, astropy_fields, fits_fields
from fibrecat.ingest.readers.positions import degrees_per

TEXTS = ("name", "object", "shot", "gaia_release")


@dataclass(frozen=True)
class Columns:
    """A table in any format. `values` gives a column by its place."""

    fields: Sequence[Field]
    values: Callable[[int], Any]
    nulls: Sequence[object]

    @classmethod
    def of_fits(cls, hdu: Any) -> Columns:
        @cache
        def values(place: int) -> Any:
            # Text stays as bytes. Astropy would decode every row, and so read the whole file.
            raw = (stored := hdu.data.view(np.ndarray))[stored.dtype.names[place]]
            is_text = raw.dtype.kind == "S" and hdu.header["XTENSION"] == "BINTABLE"
            return raw if is_text else hdu.data.field(place)

        return cls(fits_fields(hdu), values, [column.null for column in hdu.columns])

    @classmethod
    def of_astropy(cls, table: Any) -> Columns:
        return cls(
            astropy_fields(table), lambda i: table.columns[i].data, [None] * len(table.columns)
        )

    def place(self, names: str) -> int | None:
        """That of the first of these names, in lower case, that the table has."""
        present = [field.name.lower() for field in self.fields]
        return next((present.index(name) for name in names.split() if name in present), None)

    def get(self, names: str) -> Any:
        return None if (place := self.place(names)) is None else self.values(place)

    def rows(self, sources: Mapping[str, str], chosen: Any) -> list[Row]:
        """Each of our fields from the first of its `sources`, for the rows at these places."""
        rows: list[Row] = [{} for _ in chosen]
        for ours, theirs in sources.items():
            if (place := self.place(theirs)) is None or np.ndim(values := self.values(place)) != 1:
                continue
            field, null = self.fields[place], self.nulls[place]
            for row, i, cell in zip(rows, chosen, values[chosen].tolist(), strict=True):
                if cell is not None and cell != null:
                    row |= _read(ours, field, cell, i + 1)
        return rows


def column_names(hdu: Any) -> set[str]:
    return set() if hdu is None or hdu.is_image else {n.lower() for n in hdu.columns.names}


def first_table(hdus: Any) -> Any:
    return next((hdu for hdu in hdus if not hdu.is_image), None)


def _read(ours: str, field: Field, cell: Any, row: int) -> Row:
    """Nothing, for a null."""
    if (
        text := as_text(cell.decode(errors="replace") if isinstance(cell, bytes) else cell)
    ) is None:
        return {}
    if ours in TEXTS:
        return {ours: text}
    if ours in ("source_id", "shot_id"):
        release = release_in(text) or release_in(field.name)
        return {ours: as_id(text, ours, row)} | ({"gaia_release": release} if release else {})
    try:
        number = float(text)
    except ValueError:
        return {}
    if ours in ("ra", "dec"):
        number *= degrees_per(field.unit)
    elif ours == "barycorr" and field.unit.replace(" ", "") in ("m/s", "ms-1", "m.s-1"):
        number /= 1000
    return {ours: int(number) if ours == "flags" else number} if math.isfinite(number) else {}
