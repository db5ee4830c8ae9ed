"""The labels of the low-resolution model: their ranges, and what is usual in the Milky Way."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fibrecat.core.arrays import Floats

RANGES = {
    "teff": (3900.0, 7800.0),
    "logg": (0.0, 5.3),
    "feh": (-4.5, 0.6),
    "alpha_fe": (-0.25, 0.75),
    "c_fe": (-1.0, 4.0),
}
LABELS = tuple(RANGES)
TEFF, LOGG, FEH, ALPHA_FE, C_FE = map(LABELS.index, ("teff", "logg", "feh", "alpha_fe", "c_fe"))
LOW, HIGH = np.array(list(RANGES.values())).T.copy()
MOST_C_H = 0.7


def least_logg(teff: float) -> float:
    """Warmer supergiants have no stable atmosphere."""
    return 1.7 * max(teff - 5500, 0) / 2300


def most_carbon(feh: float) -> float:
    """The highest [C/Fe] of the syntheses. Carbon-rich stars stop near the Sun's [C/H]."""
    return min(MOST_C_H - min(feh, 0), RANGES["c_fe"][1])


def usual_alpha(feh: float) -> float:
    """From the halo's plateau down to the disc's value."""
    return 0.03 + 0.35 / (1 + math.exp((feh + 0.6) / 0.22))


def dredged_up(logg: float) -> float:
    """From 0 in dwarfs to 1 in giants, whose surfaces have had carbon turned into nitrogen."""
    return 1 / (1 + math.exp((logg - 3.4) / 0.3))


def usual_carbon(logg: float) -> float:
    return -0.2 * dredged_up(logg)


def completed(stars: Mapping[str, Any]) -> Floats:
    """One row of LABELS for each star. Abundances that are absent or NaN become the usual ones."""
    columns = np.broadcast_arrays(*(np.asarray(stars.get(name, np.nan), float) for name in LABELS))
    rows = np.column_stack(columns)
    usual = rows.copy()
    usual[:, ALPHA_FE] = [usual_alpha(feh) for feh in rows[:, FEH]]
    usual[:, C_FE] = [usual_carbon(logg) for logg in rows[:, LOGG]]
    return np.where(np.isnan(rows), usual, rows)
