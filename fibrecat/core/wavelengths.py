"""Wavelength scales. Everything inside fibrecat is in ångström, in air."""

import numpy as np

from fibrecat.core.arrays import Floats

C_KMS = 299792.458
FWHM_PER_SIGMA = 2.354820045
SHORTEST_IN_AIR = 2000.0  # Å; the formula for the index has poles below this


def vacuum_to_air(wavelength: Floats) -> Floats:
    """The IAU's standard air (Morton 2000), whose index is held where air stops passing light."""
    s2 = (1e4 / np.maximum(wavelength, SHORTEST_IN_AIR)) ** 2
    index = 1.0000834254 + 0.02406147 / (130 - s2) + 0.00015998 / (38.9 - s2)
    return np.asarray(wavelength / index)


def velocity_grid(first: float, last: float, step_kms: float) -> Floats:
    """Wavelengths at equal steps of velocity. Grids of one step share their points."""
    step = step_kms / C_KMS
    return np.exp(np.arange(np.ceil(np.log(first) / step), np.log(last) / step) * step)


def add_velocities(first: float, second: float) -> float:
    """Doppler factors multiply (Wright & Eastman 2014, equation 10)."""
    return first + second + first * second / C_KMS


def resolution_sigma_kms(resolving_power: float) -> float:
    """Width of the Gaussian line-spread function at this resolving power."""
    return C_KMS / resolving_power / FWHM_PER_SIGMA
