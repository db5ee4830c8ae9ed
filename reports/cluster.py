"""The cluster check of Gavel et al. (2019, section 4.2)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import BadInputError, naming, parsing
from reports.offsets import Estimate

MIN_MEMBERS = 4


@dataclass(frozen=True)
class Isochrone:
    teff: Floats
    logg: Floats


@dataclass(frozen=True)
class ClusterCheck:
    """`slope` is of [Fe/H] against log g; `distance` is the mean from the isochrones, in σ."""

    n_spectra: int
    feh: Estimate
    slope: Estimate
    intercept: float
    distance: float | None


def read_isochrones(path: Path) -> list[Isochrone]:
    """Each age in a PARSEC table from the CMD web form, up to the asymptotic giant branch."""
    with naming(path), parsing("a PARSEC isochrone"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        headers = [line.lstrip("#").lower().split() for line in lines if "logTe" in line]
        if not headers:
            raise BadInputError("has no header with the columns logTe and logg")
        table = pd.DataFrame(np.loadtxt(lines, ndmin=2), columns=headers[0])
        age = next(name for name in table.columns if "age" in name and name != "stage")
        table = table[table["logg"].between(0, 5.3) & (table["logte"] > 3.5)]
        return [
            Isochrone(10 ** part["logte"].to_numpy(), part["logg"].to_numpy())
            for _, part in table.groupby(age)
        ]


def deming(x: Floats, y: Floats, ratio: float) -> tuple[float, float]:
    """Slope and intercept when both have errors, y's variance being `ratio` times x's."""
    (sxx, sxy), (_, syy) = np.cov(x, y)
    excess = syy - ratio * sxx
    slope = 2 * ratio * sxy / (np.sqrt(excess**2 + 4 * ratio * sxy**2) - excess + 1e-300)
    return float(slope), float(y.mean() - slope * x.mean())


def check_cluster(members: pd.DataFrame, isochrones: list[Isochrone]) -> ClusterCheck:
    """`members` has teff, logg and feh with their errors."""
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
    return ClusterCheck(len(feh), mean, Estimate(slope, slope_error), intercept, distance)


def _finely(isochrone: Isochrone) -> Floats:
    steps = np.arange(len(isochrone.teff))
    fine = np.linspace(0, steps[-1], 10 * len(steps))
    return np.array([np.interp(fine, steps, values) for values in (isochrone.teff, isochrone.logg)])
