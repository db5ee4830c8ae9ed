"""Gaia's parallaxes, less their zero points."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import erfa
import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.db.stars import Gaia

# In mas, each release's mean offset and the scatter about it (Lindegren et al. 2018 and 2021).
MEAN_ZERO = {"dr2": (-0.029, 0.04), "edr3": (-0.017, 0.015), "dr3": (-0.017, 0.015)}
MAPPED_RELEASES, MAPPED_SCATTER = ("edr3", "dr3"), 0.01
# Where Lindegren et al. (2021) hold, in magnitudes and in 1/µm. Stars beyond are put at the edge.
MAGNITUDES, WAVENUMBERS, PSEUDOCOLOURS = (6.001, 20.999), (1.101, 1.899), (1.241, 1.719)
FIVE_PARAMETERS, SIX_PARAMETERS = 31, 95
SINGLE_RUWE = 1.4


class Parallax(NamedTuple):
    """In mas, or NaN if there is none."""

    value: float
    error: float
    zero_point: float


def true_parallaxes(rows: Sequence[Gaia]) -> list[Parallax]:
    """Errors grow with a RUWE that hints at a companion."""
    zero, scatter = np.array([MEAN_ZERO.get(row.gaia_release, (0.0, 0.0)) for row in rows]).T
    mapped = _mapped_zero_points(rows)
    is_mapped = np.isfinite(mapped) & [row.gaia_release in MAPPED_RELEASES for row in rows]
    zero[is_mapped], scatter[is_mapped] = mapped[is_mapped], MAPPED_SCATTER
    value, error, ruwe = np.array([(r.parallax, r.parallax_err, r.ruwe) for r in rows], float).T
    found = [value - zero, np.hypot(error * np.where(ruwe > SINGLE_RUWE, ruwe, 1), scatter), zero]
    is_known = np.isfinite(value) & (error > 0)
    return [Parallax(*row) for row in np.where(is_known, found, np.nan).T.tolist()]


def _mapped_zero_points(rows: Sequence[Gaia]) -> Floats:
    """By magnitude, colour and ecliptic latitude. NaN for a star without the first two."""
    ra, dec, magnitude, colour, wavenumber, pseudocolour = np.array(
        [
            (r.ra, r.dec, r.phot_g_mean_mag, r.bp_rp, r.nu_eff_used_in_astrometry, r.pseudocolour)
            for r in rows
        ],
        float,
    ).T
    from_colour = 1.76 - 1.61 / np.pi * np.arctan(0.531 * colour)  # Lindegren et al. (2021)
    latitude = erfa.eqec06(erfa.DJ00, 0.0, np.radians(ra), np.radians(dec))[1]
    zero_points = _esa().get_zpt(
        magnitude.clip(*MAGNITUDES),
        np.where(np.isnan(wavenumber), from_colour, wavenumber).clip(*WAVENUMBERS),
        pseudocolour.clip(*PSEUDOCOLOURS),
        np.degrees(latitude),
        np.where(np.isnan(pseudocolour), FIVE_PARAMETERS, SIX_PARAMETERS),
    )
    return np.asarray(zero_points)


@cache
def _esa() -> Any:
    from zero_point import zpt

    zpt.load_tables()
    return zpt
