"""A FITS file of many spectra, read a batch at a time so that its size does not matter."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.spectrum import Medium, Resolution, Spectrum
from fibrecat.ingest.barycentric import Site, correction
from fibrecat.ingest.readers.cells import as_id, as_text
from fibrecat.ingest.readers.files import release_pages
from fibrecat.ingest.readers.pixels import tidy_pixels

PIXELS_AT_A_TIME = 3_000_000
MISSING_FLUX = -999

Row = dict[str, Any]
"""Fields of a `Spectrum`, other than its arrays."""


@dataclass(frozen=True)
class SpectrumFile:
    """Arrays have a row for each spectrum, though `wavelength` may have one for all.

    `rows` describes a slice of them, with None for one that is no star. Its values override the
    `common` ones. `pointing` gives the barycentric correction of rows that have no position.
    """

    wavelength: Floats
    flux: Floats
    error: Floats
    rows: Callable[[slice], Sequence[Row | None]]
    medium: Medium
    common: Mapping[str, Any] = field(default_factory=dict)
    site: Site | None = None
    pointing: tuple[float | None, float | None] = (None, None)
    resolution: Resolution = Resolution.LOW
    is_export: bool = False

    def __len__(self) -> int:
        return len(self.flux)

    def batches(self, on_fault: Callable[[str], None]) -> Iterator[list[Spectrum]]:
        """Rows that cannot be used go to `on_fault`."""
        size = 1 + PIXELS_AT_A_TIME // (1 + len(self.flux[0])) if len(self) else 1
        for start in range(0, len(self), size):
            with parsing("a file of spectra"):
                rows = self.rows(slice(start, start + size))
            spectra = []
            for i, row in enumerate(rows, start):
                if row is None:
                    continue
                about = {"name": f"row {i + 1}", **self.common, **row}
                try:
                    spectra.append(self._spectrum(i, about))
                except BadInputError as error:
                    if len(self) == 1:
                        raise
                    on_fault(f"{about['name']}, which {error}")
            release_pages(self.flux)
            yield spectra

    def _spectrum(self, i: int, about: Row) -> Spectrum:
        if not (np.asarray(self.error[i]) > 0).any():
            raise BadInputError("has no good pixel")
        wavelength = self.wavelength[i if len(self.wavelength) == len(self) else 0]
        flux = np.where(self.flux[i] == MISSING_FLUX, np.nan, self.flux[i])
        wavelength, flux, error = tidy_pixels(wavelength, flux, self.error[i], self.medium)
        ra, dec, mjd = about.get("ra"), about.get("dec"), about.get("mjd")
        placed = ra is not None and dec is not None and abs(dec) <= 90 and abs(ra) <= 360
        about["ra"], about["dec"] = (about["ra"] % 360, dec) if placed else (None, None)
        about["mjd"] = mjd if mjd is not None and 15_000 < mjd < 100_000 else None
        if "barycorr" not in about:
            ra, dec = (ra, dec) if placed else self.pointing
            about["barycorr"] = correction(about["frame"], ra, dec, about["mjd"], self.site)
        return Spectrum(
            wavelength=wavelength, flux=flux, flux_err=error, resolution=self.resolution, **about
        )


def column_names(table: Any) -> set[str]:
    return set() if table is None else {name.lower() for name in table.columns.names}


def read_rows(table: Any, sources: Mapping[str, str], part: slice) -> list[Row]:
    """Each field from the first of its `sources` that the table has. Nulls are left out."""
    data, present = table.data[part], column_names(table)
    rows: list[Row] = [{} for _ in range(len(data))]
    for ours, theirs in sources.items():
        if (column := next((name for name in theirs.split() if name in present), None)) is None:
            continue
        null = table.columns[column].null
        for i, cell in enumerate(data.field(column).tolist()):
            if cell != null and (value := _value(ours, cell, part.start + i + 1)) is not None:
                rows[i][ours] = value
    return rows


def _value(name: str, cell: Any, row: int) -> object:
    if name == "source_id":
        return as_id(cell, name, row)
    if name in ("name", "object", "shot_id", "source_type"):
        return as_text(cell)
    return number if math.isfinite(number := float(as_text(cell) or "nan")) else None


def modified_julian_date(utc: datetime) -> float:
    return (utc.replace(tzinfo=None) - datetime(1858, 11, 17)).total_seconds() / 86400
