"""Sharper spectra as VIRUS would see them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.core import virus
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.continuum import filled
from fibrecat.core.wavelengths import FWHM_PER_SIGMA

VIRUS_PIXEL, FINEST_PIXEL, LEAST_BLUR = 2.0, 0.05, 2.0  # Å


def blur_to_virus(resolving_power: float | None) -> float:
    """The FWHM in Å that such a spectrum lacks, or 0 if that is little or unknown."""
    lacking = VIRUS.fwhm**2 - (virus.QUOTED_AT / (resolving_power or 1)) ** 2
    return float(np.sqrt(lacking)) if lacking >= LEAST_BLUR**2 else 0.0


def pixel_angstrom(wavelength: Floats) -> float:
    middle = np.searchsorted(wavelength, virus.QUOTED_AT).clip(1, len(wavelength) - 1)
    return max(float(wavelength[middle] - wavelength[middle - 1]), FINEST_PIXEL)


def blurred(wavelength: Floats, flux: Floats, good: Mask, fwhm_angstrom: float) -> Floats:
    sigma_pixels = fwhm_angstrom / FWHM_PER_SIGMA / pixel_angstrom(wavelength)
    smooth = gaussian_filter1d(filled(wavelength, flux, good), sigma_pixels, mode="nearest")
    return np.where(good, smooth, np.nan)
