"""Adding up a star's visits with one instrument."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Frame, Spectrum
from fibrecat.core.wavelengths import C_KMS

CONTINUUM_PARTS = 5  # a visit's continuum is its running mean over this share of the range
FAINTEST = 0.1  # of the median, below which a continuum is mostly noise


def coadd(spectra: Sequence[Spectrum], corrections_kms: Sequence[float]) -> Spectrum:
    """Each is moved by its correction, and its continuum is brought to the mean of them all.

    A pixel goes whole to the nearest one of the first spectrum, whose wavelength becomes their
    weighted mean. Nothing is interpolated, so the noise stays independent.
    """
    moved = [s.wavelength * (1 + v / C_KMS) for s, v in zip(spectra, corrections_kms, strict=True)]
    grid = moved[0]
    binned = np.array([_binned(*pair, grid) for pair in zip(spectra, moved, strict=True)])
    weight, light, place = binned.transpose(1, 0, 2)
    width = max(len(grid) // CONTINUUM_PARTS, 1)
    smooth_light, smooth_weight = uniform_filter1d([light, weight], width, mode="constant")
    is_seen = smooth_weight > 1e-9 * weight.max(axis=1, keepdims=True)
    continuum = np.where(is_seen, smooth_light / np.where(is_seen, smooth_weight, 1), 0)
    level = np.abs(light.sum(axis=1) / weight.sum(axis=1))[:, None]
    continuum = np.maximum(continuum, FAINTEST * level)
    trust = is_seen * weight.sum(axis=1, keepdims=True) * level**2
    shape = (trust * continuum / level).sum(axis=0) / np.maximum(trust.sum(axis=0), 1e-300)
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = continuum / (shape * level[0])
        total = (weight * gain**2).sum(axis=0)
        flux, error = (light * gain).sum(axis=0) / total, total**-0.5
        wavelength = (place * gain**2).sum(axis=0) / total
    good = total > 0
    return replace(
        spectra[0],
        wavelength=np.where(good, wavelength, grid),
        flux=np.where(good, flux, np.nan),
        flux_err=np.where(good, error, np.nan),
        coverage=None,
        continuum=None,
        frame=Frame.BARYCENTRIC,
        barycorr=0.0,
        mjd=None,
        shot_id=None,
    )


def _binned(spectrum: Spectrum, wavelength: Floats, grid: Floats) -> list[Floats]:
    """Sums of weight, and of weight times flux and wavelength, on each pixel of the grid."""
    places = np.interp(wavelength, grid, np.arange(len(grid)), np.nan, np.nan)
    used = spectrum.good & np.isfinite(places)
    weight, nearest = spectrum.flux_err[used].astype(float) ** -2, np.rint(places[used]).astype(int)
    values = 1, spectrum.flux[used], wavelength[used]
    return [np.bincount(nearest, weight * value, len(grid)).astype(float) for value in values]
