"""A high-resolution fit's second solution, in which Gaia and the isochrones help to set log g."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.stars.galaxy import load_galaxy
from fibrecat.analysis.stars.result import StarResult
from fibrecat.analysis.stars.with_gaia import with_gaia
from fibrecat.db.stars import Gaia

DOUBTED_LOGG_ERROR = 0.7


@dataclass(frozen=True)
class Fitted:
    """A spectroscopic fit, and how it responds when log g is held elsewhere."""

    teff: float
    teff_err: float
    logg: float
    logg_err: float
    feh: float
    feh_err: float
    teff_per_logg: float
    feh_per_logg: float
    alpha_fe: float | None = None


@dataclass(frozen=True)
class Solution:
    """Empty if no isochrone fits both the spectrum and Gaia."""

    teff_plx: float | None = None
    teff_plx_err: float | None = None
    logg_plx: float | None = None
    logg_plx_err: float | None = None
    feh_plx: float | None = None
    feh_plx_err: float | None = None


def solve(fits: Sequence[Fitted], rows: Sequence[Gaia]) -> list[Solution]:
    """Where the spectrum's gravity is contradicted, Gaia's stands nearly alone."""
    names = ("teff", "teff_err", "logg", "logg_err", "feh", "feh_err", "alpha_fe")
    stars = [StarResult(0, 1, 0.0, 0, **{x: getattr(fit, x) for x in names}) for fit in fits]
    doubted = [replace(star, logg_err=DOUBTED_LOGG_ERROR) for star in stars]
    first, second = (with_gaia(each, rows, load_galaxy(GALAXY)) for each in (stars, doubted))
    best = (one if one.mass else other for one, other in zip(first, second, strict=True))
    return [*map(_solution, fits, best, strict=True)]


def _solution(fit: Fitted, star: StarResult) -> Solution:
    """Teff and [Fe/H] follow log g linearly."""
    if star.mass is None or star.logg is None:
        return Solution()
    change = star.logg - fit.logg
    teff, feh = fit.teff + fit.teff_per_logg * change, fit.feh + fit.feh_per_logg * change
    return Solution(teff, fit.teff_err, star.logg, star.logg_err, feh, fit.feh_err)
