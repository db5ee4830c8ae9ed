"""From points on isochrones and a map of reddening to the arrays of the Galaxy's model."""

import numpy as np
import pandas as pd
from astropy_healpix import HEALPix, npix_to_nside

from fibrecat.analysis.stars.galaxy import CELL, DUST_NSIDE
from fibrecat.core.arrays import Floats

STEPS = {"log_teff": 0.005, "log_g": 0.1, "G": 0.12}
TEFF_RANGE = (3500, 8500)
OLD_LOG_AGE = 9.9
YOUNG_HALO = 0.02  # the weight of younger stars, at [M/H] of −1 and below
SFD_SCALE = 0.86  # Schlafly & Finkbeiner (2011)
# MIST's bolometric corrections make the Sun too bright and too blue by these magnitudes, and its
# metal-poor giants too blue for the temperature scale of Mucciarelli et al. (2021).
SUN_TOO_BRIGHT, SUN_TOO_BLUE, GIANTS_TOO_BLUE = 0.02, 0.03, 0.022
# Those giants are also too hot (Tayar et al. 2017; Choi et al. 2018): by 60 K at the gravity of
# Arcturus, and by 170 K at that of HD 122563.
GIANTS_TOO_HOT_K_PER_DEX, DOWN_TO_DEX = 65.0, -2.0
THETA_PER_COLOUR = 0.41  # the slope of 5040 K / Teff with BP−RP on that scale


def mended_mist(points: pd.DataFrame) -> pd.DataFrame:
    """Moved to where real stars lie."""
    solar = np.interp(points["feh"], [-1.0, 0.0], [0, 1])
    giant = np.interp(points["log_g"], [3.2, 3.7], [1, 0])
    teff = 10 ** points["log_teff"]
    cooled = teff + giant * GIANTS_TOO_HOT_K_PER_DEX * points["feh"].clip(DOWN_TO_DEX, 0)
    redder = np.maximum(SUN_TOO_BLUE * solar, GIANTS_TOO_BLUE * giant)
    redder += 5040 * (1 / cooled - 1 / teff) / THETA_PER_COLOUR
    return points.assign(
        log_teff=np.log10(cooled),
        log_g=points["log_g"] + 4 * np.log10(cooled / teff),  # at the same luminosity
        G=points["G"] + SUN_TOO_BRIGHT * solar,
        BP=points["BP"] + redder,
    )


def cells_of(points: pd.DataFrame) -> Floats:
    """Neighbouring points, merged into rows of `CELL`."""
    points = points.sort_values(["feh", "log_age", "initial_mass"], ignore_index=True)
    weight = _numbers(points)
    values = {"teff": 10 ** points["log_teff"], "logg": points["log_g"], "magnitude": points["G"]}
    values |= {"colour": points["BP"] - points["RP"], "mass": points["star_mass"], "weight": 1.0}
    bins = [points["feh"].rename("metals"), *(points[x] // step for x, step in STEPS.items())]
    sums = pd.DataFrame(values).mul(weight, axis=0).groupby(bins).sum().query("weight > 0")
    cells = sums.div(sums["weight"], axis=0).assign(weight=sums["weight"]).reset_index()
    cells = cells[cells["teff"].between(*TEFF_RANGE)].sort_values(["metals", "teff"])
    return np.asarray(cells[list(CELL)])


def _numbers(points: pd.DataFrame) -> pd.Series[float]:
    """Each point's share of its metallicity, by Kroupa's (2001) masses and steady formation."""
    mass = points["initial_mass"]
    mass_step = mass.groupby([points["feh"], points["log_age"]]).transform(_steps)
    ages, which = np.unique(points["log_age"], return_inverse=True)
    young = np.interp(points["feh"], [-1.0, -0.4], [YOUNG_HALO, 1])
    numbers = mass_step * (2 * mass) ** np.where(mass > 0.5, -2.3, -1.3) * _steps(10**ages)[which]
    numbers *= np.where(points["log_age"] < OLD_LOG_AGE, young, 1)
    return numbers / numbers.groupby(points["feh"]).transform("sum")


def _steps(values: Floats) -> Floats:
    return np.asarray(np.gradient(values)) if len(values) > 1 else np.ones(len(values))


def dust_of(nested_map: Floats) -> Floats:
    """The mean and scatter in each of our pixels, of a map on Schlegel et al.'s scale."""
    repeats = max(DUST_NSIDE // npix_to_nside(len(nested_map)), 1) ** 2
    pixels = SFD_SCALE * np.repeat(nested_map, repeats).reshape(HEALPix(DUST_NSIDE).npix, -1)
    return np.column_stack([pixels.mean(axis=1), pixels.std(axis=1)])
