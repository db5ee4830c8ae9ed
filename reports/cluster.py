"""The cluster check of Gavel et al. (2019, section 4.2)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.reports.offsets import Estimate

MIN_MEMBERS = 4


@dataclass(frozen=True)
class ClusterCheck:
    """`slope` is of [Fe/H] against log g; `distance` is the mean from the isochrones, in σ."""

    n_stars: int
    n_spectra: int
    feh: Estimate
    slope: Estimate
    intercept: float
    distance: float | None


def deming(x: Floats, y: Floats, ratio: float) -> tuple[float, float]:
    """Slope and intercept when both have errors, y's variance being `ratio` times x's."""
    (sxx, sxy), (_, syy) = np.cov(x, y)
    excess = syy - ratio * sxx
    slope = 2 * ratio * sxy / (np.sqrt(excess**2 + 4 * ratio * sxy**2) - excess + 1e-300)
    return float(slope), float(y.mean() - slope * x.mean())


def check_cluster(members: pd.DataFrame, isochrones: list[pd.DataFrame]) -> ClusterCheck:
    """`members` has star, and teff, logg and feh with errors; an isochrone has teff and logg."""
    teff, teff_err, logg, logg_err, feh, feh_err = (
        members[f"{name}{suffix}"].to_numpy()
        for name in ("teff", "logg", "feh")
        for suffix in ("", "_err")
    )
    weight, ratio = feh_err**-2, float(np.mean(feh_err**2) / np.mean(logg_err**2))
    mean = Estimate(float(weight @ feh / weight.sum()), float(weight.sum() ** -0.5))
    slope, intercept = deming(logg, feh, ratio)
    jackknife = [deming(np.delete(logg, i), np.delete(feh, i), ratio)[0] for i in range(len(feh))]
    distance = None
    if isochrones:
        curve = np.hstack([_finely(isochrone) for isochrone in isochrones])[..., None]
        gaps = np.hypot((curve[0] - teff) / teff_err, (curve[1] - logg) / logg_err)
        distance = float(gaps.min(axis=0).mean())
    slope_error = float(np.std(jackknife) * np.sqrt(len(feh) - 1))
    counts = members["star"].nunique(), len(members)
    return ClusterCheck(*counts, mean, Estimate(slope, slope_error), intercept, distance)


def _finely(isochrone: pd.DataFrame) -> Floats:
    steps = np.arange(len(isochrone))
    fine = np.linspace(0, steps[-1], 10 * len(steps))
    return np.array([np.interp(fine, steps, isochrone[name]) for name in ("teff", "logg")])
