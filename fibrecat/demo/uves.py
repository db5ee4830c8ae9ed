"""Simulated UVES files, with spectra from the shipped model."""

from dataclasses import replace
from pathlib import Path

import erfa
import numpy as np
from astropy.io import fits

from fibrecat.analysis.star import Star, macroturbulence
from fibrecat.analysis.uves import model as high
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.segments import STEP_KMS
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS, resolution_sigma_kms, velocity_grid
from fibrecat.ingest.barycentric import Site, barycentric_velocity

PARANAL = Site(-24.6272, -70.4048, 2648.0)
RESOLVING_POWER = 47_000
SKY_DEGREES_A_DAY = 360.9856


def model_spectrum(star: Star) -> tuple[Floats, Floats]:
    """Wavelength and unbroadened, normalised flux, with lines only where the model has them."""
    model, labels = high.load_model(), np.array(star.labels)
    lines, windows = model.profiles.at(labels), model.profiles.wavelength
    modelled = np.append(windows, model.wavelength)
    grid = velocity_grid(float(modelled.min()), float(modelled.max()) + 1, STEP_KMS)
    in_windows, in_segments = (np.searchsorted(grid, w - 0.01) for w in (windows, model.wavelength))
    usual, own = replace(star, others=()).with_usual_lithium().mixture, dict(star.others)
    excess = np.array(
        [own[x] - usual.get(x, 0) if x in own else 0 for x in model.profiles.elements]
    )
    as_labelled, changed = (lines.blends - lines.depths(dex) for dex in (0 * excess, excess))
    flux = np.ones(len(grid))
    flux[in_windows] = as_labelled
    flux[in_segments] = model.flux(labels)
    np.multiply.at(flux, in_windows, changed / as_labelled)
    return grid, flux


def write_uves(
    path: Path,
    star: Star,
    rv: float,
    snr: float,
    rng: np.random.Generator,
    vsini: float = 2.0,
    position: tuple[float, float] | None = None,
) -> None:
    """In ESO's Phase 3 format. The star is near the meridian, at `position` or anywhere."""
    hour_angle, dec, mjd = rng.uniform(-15, 15), rng.uniform(-70, 10), rng.uniform(56000, 58000)
    ra = (np.degrees(erfa.gmst82(erfa.DJM0, mjd)) + PARANAL.longitude - hour_angle) % 360
    if position:
        mjd += (position[0] - ra) % 360 / SKY_DEGREES_A_DAY
        ra, dec = position
    grid, sharp = model_spectrum(star)
    vmac = macroturbulence(star.teff, star.logg)
    sigma = resolution_sigma_kms(RESOLVING_POWER)
    lines = broaden(sharp, sigma, vmac, vsini)
    wavelength = np.arange(4770, 6830, 0.02)
    rest = wavelength * (1 + barycentric_velocity(ra, dec, mjd, PARANAL) / C_KMS) / (1 + rv / C_KMS)
    flux = np.interp(rest, grid, lines, left=1, right=1) * 1000 * (wavelength / 5800)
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
