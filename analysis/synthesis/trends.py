"""The empirical part of the high-resolution model: how stars unlike the Sun depart from it.

Each size was fitted to the reference stars that `benchmarks/parameters.py` does not hold blind.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from fibrecat.analysis.star import Star
from fibrecat.core.arrays import Floats

HAZE, F_STAR_DAMPING_DEX = 0.39, 0.07


def haze(star: Star) -> float:
    """The continuous opacity of cool, dense, metal-rich gas beyond SME's, as a share of it."""
    like_a_dwarf = star.teff + 170 * (4.6 - star.logg)  # K at which a dwarf is as rich in molecules
    return float(HAZE * expit((4400 - like_a_dwarf) / 280) * expit((star.feh + 1.0) / 0.3))


def damping(star: Star) -> float:
    """A factor on van der Waals damping. In F stars, iron's corrections weaken wings too much."""
    return float(10 ** (F_STAR_DAMPING_DEX * f_star(star)))


def halo_giant(star: Star) -> float:
    """Over-ionisation grows as gravity and metallicity fall (Lind et al. 2012)."""
    return float(expit((3.0 - star.logg) / 0.45) * expit((-1.5 - star.feh) / 0.45))


def cluster_giant(star: Star) -> float:
    """What is only empirical fades out below the metallicity of the stars on which it was set."""
    ramp = np.interp(star.feh, [-3.3, -2.6], [0, 1])
    return halo_giant(star) * float(ramp**2 * (3 - 2 * ramp))


def warm_cluster_giant(star: Star) -> float:
    return cluster_giant(star) * float(expit((star.teff - 4750) / 150))


def f_star(star: Star) -> float:
    return float(expit((star.teff - 6050) / 100) * expit((star.feh + 1.5) / 0.45))


def neutral_atoms(lines: pd.DataFrame) -> Floats:
    return np.asarray(lines["neutral"] & ~lines["molecular"] & (lines["species"] != "Li 1"), float)


def ions(lines: pd.DataFrame) -> Floats:
    return np.asarray(~lines["neutral"], float)


def low_excitation_iron(lines: pd.DataFrame) -> Floats:
    """1 for Fe I from the ground state, and 0 at 3 eV."""
    return np.asarray((lines["iron"] & lines["neutral"]) * (3 - lines["excit"].clip(upper=5)) / 3)


@dataclass(frozen=True)
class Trend:
    """Each line's log gf changes by `dex`, times the star's share and the line's."""

    stars: Callable[[Star], float]
    lines: Callable[[pd.DataFrame], Floats]
    dex: float


TRENDS = (
    Trend(halo_giant, neutral_atoms, -0.12),
    Trend(cluster_giant, ions, 0.05),
    Trend(warm_cluster_giant, low_excitation_iron, 0.14),
    Trend(f_star, ions, -0.05),
)


def gf_changes(star: Star, lines: pd.DataFrame) -> Floats:
    return np.asarray(sum(trend.dex * trend.stars(star) * trend.lines(lines) for trend in TRENDS))
