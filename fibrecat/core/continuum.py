"""The boosted-median continuum (Hawkins et al. 2021, section 2.2)."""

import numpy as np
from scipy.ndimage import percentile_filter

from fibrecat.core.arrays import Floats, Mask

WINDOW_ANGSTROM, PERCENTILE, LOW_COVERAGE = 50.0, 98, 0.5


def well_covered(flux: Floats, coverage: Floats | None) -> Mask:
    return np.isfinite(flux) & (True if coverage is None else coverage >= LOW_COVERAGE)


def filled(wavelength: Floats, flux: Floats, keep: Mask) -> Floats:
    """The flux, interpolated across pixels that are not kept."""
    if not keep.any():
        return np.full(len(flux), np.nan)
    return np.asarray(np.interp(wavelength, wavelength[keep], flux[keep]))


def boosted_median(wavelength: Floats, flux: Floats) -> Floats:
    """A high running percentile of flux that has no gaps."""
    step = (wavelength[-1] - wavelength[0]) / (len(wavelength) - 1)
    return np.asarray(percentile_filter(flux, PERCENTILE, max(3, round(WINDOW_ANGSTROM / step))))
