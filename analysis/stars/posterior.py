"""Distance, extinction and mass, as a sum over the cells of the isochrones.

Within a cell, extinction and distance are integrated in closed form, for both are near Gaussian.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from fibrecat.core.arrays import Floats

# How far real stars lie from their cell, by the models' errors and the cell's size.
TEFF_SCATTER, LOGG_SCATTER, MAGNITUDE_SCATTER, COLOUR_SCATTER = 50.0, 0.05, 0.1, 0.025
METALS_SCATTER = 0.15
A_G_PER_EBV, A_G_PER_COLOUR = 2.74, 2.05  # Casagrande & VandenBerg (2018)
DUST_HEIGHT_KPC, MOST_MAG_PER_KPC = 0.125, 1.0
SUN_KPC = 8.2
PER_MAGNITUDE = 0.2 * math.log(10)  # the relative change of a distance
FAR_CHI2 = 36.0
MOMENTS = ("log_distance", "a_g", "mass", "teff", "logg")


class Evidence(NamedTuple):
    """NaN is unknown. Parallaxes are in mas, and Galactic angles in radians."""

    teff: float
    teff_err: float
    logg: float
    logg_err: float
    metals: float
    metals_err: float
    magnitude: float
    colour: float
    parallax: float
    parallax_err: float
    longitude: float
    latitude: float
    reddening: float
    reddening_err: float


@njit(cache=True)
def posterior(star: Evidence, cells: Floats) -> tuple[Floats, Floats, float]:
    """The means and deviations of `MOMENTS`, with distance in kpc, and the least χ² of any cell."""
    teff_err, logg_err = (
        math.hypot(star.teff_err, TEFF_SCATTER),
        math.hypot(star.logg_err, LOGG_SCATTER),
    )
    metals_err, reach = math.hypot(star.metals_err, METALS_SCATTER), math.sqrt(FAR_CHI2) * teff_err
    shares, sine = _populations(star.metals), abs(math.sin(star.latitude))
    inwards = math.cos(star.latitude) * math.cos(star.longitude)
    total, least, sums, squares = 0.0, np.inf, np.zeros(5), np.zeros(5)
    first = np.searchsorted(cells[:, 0], star.teff - reach)
    for i in range(first, np.searchsorted(cells[:, 0], star.teff + reach)):
        chi2 = ((cells[i, 0] - star.teff) / teff_err) ** 2
        chi2 += ((cells[i, 1] - star.metals) / metals_err) ** 2
        chi2 += ((cells[i, 2] - star.logg) / logg_err) ** 2
        if chi2 > FAR_CHI2 * 0.6:
            continue
        weight, undimmed = (
            cells[i, 6],
            100 * math.exp(PER_MAGNITUDE * (cells[i, 3] - star.magnitude)),
        )
        a_g, a_variance = _expected_extinction(star, 1 / undimmed, sine)
        if not math.isnan(star.colour):
            excess = A_G_PER_COLOUR * (star.colour - cells[i, 4])
            noise = (A_G_PER_COLOUR * COLOUR_SCATTER * max(1.0, cells[i, 4])) ** 2
            a_g, a_variance, misfit, spread = _joined(a_g, a_variance, excess, noise)
            a_g, chi2, weight = max(a_g, 0.0), chi2 + misfit, weight / spread
        parallax = undimmed * math.exp(PER_MAGNITUDE * a_g)
        variance = (PER_MAGNITUDE * parallax) ** 2 * (MAGNITUDE_SCATTER**2 + a_variance)
        if not math.isnan(star.parallax):
            parallax, variance, misfit, spread = _joined(
                parallax, variance, star.parallax, star.parallax_err**2
            )
            chi2, weight = chi2 + misfit, weight / spread
        if chi2 > FAR_CHI2 or parallax <= 0:
            continue
        kpc, least = 1 / parallax, min(least, chi2)
        weight *= math.exp(-chi2 / 2) * kpc**3 * _density(kpc, sine, inwards, shares)
        total += weight
        for k, value in enumerate((math.log(kpc), a_g, cells[i, 5], cells[i, 0], cells[i, 2])):
            sums[k] += weight * value
            squares[k] += weight * value**2
        squares[0] += weight * variance * kpc**2
        squares[1] += weight * a_variance
    if total == 0:
        return sums, squares, np.inf
    return sums / total, np.sqrt(np.abs(squares / total - (sums / total) ** 2)), least


@njit(cache=True)
def _joined(
    expected: float, variance: float, seen: float, noise: float
) -> tuple[float, float, float, float]:
    """The product of two Gaussians: its mean and variance, and their χ² and joint width."""
    both = variance + noise
    gain, gap = variance / both, seen - expected
    return expected + gain * gap, gain * noise, gap**2 / both, math.sqrt(both)


@njit(cache=True)
def _expected_extinction(star: Evidence, kpc: float, sine: float) -> tuple[float, float]:
    """With its variance. The dust is a thin layer, and is known well only beyond it."""
    in_front = 1 - math.exp(-kpc * sine / DUST_HEIGHT_KPC)
    column = A_G_PER_EBV * star.reddening
    a_g = min(column * in_front, MOST_MAG_PER_KPC * kpc + column * in_front**8)
    patchiness = star.reddening_err / max(star.reddening, 0.01) + 0.15 + 0.85 * (1 - in_front)
    return a_g, (patchiness * a_g) ** 2 + 0.02**2


@njit(cache=True)
def _populations(metals: float) -> tuple[float, float, float]:
    """How common this metallicity is near the Sun, in the thin disc, thick disc and halo."""
    thin = math.exp(-0.5 * ((metals + 0.05) / 0.25) ** 2) / 0.25
    thick = 0.04 * math.exp(-0.5 * ((metals + 0.4) / 0.35) ** 2) / 0.35
    return thin, thick, 0.002 * math.exp(-0.5 * ((metals + 1.3) / 0.6) ** 2) / 0.6


@njit(cache=True)
def _density(kpc: float, sine: float, inwards: float, shares: tuple[float, float, float]) -> float:
    """With scales in kpc like those of Bland-Hawthorn & Gerhard (2016)."""
    height = kpc * sine
    radius2 = max(SUN_KPC**2 + kpc**2 - 2 * SUN_KPC * kpc * inwards, 1.0 + height**2)
    outwards = math.sqrt(radius2 - height**2) - SUN_KPC
    thin = shares[0] * math.exp(-height / 0.3 - outwards / 2.6)
    thick = shares[1] * math.exp(-height / 0.9 - outwards / 2.0)
    return float(thin + thick + shares[2] * (radius2 / SUN_KPC**2) ** -1.6)
