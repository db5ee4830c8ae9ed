"""Joining a star's spectroscopic parameters with Gaia's parallax, magnitude and colour."""

import math
from collections.abc import Sequence
from dataclasses import replace

import erfa
import numpy as np

from fibrecat.analysis.stars.galaxy import Galaxy
from fibrecat.analysis.stars.posterior import MOMENTS, Evidence, posterior
from fibrecat.analysis.stars.result import StarResult
from fibrecat.core.flags import Flag
from fibrecat.db.stars import Gaia

# In mas, each release's mean offset and its scatter (Lindegren et al. 2018 and 2021).
PARALLAX_ZERO = {"dr2": (-0.029, 0.04), "edr3": (-0.017, 0.015), "dr3": (-0.017, 0.015)}
SINGLE_RUWE, PRECISE_SIGMAS, DISAGREEING_CHI2 = 1.4, 10.0, 16.0
FLOORS = {"teff": 50.0, "logg": 0.04, "mass": 0.05, "log_distance": 0.0, "a_g": 0.0}
METALS_RANGE = (-4.0, 0.5)


def with_gaia(
    results: Sequence[StarResult], rows: Sequence[Gaia], galaxy: Galaxy
) -> list[StarResult]:
    angles = erfa.icrs2g(*np.radians([[row.ra for row in rows], [row.dec for row in rows]]))
    sights = np.column_stack([*angles, galaxy.reddening(*angles)]).tolist()
    return [_solved(*each, galaxy) for each in zip(results, rows, sights, strict=True)]


def _solved(star: StarResult, gaia: Gaia, sight: list[float], galaxy: Galaxy) -> StarResult:
    """Where the two disagree, as for a binary or a wrong match, the spectra's answer stays."""
    parallax, error = true_parallax(gaia)
    if parallax > PRECISE_SIGMAS * error:
        star = replace(star, distance=1000 / parallax, distance_err=1000 * error / parallax**2)
    if not (star.teff and star.teff_err and star.logg_err and gaia.phot_g_mean_mag is not None):
        return star
    colour = math.nan if gaia.bp_rp is None else gaia.bp_rp
    spectra = star.teff, star.teff_err, star.logg or 0.0, star.logg_err, *_metals(star)
    evidence = Evidence(*spectra, gaia.phot_g_mean_mag, colour, parallax, error, *sight)
    means, deviations, chi2 = posterior(evidence, galaxy.cells)
    if chi2 > DISAGREEING_CHI2:
        return replace(star, flags=star.flags | Flag.GAIA_DISAGREES)
    found = dict(zip(MOMENTS, means.tolist(), strict=True))
    for name, deviation in zip(MOMENTS, deviations.tolist(), strict=True):
        found[f"{name}_err"] = math.hypot(deviation, FLOORS[name])
    found["distance"] = 1000 * math.exp(found.pop("log_distance"))
    found["distance_err"] = found["distance"] * found.pop("log_distance_err")
    found["teff_err"] = min(found["teff_err"], star.teff_err)
    return replace(star, **found)


def true_parallax(gaia: Gaia) -> tuple[float, float]:
    """Less its zero point, with its error. NaN if there is none."""
    if gaia.parallax is None or not gaia.parallax_err:
        return math.nan, math.nan
    zero, scatter = PARALLAX_ZERO.get(gaia.gaia_release, (0.0, 0.0))
    wobble = gaia.ruwe if gaia.ruwe and gaia.ruwe > SINGLE_RUWE else 1.0
    return gaia.parallax - zero, math.hypot(wobble * gaia.parallax_err, scatter)


def _metals(star: StarResult) -> tuple[float, float]:
    """That of the solar-scaled isochrone that matches (Salaris et al. 1993), with its error."""
    if star.feh is None:
        return -0.5, 1.0
    usual = min(max(-0.3 * star.feh, 0.0), 0.35)
    alpha = usual if star.alpha_fe is None else star.alpha_fe
    metals = star.feh + math.log10(0.638 * 10**alpha + 0.362)
    # Isochrones are further apart at the poor end, where they also differ less.
    error = math.hypot(star.feh_err or 0.5, 0.15 * (metals < -2))
    return min(max(metals, METALS_RANGE[0]), METALS_RANGE[1]), error
