"""Spectra as text, with or without names for their columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers import conventions, roles
from fibrecat.ingest.readers.axes import as_lengths, looks_like_wavelengths
from fibrecat.ingest.readers.contents import Contents, Pixels
from fibrecat.ingest.readers.delimited import Layout, find_layout, read_cells, read_text
from fibrecat.ingest.readers.fields import Field
from fibrecat.ingest.readers.headers import Header
from fibrecat.ingest.readers.noise import bad_pixels, named_errors, unnamed_errors
from fibrecat.ingest.readers.numbers import to_numbers
from fibrecat.ingest.readers.pixels import MAX_PIXELS

MOST_UNNAMED = 8
CARD = re.compile(r"(?m)^#? *([A-Z][A-Z0-9_-]{1,7}) *[=:] *(?:'([^']*)'|([^/\n]*))")


def from_text(path: Path) -> Contents:
    text = read_text(path, MAX_PIXELS)
    layout = find_layout(text, lambda key: roles.is_one_of(key, roles.WAVELENGTH))
    if layout.width < 2:
        raise BadInputError("has one column, where wavelength and flux are needed")
    fields, layout = layout.fields[: layout.width], replace(layout, names=[])
    found = roles.find_roles(fields)
    pixels = _named(text, layout, fields, found) if found else _unnamed(text, layout)
    place = roles.find(fields, roles.WAVELENGTH)
    field = Field("") if place is None else fields[place]
    frame = conventions.column_frame(field)
    return Contents(
        _keywords(text, layout),
        1,
        lambda _: pixels,
        common={"frame": frame} if frame else {},
        medium=conventions.column_medium(field),
    )


def _keywords(text: str, layout: Layout) -> Header:
    """Lines above the rows, some of which may be the cards of a FITS header."""
    above = "\n".join(text.split("\n", layout.first)[: layout.first])
    cards = {key: (quoted or bare).strip() for key, quoted, bare in CARD.findall(above)}
    return cards | {"COMMENT": above}


def _named(text: str, layout: Layout, fields: Sequence[Field], found: roles.Roles) -> Pixels:
    places = {found.wavelength, found.flux, found.error, found.quality}
    cells = pd.concat(read_cells(text, layout, {place for place in places if place is not None}))
    wavelength = to_numbers(cells[found.wavelength], "wavelength").to_numpy()
    flux, error = to_numbers(cells[found.flux], "flux").to_numpy(copy=True), None
    if found.error is not None:
        values = to_numbers(cells[found.error], "error").to_numpy()
        error = named_errors(fields[found.error].name, values, flux)
    if found.quality is not None:
        spelt = cells[found.quality].str.lower().replace({"true": "1", "false": "0", "": "0"})
        with suppress(BadInputError):  # flags that are words have no sense that we know
            quality = to_numbers(spelt, name := fields[found.quality].name).to_numpy()
            flux[bad_pixels(name, quality)] = np.nan
    return Pixels(as_lengths(wavelength, fields[found.wavelength].unit), flux, error)


def _unnamed(text: str, layout: Layout) -> Pixels:
    """Wavelength and flux, perhaps after row or order numbers, and then perhaps an error."""
    cells = pd.concat(read_cells(text, layout, range(min(layout.filled, MOST_UNNAMED))))
    place = _wavelength_column(cells)
    following = [other for other in cells if other > place] or [place - 1]
    if following[0] < 0:
        raise BadInputError("has one column, where wavelength and flux are needed")
    wavelength = to_numbers(cells[place], "wavelength").to_numpy()
    flux = to_numbers(cells[following[0]], "flux").to_numpy()
    error = None
    for other in following[1:]:
        with suppress(BadInputError):  # a column of remarks is no fault
            if (error := unnamed_errors(to_numbers(cells[other], "").to_numpy(), flux)) is not None:
                break
    return Pixels(as_lengths(wavelength), flux, error)


def _wavelength_column(cells: pd.DataFrame) -> int:
    """The first that advances through the optical, unless it counts the rows of the next."""
    middle = max(len(cells) // 2 - 500, 0)
    samples: dict[int, Floats] = {}
    for place in list(cells)[:3]:
        with suppress(BadInputError):
            samples[place] = to_numbers(cells[place].iloc[middle : middle + 1000], "").to_numpy()
    likely = [place for place, values in samples.items() if looks_like_wavelengths(values)]
    if len(likely) > 1 and likely[1] < len(cells.columns) - 1:
        counts_rows = np.median(np.diff(samples[likely[0]])) == 1
        likely = likely[1:] if counts_rows else likely
    return likely[0] if likely else 0
