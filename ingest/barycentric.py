"""Barycentric corrections, with no network and no tables that go out of date."""

import warnings
from dataclasses import dataclass

import erfa
import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import unit_vectors
from fibrecat.core.wavelengths import C_KMS

GRAVITY_AND_DILATION_KMS = 1.5505e-8 * C_KMS  # the rate of an Earth clock against the barycentre's


@dataclass(frozen=True)
class Site:
    latitude: float
    longitude: float
    height_m: float


HET = Site(30.681444, -104.014722, 2026.0)


def barycentric_velocity(
    ra: Floats | float, dec: Floats | float, mjd: Floats | float, site: Site
) -> Floats:
    """The observer's velocity towards the star in km/s, from ERFA's own ephemeris.

    Taking UTC for UT1 and ignoring polar motion costs under 0.1 m/s.
    """
    place = np.radians(site.longitude), np.radians(site.latitude), site.height_m
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", erfa.ErfaWarning)  # dates after the last leap second
        observer, _ = erfa.apco13(erfa.DJM0, mjd, 0.0, *place, *[0.0] * 6)
    towards = (observer["v"] * unit_vectors(ra, dec)).sum(axis=-1) * C_KMS
    return np.asarray(towards + GRAVITY_AND_DILATION_KMS)


def altitude(ra: float, dec: float, mjd: float, site: Site) -> float:
    """A star's height above the horizon in degrees, to better than one."""
    hour_angle = erfa.gmst82(erfa.DJM0, mjd) + np.radians(site.longitude - ra)
    return float(np.degrees(erfa.hd2ae(hour_angle, np.radians(dec), np.radians(site.latitude))[1]))
