"""A second solution, in which Gaia's parallax helps to set the surface gravity."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.star import SUN

SOLAR_BOLOMETRIC_MAGNITUDE = 4.74
EXTINCTION_PER_REDDENING = 1.9  # A(G) over E(BP−RP)
COLOUR_ERROR = 0.03


@dataclass(frozen=True)
class Evidence:
    """A spectroscopic fit, how it responds when log g is held elsewhere, and Gaia's values."""

    teff: float
    teff_err: float
    logg: float
    logg_err: float
    feh: float
    feh_err: float
    teff_per_logg: float
    feh_per_logg: float
    parallax: float
    parallax_err: float
    phot_g_mean_mag: float
    bp_rp: float


@dataclass(frozen=True)
class Solution:
    teff_plx: float
    teff_plx_err: float
    logg_plx: float
    logg_plx_err: float
    feh_plx: float
    feh_plx_err: float


def bolometric_correction(teff: float) -> float:
    """In the G band (Andrae et al. 2018, table 4)."""
    return float(np.polyval([-7.197e-15, 2.859e-11, -6.647e-8, 6.731e-5, 0.06], teff - SUN.teff))


def intrinsic_colour(teff: float, feh: float) -> float:
    """BP−RP, by inverting the relation of Mucciarelli et al. (2021) for dwarfs."""
    colour = np.linspace(0.2, 2.2, 41)
    theta = 0.4929 + 0.5092 * colour - 0.0353 * colour**2
    theta += feh * (0.0192 - 0.002 * feh - 0.0395 * colour)
    return float(np.interp(5040 / teff, theta, colour))


def log_mass(teff: float, logg: float, feh: float) -> tuple[float, float]:
    """With its error. Dwarfs follow Torres et al. (2010); a giant's mass can only be guessed."""
    x = np.log10(teff) - 4.1
    dwarf = np.polyval([1.139, 0.4243, 1.3787, 1.5689], x) - 0.1425 * logg**2 + 0.01969 * logg**3
    giant = np.interp(feh, [-1.0, 0.0], [-0.08, 0.14])
    evolved = np.interp(logg, [3.3, 3.8], [1, 0])
    mass = evolved * giant + (1 - evolved) * (dwarf + 0.101 * feh - 0.02)
    return max(float(mass), -0.25), float(0.04 + 0.1 * evolved)


def solve(star: Evidence) -> Solution:
    """g ∝ M T⁴ / L, weighted with the spectrum's own gravity. Teff and [Fe/H] follow linearly."""
    teff, logg, feh = star.teff, star.logg, star.feh
    for _ in range(5):
        extinction = EXTINCTION_PER_REDDENING * max(star.bp_rp - intrinsic_colour(teff, feh), 0)
        absolute = star.phot_g_mean_mag + 5 * np.log10(star.parallax / 100) - extinction
        luminosity = -0.4 * (absolute + bolometric_correction(teff) - SOLAR_BOLOMETRIC_MAGNITUDE)
        mass, mass_err = log_mass(teff, logg, feh)
        gravity = SUN.logg + mass + 4 * np.log10(teff / SUN.teff) - luminosity
        terms = mass_err, 1.74 * star.teff_err / teff, 0.87 * star.parallax_err / star.parallax
        variance = np.square(terms).sum() + (0.4 * EXTINCTION_PER_REDDENING * COLOUR_ERROR) ** 2
        share = star.logg_err**2 / (star.logg_err**2 + variance)
        change = share * (gravity - star.logg)
        teff, feh = star.teff + star.teff_per_logg * change, star.feh + star.feh_per_logg * change
        logg = star.logg + change
    logg_err = star.logg_err * np.sqrt(1 - share)
    return Solution(teff, star.teff_err, logg, logg_err, feh, star.feh_err)
