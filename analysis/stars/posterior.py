"""Distance, extinction and mass, as a sum over the cells of the isochrones.

Within a cell, extinction and distance are integrated in closed form, for both are near Gaussian.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from fibrecat.analysis.stars.galaxy import Galaxy
from fibrecat.core.arrays import Floats, Ints

# How far real stars lie from their cell, by the models' errors and the cell's size.
TEFF_SCATTER, LOGG_SCATTER, MAGNITUDE_SCATTER, COLOUR_SCATTER = 50.0, 0.05, 0.1, 0.025
METALS_SCATTER = 0.12
A_G_PER_EBV, A_G_PER_COLOUR = 2.74, 2.05  # Casagrande & VandenBerg (2018)
DUST_HEIGHT_KPC, CLEAR_BUBBLE_KPC, MOST_MAG_PER_KPC, LEAST_A_G_ERROR = 0.125, 0.06, 1.0, 0.02
SUN_KPC = 8.2
PER_MAGNITUDE = 0.2 * math.log(10)  # the relative change of a distance
# Cells beyond these are left out: by the spectra alone, and with Gaia.
FAR_SPECTRA_CHI2, FAR_CHI2 = 20.0, 30.0
MOMENTS = ("log_kpc", "a_g", "mass", "teff", "logg")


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
    colour_err: float
    parallax: float
    parallax_err: float
    longitude: float
    latitude: float
    reddening: float
    reddening_err: float


class Posterior(NamedTuple):
    """The means and deviations of `MOMENTS`, and the least χ² of any cell."""

    means: dict[str, float]
    deviations: dict[str, float]
    chi2: float


class _Sight(NamedTuple):
    """A line of sight, and how common its star's metallicity is in each part of the Galaxy."""

    upwards: float
    inwards: float
    thin: float
    thick: float
    halo: float


class _Weighed(NamedTuple):
    """One cell, as the star."""

    weight: float
    chi2: float
    log_kpc: float
    log_kpc_variance: float
    a_g: float
    a_g_variance: float


_RULED_OUT = _Weighed(0.0, math.inf, 0.0, 0.0, 0.0, 0.0)


def posteriors(stars: Sequence[Evidence], galaxy: Galaxy) -> list[Posterior]:
    records = np.array(stars, [(name, float) for name in Evidence._fields])
    means, deviations, chi2 = (a.tolist() for a in _sums(records, galaxy.cells, galaxy.starts))
    return [
        Posterior(dict(zip(MOMENTS, m, strict=True)), dict(zip(MOMENTS, d, strict=True)), least)
        for m, d, least in zip(means, deviations, chi2, strict=True)
    ]


@njit(cache=True, error_model="numpy")
def _sums(stars: Any, cells: Any, starts: Ints) -> tuple[Floats, Floats, Floats]:
    sums, squares = np.zeros((2, len(stars), len(MOMENTS)))
    totals, least = np.zeros((len(stars), 1)), np.full(len(stars), np.inf)
    nearby = np.empty(len(cells), np.int64)
    misfits = np.empty(len(cells))
    for i, star in enumerate(stars):
        sight = _sight(star)
        for j in range(_find_nearby(star, cells, starts, nearby, misfits)):
            cell = cells[nearby[j]]
            it = _weigh(star, sight, cell, misfits[j])
            least[i], totals[i, 0] = min(least[i], it.chi2), totals[i, 0] + it.weight
            for k, value in enumerate((it.log_kpc, it.a_g, cell.mass, cell.teff, cell.logg)):
                sums[i, k] += it.weight * value
                squares[i, k] += it.weight * value**2
            squares[i, 0] += it.weight * it.log_kpc_variance
            squares[i, 1] += it.weight * it.a_g_variance
    return sums / totals, np.sqrt(np.abs(squares / totals - (sums / totals) ** 2)), least


@njit(cache=True, error_model="numpy")
def _find_nearby(star: Any, cells: Any, starts: Ints, nearby: Ints, misfits: Floats) -> int:
    """Lists the cells that the spectra allow, with their χ², and says how many they are."""
    teff_err = math.hypot(star.teff_err, TEFF_SCATTER)
    per_teff, per_logg = 1 / teff_err, 1 / math.hypot(star.logg_err, LOGG_SCATTER)
    metals_err, count = math.hypot(star.metals_err, METALS_SCATTER), 0
    metals = min(max(star.metals, cells[0].metals), cells[-1].metals)
    for k in range(len(starts) - 1):
        first, last = starts[k], starts[k + 1]
        of_metals = ((cells[first].metals - metals) / metals_err) ** 2
        if of_metals < FAR_SPECTRA_CHI2:
            reach = math.sqrt(FAR_SPECTRA_CHI2 - of_metals) * teff_err
            teffs = cells["teff"][first:last]
            coolest = first + np.searchsorted(teffs, star.teff - reach)
            for j in range(coolest, first + np.searchsorted(teffs, star.teff + reach)):
                chi2 = of_metals + ((cells[j].teff - star.teff) * per_teff) ** 2
                chi2 += ((cells[j].logg - star.logg) * per_logg) ** 2
                nearby[count], misfits[count] = j, chi2
                count += chi2 < FAR_SPECTRA_CHI2
    return count


