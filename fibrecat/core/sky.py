"""Positions as unit vectors, so that RA = 0 and the poles are no special case."""

import numpy as np

from fibrecat.core.arrays import Floats

ARCSEC = np.pi / 648000


def unit_vectors(ra: Floats | float, dec: Floats | float) -> Floats:
    ra, dec = np.radians(np.asarray(ra, float)), np.radians(np.asarray(dec, float))
    cos_dec = np.cos(dec)
    return np.stack([cos_dec * np.cos(ra), cos_dec * np.sin(ra), np.sin(dec)], axis=-1)


def coordinates(vectors: Floats) -> tuple[Floats, Floats]:
    """RA and declination in degrees."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def east_and_north(ra: Floats | float, dec: Floats | float) -> tuple[Floats, Floats]:
    ra, dec = np.asarray(ra, float), np.asarray(dec, float)
    return unit_vectors(ra + 90, 0 * dec), unit_vectors(ra, dec + 90)


def moved(ra: Floats, dec: Floats, pmra: Floats, pmdec: Floats, years: Floats | float) -> Floats:
    """Unit vectors after `years`. Motions are in mas/yr; a star without one stays where it is."""
    east, north = east_and_north(ra, dec)
    pmra, pmdec = (np.nan_to_num(pm * years)[:, None] * ARCSEC / 1000 for pm in (pmra, pmdec))
    vectors = unit_vectors(ra, dec) + pmra * east + pmdec * north
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def julian_year(mjd: Floats | float) -> Floats:
    return np.asarray(2000 + (mjd - 51544.5) / 365.25)
