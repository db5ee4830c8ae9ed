"""Finding the wavelength, flux and error in a file that holds one spectrum."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.files import MAX_SPECTRUM_BYTES, is_fits, open_fits, uncompressed
from fibrecat.ingest.readers.pixels import MAX_PIXELS

# Column names, as patterns, in order of preference. ESO's FLUX_REDUCED has no response curve's
# ripples in it.
WAVELENGTH = ("(air|vac|vacuum|obs)?(wave|lambda).*", "wl|wvl|lam|angstroms?|nm")
FLUX = ("fluxreduced", "flux", "(norm[a-z]*)?(flux|intensity|counts)(?!.*(err|sig|unc|var)).*")
ERROR = ("errreduced", "err", "(flux)?(err|sig|unc|noise).*|eflux", "(flux|final)?ivar")


@dataclass(frozen=True)
class RawSpectrum:
    """As the file has it. `header` holds FITS keywords."""

    wavelength: Floats
    flux: Floats
    error: Floats | None
    header: Any


def read_raw_spectrum(path: Path) -> RawSpectrum:
    with uncompressed(path, MAX_SPECTRUM_BYTES) as plain:
        if not is_fits(plain):
            return _from_text(plain)
        with open_fits(plain) as hdus, parsing("a FITS spectrum"):
            return _from_fits(hdus)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _find(keys: Sequence[str], patterns: Sequence[str]) -> int | None:
    hits = (i for pattern in patterns for i, key in enumerate(keys) if re.fullmatch(pattern, key))
    return next(hits, None)


def _as_error(values: Floats, key: str) -> Floats:
    values = np.array(values, float).ravel()
    return np.where(values > 0, values, np.nan) ** -0.5 if key.endswith("ivar") else values


def _from_fits(hdus: Any) -> RawSpectrum:
    header = hdus[0].header.copy()
    if "Fibinfo" in hdus:  # Gaia-ESO's header points at the field's centre, not at the star
        header.update({key: hdus["Fibinfo"].data[key][0] for key in ("RA", "DEC", "CNAME")})
    for hdu in hdus:
        if hdu.data is None:
            continue
        header.extend(hdu.header, unique=True)
        if hdu.is_image:
            return _from_image(hdu, hdus, header)
        if spectrum := _from_table(hdu, header):
            return spectrum
    raise BadInputError("holds no 1-D image, and no table with wavelength and flux columns")


def _from_image(image: Any, hdus: Any, header: Any) -> RawSpectrum:
    flux = np.array(image.data, float).squeeze()
    if flux.ndim != 1:
        raise BadInputError(f"holds an image of shape {flux.shape}, not one spectrum")
    keys = [_key(hdu.name) for hdu in hdus]
    e = _find(keys, ERROR)
    error = None if e is None else _as_error(hdus[e].data, keys[e])
    return RawSpectrum(headers.wavelength_scale(image.header, len(flux)), flux, error, header)


def _from_table(table: Any, header: Any) -> RawSpectrum | None:
    keys = [_key(name) for name in table.columns.names]
    w, f, e = (_find(keys, names) for names in (WAVELENGTH, FLUX, ERROR))
    if w is None or f is None:
        return None
    if table.data.field(f).squeeze().ndim > 1:
        raise BadInputError("holds many spectra. Is it for `ingest spectra`?")
    wavelength, flux = (np.array(table.data.field(i), float).ravel() for i in (w, f))
    error = None if e is None else _as_error(table.data.field(e), keys[e])
    return RawSpectrum(wavelength, flux, error, header)


def _from_text(path: Path) -> RawSpectrum:
    import pandas as pd

    from fibrecat.ingest.readers.delimited import find_layout, read_cells, read_text
    from fibrecat.ingest.readers.numbers import to_numbers

    text = read_text(path, MAX_PIXELS)
    layout = find_layout(text, lambda key: _find([key], WAVELENGTH) is not None)
    if layout.width < 2:
        raise BadInputError("has one column, where wavelength and flux are needed")
    keys = [_key(name) for name in layout.names]
    w, f, e = (_find(keys, names) for names in (WAVELENGTH, FLUX, ERROR))
    if w is None or f is None or len(keys) > layout.width + 1:
        keys, (w, f, e) = [""] * 3, (0, 1, 2 if layout.width > 2 else None)
    cells = pd.concat(read_cells(text, layout, {w, f, f if e is None else e}))
    wavelength = to_numbers(cells[w], "wavelength").to_numpy()
    flux = to_numbers(cells[f], "flux").to_numpy()
    error = None if e is None else _as_error(to_numbers(cells[e], "error").to_numpy(), keys[e])
    if error is not None and not any(keys) and np.nanmedian(error) >= 0.9 * np.nanmedian(flux):
        error = None  # an unnamed third column as large as the flux is a continuum or a model
    medium = re.search("air|vac", keys[w])
    return RawSpectrum(wavelength, flux, error, {"MEDIUM": medium and medium[0]})
