"""Small spectra, and the files that people keep them in."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from fibrecat.ingest.readers.spectra import Stated, open_file

WAVELENGTH = 5000 + 0.02 * np.arange(3000)
_LINES = np.exp(-(((WAVELENGTH[:, None] - np.arange(5003, 5060, 5)) / 0.08) ** 2)).sum(axis=1)
ERROR = np.sqrt(4e4 * (1 - 0.6 * _LINES))
FLUX = np.random.default_rng(0).normal(ERROR**2, ERROR)
LINEAR = {"CRVAL1": 5000.0, "CDELT1": 0.02, "CRPIX1": 1}
BARYCENTRIC = {"SPECSYS": "BARYCENT"}


def in_vacuum(air):
    """The inverse of the IAU's conversion, as VALD has it (N. Piskunov)."""
    s2 = (1e4 / air) ** 2
    return air * (1 + 8.336624e-5 + 2.408927e-2 / (130.10659 - s2) + 1.599741e-4 / (38.92569 - s2))


def header(cards):
    made = fits.Header()
    for key, value in (cards or {}).items():
        if value is not None:
            made[f"HIERARCH {key}" if len(key) > 8 else key] = value
    return made


def write_fits(path, primary=None, cards=None, *extensions):
    """An extension is a table's columns, a name and an array, or an HDU."""
    hdus = [fits.PrimaryHDU(primary, header(cards))]
    for extension in extensions:
        if isinstance(extension, tuple):
            hdus.append(fits.ImageHDU(extension[1], name=extension[0]))
        elif isinstance(extension, dict):
            hdus.append(fits.table_to_hdu(Table(extension)))
        else:
            hdus.append(extension)
    fits.HDUList(hdus).writeto(path, overwrite=True)
    return path


def read_all(path, **stated):
    """The spectra, and the notes as one text."""
    with open_file(path, Stated(**stated)) as file:
        spectra = [spectrum for batch in file.batches(pytest.fail) for spectrum in batch]
        return spectra, " ".join(file.notes)


def read_one(path, **stated):
    (spectrum,), _ = read_all(path, **stated)
    return spectrum


def assert_pixels(spectrum, wavelength=WAVELENGTH, flux=FLUX, error=None):
    np.testing.assert_allclose(spectrum.wavelength, wavelength, atol=1e-3)
    np.testing.assert_allclose(spectrum.flux, flux, rtol=1e-5)
    if error is not None:
        np.testing.assert_allclose(spectrum.flux_err, error, rtol=1e-4)
