"""Spectra that are already extracted: spectrum tables, and LAMOST's, SDSS's and HETDEX's files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.spectrum import Frame, Medium, Resolution
from fibrecat.core.wavelengths import FWHM_PER_SIGMA
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.files import MAX_TABLE_BYTES, is_fits, open_fits, uncompressed
from fibrecat.ingest.readers.hetdex_spectra import recognise_hetdex
from fibrecat.ingest.readers.spectrum_file import (
    Row,
    SpectrumFile,
    column_names,
    modified_julian_date,
    read_rows,
)

MAX_SPECTRA = 2_000_000
HIGH_RESOLVING_POWER = 15_000
LAMOST_RESOLVING_POWER = 1800.0
ARRAY_COLUMNS = ("wavelength", "flux", "flux_err")
ROW_COLUMNS = ("name", "object", "source_id", "ra", "dec", "mjd", "barycorr", "resolving_power")


class UnknownLayoutError(BadInputError):
    """The file is of none of these kinds, and may be a high-resolution spectrum."""


@contextmanager
def open_spectra(path: Path) -> Iterator[SpectrumFile]:
    if not is_fits(path):
        raise UnknownLayoutError("is not FITS. High-resolution text spectra go to `ingest uves`.")
    with uncompressed(path, MAX_TABLE_BYTES) as plain, open_fits(plain) as hdus:
        with parsing("a file of spectra"):
            file = _recognise(path, hdus)
        if len(file) > MAX_SPECTRA:
            raise BadInputError(f"holds more than the limit of {MAX_SPECTRA} spectra")
        yield file


def _recognise(path: Path, hdus: Any) -> SpectrumFile:
    table: Any = next((hdu for hdu in hdus if not hdu.is_image), None)
    if (file := recognise_hetdex(hdus, table)) is not None:
        return file
    if set(ARRAY_COLUMNS) <= column_names(table):
        return _spectrum_table(path, hdus[0].header, table)
    if {"loglam", "flux", "ivar"} <= column_names(table):
        return _sdss(path, hdus[0].header, table.data)
    if headers.text(hdus[0].header, "TELESCOP") == "LAMOST":
        return _lamost(path, hdus[0], table)
    raise UnknownLayoutError(
        "is not a spectrum table (columns wavelength, flux and flux_err), nor a LAMOST, SDSS or "
        "HETDEX file of spectra. Is it for `ingest uves`?"
    )


def _spectrum_table(path: Path, primary_header: Any, table: Any) -> SpectrumFile:
    header = table.header.copy()
    header.extend(primary_header, unique=True)
    if (medium := headers.medium(header)) is None:
        raise BadInputError("has no MEDIUM keyword (air or vacuum), which is worth 83 km/s")
    power = headers.number(header, "SPEC_RES") or 0
    is_high = headers.text(header, "RESCLASS") == "high" or power >= HIGH_RESOLVING_POWER
    common: Row = {
        "instrument": headers.text(header, "INSTRUME") or "unknown",
        "resolving_power": power if power > 0 else None,
        "frame": headers.frame(header) or Frame.UNKNOWN,
        "mjd": headers.mid_exposure(header),
    }
    wavelength, flux, error = (table.data[name] for name in ARRAY_COLUMNS)
    rows = partial(read_rows, table, {name: name for name in ROW_COLUMNS})
    if flux.ndim == 1 and flux.dtype != object:  # one spectrum, a pixel to a row
        wavelength, flux, error = wavelength[None], flux[None], error[None]
        rows = partial(_only_row, path)
    pointing = headers.position(header)
    if len(flux) == 1:  # with more, the header's position is the field's, and no star's
        common["ra"], common["dec"] = pointing
    resolution = Resolution.HIGH if is_high else Resolution.LOW
    return SpectrumFile(
        wavelength,
        flux,
        error,
        rows,
        medium,
        common,
        headers.site(header),
        pointing,
        resolution,
        "RELEASE" in header and "RESCLASS" in header,
    )


def _only_row(path: Path, _: slice) -> list[Row]:
    return [{"name": path.name}]


def _one_spectrum(path: Path, header: Any, arrays: Sequence[Floats], common: Row) -> SpectrumFile:
    """LAMOST and SDSS give inverse variances, on heliocentric vacuum wavelengths."""
    wavelength, flux, ivar = (np.array(array, float).reshape(1, -1) for array in arrays)
    error = np.where(ivar > 0, ivar, np.nan) ** -0.5
    ra, dec = headers.position(header)
    common = common | {"frame": Frame.HELIOCENTRIC, "ra": ra, "dec": dec}
    medium = headers.medium(header) or Medium.VACUUM
    return SpectrumFile(wavelength, flux, error, partial(_only_row, path), medium, common)


def _sdss(path: Path, header: Any, data: Any) -> SpectrumFile:
    wavelength = 10 ** np.array(data["loglam"], float)
    widths = data["wdisp"][(wavelength < 5700) & (data["wdisp"] > 0)]  # σ, in steps of 1e-4 dex
    power = 1e4 / (np.log(10) * FWHM_PER_SIGMA * float(np.median(widths))) if len(widths) else None
    common = {"instrument": "SDSS", "resolving_power": power, "mjd": headers.mid_exposure(header)}
    return _one_spectrum(path, header, (wavelength, data["flux"], data["ivar"]), common)


def _lamost(path: Path, primary: Any, table: Any) -> SpectrumFile:
    header = primary.header
    if primary.data is None:
        arrays = [table.data[name] for name in ("wavelength", "flux", "ivar")]
    else:
        arrays = [headers.wavelength_scale(header, primary.shape[1]), *primary.data[:2]]
    date = headers.date(header)
    common = {
        "instrument": "LAMOST",
        "resolving_power": LAMOST_RESOLVING_POWER,
        "object": headers.text(header, "DESIG"),
        "mjd": date and modified_julian_date(date),
    }
    return _one_spectrum(path, header, arrays, common)