@njit(cache=True, error_model="numpy", inline="always")
def _weigh(star: Any, sight: _Sight, cell: Any, chi2: float) -> _Weighed:
    """Add the evidence of colour and parallax to the spectra's `chi2`, and then the priors."""
    undimmed = 100 * math.exp(PER_MAGNITUDE * (cell.magnitude - star.magnitude))
    a_g, a_variance = _expected_extinction(star, 1 / undimmed, sight.upwards)
    width2 = 1.0
    if not math.isnan(star.colour):
        excess = A_G_PER_COLOUR * (star.colour - cell.colour)
        noise = A_G_PER_COLOUR**2 * (
            star.colour_err**2 + (COLOUR_SCATTER * max(1.0, cell.colour)) ** 2
        )
        a_g, a_variance, misfit, both = _joined(a_g, a_variance, excess, noise)
        a_g, chi2, width2 = max(a_g, 0.0), chi2 + misfit, width2 * both
    if chi2 > FAR_CHI2:
        return _RULED_OUT
    parallax = undimmed * math.exp(PER_MAGNITUDE * a_g)
    variance = (PER_MAGNITUDE * parallax) ** 2 * (MAGNITUDE_SCATTER**2 + a_variance)
    if not math.isnan(star.parallax):
        noise = star.parallax_err**2
        parallax, variance, misfit, both = _joined(parallax, variance, star.parallax, noise)
        chi2, width2 = chi2 + misfit, width2 * both
    if chi2 > FAR_CHI2 or parallax <= 0:
        return _RULED_OUT
    kpc = 1 / parallax
    weight = cell.weight * math.exp(-chi2 / 2) / math.sqrt(width2) * kpc**3 * _density(kpc, sight)
    return _Weighed(weight, chi2, math.log(kpc), variance * kpc**2, a_g, a_variance)


@njit(cache=True, error_model="numpy", inline="always")
def _joined(
    expected: float, variance: float, seen: float, noise: float
) -> tuple[float, float, float, float]:
    """The product of two Gaussians: its mean and variance, and their χ² and joint variance."""
    both = variance + noise
    gain, gap = variance / both, seen - expected
    return expected + gain * gap, gain * noise, gap**2 / both, both


@njit(cache=True, error_model="numpy", inline="always")
def _expected_extinction(star: Any, kpc: float, upwards: float) -> tuple[float, float]:
    """With its variance. The dust is a thin layer, and is known well only beyond it."""
    path = max(kpc - CLEAR_BUBBLE_KPC, 0.0)
    in_front = 1 - math.exp(-path * upwards / DUST_HEIGHT_KPC)
    column = A_G_PER_EBV * star.reddening
    a_g = min(column * in_front, MOST_MAG_PER_KPC * path + column * in_front**8)
    patchiness = star.reddening_err / max(star.reddening, 0.01) + 0.15 + 0.85 * (1 - in_front)
    return a_g, (patchiness * a_g) ** 2 + LEAST_A_G_ERROR**2


@njit(cache=True)
def _sight(star: Any) -> _Sight:
    """Each part has its share of the stars near the Sun, and a Gaussian of metallicities."""
    return _Sight(
        abs(math.sin(star.latitude)),
        math.cos(star.latitude) * math.cos(star.longitude),
        math.exp(-0.5 * ((star.metals + 0.05) / 0.25) ** 2) / 0.25,
        0.04 * math.exp(-0.5 * ((star.metals + 0.4) / 0.35) ** 2) / 0.35,
        0.002 * math.exp(-0.5 * ((star.metals + 1.3) / 0.6) ** 2) / 0.6,
    )


@njit(cache=True, error_model="numpy", inline="always")
def _density(kpc: float, sight: _Sight) -> float:
    """Of stars, with scales in kpc like those of Bland-Hawthorn & Gerhard (2016)."""
    height = kpc * sight.upwards
    radius2 = max(SUN_KPC**2 + kpc**2 - 2 * SUN_KPC * kpc * sight.inwards, 1.0 + height**2)
    outwards = math.sqrt(radius2 - height**2) - SUN_KPC
    thin = sight.thin * math.exp(-height / 0.3 - outwards / 2.6)
    thick = sight.thick * math.exp(-height / 0.9 - outwards / 2.0)
    return thin + thick + sight.halo * SUN_KPC**3 / (radius2 * math.sqrt(radius2))
