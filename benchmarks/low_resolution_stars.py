"""Real low-resolution spectra with their labels, as they are and as VIRUS would see them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from astropy.io import fits
from scipy.ndimage import gaussian_filter1d

from benchmarks.harness import DATA
from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.analysis.synthesis.lowres_library import Library
from fibrecat.core import virus
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, FWHM_PER_SIGMA, vacuum_to_air
from fibrecat.ingest.readers.references import read_library, read_precise_labels

FOLDER = DATA / "lowres"
MILES_FWHM, STEP = 2.5, 0.1  # Å
TABLES = {
    "lamost": ("lamost_spectra.fits.gz", "lamost_labels.csv"),
    "m3": ("m3_virus_spectra.fits.gz", None),
}


def miles_library():
    precise = read_precise_labels(FOLDER / "miles_extra.csv")
    return Library(*read_library(FOLDER / "miles.npz"), MILES_FWHM, precise)


@cache
def stars(name):
    """A set's labels, with each row's `spectrum`. Doubtful high-resolution values are left out."""
    if name == "miles":
        library, table = miles_library(), pd.read_csv(FOLDER / "miles_extra.csv")
        about = {"resolving_power": virus.QUOTED_AT / MILES_FWHM, "barycorr": 0.0}
        flux = np.where(library.flux > 0, library.flux, np.nan)
        spectra = [Spectrum("", library.wavelength, row, row / 100, **about) for row in flux]
    else:
        file, labels = TABLES.get(name, (f"independent/{name}.fits.gz", f"independent/{name}.csv"))
        spectra = _spectra(FOLDER / file)
        names = pd.DataFrame({"name": [spectrum.name for spectrum in spectra]})
        table = pd.read_csv(FOLDER / labels) if labels else names
    if "hr_suspect" in table:
        table.loc[table.hr_suspect, ["hr_teff", "hr_logg", "hr_feh", "hr_mgfe", "hr_cfe"]] = np.nan
    return table.assign(spectrum=spectra)


def _spectra(path):
    rows, header = fits.getdata(path, header=True)
    about = {"instrument": header["INSTRUME"], "resolving_power": header["SPEC_RES"], "barycorr": 0}
    spectra = []
    for row in rows:
        used = row["wavelength"] > 0
        wavelength, flux, error = (
            row[k][used].astype(float) for k in ("wavelength", "flux", "flux_err")
        )
        air = vacuum_to_air(wavelength) if header["MEDIUM"] == "vacuum" else wavelength
        bad = np.where(error > 0, 0, np.nan)
        spectra.append(Spectrum(row["name"], air, flux + bad, error + bad, **about))
    return spectra


def as_virus(spectrum, rv=0.0, fwhm=VIRUS.fwhm):
    """The flux on VIRUS's pixels, with lines `fwhm` Å wide and a median of 1."""
    fine, good = np.arange(3400, 5700, STEP), spectrum.good
    flux = np.interp(fine, spectrum.wavelength[good], spectrum.flux[good])
    extra = np.sqrt(max(fwhm**2 - (virus.QUOTED_AT / spectrum.resolving_power) ** 2, 0.01))
    flux = gaussian_filter1d(flux, extra / FWHM_PER_SIGMA / STEP)
    rest = virus.WAVELENGTH / (1 + rv / C_KMS)
    seen = np.interp(rest, spectrum.wavelength, good, 0, 0) > 0.99
    flux = np.where(seen, np.interp(rest, fine, flux), np.nan)
    return flux / np.nanmedian(flux)


def observed(flux, snr, rng, **about):
    """With the noise of a sky and of the star's own photons."""
    error = np.sqrt(0.6 + 0.4 * np.abs(flux)) / snr
    noisy = flux + error * rng.standard_normal(len(flux))
    stated = {"instrument": virus.NAME, "resolving_power": virus.RESOLVING_POWER, "barycorr": 0.0}
    return replace(Spectrum("", virus.WAVELENGTH, noisy, error, **stated), **about)
