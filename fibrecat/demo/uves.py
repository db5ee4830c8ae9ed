"""Simulated UVES files, with spectra from the shipped model."""

from pathlib import Path

import erfa
import numpy as np
from astropy.io import fits

from fibrecat.analysis.star import Star, macroturbulence
from fibrecat.analysis.uves import model as high
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.core.wavelengths import C_KMS, resolution_sigma_kms
from fibrecat.ingest.barycentric import Site, barycentric_velocity

PARANAL = Site(-24.6272, -70.4048, 2648.0)
RESOLVING_POWER = 47_000


def write_uves(
    path: Path, star: Star, rv: float, snr: float, rng: np.random.Generator, vsini: float = 2.0
) -> None:
    """In ESO's Phase 3 format. The model, and so the file, has lines only in the segments."""
    hour_angle, dec, mjd = rng.uniform(-15, 15), rng.uniform(-70, 10), rng.uniform(56000, 58000)
    ra = (np.degrees(erfa.gmst82(erfa.DJM0, mjd)) + PARANAL.longitude - hour_angle) % 360
    model = high.load_model()
    vmac = macroturbulence(star.teff, star.logg)
    sigma = resolution_sigma_kms(RESOLVING_POWER)
    lines = broaden(model.flux(np.array(star.labels)), sigma, vmac, vsini)
    wavelength = np.arange(4770, 6830, 0.02)
    rest = wavelength * (1 + barycentric_velocity(ra, dec, mjd, PARANAL) / C_KMS) / (1 + rv / C_KMS)
    grid = model.segments.wavelength
    inside = np.abs(grid.take(np.searchsorted(grid, rest), mode="clip") - rest) < 0.05
    flux = np.where(inside, np.interp(rest, grid, lines), 1.0) * 1000 * (wavelength / 5800)
    error = np.sqrt(flux * 1000) / snr
    arrays = {"WAVE": wavelength, "FLUX": rng.normal(flux, error), "ERR": error}
    columns = [
        fits.Column(n, f"{len(a)}{'D' if n == 'WAVE' else 'E'}", array=a[None])
        for n, a in arrays.items()
    ]
    cards = {"OBJECT": path.stem, "INSTRUME": "UVES", "RA": ra, "DEC": dec, "MJD-OBS": mjd}
    cards |= {"SPECSYS": "TOPOCENT", "MEDIUM": "air", "SPEC_RES": RESOLVING_POWER}
    cards |= {"OBSGEO-B": PARANAL.latitude, "OBSGEO-L": PARANAL.longitude}
    primary = fits.PrimaryHDU(header=fits.Header(cards))
    fits.HDUList([primary, fits.BinTableHDU.from_columns(columns, name="SPECTRUM")]).writeto(path)
