"""Inputs of any size, made from real spectra."""

import numpy as np
import pandas as pd
from astropy.io import fits
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d

from benchmarks.harness import DATA
from fibrecat.core import virus
from fibrecat.core.wavelengths import C_KMS
from fibrecat.ingest.readers.spectra import read_spectrum

LOW, HIGH, STARS = 120_571, 6_941, 98_736
SPANS = {
    "ra": (0, 30),
    "dec": (18, 22),
    "parallax": (0.1, 2),
    "parallax_error": (0.02, 0.2),
    "pmra": (-30, 30),
    "pmdec": (-30, 30),
    "phot_g_mean_mag": (15, 20),
    "bp_rp": (0.5, 2),
}


def write_spectrum_table(path, count, seed, stars=None):
    """MILES stars as VIRUS would see them, at S/N 3 to 100. `stars` has their ids and positions."""
    rng, labels = np.random.default_rng(seed), pd.read_csv(DATA / "lowres/miles.csv")
    with np.load(DATA / "lowres/miles.npz") as miles:
        wavelength, library = miles["wave"], gaussian_filter1d(miles["flux"], 2.3, axis=1)
    usable = np.flatnonzero(labels.teff.between(4000, 7000) & (library[:, 100:] > 0).all(axis=1))
    rows, rv = rng.choice(usable, count), rng.normal(0, 80, count)
    arrays = [(name, "f4", len(virus.WAVELENGTH)) for name in ("wavelength", "flux", "flux_err")]
    about = [("name", "S16"), ("source_id", "i8"), ("ra", "f8"), ("dec", "f8")]
    table = np.zeros(count, about[: 1 if stars is None else 4] + arrays)
    for i, snr in enumerate(np.exp(rng.uniform(np.log(3), np.log(100), count))):
        flux = np.interp(virus.WAVELENGTH / (1 + rv[i] / C_KMS), wavelength, library[rows[i]])
        flux /= np.median(flux)
        table["flux_err"][i] = error = np.sqrt(0.6 + 0.4 * np.abs(flux)) / snr
        table["flux"][i] = rng.normal(flux, error)
    table["name"], table["wavelength"] = [f"{seed}-{i}" for i in range(count)], virus.WAVELENGTH
    for name in () if stars is None else ("source_id", "ra", "dec"):
        table[name] = stars[name]
    cards = {"MEDIUM": "air", "SPECSYS": "BARYCENT", "INSTRUME": "VIRUS", "SPEC_RES": 800}
    fits.BinTableHDU(table, fits.Header(cards)).writeto(path)
    return labels.iloc[rows][["teff", "logg", "feh"]].assign(rv=rv, name=table["name"].astype(str))


def write_flames_spectra(folder, count, with_errors=False):
    """Benchmark stars at R = 47,000 and S/N 17 to 180: 1-D images, or tables that have errors."""
    rng, wavelength = np.random.default_rng(0), np.arange(4780, 6810, 0.0232)
    spectra = map(read_spectrum, sorted(DATA.glob("uves/benchmark_text/*.gz")))
    library = [gaussian_filter1d(np.interp(wavelength, s.wavelength, s.flux), 1.6) for s in spectra]
    folder.mkdir()
    for i in range(count):
        flux = library[i % len(library)]
        deviates, error = rng.standard_normal(len(flux)), np.abs(flux) ** 0.5 / rng.uniform(17, 180)
        noisy, factor = (flux + error * deviates).astype("f4"), 1 + rng.normal(0, 60) / C_KMS
        cards = {"SPEC_RES": 47_000, "SPECSYS": "HELIOCEN", "INSTRUME": "UVES"}
        if with_errors:
            columns = {"WAVE": wavelength * factor, "FLUX": noisy, "ERR": error.astype("f4")}
            table = fits.BinTableHDU(Table({name: [row] for name, row in columns.items()}))
            hdus = [fits.PrimaryHDU(header=fits.Header(cards)), table]
        else:
            cards |= {"CRVAL1": wavelength[0] * factor, "CDELT1": 0.0232 * factor}
            hdus = [fits.PrimaryHDU(noisy, fits.Header(cards))]
        fits.HDUList(hdus).writeto(folder / f"{i}.fits")


def write_inputs(folder, fraction, with_errors=False):
    """A survey of this fraction of the papers' size."""
    rng, stars, low = np.random.default_rng(0), int(STARS * fraction), int(LOW * fraction)
    gaia = pd.DataFrame({name: rng.uniform(*span, 10 * stars) for name, span in SPANS.items()})
    gaia.insert(0, "source_id", gaia.index + 1)
    gaia.to_csv(folder / "gaia.csv", index=False)
    gaia[: stars // 10].to_csv(folder / "targets.csv", index=False)
    truth = write_spectrum_table(folder / "low.fits", low, 0, gaia.iloc[np.arange(low) % stars])
    truth[::10].to_csv(folder / "labels.csv", index=False)
    write_flames_spectra(folder / "uves", int(HIGH * fraction), with_errors)
