"""Galactic orbits in galpy's MWPotential2014 (Bovy 2015), by the Stäckel approximation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fibrecat.analysis.stars.offline_galpy import (
    MWPotential2014,
    actionAngleStaeckel,
    coords,
    evaluatePotentials,
)
from fibrecat.analysis.stars.result import StarResult
from fibrecat.core.arrays import Floats
from fibrecat.db.stars import Gaia

RADIUS_KPC, CIRCULAR_KMS, HEIGHT_KPC = 8.0, 220.0, 0.0208  # as the potential was fitted
SUN_KMS = (-11.1, CIRCULAR_KMS + 12.24, 7.25)  # Schönrich et al. (2010)
FOCAL_LENGTH = 0.45
STEP_WEIGHTS = np.array([0.5, 1, 1, 1, 0.5])
QUANTITIES = ("v_r", "v_phi", "v_z", "l_z", "energy", "eccentricity", "z_max")


def with_orbits(results: Sequence[StarResult], rows: Sequence[Gaia]) -> list[StarResult]:
    """Errors come from four independent steps, each of 1σ. That in distance goes either way."""
    pairs = list(zip(results, rows, strict=True))
    values = np.array([(g.ra, g.dec, s.distance, g.pmra, g.pmdec, s.rv) for s, g in pairs], float)
    stars = list(results)
    if not len(known := np.flatnonzero(np.isfinite(values).all(axis=1))):
        return stars
    one_way = _steps([pairs[i] for i in known])
    steps = np.concatenate([np.zeros_like(one_way[:1]), one_way, -one_way[:1]])
    trials = np.tile(values[known], (len(steps), 1, 1))
    trials[..., 2] *= np.exp(steps[..., 0] / trials[..., 2])  # so that it stays positive
    trials[..., 3:] += steps[..., 1:]
    found = orbits(*trials.reshape(-1, 6).T).reshape(len(QUANTITIES), len(steps), -1)
    spread = np.sqrt(STEP_WEIGHTS @ (found[:, 1:] - found[:, :1]) ** 2)
    names = [*QUANTITIES, *(f"{name}_err" for name in QUANTITIES)]
    for i, row in zip(known, np.vstack([found[:, 0], spread]).T.tolist(), strict=True):
        stars[i] = replace(stars[i], **dict(zip(names, row, strict=True)))
    return stars


def _steps(pairs: Sequence[tuple[StarResult, Gaia]]) -> Floats:
    """By step, star and measurement: distance, the two proper motions and velocity."""
    # A proper motion's error is about the parallax's, which stands in where a file has none.
    errors = [
        (s.distance_err, g.pmra_err or g.parallax_err, g.pmdec_err or g.parallax_err, s.rv_err)
        for s, g in pairs
    ]
    correlations = np.array([_correlations(*pair) for pair in pairs]).clip(-1, 1)
    variances, axes = np.linalg.eigh(correlations)
    roots = axes * np.sqrt(variances.clip(0))[:, None] @ axes.transpose(0, 2, 1)
    return np.asarray(roots.transpose(1, 0, 2) * np.nan_to_num(np.array(errors, float)))


def _correlations(star: StarResult, gaia: Gaia) -> list[list[float]]:
    """A distance inherits its parallax's, as far as it rests on that."""
    ratio = 0.0
    if gaia.parallax_err and star.distance_err and star.distance:
        ratio = 1000 * star.distance_err / star.distance**2 / gaia.parallax_err
    share = -(ratio if ratio < 1 else 1 / ratio)
    ra, dec = share * (gaia.parallax_pmra_corr or 0), share * (gaia.parallax_pmdec_corr or 0)
    both = gaia.pmra_pmdec_corr or 0
    return [[1, ra, dec, 0], [ra, 1, both, 0], [dec, both, 1, 0], [0, 0, 0, 1]]


def orbits(ra: Floats, dec: Floats, pc: Floats, pmra: Floats, pmdec: Floats, rv: Floats) -> Floats:
    """`QUANTITIES` in km/s and kpc. Rotation is positive, and energy is 0 at infinity.

    An unbound star has NaN for its eccentricity and height.
    """
    sky = *coords.radec_to_lb(ra, dec, degree=True, epoch=None).T, pc / 1000
    motion = coords.pmrapmdec_to_pmllpmbb(pmra, pmdec, ra, dec, degree=True, epoch=None).T
    sun = {"Xsun": RADIUS_KPC, "Zsun": HEIGHT_KPC}
    radius, angle, z = coords.XYZ_to_galcencyl(*coords.lbd_to_XYZ(*sky, degree=True).T, **sun).T
    velocity = coords.vrpmllpmbb_to_vxvyvz(rv, *motion, *sky, degree=True).T
    v_r, v_phi, v_z = speeds = coords.vxvyvz_to_galcencyl(
        *velocity, radius, angle, z, vsun=SUN_KMS, galcen=True, **sun
    ).T
    place = radius / RADIUS_KPC, z / RADIUS_KPC
    depth = evaluatePotentials(MWPotential2014, *place) - evaluatePotentials(
        MWPotential2014, np.inf, 0
    )
    energy = (speeds**2).sum(axis=0) / 2 + CIRCULAR_KMS**2 * depth
    u_r, u_phi, u_z = speeds / CIRCULAR_KMS
    staeckel = actionAngleStaeckel(pot=MWPotential2014, delta=FOCAL_LENGTH, c=True)
    with np.errstate(all="ignore"):
        eccentricity, z_max, *_ = staeckel.EccZmaxRperiRap(place[0], u_r, u_phi, place[1], u_z)
    is_bound = (energy < 0) & np.isfinite(eccentricity)
    shape = np.where(is_bound, [eccentricity, RADIUS_KPC * z_max], np.nan)
    return np.array([v_r, v_phi, v_z, radius * v_phi, energy, *shape])
