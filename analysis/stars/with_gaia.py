"""Joining a star's spectroscopic parameters with Gaia's parallax, magnitude and colour."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import erfa
import numpy as np

from fibrecat.analysis.rv.labels import usual_alpha
from fibrecat.analysis.star import alpha_as_metals
from fibrecat.analysis.stars.galaxy import Galaxy
from fibrecat.analysis.stars.parallaxes import Parallax, true_parallaxes
from fibrecat.analysis.stars.posterior import Evidence, Posterior, posteriors
from fibrecat.analysis.stars.result import StarResult
from fibrecat.core.flags import Flag
from fibrecat.db.stars import Gaia

PRECISE_SIGMAS, DISAGREEING_CHI2 = 10.0, 16.0
HEAVIEST = 3.0  # solar masses; such a star is probably younger than the isochrones
FLOORS = {"teff": 50.0, "logg": 0.04, "mass": 0.05}  # of the isochrones themselves
# A low-resolution fit quotes its scatter about published gravities, which includes their own.
# By the distances of MILES stars, so much of it goes, and dwarfs' gravities are a little low.
PUBLISHED_LOGG_SCATTER, LEAST_LOGG_ERROR, DWARFS_LOGG_OFFSET = 0.19, 0.08, -0.05
CARBON_MAG_PER_DEX, CARBON_REDDENS_ABOVE = 0.06, 0.5
UNKNOWN_METALS, LIMIT_ERROR = (-0.5, 1.0), 0.5


def with_gaia(
    stars: Sequence[StarResult], rows: Sequence[Gaia], galaxy: Galaxy
) -> list[StarResult]:
    parallaxes = true_parallaxes(rows)
    angles = erfa.icrs2g(*np.radians([[row.ra for row in rows], [row.dec for row in rows]]))
    sights = np.column_stack([*angles, galaxy.reddening(*angles)]).tolist()
    evidence = [*map(_evidence, stars, rows, parallaxes, sights, strict=True)]
    found = iter(posteriors([each for each in evidence if each], galaxy))
    return [
        _solved(star, parallax, next(found) if each else None)
        for star, parallax, each in zip(stars, parallaxes, evidence, strict=True)
    ]


def _evidence(
    star: StarResult, gaia: Gaia, parallax: Parallax, sight: list[float]
) -> Evidence | None:
    if not (star.teff and star.teff_err and star.logg_err and gaia.phot_g_mean_mag is not None):
        return None
    logg, logg_err = star.logg or 0.0, star.logg_err
    if star.parameter_origin == "rv":
        logg -= DWARFS_LOGG_OFFSET * min(max(logg - 3, 0), 1)
        logg_err = math.sqrt(max(logg_err**2 - PUBLISHED_LOGG_SCATTER**2, LEAST_LOGG_ERROR**2))
    spectra = star.teff, star.teff_err, logg, logg_err, *_metals(star)
    colour_err = math.hypot(colour_error(gaia.phot_g_mean_mag), _reddened_by_carbon(star))
    light = gaia.phot_g_mean_mag, math.nan if gaia.bp_rp is None else gaia.bp_rp, colour_err
    return Evidence(*spectra, *light, parallax.value, parallax.error, *sight)


def colour_error(magnitude: Any) -> Any:
    """Of BP−RP: 0.013 mag at G = 17, and 0.12 at G = 20 (Gaia Collaboration 2021)."""
    return 0.013 * 10 ** (0.32 * (magnitude - 17))


def _reddened_by_carbon(star: StarResult) -> float:
    """How far its bands may move a star's colour from the isochrones', which lack them."""
    if star.c_fe is None or star.c_fe_is_limit:
        return 0.0
    return CARBON_MAG_PER_DEX * max(star.c_fe - CARBON_REDDENS_ABOVE, 0)


def _solved(star: StarResult, parallax: Parallax, found: Posterior | None) -> StarResult:
    """Where the two disagree, as for a binary or a wrong match, the spectra's answer stays."""
    if found is None or found.chi2 > DISAGREEING_CHI2 or found.means["mass"] > HEAVIEST:
        is_precise = parallax.value > PRECISE_SIGMAS * parallax.error
        return replace(
            star,
            flags=star.flags | Flag.GAIA_DISAGREES.when(found is not None),
            distance=1000 / parallax.value if is_precise else None,
            distance_err=1000 * parallax.error / parallax.value**2 if is_precise else None,
            parallax_zero_point=parallax.zero_point,
        )
    means, errors = found.means, found.deviations
    errors |= {name: math.hypot(errors[name], floor) for name, floor in FLOORS.items()}
    distance = 1000 * math.exp(means["log_kpc"])
    return replace(
        star,
        teff=means["teff"],
        teff_err=min(errors["teff"], star.teff_err or math.inf),
        logg=means["logg"],
        logg_err=errors["logg"],
        mass=means["mass"],
        mass_err=errors["mass"],
        a_g=means["a_g"],
        a_g_err=errors["a_g"],
        distance=distance,
        distance_err=distance * errors["log_kpc"],
        parallax_zero_point=parallax.zero_point,
    )


def _metals(star: StarResult) -> tuple[float, float]:
    """That of the solar-scaled isochrone that matches, with its error."""
    if star.feh is None:
        return UNKNOWN_METALS
    alpha_fe = usual_alpha(star.feh) if star.alpha_fe is None else star.alpha_fe
    metals = star.feh + float(alpha_as_metals(alpha_fe))
    # Isochrones are further apart at the poor end, where they also differ less.
    return metals, math.hypot(star.feh_err or LIMIT_ERROR, 0.15 * (metals < -2))
